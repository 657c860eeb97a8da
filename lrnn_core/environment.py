"""The machine: which device to use, and what a record says about it."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import torch


def present_devices() -> list[str]:
    """The likely fastest first. There are fused kernels for a Mac's CPU, and none for its GPU."""
    cards = [f"cuda:{i}" for i in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
    return [*cards, "cpu", *["mps"] * torch.backends.mps.is_available()]


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """`auto` is a CUDA GPU if there is one, and otherwise the CPU. An Apple GPU is used only by its name, `mps`."""
    present, typed = present_devices(), str(name).strip().lower()
    if typed == "auto":
        return torch.device(present[0])
    if typed in present or f"{typed}:0" in present or typed.removesuffix(":0") in present:
        return torch.device(typed)
    raise ValueError(f"there is no device {name!r} here; choose from auto, {', '.join(present)}")


def versions(*more: str) -> dict[str, str | None]:
    found: dict[str, str | None] = {"python": platform.python_version()}
    for package in ("lrnn", "torch", "numpy", "numba", "triton", *more):
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            found[package] = None
    return found


def hardware(device: torch.device) -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        lines = info.read_text(encoding="utf-8", errors="replace").splitlines()
        processor = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), processor)
    return {
        "device": device.type,
        "name": torch.cuda.get_device_name(device) if device.type == "cuda" else processor,
        "threads": torch.get_num_threads(),
        "system": f"{platform.system()} {platform.machine()}",
    }
