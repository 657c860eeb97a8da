"""Exact linear-RNN operators: tensors in, tensors out.

The public functions are in `lrnn_kernels.ops`. Each operator has a folder with its back ends side by side:

    reference.py   the equation as a loop; the definition of correct
    parallel.py    the `torch` back end
    cpu.py         numba kernels, built on `lrnn_kernels.native`
    gpu.py         Triton kernels
"""

from . import ops

__all__ = ["ops"]
