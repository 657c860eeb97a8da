"""The classroom kit, as its command writes it."""

import html
import io
import json
import re
import zipfile

import nbformat
import papermill
import pytest
from kit import wheels

from support import ROOT, python, succeeds

pytestmark = pytest.mark.site
LAB = ["lab", "01_parity"]
CHAPTERS = [path.stem for path in sorted(ROOT.glob("notebooks/*.ipynb"))]
SOURCES = {
    path.stem: nbformat.read(path, 4)
    for path in [*sorted(ROOT.glob("notebooks/*.ipynb")), *ROOT.glob("homework/*.ipynb")]
}


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    out = tmp_path_factory.mktemp("a stick")
    succeeds(python("make.py", "kit", "--out", out, "--variant", "2027", cwd=ROOT))
    with zipfile.ZipFile(out / "lrnn-students.zip") as archive:
        archive.extractall(out)
    return out


def squeezed(text):
    return re.sub(r"\s", "", text)


def texts(file):
    """Every file of an archive as a reader would see it, those inside the wheel too."""
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            data = archive.read(name)
            if name.endswith(".whl"):
                yield from texts(io.BytesIO(data))
            elif name.endswith(".ipynb"):
                yield name, squeezed("".join("".join(cell["source"]) for cell in json.loads(data)["cells"]))
            else:
                text = data.decode(errors="ignore")
                yield (
                    name,
                    squeezed(html.unescape(re.sub(r"</?span[^>]*>", "", text)) if name.endswith(".html") else text),
                )


def secrets():
    """Each solution under its own signature, each of its longer comments, and each hidden test."""
    found = set()
    for cell in (cell for notebook in SOURCES.values() for cell in notebook.cells):
        for body in re.findall(r"### BEGIN (?:SOLUTION|HIDDEN TESTS|MARK SCHEME)\n(.*?)### END", cell.source, re.S):
            found |= (
                {squeezed(body)}
                if len(squeezed(body)) > 24
                else {squeezed(re.sub(r"# @title.*|###.*", "", cell.source))}
            )
            found |= {squeezed(comment) for comment in re.findall(r"# .{25,}", body)}
    return found


def test_no_solution_leaks(kit):
    wanted = secrets()
    everything = re.sub("###(BEGIN|END)SOLUTION", "", "".join(text for _, text in texts(kit / "lrnn-instructor.zip")))
    assert len(wanted) > 50
    assert not [secret for secret in wanted if secret not in everything]  # so the scan can find them
    leaks = [
        (name, s) for name, text in texts(kit / "lrnn-students.zip") for s in (*wanted, "###BEGINHIDDEN") if s in text
    ]
    assert not leaks
    handouts = {name: text for name, text in texts(kit / "lrnn-instructor.zip") if "/handout/" in name}
    assert "VARIANT=2027" in handouts["lrnn-instructor/handout/assignment.ipynb"]
    assert not [(name, secret) for name, text in handouts.items() for secret in wanted if secret in text]
    assert not list((ROOT / "_build/html").rglob("*homework*"))


def test_every_link_of_the_start_page_and_the_site_stays_on_the_stick(kit):
    folder = kit / "lrnn-students"
    for page in [folder / "START.html", *folder.glob("site/book/**/*.html"), *folder.glob("site/[nl]*/*.html")]:
        for link in re.findall(r'(?:href|src)="([^":#?]+)["#?]', page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page.name, link)


@pytest.fixture(scope="module")
def installed(kit):
    with zipfile.ZipFile(next(kit.glob("lrnn-students/*.whl"))) as wheel:
        wheel.extractall(kit / "installed")
    return kit / "installed"


ON_A_STUDENTS_LAPTOP = """
import sys
sys.modules["triton"] = None
sys.path.insert(0, {installed!r})
def offline(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("the network is off")
sys.addaudithook(offline)
import lrnn_core, lrnn_kernels, lrnn_lab
assert all("installed" in package.__file__ for package in (lrnn_core, lrnn_kernels, lrnn_lab))
"""
IN_A_HURRY = f"""
import runpy, pytest
runpy.run_path({str(ROOT / "tests/book/hurry.py")!r})["hurry"](pytest.MonkeyPatch())
"""


@pytest.mark.parametrize(
    ("name", "training"),
    [
        *((name, "brief") for name in LAB),  # the book's own run of the same cells trains in full
        *(pytest.param(name, "full", marks=pytest.mark.exhaustive) for name in CHAPTERS),
    ],
)
def test_an_untouched_copy_runs_from_the_wheel_with_no_triton_and_no_network(kit, installed, name, training, tmp_path):
    opening = ON_A_STUDENTS_LAPTOP.format(installed=str(installed))
    if training == "brief":
        opening += IN_A_HURRY
    notebook = nbformat.read(kit / "lrnn-students/notebooks" / f"{name}.ipynb", 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(opening))
    nbformat.write(notebook, tmp_path / "copy.ipynb")
    result = papermill.execute_notebook(
        tmp_path / "copy.ipynb", None, cwd=tmp_path, progress_bar=False, execution_timeout=900
    )
    verdicts = ["".join(x.text for x in cell.outputs) for cell in result.cells if "your-turn" in cell.metadata.tags]
    assert verdicts
    failing_layers = 2 if name == "lab" else 0  # which the student is to repair
    assert sum(verdict.startswith("○ Not ") for verdict in verdicts) == len(verdicts) - failing_layers
    assert sum("✗ Not yet" in verdict for verdict in verdicts) == failing_layers


def test_wheels_are_chosen_by_the_target_and_not_by_this_machine(tmp_path, monkeypatch):
    needs = {"top": ['conpty; sys_platform == "win32"', 'cuda; sys_platform == "linux"'], "conpty": [], "cuda": []}
    for name, tag in [("top", "any"), ("conpty", "win_amd64"), ("cuda", "manylinux_2_17_x86_64")]:
        (folder := tmp_path / "index" / name).mkdir(parents=True)
        with zipfile.ZipFile(folder / (file := f"{name}-1-py3-none-{tag}.whl"), "w") as wheel:
            requires = "".join(f"Requires-Dist: {line}\n" for line in needs[name])
            wheel.writestr(
                f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{requires}"
            )
            wheel.writestr(
                f"{name}-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-{tag}\n"
            )
        (folder / "index.html").write_text(f'<a href="{file}">{file}</a>')
    for name in ("INDEX_URL", "EXTRA_INDEX_URL"):
        monkeypatch.setenv(f"PIP_{name}", (tmp_path / "index").as_uri())
    (tmp_path / "pins.txt").write_text("top==1\n")
    for platform, other in [("windows", "conpty"), ("linux", "cuda")]:
        wheels.download(["top"], tmp_path / "pins.txt", platform, "3.11", tmp_path / platform)
        assert sorted(path.name.split("-")[0] for path in (tmp_path / platform).iterdir()) == [other, "top"]
    wheels.download(
        ["top"], tmp_path / "pins.txt", "windows", "3.12", tmp_path / "linux"
    )  # one folder for a whole room
    assert sorted(path.name.split("-")[0] for path in (tmp_path / "linux").iterdir()) == ["conpty", "cuda", "top"]
