"""For notebooks/11_hidden_actions.ipynb, on hidden actions."""
