"""`lrnn doctor`: what is installed, and which back ends work. Each one is run, not only imported."""

import torch

from lrnn_core.environment import hardware, pick_device, present_devices, versions
from lrnn_kernels.dispatch import FUSED, OPERATORS, obstacle
from lrnn_kernels.probe import TOLERANCE, discrepancy


def _try(backend: str, device: torch.device) -> tuple[bool, str]:
    """(nothing is broken, what to say)."""
    operators = ["delta_rule"] if backend == "triton-chunked" else OPERATORS
    if reason := obstacle(operators[0], backend, device, torch.float32, 16):
        broken = backend == "cpu" and device.type == "cpu" and versions()["numba"] is not None
        return not broken, f"{'FAILS' if broken else 'unavailable'}: {reason}"
    try:
        error, worst = max((discrepancy(operator, backend, device, steps=64), operator) for operator in operators)
    except Exception as failure:  # this command exists to report whatever goes wrong
        return False, f"FAILS: {type(failure).__name__}: {failure}"
    if error > TOLERANCE:
        return False, f"FAILS: {worst} differs from the float64 loop by {error:.1e}"
    return True, f"works (error against the float64 loop at most {error:.0e})"


def report() -> int:
    """Print the report. The exit status is 1 if a back end that should work does not."""
    print("Versions")
    for package, version in versions("jupyter-book", "papermill").items():
        print(f"  {package:18}{version or 'not installed'}")
    devices = list(dict.fromkeys([pick_device(), torch.device("cpu")]))
    print("\nDevices")
    for device in devices:
        about = hardware(device)
        threads = f", {about['threads']} threads" if device.type == "cpu" else ""
        default = " (the default)" if device == devices[0] else ""
        print(f"  {device!s:18}{about['name']}{threads}{default}")
    if devices[0].type == "cpu":
        why = "no GPU or driver found" if torch.version.cuda else "this build of torch has no CUDA support"
        print(f"  {'cuda':18}{why}")
    if "mps" in present_devices():
        print(f"  {'mps':18}used only if you name it, since the fused kernels are for the CPU")
    healthy = True
    for device in devices:
        print(f"\nBack ends on {device} (the first check compiles the kernels)", flush=True)
        for backend in ("reference", "torch", *FUSED):
            fine, verdict = _try(backend, device)
            healthy &= fine
            print(f"  {backend:18}{verdict}", flush=True)
    return 0 if healthy else 1
