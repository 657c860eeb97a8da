"""Set up `.venv`, then build or test the project. Needs only Python 3.11 to 3.14.

python3 make.py                 run every notebook and build the site; `-p seed 1` sets seed, device or preset
python3 make.py preview NAME    run one chapter, and build a site in which only it has outputs
python3 make.py slides          rewrite the built site's lectures from book/lectures
python3 make.py kit [--help]    write the archives for a classroom, in dist
python3 make.py test [PART]     run the tests, or those of one part: library, kernels or book
python3 make.py quick           run the tests that need no browser, site or GPU compiler
python3 make.py exhaustive      run the slow checks that `test` leaves out
python3 make.py lint            run ruff, mypy and ESLint
python3 make.py install         only install, with the packages that the tests need
python3 make.py gpu [STAGE]     on a CUDA machine, with its own Python: tests, benchmark and chapters
python3 make.py gpu pack        beforehand, with a network: download what that machine may lack
"""

from __future__ import annotations  # so that an old Python gets as far as being told so

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
BOOK_TOOLS = os.pathsep.join(["book", "book/_ext"])
PARTS = {  # as pytest's arguments; together they are all the tests
    "library": ["--ignore=tests/kernels", "--ignore=tests/book"],
    "kernels": ["tests/kernels"],
    "book": ["tests/book"],
}


def python(*arguments: str | Path, **environment: str) -> None:
    status = subprocess.call([PYTHON, *arguments], cwd=ROOT, env=os.environ | {"PYTHONUTF8": "1"} | environment)
    if status:
        sys.exit(status)


def unsupported(python: tuple[int, ...], build: str, macos: str) -> str:
    """Why the pinned torch has no wheel for this computer, and what to do; empty if it has one.

    `build` is this Python's platform, such as win-amd64, and `macos` is the system's version on a Mac.
    """
    elsewhere = "Read the site, or run the notebooks on Colab or another computer."
    if not (3, 11) <= python[:2] <= (3, 14):
        return f"This is Python {python[0]}.{python[1]}. Run make.py with Python 3.11, 3.12, 3.13 or 3.14."
    if macos and build.endswith("x86_64"):
        return f"PyTorch has no build for Intel Macs. {elsewhere} On Apple silicon, install a Python for arm64."
    if macos and int(macos.split(".")[0]) < 14:
        return f"PyTorch needs macOS 14 or newer, and this Mac has {macos}. {elsewhere}"
    if build in ("win-arm64", "win32"):
        return "PyTorch has no build for this Python. On Windows, on ARM too, install the 64-bit Python for x86-64."
    return ""


def install_packages(*lists: str) -> None:
    """Does nothing if the packages of these requirements files are in place already."""
    stamps = {}
    for requirements in lists:
        contents = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.txt", requirements)]
        digest = hashlib.sha256(os.fsencode(ROOT) + b"".join(contents)).hexdigest()
        stamps[VENV / f"{requirements}.installed"] = digest
    if PYTHON.exists() and all(stamp.exists() and stamp.read_text() == digest for stamp, digest in stamps.items()):
        return
    if not (PYTHON.exists() and any(SCRIPTS.glob("pip*"))):
        print(f"Creating {VENV}", flush=True)
        venv.create(VENV, with_pip=True)
    print(f"Installing {' and '.join(lists)}; the first time takes a few minutes", flush=True)
    options = [f"--requirement={requirements}" for requirements in lists]
    if not sys.dont_write_bytecode:
        options.append("--no-compile")  # most modules are never imported, and the others compile at their first import
    python("-m", "pip", "install", "--quiet", "--disable-pip-version-check", *options, "-e", ".")
    for stamp, digest in stamps.items():
        stamp.write_text(digest)


def install() -> None:
    install_packages("requirements.txt", "requirements-dev.txt")


def install_chromium() -> None:
    if os.environ.get("LRNN_CHROMIUM") or any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        return
    if subprocess.call([PYTHON, "-m", "playwright", "install", "chromium"]):
        sys.exit(
            "The site's tests need Chromium, and it could not be downloaded. Install it with\n"
            "  sudo apt-get install chromium      (Debian; on Fedora, sudo dnf install chromium)\n"
            "or set LRNN_CHROMIUM to the path of any Chrome or Edge. `python make.py quick` needs no browser."
        )


