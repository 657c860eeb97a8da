"""For notebooks/00_primer.ipynb, on recurrences, scans and eigenvalues."""
