"""Time forward plus backward beside other libraries."""

import argparse
import json
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "operator",
        nargs="*",
        help="scan, delta_rule, selective_scan, dplr, training and step, which are the default; busy, which trains "
        "beside two busy processes; or models, which times whole transformers models on a CPU",
    )
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, help="default: as many as torch uses")
    parser.add_argument("--shape", action="append", metavar="B,T,H,K", help="instead of the standard shapes")
    parser.add_argument("--quick", action="store_true", help="one small shape for each operator")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="also write the results as JSON; until the end, to FILE.unfinished"
    )


def run(args: argparse.Namespace) -> int:
    from lrnn_core.storage import write_atomically
    from lrnn_lab.cli import benchmark as bench

    unfinished = args.out and args.out.with_name(f"{args.out.name}.unfinished")

    def keep(results: dict[str, Any]) -> None:
        if unfinished:
            unfinished.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(unfinished, (json.dumps(results, indent=1) + "\n").encode())

    options = {"device": args.device, "threads": args.threads, "quick": args.quick, "shapes": args.shape}
    keep(bench.run(args.operator, **options, on_row=keep))
    if unfinished:
        unfinished.replace(args.out)
    return 0
