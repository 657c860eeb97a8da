"""The figures on the manual's page about the operators are those of the record."""

import json

from support import ROOT


def tables():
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


def test_the_tables_are_the_record():
    page = (ROOT / "book/manual/operators.md").read_text(encoding="utf-8")
    for table in tables():
        assert table and table in page, f"book/manual/operators.md should have these rows:\n{table}"
