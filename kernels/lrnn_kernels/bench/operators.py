"""One row of the benchmark: an operator at one shape, against the fastest peer."""

import dataclasses
import functools
from typing import Any

import torch
from torch import Tensor

from .. import ops
from ..samples import differentiate, has_batch_axis, relative_error, sample
from .measure import Job, once, paired_ratio, peak_memory, race
from .peers import Operator, peers

Shape = tuple[int, int, int, int]
THREADS_SHAPE: Shape = (8, 2048, 4, 64)
"""Large enough that Python's part of a call, which one thread does, hardly counts."""
SMALL_BLOCK = 8
_HEADS: list[Shape] = [
    (64, 32, 2, 16),
    (128, 32, 4, 32),
    (32, 128, 4, 24),
    (16, 512, 4, 32),
    (8, 1024, 4, 48),
    (4, 2048, 4, 64),
]
_BLOCKS: list[Shape] = [(32, 32, 32, 2), (128, 8, 32, 6), (32, 32, 12, 6), (16, 512, 8, 8), (32, 40, 4, 16)]


@dataclasses.dataclass(frozen=True)
class Case:
    """`shape` is (B, T, H, K), with V = K.

    `scan` and `selective_scan` have H * K channels, the latter with 16 states. `block_scan` has blocks of K x K.
    """

    operator: str
    shape: Shape
    decay: bool = True
    dtype: torch.dtype = torch.float32

    def arguments(self, signed: bool = False) -> dict[str, Any]:
        B, T, H, K = self.shape
        arguments = sample(self.operator, B, T, H, K, 16 if self.operator == "selective_scan" else K)
        del arguments["initial_state"]
        if self.operator == "delta_rule":
            del arguments["num_householder"]
            if not self.decay:
                del arguments["decay"]
        if not signed:
            arguments |= _unsigned(self.operator, arguments)
        return {name: x.to(self.dtype) if isinstance(x, Tensor) else x for name, x in arguments.items()}

    def work(self) -> tuple[str, int]:
        """The limit that applies, and the least work against it: recomputation and decays do not count."""
        B, T, H, K = self.shape
        if self.operator == "scan":  # forward reads a, b and writes h; backward reads a, h, dh and writes da, db
            return "memory", 8 * B * T * H * K * self.dtype.itemsize
        if self.operator == "block_scan":  # likewise, with A in place of a
            return "memory", B * T * H * (3 * K * K + 5 * K) * self.dtype.itemsize
        products, V = {"delta_rule": (3, K), "dplr": (4, K), "selective_scan": (2, 16)}[self.operator]
        return "matmul", 3 * 2 * products * B * T * H * K * V  # a backward pass is twice a forward one


