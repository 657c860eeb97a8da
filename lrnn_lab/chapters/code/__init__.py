"""For notebooks/10_code.ipynb, on tracking variables in code."""
