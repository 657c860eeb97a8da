"""For notebooks/13_language.ipynb, on language models."""
