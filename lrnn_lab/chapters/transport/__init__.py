"""For notebooks/16_transport.ipynb, on transport and distillation."""
