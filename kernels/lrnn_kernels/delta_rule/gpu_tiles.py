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


def _pieces(card: int, dtypes: set[torch.dtype]) -> tuple[int, int]:
    """(fine, rough). A rough product need be no better than the result that it is rounded to."""
    if card < 80:
        return 0, 0
    if torch.float32 in dtypes:
        return 3, 3
    return 2, 2 if torch.float16 in dtypes else 1


def _walk(card: int, K: int, V: int) -> dict[str, int]:
    """A strip of the state, and as many warps as have distinct work in it. One warp's tile is 16 rows by 8 columns."""
    if card < 80:  # no tensor cores, so the compiler shares out single numbers
        rows, warps = 16, max(2, K // 16)
    elif card == 90 and min(K, V) >= 64:  # four warps multiply 64 rows together
        rows, warps = 64, 4
    elif min(V, 64) < K:  # in a wide strip the compiler sets warps side by side, and a chunk has room for two
        rows, warps = 16, 2
    else:
        rows = min(V, max(K, 32))
        warps = rows // 16
    return {"BK": K, "BV": rows, "warps": warps, "stages": 1}


def plan(card: int, K: int, V: int, dtypes: set[torch.dtype]) -> Plan:
    """`card` is a compute capability, such as 90, and `dtypes` are those of q, k and v."""
    K, V, (fine, rough) = padded(K), padded(V), _pieces(card, dtypes)
    storage, walk = torch.bfloat16 if rough == 1 else torch.float32, _walk(card, K, V)
    if card == 90 and rough == 1 and min(K, V) >= 64:
        walk |= {"stages": 2}
        keys = {"BK": 64, "BV": 64, "warps": 4, "stages": 2}
        return Plan(64, fine, rough, storage, {"BK": K, "warps": 4}, walk, walk, keys)
    keys = {"BK": min(K, 32), "BV": 16, "warps": 1, "stages": 1}
    return Plan(16, fine, rough, storage, {"BK": min(K, 32), "warps": 1}, walk, walk, keys)
