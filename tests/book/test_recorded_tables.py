"""The manual's tables of speed are those of the records."""

import json

import pytest

from support import ROOT


def fla_tables():
    record = json.loads((ROOT / "lrnn_lab/records/bench-models.json").read_bytes())
    models = [
        f"| {row['model']} | {row['pass']} | {row['tokens']} | {row['peer']['seconds']:.2f} s | {row['seconds']:.2f} s "
        f"| {row['ratio']:.1f}× | {row['projections']:.0%} |"
        for row in record["models"]
    ]
    operators = [
        f"| {tuple(row['shape'])} | {row['peer']['seconds'] * 1e3:.0f} ms | {row['seconds'] * 1e3:.0f} ms "
        f"| {row['ratio']:.1f}× |"
        for row in record["operators"]
    ]
    return "\n".join(models), "\n".join(operators)


def operators_tables():
    record = json.loads((ROOT / "lrnn_lab/records/bench-step.json").read_bytes())
    steps = [
        f"| {row['name']} | {row['tokens']:,} | {row['seconds'] * 1e3:.0f} ms "
        f"| {max(row['products'].values()) / 1e9:.0f} GFLOP/s | {row['share']:.0%} |"
        for row in record["step"]
    ]
    busy = [
        f"| `{row['model']}` on `{row['task']}` | {row['seconds']:.1f} s | {row['one_thread_seconds']:.1f} s "
        f"| {row['ratio']:.2f} | {'yes' if row['same_weights'] else 'no'} |"
        for row in record["busy"]
    ]
    return "\n".join(steps), "\n".join(busy)


def block_tables():
    record = json.loads((ROOT / "lrnn_lab/records/bench-blocks.json").read_bytes())
    rows = [
        f"| {tuple(row['shape'])} | {row['peer']['seconds'] * 1e3:.1f} ms | {row['seconds'] * 1e3:.2f} ms "
        f"| {row['ratio']:.1f}× |"
        for row in record["operators"]
    ]
    return ["\n".join(rows)]


@pytest.mark.parametrize(
    ("path", "tables"),
    [
        ("book/manual/fla.md", fla_tables),
        ("book/manual/operators.md", operators_tables),
        ("book/manual/operators.md", block_tables),
    ],
)
def test_the_tables_are_the_record(path, tables):
    page = (ROOT / path).read_text(encoding="utf-8")
    for table in tables():
        assert table and table in page, f"{path} should have these rows:\n{table}"
