"""From an executed notebook to the one that the site shows."""

import re
from pathlib import Path
from typing import Any

import nbformat
import page_exercises

_WIDGET = "application/vnd.jupyter.widget-view+json"
_HOW_TO_RUN = (
    '<p class="how-to-run">To change and run the code of this chapter, '
    '<a href="{file}" download>download the notebook</a> and <a href="../book/running.html">set it up</a>.</p>'
)
# Links that JupyterLab can follow, and the roles with which Sphinx finds their exact place and checks them.
_TERM = re.compile(r"\[([^\][]+)\]\(\.\./book/glossary\.md#term-([^)\s]+)\)")
_SOURCE = re.compile(r"\[([^\][]+)\]\(\.\./book/bibliography\.md#(\w+)\)")


def for_the_page(notebook: Any, file: str, cache: Path) -> None:
    """Keep what works without a kernel, and fold or drop what only a notebook needs."""
    notebook.metadata.pop("widgets", None)
    notebook.cells = [cell for cell in notebook.cells if _is_shown(cell)]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            _code_for_the_page(cell, cache)
        else:
            cell.source = _with_roles(cell.source)
    title, _, opening = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f"{title}\n\n{_HOW_TO_RUN.format(file=file)}\n{opening}"
    _move_the_parameters_to_the_end(notebook)


def _is_shown(cell: Any) -> bool:
    only_for_a_notebook = {"install", "injected-parameters", "live"} & set(cell.metadata.get("tags", []))
    return not (only_for_a_notebook or cell.metadata.get("nbgrader", {}).get("grade"))


def _with_roles(markdown: str) -> str:
    markdown = _TERM.sub(lambda link: f"{{term}}`{link[1]} <{link[2].replace('%20', ' ')}>`", markdown)
    return _SOURCE.sub("\\1\N{NO-BREAK SPACE}{cite}`\\2`", markdown)


def _code_for_the_page(cell: Any, cache: Path) -> None:
    tags = cell.metadata.setdefault("tags", [])
    lines = cell.source.split("\n")
    cell.source = "\n".join(x for x in lines if not x.strip().startswith(("# @title", "### BEGIN", "### END")))
    if "your-turn" in tags:
        cell.outputs = page_exercises.outputs_for(cell, cache)
    elif cell.metadata.get("nbgrader", {}).get("solution"):
        cell.outputs = []
        tags.append("hide-cell")
        cell.metadata["mystnb"] = {"code_prompt_show": "Show the solution", "code_prompt_hide": "Hide the solution"}
    else:
        cell.outputs = _without_a_kernel(cell.outputs)
        if alts := [alt for x in cell.outputs if (alt := x.get("metadata", {}).get("image/png", {}).get("alt"))]:
            cell.metadata["mystnb"] = {"image": {"alt": " ".join(alts)}}


def _without_a_kernel(outputs: list[Any]) -> list[Any]:
    kept = []
    for output in outputs:
        data = output.get("data", {})
        if "text/html" in data:
            output["data"] = {"text/html": data["text/html"]}
        elif "application/vnd.plotly.v1+json" in data:
            raise ValueError(
                "a plotly figure would be missing from the site; display it with lrnn_lab.teaching.figures.show"
            )
        elif _WIDGET in data:
            continue
        elif "text/markdown" in data:
            data["text/markdown"] = _with_roles(data["text/markdown"])
        kept.append(output)
    return kept


def _move_the_parameters_to_the_end(notebook: Any) -> None:
    """`begin` prints them, which would come between a chapter's opening words and its figure."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if (text := output.get("data", {}).get("text/markdown", "")).startswith("<small>This run:"):
                cell.outputs.remove(output)
                notebook.cells.append(nbformat.v4.new_markdown_cell(text))
                return
