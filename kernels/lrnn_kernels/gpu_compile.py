"""Compile the Triton kernels for real cards without having one, and report what each needs.

    python -m lrnn_kernels.gpu_compile [--all] [--out FILE]

The real host code runs on tensors without memory, so the configurations are exactly those that it would launch.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .dispatch import BLOCK_LIMIT, CHUNKED_LIMIT, RECURRENT_LIMIT

SHARED_MEMORY = {75: 64 * 1024, 80: 99 * 1024, 90: 227 * 1024}
"""Bytes a block. An A100 allows 163 KiB, but consumer cards that run the same configurations allow 99."""
_TYPES = {torch.float32: "fp32", torch.float64: "fp64", torch.bfloat16: "bf16", torch.float16: "fp16"}


def _cases(everything: bool) -> Iterator[tuple[str, list[Tensor | None], list[float]]]:
    """(module, inputs, options). Tiles depend on each size only through the next power of two from 16 up."""
    sizes = [size for size in (16, 32, 64, 128, 256) if size <= RECURRENT_LIMIT]
    pairs = [*itertools.product(sizes, sizes), (1, 1), (5, 19), (100, 100)] if everything else [(32, 32), (128, 128)]
    for dtype in [torch.float32, torch.float64] if everything else [torch.float32]:

        def new(*shape: int, dtype: torch.dtype = dtype) -> Tensor:
            return torch.empty(1, *shape, dtype=dtype, device="meta")

        for kind in (dtype, dtype.to_complex()):
            yield "scan.gpu", [new(2, 8, dtype=kind), new(2, 8, dtype=kind), new(8, dtype=kind)], []
        for n in (1, 4, 6, 8, 16, 32, 64, 100, BLOCK_LIMIT) if everything else (6,):  # these tiles start at 4
            for b in (new(2, 1, n), None):
                yield "block_scan.gpu", [new(2, 1, n, n), b, new(1, n)], []
        for K, V in pairs:
            key, value, scalar, state = new(2, 1, K), new(2, 1, V), new(2, 1), new(1, K, V)
            for full in (True, False):
                if K == V:
                    channels, states = new(2, 64), new(2, K)
                    yield (
                        "selective_scan.gpu",
                        [channels, channels, new(64, K)[0], states, states, new(64, K)],
                        [-float(full)],
                    )
                yield "delta_rule.gpu", [key, key, value, scalar, scalar if full else None, state], [1.0]
                yield "dplr.gpu", [key, key, value, *[key if full else None] * 2, key, state], [1.0]


def _chunked_cases(everything: bool) -> Iterator[tuple[str, list[Tensor | None], list[float]]]:
    """With a decay and an initial state, which take the most room; and without them for equal K and V."""
    sizes = [size for size in (16, 32, 64, 128) if size <= CHUNKED_LIMIT]
    cases = [(32, 32, torch.float32, True), (128, 128, torch.bfloat16, False)]
    if everything:
        pairs = [*itertools.product(sizes, sizes), (5, 19), (100, 100)]
        cases = [(K, V, dtype, True) for K, V in pairs for dtype in (torch.float32, torch.bfloat16)]
        cases += [(K, K, dtype, False) for K in sizes for dtype in (torch.float32, torch.bfloat16)]
        cases += [(K, K, torch.float16, True) for K in sizes]
    for K, V, dtype, full in cases:
        key, value, scalar = (torch.empty(1, 2, 2, *size, dtype=dtype, device="meta") for size in ([K], [V], []))
        optional = [scalar, torch.empty(1, 2, K, V, device="meta")] if full else [None, None]
        yield "delta_rule.gpu_chunked", [key, key, value, scalar, *optional], [1.0]


def _type(argument: Tensor | float) -> str:
    if isinstance(argument, Tensor):
        return f"*{_TYPES[argument.dtype]}"
    return "fp32" if isinstance(argument, float) else "i32"


def build(function: Any, arguments: dict[str, Any], warps: int, card: int, stages: int = 1) -> Any:
    import triton
    from triton.backends.compiler import GPUTarget

    constants = {p.name: arguments[p.name] for p in function.params if p.is_constexpr or arguments[p.name] is None}
    signature = {name: "constexpr" if name in constants else _type(arguments[name]) for name in function.arg_names}
    aligned = {(i,): [["tt.divisibility", 16]] for i, kind in enumerate(signature.values()) if kind[0] == "*"}
    source = triton.compiler.ASTSource(function, signature, constants, attrs=aligned)
    options = {"num_warps": warps, "num_stages": stages}
    return triton.compile(source, target=GPUTarget("cuda", card, 32), options=options)


def repeats(ttgir: str) -> int:
    """The most warps that compute one and the same tile of any product on tensor cores. 1 means distinct work.

    A product's layout lays the warps out in a grid, each on one instruction's tile. A grid that is larger than the
    product wraps round, and the compiler says nothing.
    """
    layouts = re.findall(
        r"(#mma\d*) = .*warpsPerCTA = \[(\d+), (\d+)\].*instrShape = \[(\d+), (\d+)", ttgir
    )  # fmt: skip
    covered = {name: (int(down) * int(m), int(across) * int(n)) for name, down, across, m, n in layouts}
    results = re.findall(r"(?:tt\.dot|warp_group_dot) .*-> tensor<(\d+)x(\d+)xf32, (#mma\d*)>", ttgir)
    counts = [max(1, covered[name][0] // int(m)) * max(1, covered[name][1] // int(n)) for m, n, name in results]
    return max(counts, default=1)


def _precision(dot: str) -> str:
    """How a product in Triton's IR multiplies."""
    return "bfloat16 pieces" if "xbf16>" in dot else (re.findall(r"inputPrecision = (\w+)", dot) or ["ieee"])[0]


