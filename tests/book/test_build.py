"""The build, tried on a book of one tiny notebook."""

import re
import shutil
import types
from pathlib import Path

import chapters
import nbformat
import papermill
import pytest
import python_runtime
import torch
import workers
from nbformat import v4

from support import ROOT, python, succeeds

pytestmark = pytest.mark.slow
BUILD = ("-c", "from jupyter_book.cli.main import main; main()", "build", ".")


def tiny_book(folder, code):
    shutil.copytree(ROOT / "book/_ext", folder / "book/_ext")
    shutil.copytree(ROOT / "book/_static", folder / "book/_static")
    shutil.copy(ROOT / "_config.yml", folder)
    (folder / "_toc.yml").write_text("format: jb-book\nroot: book/index\nchapters:\n- file: notebooks/01_tiny\n")
    (folder / "book/index.md").write_text("# Tiny\n")
    cells = [
        v4.new_markdown_cell("# One chapter"),
        v4.new_code_cell('REPOSITORY = ""', metadata={"tags": ["install"]}),
        v4.new_code_cell("seed = 0", metadata={"tags": ["parameters"]}),
        v4.new_code_cell(code),
    ]
    (folder / "notebooks").mkdir()
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    nbformat.write(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "notebooks/01_tiny.ipynb")
    return folder


def test_a_failing_cell_fails_both_ways_of_building(tmp_path):
    book = tiny_book(tmp_path, "assert 1 + 1 == 3, 'arithmetic is broken'")
    for command in (["book/_ext/chapters.py"], BUILD):
        result = python(*command, cwd=book)
        assert result.returncode != 0
        assert "arithmetic is broken" in result.stdout + result.stderr


# The kernel lingers in the last request that papermill makes, as it can on a busy machine.
LINGER = """
import time
handlers = get_ipython().kernel.shell_handlers
async def linger(*request, answer=handlers["kernel_info_request"]):
    await answer(*request)
    get_ipython().kernel.shell_stream.flush()
    time.sleep(1)
handlers["kernel_info_request"] = linger
"""


def test_a_sound_chapter_prints_no_alarm(tmp_path):
    result = python("book/_ext/chapters.py", cwd=tiny_book(tmp_path, LINGER))
    assert re.fullmatch(r"Running 01_tiny.ipynb ... \d+ s\n", succeeds(result) + result.stderr)


def test_one_failing_chapter_stops_no_other_and_only_it_runs_again(tmp_path):
    book = tiny_book(tmp_path, "assert seed == 0, 'an unlucky seed'")
    sound = nbformat.read(book / "notebooks/01_tiny.ipynb", as_version=4)
    sound.cells[-1].source = "print('seed', seed)"
    nbformat.write(sound, book / "notebooks/02_sound.ipynb")

    result = python("book/_ext/chapters.py", "-p", "seed", "7", cwd=book)
    assert result.returncode != 0
    assert "an unlucky seed" in result.stdout
    assert result.stderr.endswith("with the errors above: 01_tiny\n")

    again = succeeds(python("book/_ext/chapters.py", "--missing", cwd=book))
    assert re.findall(r"Running (\w+)", again) == ["01_tiny"]
    assert nbformat.read(book / "_build/executed/02_sound.ipynb", as_version=4).cells[-1].outputs[0].text == "seed 7\n"


@pytest.mark.parametrize(
    ("device", "free_gigabytes", "wanted"), [("cpu", 64, 6), ("cpu", 7, 3), ("cpu", 1, 1), ("auto", 64, 1)]
)
def test_chapters_share_six_cores_as_far_as_memory_goes_and_never_a_gpu(device, free_gigabytes, wanted, monkeypatch):
    monkeypatch.setattr(workers.os, "sched_getaffinity", lambda process: range(6), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: types.SimpleNamespace(available=free_gigabytes * 2**30))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert chapters.at_a_time(device) == wanted


def test_a_misspelt_parameter_fails_before_anything_runs(tmp_path):
    result = python("book/_ext/chapters.py", "-p", "sead", "1", cwd=tiny_book(tmp_path, "1"))
    assert result.returncode != 0
    assert "no parameter 'sead'; choose from seed" in result.stderr
    assert not (tmp_path / "_build").exists()


def test_the_site_shows_papermills_outputs_and_one_setting_turns_on_colab(tmp_path):
    book = tiny_book(tmp_path / "a book", "print('answer', seed + 1)")
    succeeds(python("book/_ext/chapters.py", "-p", "seed", "41", cwd=book))
    assert "Running 01_tiny" not in succeeds(python(*BUILD, cwd=book))
    page = book / "_build/html/notebooks/01_tiny.html"
    assert "answer 42" in page.read_text(encoding="utf-8")
    assert "colab.research" not in page.read_text(encoding="utf-8")
    assert "github.com/executablebooks/jupyter-book" not in page.read_text(encoding="utf-8")

    url = "https://github.com/OWNER/NAME"
    (book / "_config.yml").write_text((book / "_config.yml").read_text().replace('  url: ""', f'  url: "{url}"'))
    succeeds(python(*BUILD, cwd=book))
    assert "colab.research.google.com/github/OWNER/NAME/blob/gh-pages/notebooks/01_tiny.ipynb" in page.read_text(
        encoding="utf-8"
    )
    assert url in page.with_suffix(".ipynb").read_text(encoding="utf-8")


def test_the_kernels_chapter_runs_without_triton_and_says_what_it_left_out(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/05_kernels.ipynb", as_version=4)
    notebook.cells.insert(0, v4.new_code_cell("import sys; sys.modules['triton'] = None"))
    nbformat.write(notebook, tmp_path / "in.ipynb")
    result = papermill.execute_notebook(tmp_path / "in.ipynb", None, cwd=tmp_path, progress_bar=False)
    printed = str([cell.get("outputs") for cell in result.cells])
    assert "Left out" in printed
    assert "Not checked" in printed
    assert "differs from the text" not in printed


def test_without_the_browsers_python_the_site_builds_and_says_what_is_missing(tmp_path):
    book = tiny_book(tmp_path, 'def check(key, answer): ...\nanswer = ...\ncheck("regular.no_bb", answer)')
    notebook = nbformat.read(book / "notebooks/01_tiny.ipynb", as_version=4)
    notebook.cells[-1].metadata.tags = ["your-turn"]
    nbformat.write(notebook, book / "notebooks/01_tiny.ipynb")
    said = succeeds(python(*BUILD, cwd=book, PATH=str(tmp_path), LRNN_ALREADY_RUN="1"))
    page = (book / "_build/html/notebooks/01_tiny.html").read_text(encoding="utf-8")
    for text in (said, page):
        assert "npm, which is not installed" in text
    assert "<textarea" not in page


def test_a_download_of_the_browsers_python_that_is_not_the_pinned_one_is_refused(tmp_path, monkeypatch):
    name = f"pyodide-{python_runtime.PYODIDE}.tgz"
    monkeypatch.setattr("subprocess.run", lambda command, cwd, **_: Path(cwd, name).write_bytes(b"cut short"))
    with pytest.raises(python_runtime.Missing, match="checksum"):
        python_runtime.fetch(tmp_path)
    assert not list(tmp_path.iterdir())