def install_node_tools() -> None:
    """ESLint, and axe-core for the site's tests."""
    stamp = ROOT / "node_modules" / ".installed"
    wanted = (ROOT / "package.json").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    npm = shutil.which("npm")
    if not npm or subprocess.call([npm, "install", "--no-package-lock", "--no-audit", "--no-fund"], cwd=ROOT):
        sys.exit(
            "Checking the JavaScript and the site needs Node.js 18 or newer, with npm. Install it with\n"
            "  sudo apt-get install npm      (Debian; elsewhere, see nodejs.org)\n"
            "`python make.py quick` needs neither."
        )
    stamp.write_bytes(wanted)


def build_site(*options: str | Path, **environment: str) -> None:
    entry = "from jupyter_book.cli.main import main; main()"
    python("-c", entry, "build", ".", "--warningiserror", "--keep-going", "--quiet", *options, **environment)


def pytest_side_by_side(*arguments: str) -> None:
    """A process for each core, with one thread. A file's tests stay together, so that what they share is built once."""
    spread = ["--numprocesses=auto", "--dist=loadfile", "--no-loadscope-reorder"]  # the long files come first
    python("-m", "pytest", *spread, *arguments, OMP_NUM_THREADS="1")


def book(*arguments: str) -> None:
    install_packages("requirements.txt")
    python("book/_ext/chapters.py", *arguments)
    build_site()
    print(f"\nOpen {(ROOT / '_build/html/index.html').as_uri()}")


def preview(name: str = "NAME") -> None:
    install_packages("requirements.txt")
    python("book/_ext/chapters.py", name)
    folder = ROOT / "_build" / "preview" / name
    build_site("--path-output", folder, LRNN_PREVIEW=name)
    print(f"\nOpen {(folder / '_build/html/notebooks' / f'{name}.html').as_uri()}")


def slides() -> None:
    install_packages("requirements.txt")
    python("book/_ext/lectures.py")


def test(*arguments: str) -> None:
    install()
    part = arguments[0] if arguments and arguments[0] in PARTS else ""
    if part:
        arguments = (*PARTS[part], *arguments[1:])
    if part in ("", "book"):
        install_chromium()
        install_node_tools()
        python("book/_ext/chapters.py", "--missing")
        build_site()
    pytest_side_by_side(*arguments)


def quick(*arguments: str) -> None:
    install()
    pytest_side_by_side("-m", "not (site or slow or exhaustive)", *arguments)


def exhaustive(*arguments: str) -> None:
    """In one process, since some of these tests need most of the memory."""
    install()
    python("-m", "pytest", "-m", "exhaustive", *arguments)


def lint() -> None:
    install()
    python("-m", "ruff", "check", ".")
    python("-m", "ruff", "format", "--check", ".")
    python("-m", "mypy")
    install_node_tools()
    if status := subprocess.call(["node", "node_modules/eslint/bin/eslint.js", "lrnn_lab", "book"], cwd=ROOT):
        sys.exit(status)


def kit(*arguments: str) -> None:
    install_packages("requirements.txt")
    python("-m", "kit", *arguments, PYTHONPATH=BOOK_TOOLS)


def gpu(*arguments: str) -> None:
    """Runs with the Python that was called, not with `.venv`: a cluster's node has its own torch, and no network."""
    if arguments[:1] == ("pack",):
        install_packages("requirements.txt")
        python("kernels/gpu_pack.py", *arguments[1:], PYTHONPATH=BOOK_TOOLS)
        return
    with tempfile.TemporaryDirectory() as unpacked:
        paths = [str(ROOT), str(ROOT / "kernels"), unpacked, *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONUTF8": "1", "PYTHONPATH": os.pathsep.join(paths)}
        unpack = [sys.executable, "-c", "import gpu_pack, sys; gpu_pack.unpack(sys.argv[1])", unpacked]
        check = [sys.executable, str(ROOT / "kernels" / "gpu_check.py"), *arguments]
        sys.exit(subprocess.call(unpack, env=environment) or subprocess.call(check, env=environment))


COMMANDS = {
    command.__name__: command for command in (book, preview, slides, kit, test, quick, exhaustive, lint, install, gpu)
}


def main(arguments: list[str]) -> None:
    name = arguments.pop(0) if arguments and arguments[0] != "-p" else "book"
    if name not in COMMANDS:
        print(__doc__)
        sys.exit(0 if name in ("-h", "--help") else f"There is no command {name!r}.")
    macos = platform.mac_ver()[0]
    build = platform.machine() if macos else sysconfig.get_platform()  # a Mac's Python may be built for both kinds
    if problem := unsupported(sys.version_info[:2], build, macos):
        sys.exit(problem)
    COMMANDS[name](*arguments)  # type: ignore[operator]


if __name__ == "__main__":
    main(sys.argv[1:])
