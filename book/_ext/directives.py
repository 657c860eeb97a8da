"""Directives for the pages that are not notebooks."""

import re
from pathlib import Path
from typing import Any

import nbformat
from chapters import with_outputs
from docutils import nodes
from sphinx.util.docutils import SphinxDirective

from lrnn_lab.chapters.reproduction import ledger
from lrnn_lab.teaching import playground
from lrnn_lab.teaching.markdown import markdown_table
from lrnn_lab.widgets import as_html

_SOURCE = re.compile(r"([A-Z][a-z]+) (20\d\d)")  # "Siems 2026" has the key siems2026


class Widget(SphinxDirective):
    """`{widget} trainer`, or `{widget} playground TASK ...` with the tasks of `playground.options`."""

    required_arguments, optional_arguments = 1, 10

    def run(self) -> list[Any]:
        name, *tasks = self.arguments
        self.env.note_reread()
        return [
            nodes.raw("", as_html(name, **playground.options(*tasks) if name == "playground" else {}), format="html")
        ]


class Timings(SphinxDirective):
    """`{timings} CHAPTER ...`: how long each took to run for this build."""

    required_arguments, optional_arguments = 1, 30

    def run(self) -> list[Any]:
        rows = []
        for name in self.arguments:
            notebook = nbformat.read(with_outputs(Path(self.env.srcdir, "notebooks", f"{name}.ipynb")), as_version=4)
            seconds = [cell.metadata.get("papermill", {}).get("duration") or 0 for cell in notebook.cells]
            title = notebook.cells[0].source.splitlines()[0].lstrip("# ")
            rows.append([title, *(f"{x:.0f} s" if x else "not run" for x in (sum(seconds), max(seconds)))])
        self.env.note_reread()
        return self.parse_text_to_nodes(markdown_table(["Chapter", "Run all", "Slowest cell"], rows))


class Claims(SphinxDirective):
    """`{claims} verdicts` or `{claims} departures`: a table about the later chapters, from their records."""

    required_arguments = 1

    def run(self) -> list[Any]:
        tables = {"verdicts": ledger.later_claims_table, "departures": ledger.departures_table}
        self.env.note_reread()
        table = tables[self.arguments[0]]()
        return self.parse_text_to_nodes(
            _SOURCE.sub(lambda name: f"{name[0]} {{cite}}`{name[1].lower()}{name[2]}`", table)
        )
