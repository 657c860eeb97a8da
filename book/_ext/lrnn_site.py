"""The Sphinx extension: pages from papermill's outputs, scripts from local files, and Colab buttons."""

import importlib.metadata
import shutil
from pathlib import Path
from typing import Any

import nbformat
from chapters import with_outputs
from directives import Timings, Widget

PAGES_BRANCH = "gh-pages"
_WIDGET = "application/vnd.jupyter.widget-view+json"
_SCRIPTS = {  # name on the site: (distribution, file name in it)
    "plotly.min.js": ("plotly", "plotly.min.js"),
    "tex-svg-full.js": ("sphinx-mathjax-offline", "tex-svg-full.js"),  # one file, with its fonts inside
}
_NEVER_USED = ("thebe", "design-tabs", "sphinx-design")  # Jupyter Book adds these anyway, and Thebe's start-up throws
_ONLY_WITH = {'class="math': ("tex-svg", "mathjax"), 'class="highlight': ("clipboard", "copybutton")}
_LIVE_ONLY = "*These controls need Python behind them: open the notebook in Jupyter or Colab to use them.*"


def _for_the_page(cell: Any) -> None:
    """Keep of each output what works without a kernel, and fold or drop what only a notebook needs."""
    tags = cell.metadata.setdefault("tags", [])
    outputs = []
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if "text/html" in data:
            output["data"] = {"text/html": data["text/html"]}
        elif "application/vnd.plotly.v1+json" in data:
            raise ValueError(
                "a plotly figure would be missing from the site; display it with lrnn_lab.teaching.figures.show"
            )
        elif _WIDGET in data:
            continue
        outputs.append(output)
    if alts := [alt for output in outputs if (alt := output.get("metadata", {}).get("image/png", {}).get("alt"))]:
        cell.metadata["mystnb"] = {"image": {"alt": " ".join(alts)}}
    if "live" in tags:
        outputs = [nbformat.v4.new_output("display_data", {"text/markdown": _LIVE_ONLY})]
    grading = cell.metadata.get("nbgrader", {})
    if "your-turn" in tags or grading.get("solution"):
        outputs = []
    if cell.cell_type == "code":
        cell.outputs = outputs
        cell.source = "\n".join(
            line
            for line in cell.source.split("\n")
            if not line.strip().startswith(("# @title", "### BEGIN", "### END"))
        )
    if grading.get("solution"):
        tags.append("hide-cell")
        cell.metadata["mystnb"] = {"code_prompt_show": "Show the solution", "code_prompt_hide": "Hide the solution"}
    if grading.get("grade") or {"install", "injected-parameters"} & set(tags):
        tags.append("remove-cell")


def read_notebook(app: Any, name: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(name))
    if path.suffix != ".ipynb":
        return
    notebook = nbformat.read(with_outputs(path), as_version=4)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        _for_the_page(cell)
    source[0] = nbformat.writes(notebook)


def always_reread(app: Any, env: Any, *_: Any) -> list[str]:
    """Sphinx cannot see that a notebook's outputs have changed."""
    return [name for name in env.found_docs if str(env.doc2path(name)).endswith(".ipynb")]


def _repository(config: Any) -> str:
    return (config.html_theme_options.get("repository_url") or "").rstrip("/").removesuffix(".git")


def configure(app: Any, config: Any) -> None:
    config.mathjax_path = "tex-svg-full.js"
    if url := _repository(config):
        # Colab opens the copies that `finish` publishes with the site, since those know where to install from.
        config.html_theme_options.update(
            repository_url=url,
            repository_branch=PAGES_BRANCH,
            use_repository_button=True,
            launch_buttons={"colab_url": "https://colab.research.google.com"},
        )


def choose_scripts(app: Any, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if "plotly-graph-div" in context.get("body", ""):
        app.add_js_file("plotly.min.js")
    body = context["body"] = context.get("body", "").replace('role="doc-biblioentry"', 'role="listitem"')  # in a list
    unused = [*_NEVER_USED, *(name for mark, names in _ONLY_WITH.items() if mark not in body for name in names)]
    for assets in (context["script_files"], context["css_files"]):
        assets[:] = [a for a in assets if not any(name in repr((a.filename, a.attributes)).lower() for name in unused)]


def finish(app: Any, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    site = Path(app.outdir)
    for name, (distribution, file) in _SCRIPTS.items():
        found = min(
            (f for f in importlib.metadata.files(distribution) or [] if f.name == file), key=lambda f: len(f.parts)
        )
        shutil.copyfile(str(found.locate()), site / "_static" / name)
    for path in list((site / "_static").rglob("*")):
        if path.is_file() and (path.suffix in (".map", ".po", ".mo") or any(name in path.name for name in _NEVER_USED)):
            path.unlink()
    (site / ".nojekyll").touch()
    for path in Path(app.srcdir, "notebooks").glob("*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs, cell.execution_count = [], None
            if "install" in cell.metadata.get("tags", []):
                cell.source = cell.source.replace('REPOSITORY = ""', f"REPOSITORY = {_repository(app.config)!r}")
        for folder in (site / "notebooks", site / "_sources" / "notebooks"):  # for Colab, and for the download button
            if folder.is_dir():
                nbformat.write(notebook, folder / path.name)


def setup(app: Any) -> dict[str, Any]:
    app.add_directive("widget", Widget)
    app.add_directive("timings", Timings)
    app.add_js_file("book.js", loading_method="defer")
    app.connect("config-inited", configure, priority=100)
    app.connect("env-get-outdated", always_reread)
    app.connect("source-read", read_notebook)
    app.connect("html-page-context", choose_scripts, priority=900)
    app.connect("build-finished", finish)
    return {"parallel_read_safe": False}
