"""For notebooks/07_how_long.ipynb, on how long a trained model stays right."""
