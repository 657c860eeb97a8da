"""A second device for a machine that has none, to find code that would fail on a GPU.

Tensors really stay on the CPU, with real values. One is "on the device" if its storage is marked, so views follow their
base. The device is called `mps`, and refuses what an Apple GPU or a CUDA GPU would refuse.

It cannot see inside backward passes, other threads or subprocesses, nor take a branch that asks for CUDA by name.
"""

import contextlib
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from lrnn_core import environment

DEVICE, CPU = torch.device("mps"), torch.device("cpu")

# An Apple GPU has none of these, and CUDA's eigh can refuse a large batch.
DECOMPOSITIONS = {
    *(f"linalg_{name}" for name in ("eig", "eigh", "eigvals", "eigvalsh", "svd", "svdvals", "lstsq", "pinv")),
    *("linalg_matrix_rank", "linalg_matrix_exp", "matrix_exp", "svd", "pinverse"),
}
# These take tensors from both devices, and leave each where it is.
ACROSS_DEVICES = {"copy_", "view_as", "expand_as", "reshape_as", "_has_compatible_shallow_copy_type", "__set__"}


class DeviceFault(BaseException):
    """A real device would raise here. Not an Exception, so that no `except` in the code under test can hide it."""


def on_device(x):
    return isinstance(x, Tensor) and getattr(x.untyped_storage(), "on_pretend_device", False)


def _tensors(nest):
    return [x for x in tree_leaves(nest) if isinstance(x, Tensor)]


def _placed(result):
    for x in _tensors(result):
        if x.dtype in (torch.float64, torch.complex128):
            raise DeviceFault(f"the device has no {x.dtype}")
        x.untyped_storage().on_pretend_device = True
    return result


class _Mode(TorchFunctionMode):
    calls = 0
    """How many functions have run on the device."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return self._attribute(function, args[0])
        if name == "_parse_to" or name in ACROSS_DEVICES:
            return function(*args, **kwargs)
        if name == "cpu":
            return self._move(args[0], CPU)
        if name in ("to", "type_as"):
            return self._move(*args, **kwargs)

        inputs = _tensors((args, kwargs))
        asked = None if kwargs.get("device") is None else torch.device(kwargs["device"]).type
        if asked != DEVICE.type and not any(map(on_device, inputs)):
            return function(*args, **kwargs)
        self.calls += 1
        self._check(name, args, kwargs, inputs)
        if asked == DEVICE.type:
            kwargs["device"] = CPU
        result = function(*args, **kwargs)
        if asked and any(result is x for x in inputs):  # as_tensor had nothing to do, but it would have had
            return self._move(result, asked)
        stays_on_cpu = asked == "cpu" or (name == "__getitem__" and not on_device(args[0]))
        return result if stays_on_cpu else _placed(result)

    def _attribute(self, getter, x):
        name, value = getattr(getter.__self__, "__name__", ""), getter(x)
        if name in ("device", "is_cpu", "grad") and on_device(x):
            return _placed(value) if name == "grad" else {"device": DEVICE, "is_cpu": False}[name]
        return value

    def _move(self, x, *args, copy=False, **kwargs):
        if args and isinstance(args[0], Tensor):
            args = (DEVICE if on_device(args[0]) else CPU, args[0].dtype)
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        if device is not None and device.type == "meta":
            return x.to(device, dtype)
        there = on_device(x) if device is None else device.type == DEVICE.type
        if on_device(x) and dtype in (torch.float64, torch.complex128):
            raise DeviceFault(f"the device has no {dtype}; move the tensor first, and convert it afterwards")
        result = x.to(dtype or x.dtype, copy=copy or there != on_device(x))
        return _placed(result) if there else result

    def _check(self, name, args, kwargs, inputs):
        if name in ("numpy", "__array__") and not kwargs.get("force"):
            raise DeviceFault("numpy cannot read a tensor on the device")
        if kwargs.get("generator") is not None:
            raise DeviceFault(f"{name} cannot draw on the device from a generator on the CPU")
        is_spectral_norm = name == "linalg_matrix_norm" and kwargs.get("ord", [*args, None][1]) in (2, -2, "nuc")
        if name in DECOMPOSITIONS or is_spectral_norm:
            raise DeviceFault(f"the device has no {name}")
        if name in ("__getitem__", "__setitem__") and on_device(args[0]):
            inputs = _tensors((args[0], args[2:]))  # the indices may be on the CPU
        elif name == "__getitem__":
            inputs = [x for x in inputs if x.ndim]  # one index from the device is read as a number
        if any(map(on_device, inputs)) and any(x.ndim and not on_device(x) for x in inputs):
            raise DeviceFault(f"{name} mixes tensors on the device with tensors on the CPU")


@contextlib.contextmanager
def pretend_device():
    """Inside the block `DEVICE` exists, and `auto` picks it. What is yielded counts the `calls` that ran there."""
    with (
        mock.patch.object(environment, "present_devices", lambda: [DEVICE.type, "cpu"]),
        mock.patch.object(torch.mps, "get_rng_state", lambda device=None: torch.get_rng_state()),
        mock.patch.object(torch.mps, "set_rng_state", lambda state, device=None: None),
        _Mode() as mode,
    ):
        yield mode
