"""For notebooks/14_phases.ipynb, on phases and positions."""
