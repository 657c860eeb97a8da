import itertools
import json
import random

import pytest
from automata.fa.dfa import DFA

from lrnn_core import make_task
from lrnn_core.automata import from_regex, open_table, read_table

CSV = "state,a,b,accept\neven,odd,even,yes\nodd,even,odd,no\n"
MOVES = {"even": {"a": "odd", "b": "even"}, "odd": {"a": "even", "b": "odd"}}
JSON = json.dumps({"start": "even", "accept": ["even"], "transitions": MOVES})


@pytest.mark.parametrize(
    "data",
    [
        CSV.encode(),
        JSON.encode(),
        JSON.replace("start", "Initial").replace('"even"', '"0"').replace(': "0"', ": 0").encode("utf-16"),
        ("\n" + CSV.replace("\n", ",,\r\n\r\n").replace(",", " , ")).encode("utf-8-sig"),
        ("sep=;\n" + CSV.replace(",", ";").replace("state", "State").replace("yes", "TRUE")).encode(),
        b"My automaton; draft\n\nstate,a,b,accept,Remarks\neven,ODD,even,yes,the start\nodd,Even,odd,no\n",
        ("```csv\n" + CSV.replace("accept", "accept\n-,-,-,-") + "```\n").encode(),
        CSV.replace("odd", "not even").replace("not ", "not\N{NO-BREAK SPACE}", 1).encode(),
        CSV.replace(",", "\t").encode("utf-16"),
        b'"start","state","a","b","accept"\r,odd,even,odd\rx,even,odd,even,1\r,unused,odd,odd,1',
    ],
)
def test_tables_as_people_save_them(data, tmp_path):
    (path := tmp_path / "t.CSV").write_bytes(data)
    assert read_table(path) == make_task(str(path)).automaton == from_regex("(b|ab*a)*", "ab")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "starts with a line"),
        (CSV.replace("odd,even,odd", "odd,even,"), "incomplete: state 'odd' has no move on 'b'"),
        (CSV.replace("even,odd,even", "even,od,even"), "unknown state 'od'.*Did you mean 'odd'"),
        (CSV + "odd,odd,odd,no", "'odd' is given twice"),
        (CSV.replace("yes", "maybe"), "line 2 has 'maybe' under accept"),
        (CSV.replace("no", "no,odd"), "line 3 .* under no heading"),
        (CSV.replace(",b,", ",bb,"), "'bb' cannot be a letter"),
        (CSV.replace("accept", "accept,start"), "0 states are marked"),
        (JSON[:-1], "not valid JSON"),
        (JSON.replace('"b": "odd"', '"a": "odd"'), "'a' is given twice"),
        (JSON.replace("start", "begin"), '"start" is missing'),
        (JSON.replace("{", '{"alphabet": "a",', 1), "'b', which is not in the alphabet"),
        ("[" * 100_000, "not valid JSON"),
        ("a" * 1_000_001, "larger than the limit"),
    ],
    ids=lambda text: text[-25:],
)
def test_bad_tables(text, message, tmp_path):
    (path := tmp_path / "t.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_table(path)


@pytest.mark.filterwarnings("ignore:.*marks no start")
@pytest.mark.parametrize("clean", [CSV, JSON], ids=["csv", "json"])
def test_a_mangled_table_gives_an_automaton_or_a_message_naming_the_file(clean, tmp_path):
    rng, path, outcomes = random.Random(0), tmp_path / "t.txt", set()
    for _ in range(600):
        at = rng.randrange(len(clean))
        piece = rng.choice(["", ",", '"', "\n", "{}", "[]", "null", "1.5", " ", ";", "[[1]]"])
        path.write_text(clean[:at] + piece + clean[at + rng.randrange(8) :])
        try:
            outcomes.add(len(read_table(path)) <= 3)
        except ValueError as error:
            outcomes.add(str(error).startswith(str(path)) and "refused")
    assert outcomes == {True, "refused"}


# Words that contain 01. The start, p, is not the first row.
ROWS = {"q": "q,r", "p": "q,p", "r": "r,r"}
HAS_01 = from_regex("[01]*01[01]*", "01")


def sheet(headings="accept", q="no", p="no", r="yes", names="q p r"):
    rows = [
        f"{name},{moves},{rest}" for name, moves, rest in zip(names.split(" "), ROWS.values(), (q, p, r), strict=True)
    ]
    return "\n".join([f"state,0,1,{headings}", *rows, ""]).replace("_p", " p")


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "table").write_text(text, encoding="utf-8")
        return path

    return save


