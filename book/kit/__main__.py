"""Write lrnn-students.zip and lrnn-instructor.zip."""

import argparse
import html
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

import nbformat
from chapters import ROOT, executed
from project_wheel import python

from . import slides, students, wheels

DECKS = [
    "00_primer",
    "01_parity",
    "02_modular_counting",
    "04_permutation_tracking",
    "06_regular_languages",
    "07_how_long",
]
"""The chapters of the three lectures in the instructor's guide."""
HOMEWORK = ROOT / "homework" / "homework.ipynb"
_START = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>State tracking in linear RNNs</title></head>
<body style="font-family: system-ui, sans-serif; line-height: 1.5; max-width: 46em; margin: 2em auto; padding: 0 1em">
<h1>State tracking in linear RNNs</h1>
<p>Unpack the archive first. Then <a href="site/book/index.html">open the book</a>, or go straight to the
<a href="site/book/playground.html">playground</a>. Neither needs Python or a network.</p>
<h2>Slides</h2><ul>{decks}</ul>
<h2>Notebooks</h2>
<p>{needs} In this folder, run the lines below. On Windows, write <code>py</code> for <code>python3</code>, and
<code>env\\Scripts\\python</code> for <code>env/bin/python</code>.</p>
<pre style="white-space: pre-wrap">python3 -m venv env
env/bin/python -m pip install {offline}"./{wheel}[notebooks]" jupyterlab
env/bin/python -m jupyterlab notebooks</pre>
</body></html>
"""


def _site(chapters: dict[str, nbformat.NotebookNode], scratch: Path, site: Path) -> None:
    """Built from a tree that never held a solution."""
    shutil.copytree(ROOT / "book", scratch / "book", ignore=shutil.ignore_patterns("kit", "__pycache__"))
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, scratch)
    config = (scratch / "_config.yml").read_text(encoding="utf-8")  # with no buttons that lead to the public notebooks
    (scratch / "_config.yml").write_text(config.replace("\n  url: ", '\n  url: ""  # '), encoding="utf-8")
    (scratch / "notebooks").mkdir()
    for name, notebook in chapters.items():
        nbformat.write(notebook, scratch / "notebooks" / f"{name}.ipynb")
    python(
        "-c",
        "from jupyter_book.cli.main import main; main()",
        "build",
        scratch,
        "--warningiserror",
        "--quiet",
        LRNN_ALREADY_RUN="1",
        LRNN_PROJECT=str(ROOT),
    )
    shutil.move(scratch / "_build" / "html", site)


def _for_students(folder: Path, scratch: Path, platform: str | None, version: str) -> None:
    for name in ("notebooks", "slides"):
        (folder / name).mkdir(parents=True)
    if platform:  # first, since it is the likeliest to fail
        project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        wanted = [*project["dependencies"], *project["optional-dependencies"]["notebooks"], "jupyterlab"]
        wheels.download(wanted, ROOT / "requirements.txt", platform, version, folder / "wheels")
    chapters = {}
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        nbformat.write(students.without_solutions(nbformat.read(path, 4)), folder / "notebooks" / path.name)
        chapters[path.stem] = students.without_solutions(nbformat.read(executed(path), 4))
    _site(chapters, scratch, folder / "site")
    links = []
    for name in DECKS:
        (folder / "slides" / f"{name}.html").write_text(
            slides.deck(chapters[name], "../site/_static"), encoding="utf-8"
        )
        links.append(f'<li><a href="slides/{name}.html">{html.escape(slides.slides(chapters[name])[0][0])}</a></li>')
    needs = (
        f"You need Python {version} on {platform}, and no network."
        if platform
        else "You need Python 3.11 to 3.14, and a network."
    )
    start = _START.format(
        decks="".join(links),
        needs=html.escape(needs),
        wheel=Path(shutil.copy(next(folder.glob("site/lrnn-*.whl")), folder)).name,
        offline="--no-index --find-links wheels " if platform else "",
    )
    (folder / "START.html").write_text(start, encoding="utf-8")
    shutil.copy(ROOT / "LICENSE", folder)


def _for_the_instructor(folder: Path) -> None:
    shutil.copytree(ROOT / "notebooks", folder / "solutions", ignore=shutil.ignore_patterns(".*", "*.toml"))
    (folder / "handout").mkdir()
    shutil.copy(HOMEWORK, folder)
    nbformat.write(students.handout(nbformat.read(HOMEWORK, 4)), folder / "handout" / HOMEWORK.name)
    (folder / "README.txt").write_text(
        "solutions/               the chapters, with their solutions\n"
        "handout/homework.ipynb   the homework to give out\n"
        "homework.ipynb           its solutions and hidden tests, for `lrnn grade`\n\n"
        "The guide is site/book/teaching.html in the students' archive.\n",
        encoding="utf-8",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="make.py kit", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("dist"), metavar="DIR", help="default: dist")
    parser.add_argument("--platform", type=str.lower, choices=wheels.PLATFORMS, help="also bundle the dependencies")
    parser.add_argument(
        "--python", default="3.11", choices=["3.11", "3.12", "3.13", "3.14"], help="for --platform (default: 3.11)"
    )
    args = parser.parse_args()
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=args.out) as scratch:
            _for_students(Path(scratch, "lrnn-students"), Path(scratch, "source"), args.platform, args.python)
            _for_the_instructor(Path(scratch, "lrnn-instructor"))
            for name in ("lrnn-students", "lrnn-instructor"):
                archive = shutil.make_archive(str(Path(scratch, name)), "zip", scratch, name)
                print(f"Wrote {Path(archive).replace(args.out / f'{name}.zip')}")
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
