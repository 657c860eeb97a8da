"""For notebooks/01_parity.ipynb, on parity."""