START_HEADINGS = ["is_start", "Start?", "Start state", "isInitial", "INITIAL_STATE", "Is the starting state?", "init"]
START_MARKS = [("1", "0"), ("x", ""), ("TRUE", "FALSE"), ("✓", "-"), ("1.0", "0.0"), ("->", ""), ("start", "")]
START_LINES = ["start: p", "start,p,,", "# Initial state = P", "start p", "start\tp", '"Start state:",p', "start = {p}"]
MARKED = [
    *(sheet(f"accept,{heading}", "no,no", "no,yes", "yes,no") for heading in START_HEADINGS),
    *(sheet("Final state?,start", f"no,{no}", f"no,{yes}", f"yes,{no}") for yes, no in START_MARKS),
    *(f"{line}\n{sheet()}" for line in START_LINES),
    *(sheet(names=f"q {name} r") for name in ["->p", "→p", "-->_p", "=>p", ">p", "p(start)", "⇒_p"]),
    "The initial state is p\nstates,p,q,r\n" + sheet(),
    sheet() + "\nstart: p\n",
    sheet().replace("p", "->p").replace("acce->pt", "accept"),
    sheet("accept,type", "no,none", "no,initial", "yes,none"),
    sheet("accept,Remarks", "no,saw a 0", "no,the start state", "yes,done"),
    sheet("accept,", "no,", "no,->", "yes,"),
    sheet("accepting,start", "reject,", "reject,x", "accept,"),
    sheet("type", "normal", "Initial", "Final"),
    *(sheet("type", denial, "start", "accept") for denial in ["no accept", "non-final", "Not accepting"]),
    sheet("accept,Notes", "no accept,no start", "not accepting,start", "accept,"),
    "start：p\nfinal: [r]\n" + sheet(),
    "Initial state: 'p'\nFinal states are r.\n" + sheet("", "", "", ""),
    sheet("", "", "", "", names="q ->p *r"),
    sheet("", "", "", "", names="q →p r*"),
    sheet("", "", "", "", names="q p(initial) r(accepting)"),
    "start: p\naccepting states: {r}\nalphabet: 0, 1\n" + sheet("", "", "", ""),
    "| Current state | 0 | 1 |\n|:---|---|---|\n| q | q | *r |\n| → p | q | p |\n| *r | *r | *r |\n",
]


@pytest.mark.parametrize("text", MARKED)
def test_every_way_to_mark_the_start_is_used(text, saved):
    table = open_table(saved(text))
    assert (table.start, table.accepting, table.automaton()) == ("p", ["r"], HAS_01)


@pytest.mark.parametrize("name", ["->*p", "*->p", "→ * p", "->p*", "p (start, final)"])
def test_a_state_with_both_marks(name, saved):
    assert read_table(saved(f'state,a\nq,p\n"{name}",q\n')) == from_regex("(aa)*", "a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sheet("accept,Anfang", "no,", "no,x", "yes,"), "the column 'Anfang' suggests 'p'"),
        (sheet("accept,inicial", "no,0", "no,1", "yes,0"), "the column 'inicial' suggests 'p'"),
        (sheet("accept,Startzustand", "no,", "no,ja", "yes,"), "the column 'Startzustand' suggests 'p'"),
        (sheet("accept,Kind", "no,", "no,S", "yes,F"), "the column 'Kind' suggests 'p'"),
        (sheet("accept,Notes", "no,", "no,we begin here", "yes,"), "'we begin here' on line 3 suggests 'p'"),
        ("The automaton starts in p.\n" + sheet(), "line 1, .* suggests 'p'"),
        (sheet("accept,Sign", "no,", "no,-", "yes,+"), "the column 'Sign' suggests 'p'"),
        ("q0 = p\n" + sheet(), "line 1, .* suggests 'p'"),
        ("-> p\n" + sheet(), "line 1, .* suggests 'p'"),
        ("q_0 = p, F = {r}\n" + sheet(), "line 1, .* suggests 'p'"),
        ("M = ({p, q, r}, {0, 1}, δ, p, {r})\n" + sheet(), "line 1, .* suggests 'p'"),
        ("Start state:\np\n" + sheet(), "line 2, .* suggests 'p'"),
        ("初始状态：p\n" + sheet(), "line 1, .* suggests 'p'"),
        (sheet("accept,tipo", "no,normal", "no,inicial", "yes,final"), "'inicial' on line 3 suggests 'p'"),
        (sheet("accept,Anfang", "no,FALSCH", "no,WAHR", "yes,FALSCH"), "the column 'Anfang' suggests 'p'"),
        ("state,a,accept\nq,q,no\nstart,q,yes\n", "the name 'start' suggests"),
        ("state,a,accept\nq,q,no\n-p,q,yes\n", "the name '-p' suggests"),
        ("start: z\n" + sheet(), "line 1 names 'z'"),
        ("start: q\n" + sheet(names="q ->p r"), "2 states are marked .*'p' on line 4 and 'q' on line 1"),
        (sheet("accept,start,type", "no,x,", "no,,initial", "yes,,"), "2 states are marked"),
        (sheet(names="*q ->p r"), "line 2 marks 'q' as accepting, but the column"),
        ("final: q r\n" + sheet(names="q ->p r"), "line 1 marks 'q' as accepting, but the column"),
        ("accept: q and r.\n" + sheet(names="q ->p r"), "line 1 marks 'q' as accepting, but the column"),
        ("final: [q, r]\n" + sheet(names="q ->p r"), "line 1 marks 'q' as accepting, but the column"),
        (sheet("type", "goal", "initial", "final"), "line 2 has 'goal' under type"),
        (sheet("output", "0", "0", "1"), "no state is marked as accepting"),
        ("alphabet: 0 1 2\n" + sheet(), "the letter '2', which has no column"),
        (sheet("accept,start", "no,", "no,?", "yes,"), "line 3 has '.' under start"),
    ],
)
def test_a_mark_that_cannot_be_used_is_refused(text, message, saved):
    with pytest.raises(ValueError, match=message):
        read_table(saved(text))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "regex"),
    [
        ("state,a,accept\n0,1,no\n1,>1,no\n>1,>1,yes\n", "aaa*"),
        ("state,a,accept\na*,a*a,no\na*a,a*,yes\n", "a(aa)*"),
        ("state,a,accept\nstart,accept,no\naccept,reject,yes\nreject,reject,no\n", "a"),
        ("state,a,accept\n(p),(q),no\n(q),(q),yes\n", "aa*"),
        ("Words that start with a\nstate,a,accept\ns,a,no\na,a,yes\n", "aa*"),
        ("Final exam\nstate,a,accept,No.\np,q,no,1\nq,q,yes,2\n", "aa*"),
        ("state,a,accept,Notes\np,q,no,\nq,q,yes,a trap\n", "aa*"),
        ("state,a,accept,start,Seen\np,q,no,x,\nq,q,yes,,x\n", "aa*"),
    ],
)
def test_names_and_remarks_that_only_look_like_marks(text, regex, saved):
    assert read_table(saved(text)) == from_regex(regex, "a")


