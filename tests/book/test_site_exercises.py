"""Doing the exercises in the page, from a disk and with no network."""

import re

import nbformat
import pytest

from lrnn_lab.chapters.exercises import check
from support import CHAPTERS, ROOT, SITE

pytestmark = pytest.mark.site
PATIENCE = 120_000  # milliseconds, for Python to start on a busy machine
REFLECTION = "def reflection(k):\n    return np.eye(len(k)) - 2 * np.outer(k, k) / (k @ k)"


def box_of(page, key):
    return page.locator(f'.lrnn-exercise[data-key="{key}"]')


def verdict(box, code=None):
    if code is not None:
        box.locator("textarea").fill(code)
    box.get_by_role("button", name="Check").click()
    box.locator(".stop").wait_for(state="hidden", timeout=PATIENCE)
    return box.get_by_role("status").inner_text()


def exercises(chapter):
    """Each stub with its solution."""
    cells = nbformat.read(ROOT / f"{chapter}.ipynb", as_version=4).cells
    return [(cell, cells[i + 1]) for i, cell in enumerate(cells) if "your-turn" in cell.metadata.get("tags", [])]


def test_every_stub_is_unanswered_and_every_solution_is_right_in_the_browser(revisit):
    page = revisit("notebooks/01_parity")
    ask = "async (question) => (await python.attempt(question, () => {})).verdict"
    left_out = []
    for chapter in CHAPTERS:
        markup = (SITE / f"{chapter}.html").read_text(encoding="utf-8")
        for stub, solution in exercises(chapter):
            key, name = re.search(r'check\("(.*)", (\w+)\)', stub.source).groups()
            if f'data-key="{key}" data-name="{name}"' not in markup:
                left_out.append(key)
                continue
            at_first = "wrong" if "# change this line" in stub.source else "unanswered"
            for cell, wanted in [(stub, at_first), (solution, "right")]:
                assert page.evaluate(ask, {"key": key, "name": name, "code": cell.source}) == wanted, key
    assert left_out == ["kernels.triton_scan", "your_layer.running_centre"]
    assert revisit("notebooks/09_your_layer").get_by_text("Do it in the notebook").is_visible()


@pytest.mark.parametrize("body", ["np.eye(len(k)) - 2 * np.outer(k, k)", "np.eye(len(k)) - 2 * (k @ k)", "k", "None"])
def test_the_page_gives_the_notebooks_hints(revisit, body):
    code = f"import numpy as np\ndef reflection(k):\n    return {body}"
    exec(code, names := {})
    in_a_notebook = check("parity.reflection", names["reflection"])
    assert in_a_notebook.verdict == "wrong"
    assert verdict(box_of(revisit("notebooks/01_parity"), "parity.reflection"), code) == in_a_notebook.message


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def reflection(k)\n    return k", "cannot read line 1"),
        ("def mirror(k):\n    return k", "looks for `reflection`"),
        ("def reflection(k):\n    return torch.eye(3)", "with NumPy"),
        ("import torch", "with NumPy"),
        ("x = 1\n1 / 0", "Line 2 raised ZeroDivisionError"),
        ("def reflection(k):\n    return reflection(k)", "RecursionError"),
        ("raise ValueError('<b>text</b>')", "<b>text</b>"),
        ("raise SystemExit", "SystemExit"),
        (REFLECTION.replace(" ", "\N{NO-BREAK SPACE}").replace("\n", "\r\n"), "Right"),
    ],
)
def test_code_that_cannot_run_is_explained(revisit, code, message):
    assert message in verdict(box_of(revisit("notebooks/01_parity"), "parity.reflection"), code)


def test_what_the_reader_prints_is_shown(revisit):
    box = box_of(revisit("notebooks/01_parity"), "parity.reflection")
    assert "Right" in verdict(box, f"{REFLECTION}\nprint(reflection(np.array([3.0])))")
    assert box.locator(".printed").inner_text().strip() == "[[-1.]]"


def test_python_loads_only_when_asked_a_loop_can_be_stopped_and_answers_survive_a_reload(visit):
    page = visit("notebooks/01_parity", width=390)
    loaded = []
    page.on("request", lambda request: "_static/python/" in request.url and loaded.append(request.url))
    page.reload()
    box = box_of(page, "parity.signs")
    editor = box.locator("textarea")
    stub = editor.input_value()
    editor.fill("")
    page.keyboard.type("def a(bit):\nwhile True:\nprint(bit)")  # the editor indents
    assert editor.input_value() == "def a(bit):\n    while True:\n        print(bit)"
    assert not loaded
    page.keyboard.press("Control+Enter")
    assert box.get_by_role("progressbar").is_visible()
    box.get_by_text("Running your code").wait_for(timeout=PATIENCE)
    assert loaded
    box.get_by_role("button", name="Stop").click()
    assert "Stopped" in box.get_by_role("status").inner_text()
    assert verdict(box, "def a(bit):\n    return (-1) ** bit") == "✓ Right."

    page.reload()
    assert editor.input_value().endswith("(-1) ** bit")
    box.get_by_role("button", name="Start again").click()
    assert editor.input_value() == stub
    page.keyboard.press("Control+z")
    assert editor.input_value().endswith("(-1) ** bit")


def test_the_labs_one_line_change_trains_in_the_page(visit):
    box = box_of(visit("notebooks/lab"), "lab.one_line")
    assert "The score is 0.00" in verdict(box)
    assert verdict(box, box.locator("textarea").input_value().replace("a = s ", "a = 2 * s - 1 ")) == "✓ Right."
    assert box.locator(".printed").inner_text().strip().endswith("1.00")
