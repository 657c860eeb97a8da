"""The figures on the manual's page about FLA are those of the record."""

import json

from support import ROOT


def tables():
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


def test_the_tables_are_the_record():
    page = (ROOT / "book/manual/fla.md").read_text(encoding="utf-8")
    for table in tables():
        assert table and table in page, f"book/manual/fla.md should have these rows:\n{table}"