def test_a_delimiter_can_be_a_letter(saved):
    assert read_table(saved("state;,;|;accept\np;q;p;no\nq;q;q;yes\n")) == from_regex(r"\|*,.*", ",|")


def test_an_unmarked_start_that_misses_states_is_a_warning(saved):
    with pytest.warns(UserWarning, match="from its first row, 'q', no word leads to 'p'"):
        assert read_table(saved(sheet())) == from_regex("0*1[01]*", "01")


@pytest.mark.parametrize("name", ["q0", "S_0", "q_start"])
def test_an_unmarked_start_beside_a_name_like_a_starts_is_a_warning(name, saved):
    with pytest.warns(UserWarning, match=f"its first row, 'q1', is taken in place of '{name}'"):
        assert read_table(saved(f"state,a,accept\nq1,{name},no\n{name},q1,yes\n")) == from_regex("a(aa)*", "a")


def test_a_cell_left_out_of_a_column_of_marks_is_named(saved):
    table = open_table(saved(sheet("accept,type", "no,goal", "no,initial", "yes,final")))
    assert table.left_out == ["'goal' on line 2"]


def test_a_table_says_what_was_understood(saved):
    text = "My homework\n" + sheet("accept,Notes", "no,", "no,", "yes,found", names="->q p r")
    assert open_table(saved(text)).describe().splitlines() == [
        "Start: 'q'",
        "Accepting: 'r'",
        "Letters: '0', '1'",
        "Never reached: 'p'",
        "Left out: the column 'Notes'; line 1, 'My homework'",
    ]
    assert "'even' (the first row, since none is marked)" in open_table(saved(CSV)).describe()
    other_keys = JSON.replace("start", "startState").replace("{", '{"states": ["even", "odd"], "title": 1,', 1)
    assert open_table(saved(other_keys)).describe().endswith("Letters: 'a', 'b'\nLeft out: the key 'title'")


def test_the_json_of_automata_lib_means_what_it_does_there(saved):
    rng, names = random.Random(0), ["", "p", "Q", "->r"]
    words = ["".join(word) for length in range(5) for word in itertools.product("abc", repeat=length)]
    for _ in range(20):
        parts = {
            "states": names,
            "input_symbols": ["a", "b", "c"],
            "transitions": {q: {w: rng.choice(names) for w in "ab" if rng.random() < 0.8} for q in names},
            "initial_state": rng.choice(names),
            "final_states": rng.sample(names, 2),
            "allow_partial": True,
        }
        theirs = DFA(**{key: set(value) if isinstance(value, list) else value for key, value in parts.items()})
        ours = make_task(read_table(saved(json.dumps(parts))))
        assert [ours.solve(word) == "accept" for word in words] == [theirs.accepts_input(word) for word in words]
        with pytest.raises(ValueError, match="incomplete"):
            read_table(saved(json.dumps(parts | {"allow_partial": False})))
