"""Tables in Markdown, for chapters, pages and `lrnn report`."""

from collections.abc import Iterable, Sequence
from typing import Any


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:z.3f}"
    return str(value).replace("|", r"\|")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Cells may hold Markdown, and floats get three decimals. Columns are padded, so it reads well unrendered too."""
    grid = [[_text(value) for value in row] for row in (header, *rows)]
    widths = [max(2, *map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, [":".ljust(width, "-") for width in widths])
    lines = [" | ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)) for row in grid]
    return "\n".join(f"| {line} |" for line in lines)
