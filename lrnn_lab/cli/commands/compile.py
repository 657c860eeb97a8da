"""Build a model that recognises a regular language exactly, and save it as a run."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--regex", help="in Python's syntax; the whole word must match")
    source.add_argument("--automaton", "--table", type=Path, metavar="FILE", help="a JSON or CSV transition table")
    parser.add_argument("--alphabet", metavar="LETTERS", help="with --regex: every letter, with nothing between")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--overwrite", action="store_true", help="replace a run that is already in DIR")


def run(args: argparse.Namespace) -> int:
    import lrnn_core
    from lrnn_core.automata import open_table
    from lrnn_core.automata.table import listed

    lrnn_core.storage.check_target(args.out, args.overwrite)
    if args.automaton:
        table = open_table(args.automaton)
        compiled = lrnn_core.compile_language(alphabet=args.alphabet, automaton=table.automaton())
        understood = table.describe()
    else:
        compiled = lrnn_core.compile_language(args.regex, args.alphabet)
        understood = f"Letters: {listed(compiled.task.tokens)}"
    compiled.save(args.out, overwrite=args.overwrite)
    print(f"{understood}\n{str(compiled).strip('<>').capitalize()}; saved in {args.out}")
    return 0
