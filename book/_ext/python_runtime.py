"""Python for the browser: Pyodide, NumPy and the exercises' checkers, packed so that a page on a disk can load them.

A page that is opened from a disk may not fetch a file, but it may run a script. So the files are joined, compressed,
and cut into scripts of base64. `exercises.js` loads those, and `python_worker.mjs` starts the result.
"""

import base64
import gzip
import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from data_scripts import as_script

import lrnn_lab

# The worker uses an option that Pyodide marks as experimental, so a new release must be tried before it is pinned.
PYODIDE, NUMPY, PLATFORM, PYTHON = "314.0.8", "2.6.0", "pyemscripten_2026_0_wasm32", "3.14"
_PYODIDE_FILE = f"pyodide-{PYODIDE}.tgz"
_NUMPY_FILE = f"numpy-{NUMPY}-cp314-cp314-{PLATFORM}.whl"
_SHA256 = {
    _PYODIDE_FILE: "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    _NUMPY_FILE: "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
}
_OF_PYODIDE = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")
_OF_OURS = (
    "lrnn_core/names.py",
    "lrnn_core/text.py",
    "lrnn_core/automata/*.py",
    "lrnn_lab/_moved.py",
    "lrnn_lab/teaching/exercises.py",
    "lrnn_lab/chapters/attempts.py",
    "lrnn_lab/chapters/exercises.py",
    "lrnn_lab/chapters/*/exercises.py",
    "lrnn_lab/chapters/lab/trainer.py",
)
"""Without `lrnn_core/__init__.py`, which loads torch."""
_PART_BYTES = 2**20
_DOWNLOAD_SECONDS = 300
_NOTICE = f"""The scripts in this folder hold, unchanged:

Pyodide {PYODIDE}, under the Mozilla Public License 2.0. Source: https://github.com/pyodide/pyodide
Python {PYTHON}, under the PSF License. Source: https://github.com/python/cpython
NumPy {NUMPY}, under the BSD licence and others, which are in its wheel. Source: https://github.com/numpy/numpy
"""


class Missing(Exception):
    """The message says which part of the runtime could not be fetched, and how to supply it."""


def fetch(cache: Path) -> None:
    """Download whichever of the two archives is not in `cache` yet."""
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--retries=1"]
    commands = {
        _PYODIDE_FILE: [shutil.which("npm") or "npm", "pack", "--fetch-retries=0", f"pyodide@{PYODIDE}"],
        _NUMPY_FILE: [*pip, f"--platform={PLATFORM}", f"--python-version={PYTHON}", f"numpy=={NUMPY}"],
    }
    cache.mkdir(parents=True, exist_ok=True)
    for name, command in commands.items():
        if _is_sound(cache / name):
            continue
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            try:
                subprocess.run(command, cwd=scratch, check=True, capture_output=True, timeout=_DOWNLOAD_SECONDS)
            except FileNotFoundError:
                raise Missing(f"{name} is fetched with npm, which is not installed") from None
            except subprocess.SubprocessError:
                raise Missing(f"{name} could not be downloaded") from None
            if not _is_sound(Path(scratch, name)):
                raise Missing(f"the download of {name} does not have the pinned checksum")
            Path(scratch, name).replace(cache / name)


def _is_sound(archive: Path) -> bool:
    return archive.exists() and hashlib.sha256(archive.read_bytes()).hexdigest() == _SHA256[archive.name]


def checkers() -> bytes:
    """A zip of the modules that judge an answer, as they are in the package."""
    root = Path(lrnn_lab.__file__).parents[1]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(path for pattern in _OF_OURS for path in root.glob(pattern)):
            archive.write(path, path.relative_to(root).as_posix())
    return buffer.getvalue()


def write(cache: Path, worker: Path, folder: Path) -> None:
    """Write `manifest.js`, with each file's size, and the files themselves, joined and compressed, as `N.js`."""
    files = {"worker.mjs": worker.read_bytes(), "checkers.zip": checkers()}
    files["numpy.zip"] = (cache / _NUMPY_FILE).read_bytes()
    with tarfile.open(cache / _PYODIDE_FILE) as archive:
        for name in _OF_PYODIDE:
            files[name] = archive.extractfile(f"package/{name}").read()  # type: ignore[union-attr]
    packed = gzip.compress(b"".join(files.values()), compresslevel=6, mtime=0)
    parts = [packed[start : start + _PART_BYTES] for start in range(0, len(packed), _PART_BYTES)]

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    manifest = {"parts": len(parts), "sizes": {name: len(content) for name, content in files.items()}}
    (folder / "manifest.js").write_text(as_script(manifest), encoding="utf-8")
    for i, part in enumerate(parts):
        (folder / f"{i}.js").write_text(as_script(base64.b64encode(part).decode()), encoding="utf-8")
    (folder / "NOTICE.txt").write_text(_NOTICE, encoding="utf-8")
