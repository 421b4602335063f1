"""A quick part of the suite in ordinary/. `.ci/run ordinary` runs the whole."""

from pathlib import Path

import pytest

TARGET = Path(__file__).parent / "ordinary/target.py"


def selecting(ops):
    return [word for op in ops for word in ("--op", op)]


def test_right_versions_raise_no_alarm(shop):
    ran = shop.run(TARGET, *selecting(["*.first", "*.second"]), cases=4, models=5)
    assert ran.findings == [], ran.out
    assert sum(result["compared"] > 0 for result in ran.report["results"]) >= 2 * 20


@pytest.mark.parametrize(
    ("ops", "cases", "models"),
    [
        (["*.zeros", "*_norm.l*", "*softmax.l*", "to_*.l*", "*gate.l*"], 20, 0),
        (["*.masked"], 1, 8),
        (["*_norm.short_sum", "*softmax.short_sum", "rms_norm.model_sizes"], 1, 20),
    ],
)
def test_spoilt_versions_are_found(shop, ops, cases, models):
    words = "--property", "reference", "--shrink-budget", 0, *selecting(ops)
    ran = shop.run(TARGET, *words, cases=cases, models=models)
    assert len(ran.report["results"]) >= 5
    assert [result["op"] for result in ran.report["results"] if not result["failed"]] == []
