"""Print a saved model's answer for each line of a file."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("words", metavar="WORDS_FILE", help="one word a line; - for standard input")
    parser.add_argument("--device", default="cpu")


def run(args: argparse.Namespace) -> int:
    import lrnn_core
    from lrnn_lab.cli.words import read_words

    run = lrnn_core.load(args.folder, device=args.device)
    for number, word in enumerate(read_words(args.words), start=1):
        try:
            print(run.predict(word), flush=args.words == "-")
        except (ValueError, FloatingPointError) as error:
            raise ValueError(f"line {number}: {error}") from None
    return 0
