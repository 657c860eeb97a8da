"""The manual's tables of speed are those of the records."""

import pytest

from lrnn_lab.runs.recorded import read_record
from support import ROOT


def operator_rows(record, peer_digits=0, digits=0):
    return "\n".join(
        f"| {tuple(row['shape'])} | {row['peer']['seconds'] * 1e3:.{peer_digits}f} ms "
        f"| {row['seconds'] * 1e3:.{digits}f} ms | {row['ratio']:.1f}× |"
        for row in record["operators"]
    )


def fla_tables():
    record = read_record("bench-models")
    models = [
        f"| {row['model']} | {row['pass']} | {row['tokens']} | {row['peer']['seconds']:.2f} s | {row['seconds']:.2f} s "
        f"| {row['ratio']:.1f}× | {row['projections']:.0%} |"
        for row in record["models"]
    ]
    return "\n".join(models), operator_rows(record)


def operators_tables():
    record = read_record("bench-step")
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
    return [operator_rows(read_record("bench-blocks"), peer_digits=1, digits=2)]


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
