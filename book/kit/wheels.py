"""The project's wheel, and its dependencies' wheels for another machine."""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

PLATFORMS = {  # uv's name for each, and the tags of the wheels that it can use
    "windows": ("x86_64-pc-windows-msvc", ["win_amd64"]),
    "macos": ("aarch64-apple-darwin", ["macosx_14_0_arm64"]),
    "linux": ("x86_64-manylinux_2_28", ["manylinux2014_x86_64", *(f"manylinux_2_{n}_x86_64" for n in range(5, 29))]),
}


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


def _indexes() -> list[str]:
    """uv does not read pip's settings, and a classroom's mirror may be among them."""
    pairs = (line.split("=", 1) for line in python("-m", "pip", "config", "list").splitlines())
    settings = {key.rpartition(".")[2]: ast.literal_eval(value) for key, value in pairs}
    names = ("index-url", "extra-index-url", "find-links")
    return [word for name in names for url in settings.get(name, "").split() for word in (f"--{name}", url)]


def download(
    wanted: list[str], pins: Path, platform: str, version: str, folder: Path, without: Sequence[str] = ()
) -> None:
    """uv lists what the target needs. pip alone would follow this machine's markers, and miss Windows' packages.

    The packages in `without` are left out, and so is whatever only they need.
    """
    triple, tags = PLATFORMS[platform]
    with tempfile.TemporaryDirectory() as scratch:
        (asked := Path(scratch, "asked.in")).write_text("\n".join(wanted), encoding="utf-8")
        (excluded := Path(scratch, "excluded.in")).write_text("\n".join(without), encoding="utf-8")
        python(
            "-m", "uv", "pip", "compile", asked, "--constraints", pins, "--output-file", Path(scratch, "all.txt"),
            "--python-platform", triple, "--python-version", version, "--only-binary", ":all:",
            *(["--excludes", str(excluded)] if without else []),
            "--index-strategy", "unsafe-best-match", "--system-certs", *_indexes(),
            MACOSX_DEPLOYMENT_TARGET="14.0",
        )  # fmt: skip
        python(
            "-m", "pip", "download", "--no-deps", "--only-binary", ":all:", "--python-version", version,
            *(f"--platform={tag}" for tag in tags), "--dest", folder, "--requirement", Path(scratch, "all.txt"),
        )  # fmt: skip
