"""Turn runs into a table, and a plot of accuracy against length, beside the paper's figures."""

import argparse
from pathlib import Path
from typing import Any

_SUFFIXES = {".md": "markdown", ".csv": "csv", ".tex": "latex"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="a sweep's folder or summary, or a run")
    parser.add_argument("--format", type=str.lower, choices=_SUFFIXES.values(), help="default: by --out, or markdown")
    parser.add_argument("--out", type=Path, metavar="FILE", help="for the table (default: standard output)")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a .png, .pdf or .svg file")
    parser.add_argument("--book", action="store_true", help="add the book's rows for these tasks; with no PATH, all")
    parser.add_argument("--check", action="store_true", help="compare with the book's record of the same cells")


def run(args: argparse.Namespace) -> int:
    from lrnn_lab.report import tables
    from lrnn_lab.report.book import book_cells
    from lrnn_lab.report.cells import cells
    from lrnn_lab.runs import summaries as records

    if not (args.paths or args.book):
        raise ValueError("give the folder of a sweep, or --book for the book's own results")
    rows = [row for path in args.paths for row in records.read(path)]
    own = cells([row for row in rows if row["status"] != "finished" or row.get("metrics")])
    tasks = {cell["task"] for cell in own}
    if not (shown := [cell for cell in book_cells() if args.book and (cell["task"] in tasks or not own)] + own):
        raise ValueError("no run here has a score: compiled runs have none, and a sweep resumes if you run it again")
    text = tables.FORMATS[args.format or _SUFFIXES.get(args.out and args.out.suffix.lower(), "markdown")](shown)
    for path in filter(None, (args.out, args.plot)):
        if path.suffix.lower() in (".json", ".safetensors", ".toml"):
            raise ValueError(f"{path} would be a record, not a report; choose another name")
        path.parent.mkdir(parents=True, exist_ok=True)
    args.out.write_text(text, encoding="utf-8") if args.out else print(text, end="")
    if args.plot:
        try:
            from lrnn_lab.report.curves import by_length
        except ImportError as error:
            raise ValueError(
                f'a plot needs {error.name}; install the extra with `pip install ".[notebooks]"`'
            ) from None
        by_length(shown).savefig(args.plot, dpi=150)
    return _check(own, book_cells()) if args.check else 0


def _check(own: list[Any], book: list[Any]) -> int:
    from lrnn_lab.report.cells import TOLERANCE, key, score

    pairs = [(a, b) for a in own for b in book if key(a) == key(b) and a["settings"] == b["settings"]]
    if not pairs:
        raise ValueError("the book has recorded no cell with these settings; `lrnn report --book` lists its cells")
    for cell, recorded in pairs:
        low, *_, high = sorted(2 * [score(row) for row in recorded.runs])
        verdict = "within" if cell.agrees_with(recorded) else "NOT within"
        print(
            f"\n{cell.name} on {cell['task']}: median {cell.median():z.3f} is "
            f"{verdict} {TOLERANCE} of the book's {low:z.3f} to {high:z.3f}"
        )
    return int(not all(cell.agrees_with(recorded) for cell, recorded in pairs))
