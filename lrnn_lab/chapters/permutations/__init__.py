"""For notebooks/04_permutation_tracking.ipynb, on permutation tracking."""