def _needs(binary: Any) -> dict[str, Any]:
    import triton

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cubin").write_bytes(binary.asm["cubin"])
        tool = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", Path(folder, "k.cubin")]
        usage = dict(re.findall(r"(REG|STACK):(\d+)", subprocess.check_output(tool, text=True)))
    dots = [line for line in binary.asm["ttir"].splitlines() if " tt.dot " in line]
    ptx = binary.asm["ptx"]
    return {
        "shared": binary.metadata.shared,
        "registers": int(usage["REG"]),
        "spilled": int(usage["STACK"]),
        "dots": len(dots),
        "precisions": sorted(set(map(_precision, dots))),
        "repeats": repeats(binary.asm["ttgir"]),
        "tf32_instructions": len(re.findall(r"mma\S*\.tf32", ptx)),
    }


def configurations(card: int, everything: bool) -> Iterator[dict[str, Any]]:
    from . import fused
    from .gpu_launch import rehearse

    seen = set()
    for module, inputs, options in itertools.chain(_cases(everything), _chunked_cases(everything)):
        with rehearse(card) as rehearsal:
            outputs = fused.run_forward(module, inputs, options)
            fused.run_backward(module, inputs, [*fused.residuals_of(module, outputs), *outputs[:2]], options)
        for function, arguments, warps, stages in rehearsal.launches:
            about = {
                "kernel": f"{module}.{function.__name__}",
                "card": card,
                "dtype": _TYPES[next(iter(arguments.values())).dtype],
                "warps": warps,
                "constants": {p.name: arguments[p.name] for p in function.params if p.is_constexpr},
                "absent": [name for name, value in arguments.items() if value is None],
            }
            if str(about) not in seen:
                seen.add(str(about))
                yield about | _needs(build(function, arguments, warps, card, stages))


def problems(row: dict[str, Any]) -> list[str]:
    found = []
    if row["shared"] > SHARED_MEMORY[row["card"]]:
        found.append(f"needs {row['shared']} bytes of shared memory")
    if set(row["precisions"]) - {"ieee", "bfloat16 pieces"} or row["tf32_instructions"]:
        found.append("multiplies in plain TF32")
    if row.get("repeats", 1) > 1:
        found.append(f"{row['repeats']} warps compute the same tile")
    return found


def summary(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The worst case of each back end on each card."""
    groups: dict[tuple[str, int], list[dict[str, Any]]] = {}
    for row in rows:
        groups.setdefault((row["kernel"].rpartition(".")[0], row["card"]), []).append(row)
    return [
        {
            "module": module,
            "card": card,
            "configurations": len(group),
            "spilling": sum(row["spilled"] > 0 for row in group),
        }
        | {key: max(row[key] for row in group) for key in ("shared", "registers", "spilled", "repeats")}
        | {"precisions": sorted({name for row in group for name in row["precisions"]})}
        for (module, card), group in sorted(groups.items())
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description="Compile the Triton kernels for sm_75, sm_80 and sm_90.")
    parser.add_argument("--all", action="store_true", help="every tile size and dtype, not only heads of 32 and 128")
    parser.add_argument("--out", type=Path, help="write the summary as JSON")
    args = parser.parse_args()
    os.environ.pop("TRITON_INTERPRET", None)
    import triton

    rows = []
    for card in SHARED_MEMORY:
        for row in configurations(card, args.all):
            rows.append(row)
            sizes = " ".join(f"{name}={value}" for name, value in row["constants"].items())
            print(
                f"sm_{card} {row['kernel']} {row['dtype']} {sizes} without={','.join(row['absent']) or '-'}: "
                f"{row['shared']} B shared, {row['registers']} registers, {row['spilled']} B spilled",
                *(f"ERROR: {problem}" for problem in problems(row)),
                flush=True,
            )
    if args.out:
        record = {"command": "python -m lrnn_kernels.gpu_compile" + " --all" * args.all, "triton": triton.__version__}
        args.out.write_text(json.dumps(record | {"summary": summary(rows)}, indent=1) + "\n", encoding="utf-8")
    return int(any(map(problems, rows)))


if __name__ == "__main__":
    sys.exit(main())
