"""The models that run in the page, against PyTorch."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from lrnn_core import analysis, pretrained
from lrnn_core.tasks import IGNORE
from lrnn_lab import widgets
from lrnn_lab.analysis.hardening import harden
from lrnn_lab.teaching import playground
from support import ROOT

pytestmark = pytest.mark.site


@pytest.fixture
def call(browser):
    """Evaluate an expression of `x` after a widget's source."""
    page = browser.new_page()
    yield lambda name, expression, x: page.evaluate(f"x => {{ {widgets.source(name)}\nreturn {expression}; }}", x)
    page.close()


@pytest.mark.parametrize("span", ["[0,1]", "[-1,1]"])
@pytest.mark.parametrize("task", playground.MODELS)
def test_logits_states_and_eigenvalues_match_pytorch(call, task, span):
    run = pretrained(task, playground.MODELS[task], span)
    ids, labels = run.task.sample(1, 40, np.random.default_rng(0))
    given = {"packed": playground.export(run), "ids": ids[0].tolist(), "task": task, "text": run.task.decode(ids[0])}
    steps, right = call(
        "playground", "[runNetwork(openNetwork(x.packed), x.ids), readWord(x.task, x.text).right]", given
    )
    assert right == [None if i == IGNORE else run.task.answers[i] for i in labels[0]]
    pairs = [analysis.transitions(run.model.double(), ids, i) for i in range(len(run.model.layers))]
    wanted = {
        "logits": run.model(ids)[0],
        "state": torch.cat([analysis.unroll(A, B)[0, 1:].mT.flatten(1) for A, B in pairs], dim=1),
        "eigenvalues": torch.cat([torch.linalg.eigvalsh(A[0, 1:])[..., 0] for A, _ in pairs], dim=1),
    }
    for name, value in wanted.items():
        torch.testing.assert_close(torch.tensor([step[name] for step in steps]).double(), value, atol=1e-3, rtol=1e-3)


def test_deltaproduct_drifts_in_the_page_as_it_does_in_pytorch(call):
    """On a word long enough to fool it, against the checkpoint's weights before they are rounded for the page."""
    run = pretrained("S5", "deltaproduct")
    ids, labels = run.task.sample(1, 800, np.random.default_rng(0))
    given = {"packed": playground.export(run), "ids": ids[0].tolist()}
    logits = torch.tensor(call("playground", "runNetwork(openNetwork(x.packed), x.ids).map((s) => s.logits)", given))
    wanted = run.model(ids)[0].detach()
    torch.testing.assert_close(logits, wanted, atol=0.02, rtol=0)
    mistakes = [(each.argmax(-1) != labels[0]).nonzero().flatten() for each in (logits, wanted)]
    assert mistakes[0][0] == mistakes[1][0] > 100


def test_the_hardened_model_matches_pytorch_exactly(call):
    run = harden(pretrained("S5", "stochastic"))
    ids, labels = run.task.sample(1, 300, np.random.default_rng(0))
    given = {"packed": playground.export(run), "ids": ids[0].tolist(), "text": run.task.decode(ids[0])}
    steps, right = call("playground", "[runNetwork(openNetwork(x.packed), x.ids), readWord('S5', x.text).right]", given)
    assert right == [run.task.answers[i] for i in labels[0]]
    assert [step["logits"] for step in steps] == run.model(ids)[0].tolist()
    assert steps[-1]["state"] == run.model.step(ids)[1].flatten().tolist()


def test_a_model_that_is_not_proved_is_not_shown_as_hardened(monkeypatch):
    def spoiled(run):
        hardened = harden(run)
        hardened.model.table.zero_()
        return hardened

    monkeypatch.setattr(playground, "harden", spoiled)
    with pytest.raises(RuntimeError, match="never wrong"):
        playground.options("S5")


@pytest.mark.parametrize(
    ("task", "model", "length", "usually"),
    [("arithmetic", "deltanet", 700, (150, 400)), ("S5", "deltaproduct", 1000, (200, 500))],
)
def test_long_random_words_fool_the_signed_models_where_the_page_says(call, task, model, length, usually):
    text = (ROOT / "book/playground.md").read_text(encoding="utf-8")
    assert f"which has {length:,} " in text
    assert "after {} to {}".format(*usually) in text
    assert call("playground", "readWord(x, WORDS[x].random()).tokens.length", task) == length
    run = pretrained(task, model)
    ids, labels = run.task.sample(30, length, np.random.default_rng(0))
    with torch.no_grad():
        wrong = (run.model(ids).argmax(-1) != labels) & (labels != IGNORE)
    assert wrong.any(dim=1).all()
    first = wrong.int().argmax(dim=1) + 1
    assert ((usually[0] <= first) & (first <= usually[1])).float().mean() > 0.75


