"""The wheels of the project's dependencies, for another machine."""

import ast
import tempfile
from collections.abc import Sequence
from pathlib import Path

from project_wheel import python

PLATFORMS = {  # uv's name for each, and the tags of the wheels that it can use
    "windows": ("x86_64-pc-windows-msvc", ["win_amd64"]),
    "macos": ("aarch64-apple-darwin", ["macosx_14_0_arm64"]),
    "linux": ("x86_64-manylinux_2_28", ["manylinux2014_x86_64", *(f"manylinux_2_{n}_x86_64" for n in range(5, 29))]),
}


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
