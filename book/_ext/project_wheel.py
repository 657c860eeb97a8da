"""The project's wheel, which the site and the kit carry."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def python(*arguments: str | Path, **environment: str) -> str:
    result = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        raise RuntimeError(
            f"`python {' '.join(map(str, arguments[:4]))}` failed:\n{result.stderr[-2000:] or result.stdout}"
        )
    return result.stdout


def build(root: Path, folder: Path) -> Path:
    """From a copy of the sources, since setuptools would also pack whatever an earlier build left in `build`."""
    with tempfile.TemporaryDirectory() as source:
        for name in ("lrnn_core", "lrnn_lab", "kernels"):
            shutil.copytree(root / name, Path(source, name), ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(root / name, source)
        python("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, source)
    return next(folder.glob("lrnn-*.whl"))
