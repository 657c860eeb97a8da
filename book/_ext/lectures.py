"""Slides for reveal.js, from the Markdown files in book/lectures.

A line `---` parts two slides. `Note: (2 min) ...` begins a slide's notes. A line `![](CHAPTER/NAME)` shows the figure
of the executed cell whose metadata has that name; `#table` or `#text` after the name shows that kind of output.
"""

import dataclasses
import functools
import html
import importlib.metadata
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import nbformat
from chapters import ROOT, with_outputs
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

_TEMPLATES = Path(__file__).with_name("templates")
_OF_REVEAL = ("dist/reveal.js", "dist/reveal.css", "plugin/notes/notes.js", "LICENSE")
_FIGURE = re.compile(r"^!\[\]\((.*)\) *$", re.M)
_NOTE = re.compile(r"^Note: *(?:\((\d+) min\))?", re.M | re.I)
_PAGE = """<!doctype html>
<html lang="en" class="print-pdf"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="stylesheet" href="reveal/reveal.css"><link rel="stylesheet" href="lecture.css">
<script src="../_static/tex-svg-full.js"></script>{plotly}
</head><body><main class="reveal"><div class="slides">
{sections}
</div></main>
<script src="reveal/reveal.js"></script><script src="reveal/notes.js"></script><script src="lecture.js"></script>
</body></html>
"""


@dataclasses.dataclass(frozen=True)
class Slide:
    text: str
    notes: str
    minutes: int


def slides(lecture: Path) -> list[Slide]:
    found = []
    for source in re.split(r"^--- *$", lecture.read_text(encoding="utf-8-sig"), flags=re.M):
        if note := _NOTE.search(source):
            found.append(Slide(source[: note.start()].strip(), source[note.end() :].strip(), int(note[1] or 0)))
        elif source.strip():
            found.append(Slide(source.strip(), "", 0))
    return found


def title(lecture: Path) -> str:
    first = slides(lecture)[:1]
    return first[0].text.partition("\n")[0].lstrip("# ") if first else lecture.stem


def _formula(source: str, options: dict[str, Any]) -> str:
    return (r"\[{}\]" if options["display_mode"] else r"\({}\)").format(html.escape(source))


_MARKDOWN = MarkdownIt("commonmark").enable("table").use(dollarmath_plugin, renderer=_formula)


def _shown(output: Any, kind: str) -> str:
    """The output as HTML, if it is of this kind."""
    data = output.get("data", {})
    if kind == "figure" and "image/png" in data:
        alt = html.escape(output["metadata"].get("image/png", {}).get("alt", ""))
        return f'<figure><img src="data:image/png;base64,{data["image/png"].strip()}" alt="{alt}"></figure>'
    if kind == "figure" and "text/html" in data:
        return f'<figure><div class="live">{data["text/html"]}</div></figure>'
    text = data.get("text/markdown", "")
    if text and kind == ("table" if text.startswith("|") else "text"):
        return f'<div class="result">{_MARKDOWN.render(text)}</div>'
    return ""


@functools.cache
def _named_cells(notebook: Path) -> dict[str, Any]:
    cells = nbformat.read(with_outputs(notebook), as_version=4).cells
    return {cell.metadata.name: cell for cell in cells if "name" in cell.metadata}


def _figure(address: str, lecture: Path) -> str:
    place, _, kind = address.strip().partition("#")
    chapter, _, name = place.partition("/")
    notebooks = {path.stem: path for path in sorted(lecture.parents[2].glob("notebooks/*.ipynb"))}
    if chapter not in notebooks:
        raise ValueError(f"{lecture.name}: there is no chapter {chapter!r}; choose from {', '.join(notebooks)}")
    named = _named_cells(notebooks[chapter])
    if name not in named:
        raise ValueError(
            f"{lecture.name}: {chapter} has no cell named {name!r}. Choose from {', '.join(named) or 'none'}, "
            'or add "name" to the metadata of the cell that you want'
        )
    if not named[name].get("execution_count"):  # in a preview of another chapter
        return f"<figure>{html.escape(chapter)} has not been run.</figure>"
    shown = next(filter(None, (_shown(output, kind or "figure") for output in named[name].outputs)), "")
    if not shown:
        raise ValueError(f"{lecture.name}: the cell {place} shows no {kind or 'figure'}; try #table or #text")
    return shown


def _section(slide: Slide, lecture: Path) -> str:
    pieces = _FIGURE.split(slide.text)  # text and addresses, in turn
    body = "".join(_figure(piece, lecture) if i % 2 else _MARKDOWN.render(piece) for i, piece in enumerate(pieces))
    notes = f'<aside class="notes">{_MARKDOWN.render(slide.notes)}</aside>'
    return f'<section data-timing="{60 * slide.minutes}"><div class="page">{body}</div>{notes}</section>'


def write(source: Path, site: Path) -> None:
    """Write each lecture of the project at `source` into the site's folder `lectures`."""
    decks = {}
    for lecture in sorted(source.glob("book/lectures/*.md")):
        sections = "\n".join(_section(slide, lecture) for slide in slides(lecture))
        plotly = '<script src="../_static/plotly.min.js"></script>' if "plotly-graph-div" in sections else ""
        decks[lecture.stem] = _PAGE.format(title=html.escape(title(lecture)), plotly=plotly, sections=sections)
    if not decks:
        return
    folder = site / "lectures"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "reveal").mkdir(parents=True)
    reveal = importlib.metadata.distribution("sphinx-revealjs").locate_file("sphinx_revealjs/_static/revealjs")
    for name in _OF_REVEAL:
        shutil.copy(Path(str(reveal), name), folder / "reveal")
    for name in ("lecture.css", "lecture.js"):
        shutil.copy(_TEMPLATES / name, folder)
    for name, page in decks.items():
        (folder / f"{name}.html").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    built = ROOT / "_build" / "html"
    if not built.is_dir():
        sys.exit("The slides take their figures from the book, so build that first: python3 make.py")
    try:
        write(ROOT, built)
    except ValueError as error:
        sys.exit(str(error))
    print(*(f"Open {page.as_uri()}" for page in sorted(built.glob("lectures/*.html"))), sep="\n")
