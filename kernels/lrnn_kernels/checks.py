"""Argument checks. The fused kernels trust their inputs, so every shape, dtype and device is settled here."""

import math

import torch
from torch import Tensor

from .tracing import refuse_proxy

RANGES = {"[0,1]": 0.0, "[-1,1]": -1.0}
_REAL = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_COMPLEX = (torch.complex64, torch.complex128)
_DOUBLE = (torch.float64, torch.complex128)


def eigenvalue_range(text: str) -> str:
    """The standard spelling of a range.

    >>> eigenvalue_range("-1, 1")
    '[-1,1]'
    """
    name = "[" + "".join(str(text).split()).replace("\N{MINUS SIGN}", "-").strip("[]") + "]"
    if name not in RANGES:
        raise ValueError(f"eigenvalues must be '[0,1]' or '[-1,1]', not {text!r}")
    return name


def widened(dtype: torch.dtype) -> torch.dtype:
    """float32 in place of half precision. `torch.promote_types` would stay in a graph that torch 2.6 cannot reload."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def check(
    operator: str, arguments: list[tuple[str, Tensor | None, str]], allow_complex: bool = False
) -> dict[str, int]:
    """Check (name, tensor, axes) triples against each other, and return the size of each axis."""
    sizes: dict[str, int] = {}
    first_name, first, _ = arguments[0]
    for name, tensor, axes in arguments:
        if tensor is None and name.endswith("?"):
            continue
        name = name.removesuffix("?")
        labels = axes.split()
        if not isinstance(tensor, Tensor):
            refuse_proxy(tensor)
            raise TypeError(f"{operator}: {name} must be a tensor, not {type(tensor).__name__}")
        assert first is not None
        if tensor.dtype not in (_REAL + _COMPLEX if allow_complex else _REAL) or tensor.layout != torch.strided:
            kind = "real or complex" if allow_complex else "real"
            raise TypeError(
                f"{operator}: {name} must be a dense {kind} floating-point tensor, but it is {tensor.dtype}"
            )
        if (tensor.dtype in _DOUBLE) != (first.dtype in _DOUBLE):
            raise TypeError(
                f"{operator}: {name} is {tensor.dtype} but {first_name} is {first.dtype}; "
                "use double precision for every argument or for none"
            )
        if tensor.device != first.device:
            raise ValueError(
                f"{operator}: {name} is on {tensor.device} but {first_name} is on {first.device}; use one device"
            )
        if tensor.ndim != len(labels) or any(
            sizes.get(label, tensor.shape[labels.index(label)]) != size  # a label may come twice, as in a square
            for label, size in zip(labels, tensor.shape, strict=True)
        ):
            known = ", ".join(str(sizes.get(label, label)) for label in labels)
            wanted = f"[{', '.join(labels)}]" + (f" = [{known}]" if sizes else "")
            raise ValueError(f"{operator}: {name} must have shape {wanted}, but it has {list(tensor.shape)}")
        for label, size in zip(labels, tensor.shape, strict=True):
            sizes[label] = size
    return sizes


def check_scale(operator: str, scale: float | None, K: int) -> float:
    if scale is None:
        return float(max(K, 1)) ** -0.5
    if not isinstance(scale, (int, float)) or not -math.inf < scale < math.inf:
        raise TypeError(f"{operator}: scale must be a finite Python number, not {scale!r}")
    return float(scale)
