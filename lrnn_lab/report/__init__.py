"""Tables and plots from the rows of sweeps, recorded experiments and saved runs."""
