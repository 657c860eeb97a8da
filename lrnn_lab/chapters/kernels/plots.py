"""The kernels' records as figures and tables."""

import math
from typing import Any

import plotly.graph_objects as go

from lrnn_lab.report.benchmarks import label
from lrnn_lab.runs.recorded import RECORDS, read_record
from lrnn_lab.teaching.figures import GREY, OTHER_COLOURS
from lrnn_lab.teaching.lesson import say
from lrnn_lab.teaching.markdown import markdown_table

_CARDS = {75: "T4", 80: "A100", 90: "H100"}


def error_text(error: float) -> str:
    """Bold where the result is wrong."""
    text = "NaN" if math.isnan(error) else f"{error:.0e}"
    return text if error < 1e-2 else f"**{text}**"


def speed_ups(rows: list[dict[str, Any]]) -> go.Figure:
    points = go.Scatter(
        x=[row["ratio"] for row in rows],
        y=[label(row) for row in rows],
        text=[f"{tuple(row['shape'])} against {row['peer']['name']}" for row in rows],
        mode="markers",
        marker={"size": 11, "color": OTHER_COLOURS[0], "opacity": 0.7},
        hovertemplate="%{x:.1f}× at %{text}<extra></extra>",
    )
    figure = go.Figure(points).add_vline(1, line_color=GREY)
    ticks = [1, 2, 5, 10, 20, 50, 100]
    widest = math.log10(1.3 * max(row["ratio"] for row in rows))
    return figure.update_layout(
        xaxis={"type": "log", "title": "times as fast as the fastest peer", "range": [-0.1, widest], "tickvals": ticks},
        yaxis={"autorange": "reversed"},
        height=300,
        margin={"t": 10, "r": 10},
    )


def compile_table(summary: list[dict[str, Any]]) -> str:
    def line(row: dict[str, Any]) -> list[Any]:
        name = row["module"].replace(".gpu", "").replace("_chunked", ", chunked")
        spills = f"{row['spilling']} of {row['configurations']}"
        return [name, _CARDS[row["card"]], f"{row['shared'] / 1024:.0f}", row["registers"], row["spilled"], spills]

    header = ["kernel", "card", "shared KiB", "registers", "spilled bytes", "configurations that spill"]
    return markdown_table(header, map(line, summary))


def operator_table(rows: list[dict[str, Any]]) -> str:
    def line(row: dict[str, Any]) -> list[str]:
        peer = row["peer"]
        against = [f"{row['ratio']:.1f}×", f"{row['memory'] / peer['memory']:.0%}", peer["name"]] if peer else ["–"] * 3
        shape = ",\u00a0".join(map(str, row["shape"]))
        # The limit is that of float32, which says nothing about half precision on tensor cores.
        share = f"{row['share']:.0%}" if row.get("dtype", "float32") == "float32" else "–"
        return [label(row), shape, f"{row['seconds'] * 1e3:.1f}", share, *against]

    return markdown_table(
        ["operator", "B, T, H, K", "ms", "of the limit", "speed-up", "memory", "fastest peer"], map(line, rows)
    )


def _rate_table(rates: list[dict[str, Any]]) -> str:
    def line(row: dict[str, Any]) -> list[str]:
        hours = row["seconds"] * row["steps"] / 3600
        return [f"{row['model']} on {row['task']}", f"{row['seconds'] * 1e3:.1f}", f"{hours:.1f}"]

    return markdown_table(["preset `paper`", "ms a step", "hours for all its steps"], map(line, rates))


def gpu_report() -> None:
    """What `python make.py gpu` found, or that it has not run."""
    record = read_record("gpu") if (RECORDS / "gpu.json").exists() else None
    stages = record["stages"] if record else {}
    rows = [row for stage in stages.values() for row in stage.get("operators", [])]
    if record:
        outcomes = "; ".join(f"`{name}` {stage['outcome']}" for name, stage in stages.items())
        say(f"Recorded by `{record['command']}` on one {record['hardware']['name']}: {outcomes}.")
    if rows:
        say(operator_table(rows))
    else:
        say("**GPU speed is unmeasured.** No benchmark of these kernels on a GPU has been recorded.")
    if rates := stages.get("paper-rate", {}).get("rates"):
        say(_rate_table(rates))
