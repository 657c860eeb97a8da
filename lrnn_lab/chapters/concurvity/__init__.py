"""For notebooks/17_concurvity.ipynb, on concurvity."""
