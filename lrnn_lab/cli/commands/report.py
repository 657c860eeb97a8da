"""Turn runs into a table, and a plot of accuracy against length, beside the paper's figures."""

from __future__ import annotations

import argparse
import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lrnn_lab.report.cells import Cell
    from lrnn_lab.runs.summaries import Summary

_SUFFIXES = {".md": "markdown", ".csv": "csv", ".tex": "latex"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="a folder or summary of a sweep or an experiment, or a run"
    )
    parser.add_argument("--format", type=str.lower, choices=_SUFFIXES.values(), help="default: by --out, or markdown")
    parser.add_argument(
        "--table",
        type=str.lower,
        choices=["cells", "tasks", "runs"],
        default="cells",
        help="a row for each task and model (the default); models by tasks, with mean and deviation; or every run",
    )
    parser.add_argument(
        "--score", type=str.lower, choices=["scaled", "raw", "sequence"], help="of --table tasks (default: scaled)"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="for the table (default: standard output)")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a .png, .pdf or .svg file")
    parser.add_argument("--overwrite", action="store_true", help="replace the files of --out and --plot if they exist")
    parser.add_argument("--book", action="store_true", help="add the book's rows for these tasks; with no PATH, all")
    parser.add_argument("--check", action="store_true", help="compare with the book's record of the same cells")


def run(args: argparse.Namespace) -> int:
    from lrnn_lab.report import layouts, tables
    from lrnn_lab.report.book import book_cells, book_summaries
    from lrnn_lab.report.cells import cells
    from lrnn_lab.runs import summaries

    if not (args.paths or args.book):
        raise ValueError("give the folder of a sweep, or --book for the book's own results")
    if args.score and args.table != "tasks":
        raise ValueError("--score chooses the accuracy of --table tasks; add that, or use --table runs, which has all")
    plot = args.plot and args.plot.with_suffix(args.plot.suffix or ".png")
    _check_names(args.out, plot)
    own_summaries = [summary for path in args.paths for summary in summaries.find(path)]
    rows = [row for summary in own_summaries for row in summary.rows]
    own = cells([row for row in rows if row["status"] != "finished" or row.get("metrics") or "trial" in row])
    notes = [_pending(summary, "") for summary in own_summaries if summary.pending]

    book = []
    if args.book:
        tasks = {cell["task"] for cell in own}
        for summary in book_summaries():
            wanted = [cell for cell in cells(summary.rows) if cell["task"] in tasks or not own]
            book += wanted
            if summary.pending and (wanted or not own):
                notes.append(_pending(summary, "the book's "))
    shown = book + own
    if not shown:
        why = " ".join(notes) or "Compiled runs have none."
        raise ValueError(f"no run here has a score. {why} A sweep resumes if you run it again.")

    form = args.format or _SUFFIXES.get(args.out.suffix.lower() if args.out else "", "markdown")
    if args.table == "tasks":
        values = layouts.models_by_tasks(shown, layouts.SCORES[args.score or "scaled"])
    elif args.table == "runs":
        values = layouts.each_run([row for cell in book for row in cell.runs] + rows)
    else:
        values = tables.by_cell(shown)
    table = tables.WRITERS[form](values)
    files = {}
    if args.out:
        files[args.out] = table.encode()
    if plot:
        files[plot] = _plot(shown, plot.suffix)
    _write(files, args.overwrite)
    if not args.out:
        print(table, end="")
    for note in notes:  # another program may be reading the CSV or the LaTeX
        print(f"\n{note}", file=sys.stdout if args.out or form == "markdown" else sys.stderr)
    return _check(own, book_cells()) if args.check else 0


def _pending(summary: Summary, whose: str) -> str:
    total = len(summary.rows) + summary.pending
    return f"Pending in {whose}sweep {summary.name}: {summary.pending} of {total} runs."


def _check_names(out: Path | None, plot: Path | None) -> None:
    if out and plot and out.resolve() == plot.resolve():
        raise ValueError(f"--out and --plot both name {out}; give each a file of its own")
    for path in filter(None, (out, plot)):
        if path.suffix.lower() in (".json", ".safetensors", ".toml"):
            raise ValueError(f"{path} would be a record, not a report; choose another name")
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder; give the name of a file")


def _plot(cells: list[Cell], suffix: str) -> bytes:
    try:
        from lrnn_lab.report.curves import by_length
    except ImportError as error:
        raise ValueError(f'a plot needs {error.name}; install the extra with `pip install ".[notebooks]"`') from None
    with_curves = [cell for cell in cells if any("by_length" in row for row in cell.runs)]
    if not with_curves:
        raise ValueError("no run here has a curve to plot: failed runs have none, and nor have those of `lrnn record`")
    image = io.BytesIO()
    by_length(with_curves).savefig(image, format=suffix.removeprefix(".").lower(), dpi=150)
    return image.getvalue()


def _write(files: dict[Path, bytes], overwrite: bool) -> None:
    """If one file is refused, none is written."""
    from lrnn_core import storage

    for path, data in files.items():
        if not overwrite and path.is_file() and path.read_bytes() not in (data, b""):
            raise FileExistsError(f"{path} exists; choose another name, or pass --overwrite")
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        storage.write_atomically(path, data)


def _check(own: list[Cell], book: list[Cell]) -> int:
    from lrnn_lab.report.cells import TOLERANCE, key, score

    pairs = [(a, b) for a in own for b in book if key(a) == key(b) and a["settings"] == b["settings"]]
    if not pairs:
        raise ValueError("the book has recorded no cell with these settings; `lrnn report --book` lists its cells")
    for cell, recorded in pairs:
        scores = [score(row) for row in recorded.runs]
        verdict = "within" if cell.agrees_with(recorded) else "NOT within"
        print(
            f"\n{cell.name} on {cell['task']}: median {cell.median():z.3f} is "
            f"{verdict} {TOLERANCE} of the book's {min(scores):z.3f} to {max(scores):z.3f}"
        )
    return 0 if all(cell.agrees_with(recorded) for cell, recorded in pairs) else 1
