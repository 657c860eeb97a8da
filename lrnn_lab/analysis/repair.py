"""Making a trained model last, by snapping its transitions to the exact structure nearby.

A learned solution drifts for four reasons, and each has its fix:

- `eigenvalues` stop short of 1 or -1, so the state fades. They are set to exactly that.
- `keys` are slightly off, so a sequence of reflections that should come back to the start does not. The angles between
  them are set to the nearest that a finite group of reflections can have, and a token that is no reflection
  is made to do nothing.
- `writes` do not cancel, so the state wanders off. They are made to leave one common point fixed.
- `spare` heads, with no such structure, fill up with noise. They are cut off.

The state then takes finitely many values, and the layers after it are trained briefly to read those. Only the model's
weights and fresh training words are used: nothing here knows the task's automaton.
"""

import copy
import math
from collections.abc import Collection
from typing import Any, TypedDict

import torch
from torch import Tensor, nn

from lrnn_core import Run
from lrnn_core.evaluation import stream
from lrnn_core.loop import optimise
from lrnn_core.models import DeltaNet, Diagonal
from lrnn_core.names import choose
from lrnn_core.settings import Settings
from lrnn_core.training import word_loss

FIXES = ("eigenvalues", "keys", "writes", "spare")
_NEAR_EIGENVALUE = 0.15
_NEAR_COSINE = 0.1
_MAX_MIRRORS = 128
_READOUT_WARMUP = 20  # steps
# Two mirrors of a finite group meet at a rational multiple of pi. These are all that rotations of order up to 6 give.
_COSINES = torch.tensor([math.cos(math.pi * p / q) for q in (4, 5, 6) for p in range(q + 1)], dtype=torch.float64)


class _KeptHead(TypedDict):
    """How far a head was from exact, before it was snapped."""

    head: int
    eigenvalue_error: float
    cosine_error: float


def repair(run: Run, *, fixes: Collection[str] = FIXES, steps: int = 400) -> Run:
    """A new run of the same family. `record["repair"]` says what was kept, and how far it was from exact.

    Args:
        run: One `diagonal` or `deltanet` layer with the range [-1,1], and no convolution.
        fixes: Leave one out to see what it is for.
        steps: Of training the read-out, on words of the run's own training lengths.
    """
    fixes = [choose("fix", name, FIXES) for name in fixes]
    if not _has_a_matrix_for_each_token(run):
        raise ValueError(
            "repair needs one diagonal or deltanet layer without a convolution, where a token fixes its matrix"
        )
    repaired = Run(copy.deepcopy(run.model), run.task, copy.deepcopy(run.record))
    device = run.model.embedding.weight.device
    network = repaired.model.cpu().double()  # not every device has float64, or the decompositions used below
    layer = network.layers[0]
    with torch.no_grad():
        norm = network.get_submodule("blocks.0.norm")
        x = norm(network.embedding.weight)  # [tokens + 1, width]: the layer's input for each; the start token is last
        if torch.linalg.matrix_rank(x) < len(x):
            raise ValueError(f"repair sets each token's matrix on its own, which needs a width of at least {len(x)}")
        snap = _snap_diagonal if isinstance(layer, Diagonal) else _snap_deltanet
        heads = snap(layer, x, fixes)
    if not heads:
        raise ValueError(
            "no head of this model is near a finite group of reflections; train longer, with the range [-1,1]"
        )
    layer.saturating = True  # the gate that can reach its ends
    repaired.record["settings"]["layer"]["saturating"] = True
    network.float().to(device)
    if steps > 0:
        _train_readout(repaired, steps)
    scores, metrics = repaired.evaluate_on_test_lengths(run.record["settings"]["test_words"])
    repaired.record["repair"] = {"fixes": fixes, "steps": steps, "heads": heads, "metrics_before": run.metrics}
    repaired.record |= {"metrics": metrics, "by_length": scores.curve()}
    repaired.record.pop("validation_metrics", None)
    return repaired


def _has_a_matrix_for_each_token(run: Run) -> bool:
    settings = run.record["settings"]
    if run.record["custom_model"] or settings.get("block") or settings["layer"].get("convolution"):
        return False
    return [type(layer) for layer in getattr(run.model, "layers", [])] in ([Diagonal], [DeltaNet])


def _set(linear: nn.Linear, x: Tensor, wanted: Tensor) -> None:
    """The smallest weights that map each token's row of x to its row of `wanted`."""
    wanted = wanted.flatten(1)
    if linear.bias is not None:
        wanted = wanted - linear.bias
    linear.weight.copy_((torch.linalg.pinv(x) @ wanted).T)


def _gate_logits(s: Tensor) -> Tensor:
    """The inverse of the saturating gate. An end of its range gets a margin, so that rounding cannot leave it."""
    return torch.where((s == 0) | (s == 1), 12 * s - 6, ((s + 0.05) / 1.1).logit())


def _snap_diagonal(layer: Any, x: Tensor, fixes: Collection[str]) -> list[_KeptHead]:
    a, b = layer.a(x), layer.to_b(x)  # [tokens + 1, heads]
    heads: list[_KeptHead] = []
    for i in range(a.shape[1]):
        signs = a[:-1, i].sign()
        error = float((a[:-1, i] - signs).abs().max())
        flips = signs < 0
        if error > _NEAR_EIGENVALUE or not flips.any():
            if "spare" in fixes:
                a[:, i] = b[:, i] = 0
            continue
        heads.append({"head": i, "eigenvalue_error": error, "cosine_error": 0.0})
        if "eigenvalues" in fixes:
            a[:-1, i] = signs
        if "writes" in fixes:  # then measure the state from the common point, so that only the start token writes
            b[-1, i] -= b[:-1, i][flips].mean() / 2
            b[:-1, i] = 0
    _set(layer.to_a, x, _gate_logits((a + 1) / 2))
    _set(layer.to_b, x, b)
    return heads


