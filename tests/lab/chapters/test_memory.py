import pytest
import torch
import torch.nn.functional as F
from typed import typed_words

from lrnn_core import check_layer
from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.memory.deltaformer import DeltaFormer, corrected, earlier_softmax
from lrnn_lab.chapters.memory.forgetting import HeldDiagonal, Marked
from lrnn_lab.chapters.memory.hybrid import ContentAttention, Pair, eigenvalues
from lrnn_lab.chapters.memory.tasks import FirstCup, Loaded, Recall
from lrnn_lab.chapters.transport.tasks import RecallOrParity, Transformed


# The chapter on transport has two more tasks of the same form, which one dictionary can play too.
@pytest.mark.parametrize(
    "task", [Recall(), Recall(swaps=True), Loaded(), Loaded(swaps=True), Transformed(), RecallOrParity()]
)
def test_recall_against_a_dictionary(task):
    for tokens, answers in typed_words(task, 41):
        stored, cups, odd = {}, "12345", False
        for token, answer in zip(tokens, answers, strict=True):
            wanted = None
            if token == "_":
                pass
            elif "=" in token:
                stored[token.split("=")[0]] = token[-1]
            elif "<>" in token:
                stored = {key: {token[0]: token[-1], token[-1]: token[0]}.get(x, x) for key, x in stored.items()}
            elif token.endswith("?"):
                wanted = stored.get(token[:-1])
                wanted = str(cups.index(wanted) + 1) if wanted and wanted in cups else wanted
            elif len(token) == 1:
                wanted = "odd" if (odd := odd ^ (token == "1")) else "even"
            else:
                wanted = cups = "".join(cups[int(place) - 1] for place in token)
            assert answer == wanted


@pytest.mark.slow
def test_deltaformer_equals_flash_linear_attentions():
    import importlib.metadata
    import runpy

    file = next(f for f in importlib.metadata.files("fla-core") if f.as_posix().endswith("deltaformer/naive.py"))
    q, k, v = torch.randn(3, 2, 4, 9, 8)
    beta = torch.rand(2, 4, 9)
    ours = F.scaled_dot_product_attention(q, k, corrected(earlier_softmax(q, k), v, beta), is_causal=True)
    theirs = runpy.run_path(str(file.locate()))["naive_deltaformer_attn"](*(x.transpose(1, 2) for x in (q, k, v, beta)))
    torch.testing.assert_close(ours, theirs.transpose(1, 2))


def test_attention_that_weighs_all_tokens_alike_is_a_running_mean():
    layer = ContentAttention(8, heads=1)
    torch.nn.init.zeros_(layer.to_qkv.weight)
    t = torch.arange(1.0, 6)
    torch.testing.assert_close(eigenvalues(layer, torch.randn(1, 6, 8)).flatten(), t / (t + 1))


@pytest.mark.parametrize("correction", ["softmax", "linear", "relu", "rounded", "none"])
def test_deltaformer_is_causal_with_finite_gradients(correction):
    assert check_layer(DeltaFormer, correction=correction) is None


@pytest.mark.parametrize(("first", "second"), [("content", "deltanet"), ("deltanet", "rotary")])
def test_a_pair_is_causal_with_finite_gradients(first, second):
    assert check_layer(Pair, first=first, second=second) is None


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("memory.corrected", lambda K, V: V - (K @ K.T).tril(-1) @ V, "not the raw values"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message


@pytest.mark.parametrize("load", [1, 5, 16])
def test_a_load_is_the_number_of_bindings_at_any_length(load):
    for tokens, _ in typed_words(Loaded(load=load), 32):
        assert sum("=" in token for token in tokens) == load == 16 - tokens.count("_")


def test_the_first_cup_and_the_latest_mark_against_plain_loops():
    for tokens, answers in typed_words(FirstCup(), 16):
        cups = "12345"
        for token, answer in zip(tokens, answers, strict=True):
            cups = "".join(cups[int(place) - 1] for place in token)
            assert answer == cups[0] and token != "12345"
    for marks in (0, 0.3):
        for tokens, answers in typed_words(Marked(marks), 20):
            assert answers == [[x for x in tokens[: t + 1] if "!" in x][-1][0] for t in range(20)]
            assert marks or set(answers) == {tokens[0][0]}


def test_held_eigenvalues_stay_in_their_range():
    a = HeldDiagonal(8, lowest=0.9, highest=0.95).a(100 * torch.randn(4, 20, 8))
    assert (a.min().item(), a.max().item()) == pytest.approx((0.9, 0.95))
