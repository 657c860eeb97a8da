"""Train a language model on a folder of text files, or write with one."""

import argparse
import sys
from pathlib import Path
from typing import Any

from . import name_and_value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="what")
    train = actions.add_parser("train", help="the same command resumes", allow_abbrev=False)
    train.add_argument("source", type=Path, metavar="TEXTS", help="a folder; each subfolder is scored on its own")
    train.add_argument("--out", type=Path, required=True, metavar="DIR")
    train.add_argument("--preset", default="laptop", help="laptop, deltanet-340m, mamba-370m or deltanet-1.3b")
    train.add_argument("--model", help="deltanet or mamba (default: the preset's)")
    train.add_argument("--eigenvalues", default="-1,1", help="0,1 or -1,1 (the default)")
    train.add_argument("--tokenizer", type=Path, metavar="FILE", help="a tokenizer.json (default: bytes)")
    train.add_argument("--set", type=name_and_value, action="append", default=[], metavar="NAME=VALUE")
    train.add_argument("--checkpoint-seconds", type=float, default=300, metavar="S", help="default: 300")
    write = actions.add_parser("generate", help="continue a prompt", allow_abbrev=False)
    write.add_argument("folder", type=Path, metavar="DIR")
    write.add_argument("prompt", nargs="?", default="")
    write.add_argument("--tokens", type=int, default=200)
    write.add_argument("--temperature", type=float, default=0.8, help="0 takes the likeliest token (default: 0.8)")
    for action in (train, write):
        action.add_argument("--seed", type=int, default=0)
        action.add_argument("--device", default="auto")


def run(args: argparse.Namespace) -> int:
    if args.what == "generate":
        _generate(args)
    else:
        _train(args)
    return 0


def _generate(args: argparse.Namespace) -> None:
    from lrnn_lab import lm

    model = lm.load(args.folder, args.device)
    print(args.prompt + model.generate(args.prompt, args.tokens, args.temperature, args.seed))


def _train(args: argparse.Namespace) -> None:
    from lrnn_lab import lm

    options: dict[str, Any] = {"eigenvalues": args.eigenvalues}
    if args.model:
        options["model"] = args.model
    options.update(args.set)
    lm.config.configure(args.preset, **options)  # so that a --set cannot collide with an argument of train
    model = lm.train(
        args.source,
        args.out,
        preset=args.preset,
        tokenizer=args.tokenizer,
        seed=args.seed,
        device=args.device,
        progress=sys.stderr.isatty(),
        checkpoint_seconds=args.checkpoint_seconds,
        **options,
    )
    for kind, scores in model.record["metrics"].items():
        curve = ", ".join(f"{n}: {p:.2f}" for n, p in zip(scores["context"], scores["perplexity"], strict=True))
        print(f"{args.source / kind}: validation loss {scores['loss']:.4f}\n  perplexity by context  {curve}")
