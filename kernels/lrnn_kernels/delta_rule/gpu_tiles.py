"""How the chunked kernels cut up their work, for each card, head size and precision."""

import dataclasses

import torch

from ..gpu_launch import padded


@dataclasses.dataclass(frozen=True)
class Plan:
    chunk: int
    fine: int  # bfloat16 pieces in a product that feeds back into the state; 0 for IEEE float32
    rough: int  # and in any other product
    storage: torch.dtype  # of what one kernel leaves for another's rough products
    # Each kernel's launch options: its tiles BK and BV, its warps, and how many stages of loads are under way at once.
    prepare: dict[str, int]
    forward: dict[str, int]
    backward_values: dict[str, int]
    backward_keys: dict[str, int]


def plan(card: int, K: int, V: int, dtypes: set[torch.dtype]) -> Plan:
    """`card` is a compute capability, such as 90, and `dtypes` are those of q, k and v."""
    K, V = padded(K), padded(V)
    if card < 80:
        fine, rough = 0, 0
    elif torch.float32 in dtypes:
        fine, rough = 3, 3
    else:
        fine, rough = 2, 2 if torch.float16 in dtypes else 1
    storage = torch.bfloat16 if rough == 1 else torch.float32
    if card == 90 and rough == 1 and min(K, V) >= 64:
        walk = {"BK": K, "BV": 64, "warps": 4, "stages": 2}
        keys = {"BK": 64, "BV": 64, "warps": 4, "stages": 2}
        return Plan(64, fine, rough, storage, {"BK": K, "warps": 4}, walk, walk, keys)
    rows = min(V, 64 if K > 32 else 32)
    walk = {"BK": K, "BV": rows, "warps": rows // 16, "stages": 1}
    keys = {"BK": min(K, 32), "BV": 16, "warps": 1, "stages": 1}
    return Plan(16, fine, rough, storage, {"BK": min(K, 32), "warps": 1}, walk, walk, keys)
