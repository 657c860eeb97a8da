"""For notebooks/02_modular_counting.ipynb, on modular counting."""
