"""Print a saved model's answer for each line of a file."""

import argparse
import sys
from pathlib import Path
from typing import Any

from . import refuse_language_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("words", metavar="WORDS_FILE", help="one word a line; - for standard input")
    parser.add_argument("--device", default="cpu")


def run(args: argparse.Namespace) -> int:
    import lrnn_core
    from lrnn_lab.cli.words import read_words

    refuse_language_model(args.folder)
    queue = _Queue(lrnn_core.load(args.folder, device=args.device))
    try:
        for word in read_words(args.words, before_waiting=queue.answer):
            queue.words.append(word)
    except ValueError:
        queue.answer()  # the lines before one that cannot be read
        raise
    queue.answer()
    return 0


class _Queue:
    """The lines that have arrived. They are answered together, so a file is fast and a typed line does not wait."""

    def __init__(self, run: Any) -> None:
        self.run = run
        self.words: list[str] = []
        self.answered = 0

    def answer(self) -> None:
        from lrnn_core.prediction import predict_many

        words = self.words
        self.words = []
        try:
            for answer in predict_many(self.run, words):
                print(answer)
                self.answered += 1
        except (ValueError, FloatingPointError) as error:
            raise ValueError(f"line {self.answered + 1}: {error}") from None
        finally:
            sys.stdout.flush()
