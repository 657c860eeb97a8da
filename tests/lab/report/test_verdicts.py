import pytest

from lrnn_lab.chapters.reproduction.claims import (
    CLAIMS,
    arithmetic_baselines,
    judge_ranges,
    mamba_on_swaps,
    results_table,
)
from lrnn_lab.chapters.reproduction.ledger import DEPARTURES, LATER_CLAIMS
from lrnn_lab.report.cells import Cell
from lrnn_lab.report.published import comparable
from lrnn_lab.report.verdicts import Claim, lead
from support import ROOT


@pytest.mark.parametrize("claim", CLAIMS + LATER_CLAIMS, ids=lambda claim: claim.text)
def test_each_claim_with_runs_gets_a_figure_and_a_verdict(claim):
    ours, verdict = claim.judged()
    if claim.rule:
        assert ours
        assert verdict in ("agrees", "partly", "differs", "no evidence")
    else:
        assert (ours, verdict) == ("", "not attempted")


def test_each_later_claim_names_its_metric_and_its_record_a_departure():
    assert all(claim.metric for claim in LATER_CLAIMS if claim.rule)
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


def test_a_lead_of_a_model_that_did_not_fit_is_no_evidence():
    runs = {"a": [{"score": 0.7, "fit": 0.8}], "b": [{"score": 0.2, "fit": 1.0}]}
    rule = lead({"model": "a"}, {"model": "b"}, fit=lambda run: run["fit"])
    assert rule(lambda model: runs[model]) == ("0.70 / 0.20", "no evidence")


def cell(fit, long):
    run = {"task": "parity", "status": "finished", "fit": {"scaled_accuracy": fit}}
    return Cell([run | {"metrics": {"scaled_accuracy": long}}], chosen={})


@pytest.mark.parametrize(
    ("signed", "positive", "verdict"),
    [
        (cell(1.0, 1.0), cell(1.0, 0.0), "agrees"),
        (cell(1.0, 1.0), cell(0.0, 0.0), "agrees"),  # the arm that is said to fail need not fit
        (cell(1.0, 0.6), cell(1.0, 0.0), "partly"),
        (cell(1.0, 1.0), cell(1.0, 0.5), "partly"),
        (cell(1.0, 0.3), cell(1.0, 0.28), "differs"),
        (cell(0.9, 0.6), cell(0.0, 0.0), "no evidence"),
        (cell(0.0, 0.0), cell(0.0, 0.0), "no evidence"),
    ],
)
def test_every_verdict_on_the_two_ranges_can_come_out(signed, positive, verdict):
    assert judge_ranges(signed, positive, high=0.99, low=0.1)[1] == verdict


@pytest.mark.parametrize(
    ("signed", "positive", "control", "verdict"),
    [
        (0.0, 0.0, 1.0, "agrees"),
        (0.5, 0.0, 1.0, "partly"),
        (0.5, 0.5, 1.0, "differs"),
        (0.0, 0.0, 0.5, "no evidence"),
    ],
)
def test_every_verdict_on_mambas_failure_can_come_out(signed, positive, control, verdict):
    def find(task, model, eigenvalues=None):
        score = {"[-1,1]": signed, "[0,1]": positive, None: control}[eigenvalues]
        run = {"task": task, "status": "finished", "fit": {"sequence_accuracy": score}}
        return Cell([run | {"by_length": {"length": [64], "sequence_accuracy": [score]}}], chosen={})

    assert mamba_on_swaps(find)[1] == verdict


@pytest.mark.parametrize("rival", ["slstm", "mlstm", "transformer"])
@pytest.mark.parametrize(
    ("deltanet", "verdict"),
    [(cell(1.0, 0.9), "agrees"), (cell(1.0, 0.52), "differs"), (cell(0.9, 0.9), "no evidence")],
)
def test_deltanet_must_fit_and_lead_every_other_model_on_arithmetic(rival, deltanet, verdict):
    def find(task, model, eigenvalues=None, label=""):
        return {"deltanet": deltanet, rival: cell(1.0, 0.5)}.get(model, cell(1.0, 0.0))

    assert arithmetic_baselines(find)[1] == verdict


@pytest.mark.parametrize("claim", [c for c in CLAIMS if c.rule and c.place == "Table 5"], ids=lambda claim: claim.text)
def test_a_published_figure_stands_only_beside_runs_on_its_own_problem(claim):
    medians = [comparable(cell)[1] for cell in claim.cells()]
    assert [float(figure) for figure in claim.paper.split("/")] == medians


def test_the_readmes_table_is_the_records():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert results_table() in readme, "paste the output of python -m lrnn_lab.chapters.reproduction.claims"
