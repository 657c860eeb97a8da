"""For notebooks/03_eigenvalue_spectra.ipynb, on eigenvalue spectra."""
