"""What `lrnn bench` and the chapter on kernels share in showing a benchmark."""

from typing import Any


def label(row: dict[str, Any]) -> str:
    """The name of an operator's row, such as "delta_rule + decay bf16"."""
    words = [row["operator"]]
    if row["operator"] == "delta_rule" and row["decay"]:
        words.append("+ decay")
    if row["dtype"] != "float32":
        words.append("bf16")
    return " ".join(words)
