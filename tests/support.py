"""Helpers that several test folders share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parents[1]
SITE = Path(os.environ.get("LRNN_SITE", ROOT / "_build/html")).resolve()
CHAPTERS = [f"notebooks/{path.stem}" for path in sorted((ROOT / "notebooks").glob("*.ipynb"))]
_WRITTEN = sorted([*ROOT.glob("book/*.md"), *ROOT.glob("book/manual/*.md")])
PAGES = [path.relative_to(ROOT).with_suffix("").as_posix() for path in _WRITTEN] + CHAPTERS
HAS_TORCHSCRIPT = hasattr(torch.jit, "save")  # torch 2.16 has none
needs_torchscript = pytest.mark.skipif(not HAS_TORCHSCRIPT, reason="this torch has no TorchScript")
TINY = {"steps": 3, "batch_size": 4, "test_words": 4, "test_max_length": 64, "device": "cpu"}


def environment(**changes):
    """This process's environment as a user would have it."""
    return {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"} | changes


def python(*arguments, cwd=None, input=None, **changes):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, cwd=cwd, input=input, env=environment(**changes), capture_output=True, timeout=3000
    )
    result.stdout, result.stderr = (
        x.decode("utf-8", "replace").replace("\r\n", "\n") for x in (result.stdout, result.stderr)
    )
    return result


def succeeds(result):
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout
