"""Every CPU kernel against plain PyTorch in float64. `health` runs this in a process that may crash."""

import sys
from collections.abc import Iterator

import torch

from ..convolve import silu_taps
from ..dispatch import OPERATORS
from ..normalize import normalize
from ..probe import TOLERANCE, discrepancy
from ..samples import differentiate, relative_error

_HEADS = (19, 128)  # a vector and a part of one; and large enough for chunks


def errors() -> Iterator[tuple[str, float]]:
    for operator in OPERATORS:
        for head in _HEADS if operator == "delta_rule" else _HEADS[:1]:
            yield operator, discrepancy(operator, "cpu", torch.device("cpu"), head, steps=64)
    generator = torch.Generator().manual_seed(0)
    x, taps, gain = (torch.randn(shape, generator=generator) for shape in ((2, 9, 19), (4, 19), (19,)))
    for name, function, weight in (
        ("normalize", lambda x, weight, backend: (normalize(x, weight, 1.0, 1e-6, backend),), gain),
        ("convolve", lambda x, weight, backend: (silu_taps(x, weight, None, backend),), taps),
    ):
        inputs = {"x": x, "weight": weight}
        exact = differentiate(function, inputs, backend="torch", double=True)
        yield name, relative_error(differentiate(function, inputs, backend="auto"), exact)


if __name__ == "__main__":
    for name, error in errors():
        if error > TOLERANCE:
            sys.exit(f"{name} differs from float64 by {error:.1e}")
