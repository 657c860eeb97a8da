"""Time forward plus backward beside other libraries."""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "operator",
        nargs="*",
        help="scan, delta_rule, selective_scan, dplr, training or models (default: all but models, which times whole "
        "transformers models on a CPU)",
    )
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, help="default: as many as torch uses")
    parser.add_argument("--shape", action="append", metavar="B,T,H,K", help="instead of the standard shapes")
    parser.add_argument("--quick", action="store_true", help="one small shape for each operator")
    parser.add_argument("--out", type=Path, metavar="FILE", help="also write the results as JSON")


def run(args: argparse.Namespace) -> int:
    from .. import bench

    results = bench.run(args.operator, device=args.device, threads=args.threads, quick=args.quick, shapes=args.shape)
    if args.out:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        args.out.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
    return 0
