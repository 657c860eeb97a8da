"""Carry what the GPU check needs to a machine with no network, and add it to that machine's own Python.

`python make.py gpu pack` downloads wheels beforehand. `python make.py gpu` then unpacks those that the machine lacks
into a temporary folder, so that its torch, its Triton and everything else that it has stay as they are.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WHEELS = ROOT / "_build" / "gpu-wheels"
WANTED = ["lrnn[notebooks]", "papermill", "ipykernel", "pytest", "pytest-xdist", "psutil", "fla-core", "mambapy"]
LARGE = ["torch", "triton", "numpy", "numba", "matplotlib"]
"""Left out with their dependencies, since a machine for PyTorch has them and they would not fit in 50 MB."""


def unpack(folder: str | Path, wheels: Path = WHEELS) -> None:
    """Install in `folder` whatever this Python lacks. pip works out what that is, and is never let near a network."""
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--disable-pip-version-check"]
    dry_run = [*install, "--find-links", str(wheels), "--dry-run", "--break-system-packages", "--report", "-"]
    result = subprocess.run([*dry_run, *WANTED], capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode:
        sys.exit(
            f"{sys.executable} lacks something that is not in {wheels}:\n{result.stderr.strip()}\n\n"
            f"On a machine with a network, run `python make.py gpu pack --python {sys.version_info[0]}."
            f"{sys.version_info[1]}`, and bring that folder along. It leaves out {', '.join(LARGE)}; "
            "add any of them with --also."
        )
    missing = [item["download_info"]["url"] for item in json.loads(result.stdout)["install"]]
    if missing:
        print(f"Unpacking {len(missing)} wheels that this Python lacks", flush=True)
        options = ["--target", str(folder), "--no-deps", "--no-compile", "--root-user-action=ignore"]
        subprocess.run([*install, *options, *missing], check=True)


def main() -> None:
    import project_wheel
    from kit import wheels

    parser = argparse.ArgumentParser(prog="make.py gpu pack", description=f"Download wheels into {WHEELS}.")
    parser.add_argument("--python", default="3.12", metavar="VERSION", help="the GPU machine's (default: 3.12)")
    parser.add_argument("--also", nargs="+", default=[], choices=LARGE, help="large packages that it lacks")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours = project_wheel.build(ROOT, Path(scratch))
        wanted = [f"{WANTED[0]} @ {ours.as_uri()}", *WANTED[1:]]
        without = [name for name in LARGE if name not in args.also]
        packed = Path(scratch, "packed")
        wheels.download(wanted, ROOT / "requirements-dev.txt", "linux", args.python, packed, without)
        shutil.rmtree(WHEELS, ignore_errors=True)
        shutil.copytree(packed, WHEELS)
    print(f"{sum(path.stat().st_size for path in WHEELS.iterdir()) / 1e6:.0f} MB in {WHEELS}.")
    print("Copy the project, with that folder, to the GPU machine, and there run `python make.py gpu`.")


if __name__ == "__main__":
    main()
