"""For notebooks/09_your_layer.ipynb, on adding a layer."""
