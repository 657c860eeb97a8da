"""A folder for each chapter, with all that only it uses: its experiment, exercises, plots, claims and layers."""
