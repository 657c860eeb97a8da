"""For notebooks/12_chess.ipynb, on chess."""
