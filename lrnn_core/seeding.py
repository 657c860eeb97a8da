"""Each run's own random numbers, although layers draw theirs from torch's global generators.

Runs in several threads take turns with those generators. A run that finds another's state in one puts that state aside
and brings in its own. With one run, nothing is swapped until it ends and the caller's state comes back.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

Turn = Callable[[], contextlib.AbstractContextManager[None]]
_States = dict[torch.device, Tensor]

_lock = threading.RLock()
_callers: _States = {}  # the states outside any run, while they are put aside
_holders: dict[torch.device, _States] = {}  # where the state now in each device's generator belongs


def get_state(device: torch.device) -> Tensor:
    return torch.get_rng_state() if device.type == "cpu" else torch.get_device_module(device).get_rng_state(device)


def set_state(device: torch.device, state: Tensor) -> None:
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        torch.get_device_module(device).set_rng_state(state, device)


def _first_state(device: torch.device, seed: int) -> Tensor:
    """What `torch.manual_seed` would give this device's generator. That function would reseed every other one too."""
    if device.type in ("cpu", "cuda"):
        return torch.Generator(device).manual_seed(seed).get_state()
    with _lock:
        before = get_state(device)
        torch.get_device_module(device).manual_seed(seed)
        first = get_state(device)
        set_state(device, before)
    return first


def _hand_over(device: torch.device, to: _States) -> None:
    if (holder := _holders.get(device, _callers)) is not to:
        holder[device] = get_state(device)
        set_state(device, to[device])
        _holders[device] = to


@contextlib.contextmanager
def seeded(seed: int, device: str | torch.device = "cpu") -> Iterator[Turn]:
    """Gives `turn`. Inside `with turn():`, torch draws from this seed's stream, whatever other runs are doing."""
    devices = {torch.device("cpu"), torch.empty(0, device=device).device}  # "cuda" becomes "cuda:0"
    own = {device: _first_state(device, int(seed)) for device in devices}

    @contextlib.contextmanager
    def turn() -> Iterator[None]:
        with _lock:
            for device in devices:
                _hand_over(device, own)
            yield

    try:
        yield turn
    finally:
        with _lock:
            for target in devices:
                if _holders.get(target) is own:
                    _hand_over(target, _callers)
