"""For notebooks/15_memory.ipynb, on memory."""
