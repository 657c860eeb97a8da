"""For notebooks/06_regular_languages.ipynb, on regular languages."""
