"""For notebooks/05_kernels.ipynb, on kernels."""
