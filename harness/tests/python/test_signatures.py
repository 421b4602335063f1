"""Quantised dtypes, index tensors, lists, and results that have several right values."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import wavecheck
from wavecheck.errors import UsageError
from wavecheck.operators import operator_of

TARGET = Path(__file__).parent / "signatures/target.py"
KINDS = {
    **dict.fromkeys(("zero_rows", "truncated", "saturating", "block_scales"), "mismatch"),
    **dict.fromkeys(("from_fp4", "to_fp4", "unsigned", "slot_map", "gathered"), "mismatch"),
    **dict.fromkeys(("segments", "ranges", "optional", "lists"), "mismatch"),
    "compacted": "shape",
    "ties": "invalid",
    "dropout": "nondeterministic",
    "consuming": "input-modified",
}


@pytest.fixture(scope="module")
def sound(shared_shop):
    return shared_shop.run(TARGET, "--max-extent", 70, cases=16, models=3)


@pytest.fixture(scope="module")
def slipped(shared_shop):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLIP", "1")
        words = "--max-extent", 70, "--shrink-budget", 0
        return shared_shop.run(TARGET, *words, cases=16, models=3)


@pytest.mark.parametrize("op", KINDS)
def test_a_right_function_passes(sound, op):
    assert sound.findings_of(op) == []
    assert sound.result(op)["properties"]["reference"]["passed"] >= 8


def test_gradients_are_checked_through_each_form(sound):
    assert sound.status == 0, sound.out + sound.err
    for op in ("gathered", "ranges", "optional", "lists", "compacted", "ties", "dropout"):
        assert sound.result(op)["properties"]["gradient"]["passed"] >= 8, op


@pytest.mark.parametrize("op", KINDS)
def test_a_slip_is_found(slipped, op):
    assert KINDS[op] in {finding["kind"] for finding in slipped.findings_of(op)}


@pytest.mark.parametrize("op", ["truncated", "lists", "ties"])
def test_a_findings_script_fails_until_the_slip_is_mended(shared_shop, slipped, op, monkeypatch):
    monkeypatch.setenv("SLIP", "1")
    token = slipped.findings_of(op)[0]["token"]
    script = shared_shop("replay", token, "--target", TARGET, "--emit", "python").out
    statuses = []
    for slip in "10":
        monkeypatch.setenv("SLIP", slip)
        done = subprocess.run([sys.executable], input=script, text=True, capture_output=True)
        statuses.append(done.returncode)
    assert statuses == [1, 0], done.stderr


@pytest.mark.parametrize(
    ("signature", "fields", "said"),
    [
        ("x[n]: range(n) -> y[n]", {}, "needs an integer dtype"),
        ("x[n]: int32 nonnegative -> y[n]", {}, "integers take range(n)"),
        ("x[n]: int32 sorted -> y[n]", {}, "needs range(n) or into(table, 0)"),
        ("x[n]: int32 range -> y[n]", {}, "is written as in 'range(1, n + 1)'"),
        ("x[n]: between(1, 0) -> y[n]", {}, "must ascend"),
        ("x[n]: between(0, n) -> y[n]", {}, "'n' in 'x[n]: between(0, n)' is not a finite number"),
        ("x[n]: uint8 range(9) padded(-1) -> y[n]", {}, "is no value of uint8"),
        ("x[n], i[m]: int64 into(z, 0) -> y[m]", {}, "points into 'z'"),
        ("x[n], i[m]: int64 into(x, 1) -> y[m]", {}, "names an axis that 'x[n]' does not have"),
        ("x[sum(n)], c[len(n)]: int32 offsets(n) -> x", {}, "must have the shape [len(n) + 1]"),
        ("x[n]: optional -> y[n]", {}, "comes first, and so cannot be optional"),
        ("x[up_to(n)] -> y[n]", {}, "'any' and 'up_to' are for results"),
        ("x[each(m), each(n)] -> x", {}, "it follows one dimension"),
        ("x[each(n)], x_0[k] -> x", {}, "'x_0' of op is also the name of a list's member"),
        ("x[n] -> y[n]: any", {}, "is any, so it needs valid="),
        ("x[n] -> y[n]", {"valid": lambda y: None}, "mark the results that it judges 'any'"),
        ("x[n], i[n]: int64 range(n) -> y[n]", {"batch": "n"}, "ties its items together"),
    ],
)
def test_a_wrong_declaration_names_its_cause(signature, fields, said):
    def op(x):
        return x

    with pytest.raises(UsageError, match=re.escape(said)):
        operator_of(wavecheck.operator(signature, reference=op, **fields)(op)).declaration()
