"""The long assignment: its variants, its hidden tests, and what its model answers say of the experiments."""

import math
import re

import nbformat
import papermill
import pytest

from lrnn_lab.cli import main
from lrnn_lab.teaching.homework.notebooks import is_answer, is_marked, is_test, marking_code, name_of, points, variant
from support import ROOT

ASSIGNMENT = ROOT / "homework/assignment.ipynb"
SOURCE = nbformat.read(ASSIGNMENT, 4)
FULL = {name_of(cell): points(cell) for cell in SOURCE.cells if is_test(cell)}


def earned(questions, *, number=0, change=None, answer=""):
    """The marks of these questions, after a change to the solutions or with another answer after them."""
    cells = [c for c in variant(SOURCE, number).cells if c.cell_type == "code" and not c.metadata.get("tags")]
    names = {}
    code = "\n".join(cell.source for cell in cells if not is_test(cell))
    assert not change or code.count(change[0]) == 1
    exec(code.replace(*change) if change else code, names)
    exec(answer, names)
    marks = {}
    for cell in cells:
        if name_of(cell) in questions:
            exec(marking_code(cell), names)
            marks[name_of(cell)] = names["marks"].earned
            assert sum(part.points for part in names["marks"].parts) == points(cell)
    return marks


@pytest.mark.parametrize("number", [0, 1, 2027])
def test_the_solutions_get_full_marks(number):
    assert earned(FULL, number=number) == FULL


def test_the_table_of_stages_and_each_question_state_the_marks_that_are_given():
    cells = variant(SOURCE, 0).cells
    stated = [int(n) for cell in cells for n in re.findall(r"\*\*\d[a-c]? \((\d) marks\)", cell.source)]
    assert stated == [points(cell) for cell in cells if is_marked(cell)]
    stages = re.findall(r"\| (\d+) \| (\d+) \|\n", cells[0].source)
    assert [sum(map(int, column)) for column in zip(*stages, strict=True)] == [sum(stated), 240] == [40, 240]


@pytest.mark.parametrize(
    ("question", "change", "marks"),
    [
        ("by-hand", ("OFF + ON", "1"), 1),
        ("by-hand", ("return -1,", "return 0,"), 0),
        ("loop", ("states.append(h)", "states.append(h.detach())"), 2),
        ("loop", ("a_t * h + b_t", "a_t * (h + b_t)"), 0),
        ("merge", ("a_2 * b_1 + b_2", "a_1 * b_2 + b_1"), 1),
        ("scan", ("a_2 * b_1 + b_2", "a_1 * b_2 + b_1"), 4),  # a mistake in `merge` does not count twice
        ("scan", ("while reach <", "while 2 * reach <="), 3),
        ("layer", ("reach *= 2", "reach *= 4"), 5),
        ("layer", ("2 * opening - 1", "-opening"), 3),
        ("layer", ("scan(eigenvalues, inputs)", "inputs"), 3),
        ("labels", ("cumsum(dim=1)", "flatten().cumsum(0).view(words.shape)"), 1),
        ("fit", ("        optimizer.zero_grad()\n", ""), 2),
        ("fit", ("lr=rate", "lr=0.1"), 2),
        ("fit", ("        optimizer.step()\n", ""), 0),
        ("crossing", ("math.log(a)) + 1", "math.log(a))"), 3),
        ("crossing", ("if a == 1:", "if False:"), 3),
    ],
)
def test_the_usual_mistakes_lose_their_own_marks(question, change, marks):
    assert earned([question], change=change) == {question: marks}


RECURSIVE = """
def scan(a, b):
    if a.shape[1] == 1:
        return b
    odd = scan(*merge((a[:, :-1:2], b[:, :-1:2]), (a[:, 1::2], b[:, 1::2])))
    h = b.clone()
    h[:, 1::2] = odd
    h[:, 2::2] = a[:, 2::2] * odd[:, : (a.shape[1] - 1) // 2] + b[:, 2::2]
    return h
"""


@pytest.mark.parametrize(
    ("question", "answer", "marks"),
    [
        ("scan", RECURSIVE, 4),
        ("labels", "labels = lambda w: ((w == LETTERS.index(FLIP)).numpy().cumsum(1) % 2 == 1)", 2),
        ("scan", "scan = scan_loop", 0),
        ("scan", "scan = lambda a, b: a.cumprod(1) * (b / a.cumprod(1)).cumsum(1)", 0),  # divides by a = 0
        ("loop", "scan_loop = lambda a, b: torch.tensor([1, 3, -2])", 0),
        ("merge", "merge = lambda first, second: first", 0),
        ("labels", "labels = lambda words: torch.tensor([[1, 0, 1]])", 0),
        ("crossing", "steps_to_cross = lambda *_: 3", 0),
        ("crossing", "steps_to_cross = lambda *_: math.inf", 0),
    ],
)
def test_other_right_answers_get_all_and_hard_coded_ones_nothing(question, answer, marks):
    assert earned([question], answer=answer) == {question: marks}


def test_variants_differ_and_a_handout_keeps_no_answer(tmp_path):
    proofs, lamps = set(), set()
    for year in (2026, 2027, 2028):
        assert main(["handout", str(ASSIGNMENT), "--variant", str(year), "--out", str(tmp_path / str(year))]) == 0
        cells = nbformat.read(tmp_path / f"{year}/handout/assignment.ipynb", 4).cells
        nbformat.validate(nbformat.v4.new_notebook(cells=cells))
        assert not [cell for cell in cells if re.search("BEGIN|END|One mark each", cell.source)]
        assert all(re.search("NotImplementedError|Your answer here", c.source) for c in cells if is_answer(c))
        (proof,) = [cell.source for cell in cells if "choice" in cell.metadata]
        exec("import random\n" + next(cell.source for cell in cells if name_of(cell) == "variant"), names := {})
        proofs.add(proof)
        lamps.add((names["LETTERS"], names["OFF"], names["ON"]))
    assert len(proofs) == len(lamps) == 3


@pytest.mark.slow
@pytest.mark.parametrize("number", [0, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(2026, 2036))])
def test_the_experiments_show_what_the_model_answers_say(number, tmp_path):
    nbformat.write(variant(SOURCE, number), tmp_path / "solved.ipynb")
    result = papermill.execute_notebook(tmp_path / "solved.ipynb", None, cwd=tmp_path, progress_bar=False)
    printed = "".join(output.get("text", "") for cell in result.cells for output in cell.get("outputs", []))
    flip = re.search(r"Only (\w) flips", printed)[1]
    assert sum(float(a) < -0.99 for a in re.findall(rf"a\({flip}\) = (\S+)", printed)) >= 2

    predicted = [min(map(float, pair)) for pair in re.findall(r"predicted: (\S+) on \S+ (\S+) on", printed)]
    measured = [
        min(math.inf if word.startswith("none") else float(word) for word in pair)
        for pair in re.findall(r"measured: (.+?) on \S+ (.+?) on", printed)
    ]
    agreeing = [length for length in predicted if any(math.isclose(length, m, rel_tol=0.02) for m in measured)]
    assert len(agreeing) >= 2, printed
