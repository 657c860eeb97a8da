"""Round a trained stochastic model to an exact one, and save it if it is proved right at every length."""

import argparse
import sys
from pathlib import Path

from . import refuse_language_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--overwrite", action="store_true", help="replace a run that is already in DIR")


def run(args: argparse.Namespace) -> int:
    import lrnn_core
    from lrnn_lab.analysis.hardening import harden
    from lrnn_lab.analysis.proof import automaton_of, certify

    refuse_language_model(args.folder)
    trained = lrnn_core.load(args.folder)
    if args.out.exists() and args.out.samefile(args.folder):
        raise ValueError(f"the hardened model would replace the trained one in {args.folder}; choose another --out")
    lrnn_core.storage.check_target(args.out, args.overwrite)
    automaton_of(trained.task)  # only to refuse early a task that has none

    hardened = harden(trained)
    fitted = hardened.record["hardening"]
    print(f"Heads kept: {', '.join(map(str, fitted['heads']))}")
    print(f"Accuracy on fresh training words: {fitted['accuracy']:.6f}", flush=True)
    if mistake := certify(hardened):
        print(f"A shortest wrong word: {mistake.word}")
        print(f"The model answers {mistake.answer}, and the right answer is {mistake.right}.", flush=True)
        print("lrnn: not proved, so nothing was saved; train for longer, or with another seed", file=sys.stderr)
        return 1
    hardened.save(args.out, overwrite=args.overwrite)
    pairs = hardened.record["certificate"]["pairs"]
    print(f"Proved right on every word of {trained.task.name} from length 1, by {pairs:,} pairs of states")
    print(f"Saved in {args.out}")
    return 0
