import pytest

from lrnn_lab.chapters.reproduction.claims import CLAIMS
from lrnn_lab.chapters.reproduction.ledger import DEPARTURES, LATER_CLAIMS
from lrnn_lab.report.verdicts import Claim, lead


@pytest.mark.parametrize("claim", CLAIMS + LATER_CLAIMS, ids=lambda claim: claim.text)
def test_each_claim_with_runs_gets_a_figure_and_a_verdict(claim):
    ours, verdict = claim.judged()
    if claim.sweep or claim.record:
        assert ours
        assert verdict in ("agrees", "partly", "differs")
    else:
        assert (ours, verdict) == ("", "not attempted")


def test_each_record_states_its_departure():
    assert {claim.record for claim in LATER_CLAIMS} == DEPARTURES.keys()


@pytest.mark.parametrize(
    ("source", "rule", "error", "message"),
    [
        ({"sweep": "parity"}, lambda find: find("parity", "mamab", "[0,1]"), ValueError, "Did you mean.*mamba"),
        ({"sweep": "parity"}, lambda find: find("parity", "mamba", "[0,1]", "tuned"), ValueError, "tuned"),
        ({"sweep": "parity"}, lambda find: find("parity", "mamba", "[0,1]").median("acuracy"), KeyError, "acuracy"),
        ({"sweep": "pairity"}, lambda find: find("parity", "mamba", "[0,1]"), ValueError, "unknown sweep"),
        ({"record": "beliefs"}, lead({"model": "LTSM"}, {"model": "LSTM"}), ValueError, "LTSM"),
        ({"record": "beliefs"}, lead({"modle": "LSTM"}, {"model": "LSTM"}), ValueError, "modle"),
        ({"record": "beliefs"}, lead({}, {}, lambda run: run["scor"]), KeyError, "scor"),
        ({"record": "belief"}, lead({}, {}), ValueError, "unknown record"),
        ({}, lead({}, {}), ValueError, "either a sweep or a record"),
    ],
)
def test_a_misspelling_is_an_error_and_never_a_verdict(source, rule, error, message):
    with pytest.raises(error, match=message):
        Claim("It works", "Table 1", "1.0", rule=rule, **source).judged()


@pytest.mark.parametrize(("median", "verdict"), [(0.7, "agrees"), (0.55, "partly"), (0.5, "differs"), (0.2, "differs")])
def test_a_lead_is_judged_by_medians(median, verdict):
    scores = {"a": [0.0, median, 1.0], "b": [0.5, 0.5, 0.9]}
    rule = lead({"model": "a"}, {"model": "b"})
    assert rule(lambda model: [{"score": x} for x in scores[model]]) == (f"{median:.2f} / 0.50", verdict)
