"""For notebooks/lab.ipynb, the worksheet in which students make the one-line change."""
