import functools

import pytest
import torch

from lrnn_core import analysis, evaluate, models, pretrained
from lrnn_core.models import ComplexDiagonal, DeltaNet, DeltaProduct, Diagonal, Mamba, Network

RANGED = [
    functools.partial(Diagonal),
    functools.partial(Diagonal, saturating=True),
    functools.partial(Mamba, states=3),
    functools.partial(Mamba, states=3, convolution=0),
    functools.partial(DeltaNet, heads=2, head_size=5),
    functools.partial(DeltaNet, heads=2, head_size=5, convolution=4, saturating=True),
    functools.partial(models.GLA, heads=2, head_size=3, temperature=1.0, convolution=2),
    functools.partial(models.MLSTM, heads=2, head_size=3),
    functools.partial(models.GatedDeltaNet, heads=2, head_size=3),
    functools.partial(models.KDA, heads=2, head_size=3),
    functools.partial(DeltaProduct, heads=2, head_size=3, factors=3),
    functools.partial(DeltaProduct, heads=2, head_size=3, gated=True, convolution=2),
]
LAYERS = [functools.partial(make, eigenvalues=span) for make in RANGED for span in ("[0,1]", "[-1,1]")]
LAYERS.append(functools.partial(ComplexDiagonal))
UNBOUNDED = [functools.partial(models.RWKV7, heads=2, head_size=3), functools.partial(models.FullMatrix, size=3)]
UNBOUNDED += [functools.partial(make, heads=2, head_size=3) for make in (models.BlockDiagonal, models.Stochastic)]
UNBOUNDED.append(functools.partial(models.PDSSM, size=3))
NOT_LINEAR = [functools.partial(family) for family in (models.Attention, models.LSTM, models.SLSTM)]


def each(makers):
    return pytest.mark.parametrize(
        "make", makers, ids=lambda make: f"{make.func.__name__}{list(make.keywords.values())}"
    )


@each(LAYERS + UNBOUNDED)
def test_the_transitions_reproduce_the_output(make):
    layer, x = make(8).double(), torch.randn(2, 11, 8, dtype=torch.float64)
    A, B = layer.transitions(x)
    H, states = torch.zeros_like(B[:, 0]), []
    for t in range(11):
        H = A[:, t] @ H + B[:, t]
        states.append(H)
    torch.testing.assert_close(layer.readout(x, torch.stack(states, 1)), layer(x), atol=1e-10, rtol=0)
    torch.testing.assert_close(analysis.unroll(A, B), torch.stack(states, 1))
    assert make in UNBOUNDED or torch.linalg.matrix_norm(A, 2).max() <= 1 + 1e-9


@each(LAYERS + UNBOUNDED + NOT_LINEAR)
def test_pieces_equal_the_whole_and_nothing_sees_the_future(make):
    model, ids = Network(make, 5, 3, 8, layers=2), torch.randint(5, (2, 10))
    whole = model(ids)
    torch.testing.assert_close(model(ids[:1, :6]), whole[:1, :6], atol=2e-5, rtol=0)  # so padding changes nothing
    for sizes in ([1] * 10, [0, 3, 1, 0, 6]):
        state, pieces = None, []
        for piece in ids.split(sizes, dim=1):
            logits, new = model.step(piece, state)
            assert torch.equal(model.step(piece, state)[0], logits)  # the state was not modified
            pieces.append(logits)
            state = new
        torch.testing.assert_close(torch.cat(pieces, 1), whole, atol=2e-5, rtol=0)
        gradients = [
            torch.autograd.grad(y.sin().sum(), model.embedding.weight, retain_graph=True)
            for y in (torch.cat(pieces, 1), whole)
        ]
        torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@each(RANGED[:8])
def test_the_range_reaches_the_transitions(make):
    positive, signed, x = make(8, eigenvalues="[0,1]"), make(8, eigenvalues="[-1,1]"), 100 * torch.randn(4, 30, 8)
    signed.load_state_dict(positive.state_dict())
    lowest = [analysis.spectrum(layer.transitions(x)[0]).real.min() for layer in (positive, signed)]
    assert lowest[0] > -1e-6
    assert -1 - 1e-6 < lowest[1] < -0.99
    assert not torch.allclose(positive(x), signed(x))


@each(LAYERS[1::2] + LAYERS[-1:] + UNBOUNDED[:1])
def test_training_uses_the_fused_kernels_also_under_autocast(make):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        output = make(8)(torch.randn(2, 5, 8))
    nodes, names = [output.grad_fn], set()
    while nodes:
        names.add((node := nodes.pop()).name())
        nodes += [parent for parent, _ in node.next_functions if parent]
    assert "FusedBackward" in names
    output.sum().backward()


def test_mamba_is_mambapys():
    from mambapy.mamba import MambaBlock, MambaConfig

    theirs, ours = MambaBlock(MambaConfig(d_model=20, n_layers=1)), Mamba(20, eigenvalues="[0,1]")
    w = theirs.state_dict()
    ours.load_state_dict({
        "to_u.weight": w["in_proj.weight"][:40], "to_gate.weight": w["in_proj.weight"][40:],
        "convolution.weight": w["conv1d.weight"][:, 0].T, "convolution.bias": w["conv1d.bias"],
        "select.weight": w["x_proj.weight"], "to_delta.weight": w["dt_proj.weight"], "to_delta.bias": w["dt_proj.bias"],
        "log_rate": w["A_log"], "skip": w["D"], "out.weight": w["out_proj.weight"],
    })  # fmt: skip
    x = 3 * torch.randn(2, 17, 20)
    torch.testing.assert_close(ours(x), theirs(x))


@pytest.mark.parametrize(
    "ids", [torch.tensor([[0, 2]]), torch.tensor([[-1]]), torch.tensor([0, 1]), torch.ones(1, 2), [[0]]]
)
def test_bad_ids(ids):
    with pytest.raises(ValueError, match="ids must"):
        Network(Diagonal, 2, 2, 8)(ids)


@pytest.mark.parametrize("model", ["diagonal", "mamba", "deltanet"])
def test_raising_the_eigenvalues_removes_parity_and_only_inside_the_block(model):
    run = pretrained("parity", model)

    def score():
        return evaluate(run.model, run.task, length=80, words=16).summary(40)["scaled_accuracy"]

    assert analysis.spectrum(analysis.token_transitions(run.model)).real.min() < -0.95
    with analysis.edited(run.model, lambda A: A):
        assert score() > 0.99
    with analysis.edited(run.model, lambda A: analysis.raise_eigenvalues(A, 0)):
        assert score() < 0.2
    assert score() > 0.99