@pytest.mark.parametrize("signed", [False, True])
def test_the_trainers_gradient_and_steps_match_pytorch(call, signed):
    script = """(() => {
        const [learner, twin] = [newLearner(3, x), newLearner(3, x)];
        const [start, batches] = [[...learner.weights], [1, 2, 3].map(() => randomWords(twin.random, 4, 9))];
        const first = lossAndGradient(learner, batches[0]);
        batches.forEach(() => learn(learner, { batch: 4, length: 9, rate: 0.1 }));
        return [start, batches, first, learner.weights];
    })()"""
    start, batches, first, end = call("trainer", script, signed)
    weights = torch.tensor(start, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([weights], lr=0.1, betas=(0.9, 0.95))
    for step, bits in enumerate(torch.tensor(batches)):
        gates, b, c = weights[:24].view(2, 12).sigmoid(), weights[24:48].view(2, 12), weights[48:60]
        a, h, logits = 2 * gates - 1 if signed else gates, 0, []
        for bit in bits.T:
            h = a[bit] * h + b[bit]
            logits.append(h @ c + weights[60])
        loss = F.binary_cross_entropy_with_logits(torch.stack(logits, 1), 0.02 + 0.96 * (bits.cumsum(1) % 2).double())
        optimizer.zero_grad()
        loss.backward()
        if step == 0:
            assert [first["loss"], *first["gradient"]] == pytest.approx(
                [loss.item(), *weights.grad.tolist()], abs=1e-10
            )
        optimizer.step()
    assert end == pytest.approx(weights.tolist(), abs=1e-8)


def test_only_the_signed_range_learns_in_the_page(revisit):
    widget = revisit("book/playground").locator("[data-widget=trainer]")
    for span, score in [("[0,1]", r"(−?0\.0\d)"), ("[-1,1]", r"(1\.00|0\.99)")]:
        widget.locator("select").select_option(span)
        widget.get_by_role("button", name="Train").press("Enter")
        assert widget.get_by_text("Done.").evaluate(f"node => /: {score}/.test(node.textContent)")


def test_typed_words(revisit):
    widget = revisit("book/playground").locator("[data-widget=playground]").first
    for task, text, message in [
        ("parity", "<img src=x onerror=alert(1)>", "“<”, token 1, is not a bit"),
        ("parity", "1" * 2001, "at most 2,000"),
        ("parity", "1" * 500_000, "at most 2,000"),
        ("parity", " ", "at least one"),
        ("S5-swaps", "12 <b>x</b>", "“<b>x</b>”, token 2, is not a swap"),
        ("S5-swaps", "23145", "is not a swap"),
        ("S5-swaps", " 21345,  23 ", "at the end is 23145"),
        ("arithmetic", "2 − 3 × 4", "at the end is 0"),
        ("arithmetic", "2+7", "token 3, is not a digit"),
        ("arithmetic", "2=3", "a final ="),
        ("parity", "1" * 99, "at the end is 1"),
    ]:
        widget.locator("select").select_option(task)
        widget.locator("input[type=text]").fill(text)
        assert message in widget.locator(".status").first.inner_text()
        assert widget.locator("img, b").count() == 0
    run = pretrained("parity", "diagonal", "[0,1]")
    first = next(n for n in range(1, 100) if run.predict("1" * n) != str(n % 2))
    assert f"First wrong at token {first};" in widget.locator("[data-model='[0,1]']").inner_text()
    assert "All 99 answers are right" in widget.locator("[data-model='[-1,1]']").inner_text()


def test_the_pages_chessboard_ends_where_the_chess_library_does(visit):
    from lrnn_lab.chapters.chess.experiment import sample

    widget = visit("notebooks/12_chess").locator("[data-widget=chess]").first
    glyphs = str.maketrans("PNBRQKpnbrqk", "♙♘♗♖♕♔♟♞♝♜♛♚", ".")
    for i, (_, _, end) in enumerate(sample()):
        widget.locator("select").first.select_option(index=i)
        widget.locator("input").press("End")
        assert widget.locator(".squares").text_content().replace("\ufe0e", "") == end.translate(glyphs)
