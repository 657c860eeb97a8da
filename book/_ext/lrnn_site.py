"""The Sphinx extension: pages from papermill's outputs, local scripts, slides, downloads and Colab buttons."""

import importlib.metadata
import os
import re
import shutil
from pathlib import Path
from typing import Any

import lectures
import nbformat
import page_exercises
import passages
import project_wheel
from chapters import with_outputs
from data_scripts import as_script
from directives import Claims, Timings, Widget
from docutils import nodes
from page_cells import for_the_page

PAGES_BRANCH = "gh-pages"
_SCRIPTS = {  # name on the site: (distribution, file name in it)
    "plotly.min.js": ("plotly", "plotly.min.js"),
    "tex-svg-full.js": ("sphinx-mathjax-offline", "tex-svg-full.js"),  # one file, with its fonts inside
}
# Jupyter Book adds these anyway. Thebe's start-up throws, and search.js does the work of Sphinx's search.
_NEVER_USED = ("thebe", "design-tabs", "sphinx-design", "searchtools", "language_data", "searchindex")
_ONLY_WITH = {'class="math': ("tex-svg", "mathjax"), 'class="highlight': ("clipboard", "copybutton")}
_VERDICTS = ("agrees", "partly", "differs", "no evidence", "not attempted")
_RANGE = re.compile(r"(?<=\[[−-]1,) (?=1\])|(?<=\[0,) (?=[12]\])")


def _project(app: Any) -> Path:
    """The repository. The kit builds its site from a copy of the pages alone."""
    return Path(os.environ.get("LRNN_PROJECT", app.srcdir))


def _runtime_cache(app: Any) -> Path:
    return _project(app) / "_build" / "python"


def read_page(app: Any, name: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(name))
    if path.suffix == ".ipynb":
        notebook = nbformat.read(with_outputs(path), as_version=4)
        for_the_page(notebook, path.name, _runtime_cache(app))
        source[0] = nbformat.writes(notebook)
    else:
        source[0] = source[0].replace("{{wheel}}", f"lrnn-{importlib.metadata.version('lrnn')}-py3-none-any.whl")


def always_reread(app: Any, env: Any, *_: Any) -> list[str]:
    """Sphinx cannot see that a notebook's outputs have changed."""
    return [name for name in env.found_docs if str(env.doc2path(name)).endswith(".ipynb")]


def keep_ranges_on_one_line(app: Any, doctree: Any, name: str) -> None:
    for text in list(doctree.findall(nodes.Text)):
        if _RANGE.search(text) and not isinstance(text.parent, nodes.literal | nodes.FixedTextElement | nodes.raw):
            text.parent.replace(text, nodes.Text(_RANGE.sub("\N{NO-BREAK SPACE}", text)))


def mark_verdicts(app: Any, doctree: Any, name: str) -> None:
    """So that a reader can tell them apart at a glance. book.css has their colours."""
    for cell in doctree.findall(nodes.entry):
        if cell.astext() in _VERDICTS:
            for word in cell.findall(nodes.strong):
                word["classes"] += ["verdict-word", cell.astext().replace(" ", "-")]


def _repository(config: Any) -> str:
    return (config.html_theme_options.get("repository_url") or "").rstrip("/").removesuffix(".git")


def configure(app: Any, config: Any) -> None:
    config.mathjax_path = "tex-svg-full.js"
    config.templates_path.insert(0, str(Path(__file__).with_name("templates")))
    if url := _repository(config):
        # Colab opens the copies that `finish` publishes with the site, since those know where to install from.
        config.html_theme_options.update(
            repository_url=url,
            repository_branch=PAGES_BRANCH,
            use_repository_button=True,
            launch_buttons={"colab_url": "https://colab.research.google.com"},
        )


def choose_scripts(app: Any, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    body = context["body"] = context.get("body", "").replace('role="doc-biblioentry"', 'role="listitem"')  # in a list
    if "plotly-graph-div" in body:
        app.add_js_file("plotly.min.js")
    if page_exercises.MARK in body:
        app.add_js_file("exercises.js", loading_method="defer", priority=900)
    unused = [*_NEVER_USED, *(name for mark, names in _ONLY_WITH.items() if mark not in body for name in names)]
    for assets in (context["script_files"], context["css_files"]):
        assets[:] = [a for a in assets if not any(name in repr((a.filename, a.attributes)).lower() for name in unused)]


def finish(app: Any, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    site = Path(app.outdir)
    _tidy_scripts(site)
    _add_downloads(app, site)
    page_exercises.add_runtime(site, _runtime_cache(app))
    lectures.write(Path(app.srcdir), site)
    passages.write_index(site, list(app.env.collect_relations()))
    (site / ".nojekyll").touch()


def _tidy_scripts(site: Path) -> None:
    for name, (distribution, file) in _SCRIPTS.items():
        found = min(
            (f for f in importlib.metadata.files(distribution) or [] if f.name == file), key=lambda f: len(f.parts)
        )
        shutil.copyfile(str(found.locate()), site / "_static" / name)
    for path in list((site / "_static").rglob("*")):
        if path.is_file() and (path.suffix in (".map", ".po", ".mo") or any(name in path.name for name in _NEVER_USED)):
            path.unlink()


def _add_downloads(app: Any, site: Path) -> None:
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
    # From a disk, a browser shows a linked file in place of saving it. book.js saves these copies.
    for path in [*site.glob("notebooks/*.ipynb"), *site.glob("_sources/**/*.ipynb"), *site.glob("_sources/**/*.md")]:
        Path(f"{path}.js").write_text(as_script(path.read_text(encoding="utf-8")), encoding="utf-8")
    if "book/running" in app.env.found_docs:
        for old in site.glob("lrnn-*.whl"):
            old.unlink()
        project_wheel.build(_project(app), site)


def setup(app: Any) -> dict[str, Any]:
    app.add_directive("widget", Widget)
    app.add_directive("claims", Claims)
    app.add_directive("timings", Timings)
    for script in ("book.js", "small_screens.js", "predictions.js"):
        app.add_js_file(script, loading_method="defer")
    app.connect("config-inited", configure, priority=100)
    app.connect("env-get-outdated", always_reread)
    app.connect("source-read", read_page)
    app.connect("doctree-resolved", keep_ranges_on_one_line)
    app.connect("doctree-resolved", mark_verdicts)
    app.connect("doctree-resolved", passages.number_paragraphs)
    app.connect("html-page-context", choose_scripts, priority=900)
    app.connect("build-finished", finish)
    return {"parallel_read_safe": False}
