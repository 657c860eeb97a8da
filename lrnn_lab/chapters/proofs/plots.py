"""The chapter's figures."""

import matplotlib.pyplot as plt
import plotly.graph_objects as go
from matplotlib.figure import Figure
from torch import Tensor


def where_the_ball_is(beliefs: dict[str, Tensor]) -> go.Figure:
    """A slider chooses among the beliefs, each [swaps, cups]."""
    figure = go.Figure()
    for index, belief in enumerate(beliefs.values()):
        figure.add_heatmap(
            z=belief.T.double().numpy().round(3).tolist(),
            y=list(range(1, belief.shape[1] + 1)),
            zmin=0,
            zmax=1,
            colorscale="Blues",
            colorbar={"title": "belief", "thickness": 10},
            visible=index == 0,
            hovertemplate="after %{x} swaps, cup %{y}: %{z}<extra></extra>",
        )
    steps = [
        {"label": name, "method": "restyle", "args": [{"visible": [other == name for other in beliefs]}]}
        for name in beliefs
    ]
    return figure.update_layout(
        sliders=[{"steps": steps, "currentvalue": {"prefix": "sure of each swap: "}, "pad": {"t": 55}}],
        xaxis={"title": "swaps", "fixedrange": True},
        yaxis={"title": "cup", "dtick": 1, "fixedrange": True},
        margin={"l": 40, "r": 10, "t": 10, "b": 10},
        height=330,
    )


def sharpening(matrices: dict[int, Tensor], tokens: dict[str, int]) -> Figure:
    """A column for each step's matrices [tokens, n, n], and a row for each of the named tokens."""
    figure, grid = plt.subplots(len(tokens), len(matrices), figsize=(7.2, 0.3 + 1.4 * len(tokens)), squeeze=False)
    for row, (name, token) in zip(grid, tokens.items(), strict=True):
        row[0].set_ylabel(name, fontsize=12)
        for axes, A in zip(row, matrices.values(), strict=True):
            axes.imshow(A[token].numpy(), cmap="Blues", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set_visible(True)
    for axes, step in zip(grid[0], matrices, strict=True):
        axes.set_title(f"step {step:,}", fontsize=12)
    return figure
