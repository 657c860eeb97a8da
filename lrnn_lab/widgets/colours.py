"""The colours of every figure, live or not: from Okabe and Ito's palette for colour-blind readers."""

COLOURS = {"[0,1]": "#D55E00", "[-1,1]": "#0072B2"}
OTHER_COLOURS = ("#009E73", "#CC79A7", "#555555", "#E69F00", "#56B4E9")
"""For anything that is not an eigenvalue range."""
