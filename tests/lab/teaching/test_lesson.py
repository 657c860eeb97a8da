import pytest

import lrnn_core
from lrnn_lab import widgets
from lrnn_lab.teaching import lesson
from support import TINY


@pytest.fixture
def said(monkeypatch):
    texts = []
    monkeypatch.setattr(lesson, "say", texts.append)
    monkeypatch.delenv("LRNN_STRICT", raising=False)
    return texts


def test_a_missed_claim_explains_itself_to_a_reader_and_fails_in_ci(said, monkeypatch):
    lesson.claim(False, "it works.")
    assert "differs from the text" in said[0]
    monkeypatch.setenv("LRNN_STRICT", "1")
    with pytest.raises(AssertionError, match="it works"):
        lesson.claim(False, "it works.")


@pytest.mark.parametrize("trouble", [{}, {"learning_rate": 1e25}], ids=["misses", "diverges"])
def test_an_unlucky_run_goes_on_with_the_shipped_checkpoint(trouble, said, monkeypatch):
    options = TINY | trouble | {"expect": lambda run: run.metrics["scaled_accuracy"] > 0.99}
    assert lesson.train_live("parity", "mamba", **options).record == lrnn_core.pretrained("parity", "mamba").record
    assert "unlucky" in said[0]
    monkeypatch.setenv("LRNN_STRICT", "1")
    with pytest.raises(AssertionError):
        lesson.train_live("parity", "mamba", **options)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("-0.5 | **-2** (-1, 1) [-1,1]", "−0.5 | **−2** (−1, 1) [−1,1]"),
        ("RWKV-7, 1e-07 and S5-3cycles\n- 3 items\n|:--|", None),
        ("`--eigenvalues=-1,1` and $x = -1$\n```sh\nls -1\n```", None),
        ("`-1` or -1 or $$-1$$", "`-1` or −1 or $$-1$$"),
    ],
)
def test_only_a_negative_number_in_prose_gets_a_minus_sign(text, wanted, monkeypatch):
    shown = []
    monkeypatch.setattr(lesson, "display", shown.append)
    lesson.say(text)
    assert shown[0].data == (wanted or text)


def test_text_in_a_widget_cannot_end_its_script(monkeypatch):
    shown = []
    monkeypatch.setattr(widgets, "display", lambda bundle, **_: shown.append(bundle["text/html"]))
    widgets.quiz("</script><script>alert(1)</script>", ("a", "b"))
    assert shown[0].count("</script>") == 1


@pytest.mark.exhaustive
@pytest.mark.parametrize("model", ["diagonal", "mamba", "deltanet"])
def test_parity_on_ten_seeds(model):
    def scores(span):
        return [
            lrnn_core.train("parity", model, eigenvalues=span, seed=seed).metrics["scaled_accuracy"]
            for seed in range(10)
        ]

    assert sum(score >= 0.99 for score in scores("[-1,1]")) >= 9
    assert max(scores("[0,1]")) <= 0.1


def test_a_confirmation_speaks_only_when_it_fails(said):
    lesson.confirm(True, "it works.")
    assert not said
    lesson.confirm(False, "it works.")
    assert "differs from the text" in said[0]