def _unsigned(operator: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that change when decays must be positive, as the peers need."""
    if operator == "scan":
        return {"a": arguments["a"].abs()}
    if operator == "selective_scan":
        return {"eigenvalues": "[0,1]"}
    if operator == "dplr":
        return {"decay": arguments["decay"].abs(), "b": arguments["b"] * arguments["decay"].sgn()}
    return {"decay": arguments["decay"].abs()} if "decay" in arguments else {}


_MANY_WORDS, _LARGE_HEADS = (2048, 128, 8, 32), (8, 2048, 16, 128)  # as in state tracking, and in a language model
_ON_A_GPU = [
    *(Case("delta_rule", _MANY_WORDS, decay, torch.bfloat16) for decay in (False, True)),
    *(Case("delta_rule", _LARGE_HEADS, decay, torch.bfloat16) for decay in (False, True)),
    *(Case("delta_rule", _MANY_WORDS, decay) for decay in (False, True)),
    Case("scan", _MANY_WORDS),
    Case("scan", _LARGE_HEADS),
    Case("selective_scan", (1024, 40, 8, 32)),
    Case("selective_scan", (8, 2048, 16, 64)),
    Case("dplr", _MANY_WORDS, dtype=torch.bfloat16),
    Case("block_scan", (2048, 128, 32, 6)),
]


def sized_for(operator: str, shape: Shape) -> Shape:
    """A shape that all operators share, for one of them. A block has K x K numbers a step, so its K stays small."""
    B, T, H, K = shape
    return (B, T, H, min(K, SMALL_BLOCK)) if operator == "block_scan" else shape


def standard_cases(operator: str, device: torch.device) -> list[Case]:
    if device.type == "cuda":
        return [case for case in _ON_A_GPU if case.operator == operator]
    if operator == "selective_scan":
        return [Case(operator, (128, 32, 4, 32)), Case(operator, (16, 512, 4, 32))]
    if operator == "block_scan":
        return [Case(operator, shape) for shape in _BLOCKS]
    if operator == "delta_rule":
        return [Case(operator, shape, decay) for decay in (False, True) for shape in _HEADS]
    return [Case(operator, shape) for shape in _HEADS + [(32, 2048, 4, 64)] * (operator == "scan")]


def _written(arguments: dict[str, Any]) -> str:
    """The name of what is written into the state. The output has its shape."""
    return next(name for name in ("v", "x", "b") if name in arguments)


def job(function: Operator, arguments: dict[str, Any], device: torch.device, heads_first: bool = False) -> Job:
    """Forward and backward, with a dense gradient for the output."""

    def place(x: Tensor) -> Tensor:
        x = x.detach().to(device)
        return x.transpose(1, 2).contiguous().transpose(1, 2) if heads_first else x

    leaves = {name: place(x).requires_grad_() for name, x in arguments.items() if isinstance(x, Tensor)}
    gradient = place(torch.randn_like(arguments[_written(arguments)]))
    return lambda: torch.autograd.grad(function(**arguments | leaves)[0], list(leaves.values()), gradient)


def _errors(
    functions: dict[str, Operator], case: Case, arguments: dict[str, Any], device: torch.device
) -> dict[str, float]:
    """Of each function's outputs and gradients on the first sequence, against the float64 loop."""
    first = {name: x[:1] if has_batch_axis(name, x) else x for name, x in arguments.items()}
    moved = {name: x.to(device) if isinstance(x, Tensor) else x for name, x in first.items()}

    def results(function: Operator, inputs: dict[str, Any], double: bool = False) -> dict[str, Tensor]:
        return differentiate(lambda **leaves: function(**leaves)[:1], inputs, double=double)

    loop = functools.partial(getattr(ops, case.operator), backend="reference")
    exact = results(loop, moved if device.type == "cuda" else first, double=True)
    return {name: relative_error(results(function, moved), exact) for name, function in functions.items()}


def compare(case: Case, device: torch.device, limits: dict[str, float]) -> dict[str, Any]:
    """Every peer gets a warm-up and a timed call; those within twice the best go on to race against ours."""
    backend = {"cpu": "cpu", "cuda": "triton"}.get(device.type, "torch")
    ours, arguments = functools.partial(getattr(ops, case.operator), backend=backend), case.arguments()
    functions: dict[str, Operator] = {"ours": ours}
    jobs = {"ours": job(ours, arguments, device)}
    trials: dict[str, float] = {}  # seconds of each peer's first timed call
    refused: dict[str, str] = {}
    jobs["ours"]()
    for peer in peers(case.operator, case.shape[1], case.decay, device):
        functions[peer.name], jobs[peer.name] = peer.run, job(peer.run, arguments, device, peer.heads_first)
        try:
            warm_up = once(jobs[peer.name], device)
            trials[peer.name] = warm_up if warm_up > 2 and device.type == "cpu" else once(jobs[peer.name], device)
        except Exception as error:  # FLA refuses float32, for one
            refused[peer.name] = f"{type(error).__name__}: {str(error)[:120]}"
    finalists = [name for name, seconds in trials.items() if seconds <= 2 * min(trials.values())]
    times = race(
        {name: jobs[name] for name in ["ours", *finalists]}, device, 3 if min(trials.values(), default=0) > 1 else 7
    )

    best = min(finalists, key=times.__getitem__, default=None)
    errors = _errors({name: functions[name] for name in ("ours", best) if name}, case, arguments, device)

    def about(name: str) -> dict[str, Any]:
        return {"seconds": times[name], "error": errors[name], "memory": peak_memory(jobs[name], device)}

    bound, work = case.work()
    row = {
        "operator": case.operator,
        "shape": case.shape,
        "decay": case.decay,
        "dtype": str(case.dtype).removeprefix("torch."),
    }
    row |= about("ours") | {
        "bound": bound,
        "share": work / times["ours"] / limits[bound],
        "peer": None,
        "refused": refused,
    }
    if best:
        row |= {"peer": {"name": best} | about(best), "ratio": times[best] / times["ours"]}
    return row


def scaling(case: Case, device: torch.device) -> dict[str, Any]:
    """Ratios of our own cost: ten times the length, signed decays, a state that decays to nothing, and one thread."""
    function, (B, T, H, K) = getattr(ops, case.operator), case.shape
    arguments, threads = case.arguments(), torch.get_num_threads()
    written = _written(arguments)
    fading = arguments | {
        written: arguments[written] * (torch.arange(T) == 0).view(1, T, *[1] * (arguments[written].ndim - 2))
    }
    variants = {
        "base": arguments,
        "long": dataclasses.replace(case, shape=(B, 10 * T, H, K)).arguments(),
        "signed": case.arguments(signed=True),
        "fading": fading,  # one write, then the state shrinks through the denormals
    }
    jobs = {name: job(function, variant, device) for name, variant in variants.items()}
    large = job(function, dataclasses.replace(case, shape=sized_for(case.operator, THREADS_SHAPE)).arguments(), device)

    def alone() -> None:
        torch.set_num_threads(1)
        try:
            large()
        finally:
            torch.set_num_threads(threads)

    ratios = {name: paired_ratio(jobs[name], jobs["base"], device) for name in ("long", "signed", "fading")}
    ratios["one_thread"] = paired_ratio(alone, large, device)
    short, long = (peak_memory(jobs[name], device) for name in ("base", "long"))
    return {"operator": case.operator, "shape": case.shape, "long_memory": short and long and long / short} | ratios
