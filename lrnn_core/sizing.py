"""How large a model is, known before it is built: to match a number of weights, and to refuse what cannot fit."""

import bisect
import contextlib
import ctypes
import dataclasses
import functools
import os
import sys
from pathlib import Path

import torch
from torch import nn

from .families import Model, families, is_custom, layer_defaults, model_name
from .models import Network
from .seeding import seeded
from .settings import LARGEST, Settings, make_block, make_layer
from .tasks import Task

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_COPIES = {"adamw": 4, "soap": 4, "muon": 3}  # of each weight at least: itself, its gradient, the optimiser's moments


def sample_blocks(model: Model, settings: Settings) -> list[nn.Module]:
    """A block of each family, to look at. Ours are built without memory; a user's code may not allow that."""
    ours = not is_custom(model) and not settings.block
    with seeded(0) as turn, turn(), torch.device("meta") if ours else contextlib.nullcontext():
        return [make_block(make_layer(model, settings, index), settings) for index in range(len(families(model)))]


def count_weights(module: nn.Module) -> int:
    return sum(p.numel() for p in module.parameters())


def network_weights(task: Task, blocks: list[nn.Module], settings: Settings) -> int:
    """Of the network that repeats these blocks."""
    with torch.device("meta"):
        ends = Network(nn.Identity, len(task.tokens), len(task.answers), settings.width, layers=0)
    return count_weights(ends) + settings.layers // len(blocks) * sum(map(count_weights, blocks))


def matched_width(task: Task, model: Model, settings: Settings) -> int:
    """The width whose network is nearest to `settings.parameters` weights."""
    heads = (layer_defaults(model) | settings.layer).get("heads") if is_custom(model) else None
    multiple = heads if isinstance(heads, int) and heads > 0 else 1  # a user's heads may have to divide the width
    widths = range(multiple, int(LARGEST["width"]) + 1, multiple)

    @functools.cache
    def at_least(index: int) -> tuple[int, int]:
        """The weights and the width of the first network from this width on that the layer accepts."""
        for width in widths[index:]:
            trial = dataclasses.replace(settings, width=width)
            try:
                return network_weights(task, sample_blocks(model, trial), trial), width
            except (ValueError, AssertionError) as error:
                refusal = error
        raise ValueError(f"{model_name(model)} accepts no width from {widths[index]} up: {refusal}")

    high = 0
    while at_least(high)[0] < settings.parameters and high < len(widths) - 1:
        high = min(2 * high + 1, len(widths) - 1)
    above = bisect.bisect_left(range(high), settings.parameters, key=lambda index: at_least(index)[0])
    weights, width = min(at_least(max(0, above - 1)), at_least(above), key=lambda x: abs(x[0] - settings.parameters))
    if abs(weights - settings.parameters) > settings.parameters / 4:
        raise ValueError(
            f"no width brings {model_name(model)} within a quarter of {settings.parameters:,} weights: the nearest is "
            f"{width}, with {weights:,}. Change layers, heads or head_size too."
        )
    return width


def memory(device: torch.device) -> int:
    """All that the device has, in bytes, or a container's share of it."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    if sys.platform == "win32":
        kilobytes = ctypes.c_ulonglong()
        known = ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
        return 1024 * kilobytes.value if known else sys.maxsize
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(Path(path).read_bytes()))
    return min(limits)


def require_memory(weights: int, settings: Settings, device: torch.device) -> None:
    """Refuse a run that cannot fit even with no activations."""
    copies = _COPIES.get(settings.optimizer, 2) if isinstance(settings.optimizer, str) else 2
    if (needed := 4 * copies * weights) > (present := memory(device)):
        raise ValueError(
            f"{weights:,} weights, with their gradients and the optimiser's state, need {needed / 1e9:,.1f} GB of "
            f"memory, and {device} has {present / 1e9:,.1f} GB; choose a smaller width, or fewer layers or heads"
        )
