"""Write lrnn-students.zip and lrnn-instructor.zip."""

import argparse
import html
import itertools
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import lectures
import nbformat
from chapters import ROOT, executed
from project_wheel import python

from lrnn_lab.teaching.homework.notebooks import write_copies

from . import students, wheels

_START = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>State tracking in linear RNNs</title></head>
<body style="font-family: system-ui, sans-serif; line-height: 1.5; max-width: 46em; margin: 2em auto; padding: 0 1em">
<h1>State tracking in linear RNNs</h1>
<p>Unpack the archive first. Then <a href="site/book/index.html">open the book</a>, or go straight to the
<a href="site/book/playground.html">playground</a>. Neither needs Python or a network.</p>
<p>The <a href="site/notebooks/lab.html">lab</a> works there too, exercises and all.</p>
<h2>Slides</h2><ul>{decks}</ul>
<h2>Notebooks</h2>
<p>{needs} In this folder, run the lines below. On Windows, write <code>py</code> for <code>python3</code>, and
<code>env\\Scripts\\python</code> for <code>env/bin/python</code>.</p>
<pre style="white-space: pre-wrap">python3 -m venv env
env/bin/python -m pip install {offline}"./{wheel}[notebooks]" jupyterlab
env/bin/python -m lrnn_lab doctor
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


def _bundle(folder: Path, platforms: list[str], versions: list[str]) -> None:
    """One folder serves every pair, since pip takes from it only the wheels that fit the machine it runs on."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["notebooks"], "jupyterlab"]
    for platform, version in itertools.product(platforms, versions):
        print(f"Fetching the packages for Python {version} on {platform}", flush=True)
        wheels.download(wanted, ROOT / "requirements.txt", platform, version, folder)


def _for_students(folder: Path, scratch: Path, platforms: list[str], versions: list[str]) -> None:
    (folder / "notebooks").mkdir(parents=True)
    _bundle(folder / "wheels", platforms, versions)  # first, since it is the likeliest to fail
    chapters = {}
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        nbformat.write(students.without_solutions(nbformat.read(path, 4)), folder / "notebooks" / path.name)
        chapters[path.stem] = students.without_solutions(nbformat.read(executed(path), 4))
    _site(chapters, scratch, folder / "site")
    links = [
        f'<li><a href="site/lectures/{html.escape(path.stem)}.html">{html.escape(lectures.title(path))}</a></li>'
        for path in sorted(ROOT.glob("book/lectures/*.md"))
    ]
    needs = (
        f"You need Python {' or '.join(versions)}, on {' or '.join(platforms)}, and no network."
        if platforms
        else "You need Python 3.11 to 3.14, and a network."
    )
    start = _START.format(
        decks="".join(links),
        needs=html.escape(needs),
        wheel=Path(shutil.copy(next(folder.glob("site/lrnn-*.whl")), folder)).name,
        offline="--no-index --find-links wheels " if platforms else "",
    )
    (folder / "START.html").write_text(start, encoding="utf-8")
    shutil.copy(ROOT / "LICENSE", folder)


def _for_the_instructor(folder: Path, variant: int | None) -> None:
    shutil.copytree(ROOT / "notebooks", folder / "solutions", ignore=shutil.ignore_patterns(".*", "*.toml"))
    write_copies(ROOT / "homework" / "homework.ipynb", folder)
    write_copies(ROOT / "homework" / "assignment.ipynb", folder, variant)
    shutil.copy(ROOT / "homework" / "assignment.ipynb", folder / "all-variants.ipynb")
    shutil.copy(ROOT / "homework" / "exam.md", folder)
    shutil.copy(ROOT / "homework" / "projects.md", folder / "handout")
    (folder / "README.txt").write_text(
        "handout/           to give out: the warm-up, the assignment and the project briefs\n"
        "homework.ipynb     the warm-up's solutions and hidden tests, for `lrnn grade`\n"
        "assignment.ipynb   the same for the assignment, with the mark scheme of its written answers\n"
        "all-variants.ipynb the assignment with all its proofs, for `lrnn handout`\n"
        "exam.md            ten exam questions, and their answers\n"
        "solutions/         the chapters and the lab, with their solutions\n\n"
        "The guide is site/book/teaching.html in the students' archive.\n",
        encoding="utf-8",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="make.py kit", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("dist"), metavar="DIR", help="default: dist")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    parser.add_argument(
        "--platform", type=str.lower, choices=wheels.PLATFORMS, help="also bundle the dependencies for these", **several
    )
    parser.add_argument(
        "--python", choices=["3.11", "3.12", "3.13", "3.14"], help="for --platform (default: 3.11)", **several
    )
    parser.add_argument("--variant", type=int, metavar="SEED", help="of the assignment, such as the year (default: 0)")
    args = parser.parse_args()
    platforms, versions = sorted(set(args.platform)), sorted(set(args.python or ["3.11"]))
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=args.out) as scratch:
            _for_the_instructor(Path(scratch, "lrnn-instructor"), args.variant)
            _for_students(Path(scratch, "lrnn-students"), Path(scratch, "source"), platforms, versions)
            for name in ("lrnn-students", "lrnn-instructor"):
                archive = shutil.make_archive(str(Path(scratch, name)), "zip", scratch, name)
                print(f"Wrote {Path(archive).replace(args.out / f'{name}.zip')}")
    except (RuntimeError, OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