def _snap_deltanet(layer: Any, x: Tensor, fixes: Collection[str]) -> list[_KeptHead]:
    factors = layer.factors(x[None])
    q = factors.q[0]  # [tokens + 1, heads, K]
    k = factors.k[0, :, 0]
    v = factors.v[0, :, 0]
    beta = factors.beta[0, :, 0]  # [tokens + 1, heads]
    heads: list[_KeptHead] = []
    for i in range(beta.shape[1]):
        reflects = beta[:-1, i] >= 2 - _NEAR_EIGENVALUE
        mirrors, others = reflects.nonzero()[:, 0], (~reflects).nonzero()[:, 0]
        # Any other token must leave the mirrors' space alone: by a beta near 0, or by a key at right angles to it.
        leaks = beta[others, i, None] * (k[others, i] @ k[mirrors, i].T).abs()
        exact = _exact_keys(k[mirrors, i]) if len(mirrors) and (leaks <= _NEAR_COSINE).all() else None
        if exact is None:
            if "spare" in fixes:
                beta[:, i] = 0  # it never writes, so its output is zero
            continue
        error = float((2 - beta[mirrors, i]).max())
        cosine_error = float((exact @ exact.T - k[mirrors, i] @ k[mirrors, i].T).abs().max())
        heads.append({"head": i, "eigenvalue_error": error, "cosine_error": cosine_error})
        if "eigenvalues" in fixes:
            beta[mirrors, i] = 2
        if "keys" in fixes:
            k[mirrors, i] = exact
            beta[others, i] = 0
        if "writes" in fixes:  # a reflection leaves the state S fixed if its value is S^T k
            v[mirrors, i] = k[mirrors, i] @ torch.linalg.pinv(exact, rtol=1e-6) @ v[mirrors, i]
        basis = torch.linalg.qr(k[mirrors, i].T, mode="complete")[0]  # a key along an axis has no rounding error
        q[:, i], k[:, i] = q[:, i] @ basis, k[:, i] @ basis
    for linear, wanted in zip([*layer.to_qkv, layer.to_beta], [q, k, v, _gate_logits(beta / 2)], strict=True):
        _set(linear, x, wanted)
    return heads


def _exact_keys(keys: Tensor) -> Tensor | None:
    """The nearest unit keys whose reflections generate a finite group, or None if none are near."""
    cosines = keys @ keys.T
    allowed = _COSINES.to(keys)
    distance, nearest = (cosines[..., None] - allowed).abs().min(-1)
    values, vectors = torch.linalg.eigh(allowed[nearest])
    used = values > 1e-9
    if distance.max() > _NEAR_COSINE or values.min() < -1e-9 or used.sum() > keys.shape[1]:
        return None
    exact = vectors[:, used] * values[used].sqrt()  # [keys, rank], with just those cosines
    mirrors = exact
    while len(mirrors) <= _MAX_MIRRORS:  # the group is finite if reflecting the mirrors in one another ends
        reflected = mirrors[:, None] - 2 * (mirrors @ exact.T)[..., None] * exact  # [mirrors, keys, rank]
        images = torch.cat([mirrors, reflected.flatten(0, 1)])
        parallel = (images @ images.T).abs() > 1 - 1e-9
        distinct = images[~parallel.tril(-1).any(1)]
        if len(distinct) == len(mirrors):
            U, _, Vh = torch.linalg.svd(exact.T @ keys, full_matrices=False)  # the best fit to the learned keys
            return exact @ U @ Vh
        mirrors = distinct
    return None


def _train_readout(run: Run, steps: int) -> None:
    """Train only what reads the state, so that the transitions stay exact."""
    network = run.model
    block: Any = network.blocks[0]
    readout = nn.ModuleList([network.head, block.mlp, block.layer.out])
    if isinstance(block.layer, DeltaNet):
        readout.extend([block.layer.to_qkv[0], block.layer.norm])  # the queries
    trained_with = run.record["settings"]
    peak = trained_with["learning_rate"]
    settings = Settings(steps=steps, learning_rate=peak, clip=0.0, labels="all", label_smoothing=0.1)
    rng = stream("train", run.record["seed"])

    def backward(step: int) -> Tensor:
        ids, labels = run.task.sample(trained_with["batch_size"], trained_with["max_length"], rng)
        logits = network(ids, with_start=True)
        loss = word_loss(logits, labels.to(logits.device), run.task, settings)
        loss.backward()
        return loss

    # A linear rise and a linear fall, which `Settings` cannot express. The hook sets it just before each update.
    rates = (peak * min((done + 1) / _READOUT_WARMUP, 1 - done / steps) for done in range(steps))
    optimizer = torch.optim.Adam(readout.parameters(), betas=(0.9, 0.95))
    optimizer.register_step_pre_hook(lambda *_: optimizer.param_groups[0].update(lr=next(rates)))

    network.requires_grad_(False)
    readout.requires_grad_()
    for _ in optimise(readout, optimizer, settings, backward, within=torch.enable_grad):
        pass
    optimizer.zero_grad()
    network.requires_grad_()
