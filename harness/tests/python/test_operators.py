"""Users' own operators, declared in Python."""

import json
import re

import pytest
from conftest import ROOT

import wavecheck
from wavecheck.errors import UsageError
from wavecheck.operators import Operator

EXAMPLE = ROOT / "examples/rms_norm.py"


def test_the_example_gets_every_property(shop):
    ran = shop.run(EXAMPLE, cases=30)
    assert ran.status == 0, ran.out + ran.err
    checked = {p for p, counts in ran.result("rms_norm")["properties"].items() if counts["passed"]}
    assert checked >= {
        *("launch", "memory", "reference", "gradient", "repeat"),
        *("layout", "batch", "bias", "finite-difference"),
    }


def test_a_slip_in_the_example_is_shrunk_and_replays(shop):
    source = EXAMPLE.read_text()
    slipped = source.replace("/ wide.shape[-1]", "/ max(wide.shape[-1] - 1, 1)")
    assert slipped != source
    ran = shop.run(shop.write("slip.py", slipped), "--property", "reference")
    finding = ran.findings[0]
    assert finding["case"]["tensors"]["x"]["shape"] == [1, 2]
    assert shop("replay", finding["token"], "--target", "slip.py").status == 1
    assert shop("replay", finding["token"], "--target", EXAMPLE).status == 0


def test_a_full_case_is_checked_an_item_at_a_time(shop):
    case = {"format": 1, "op": "rms_norm", "dims": {"rows": 5000, "n": 70}, "strength": "full"}
    file = shop.write("full.json", json.dumps(case | {"attributes": {"eps": 1e-5}}))
    assert "passes" in shop("replay", file, "--target", EXAMPLE, "--device", "cpu").out
    late = EXAMPLE.read_text().replace("x.float()  #", "x.float().clone(); wide[4999:, 69] = 0  #")
    ran = shop("replay", file, "--target", shop.write("late.py", late), "--device", "cpu")
    assert "mismatch: y[4999,0] is" in ran.out


def test_a_declaration_has_gradients_for_what_is_floating_and_not_const():
    signature = "x[*a, n], mask[n]: bool, scale[]: const, out[n]: fp32 -> y[*a], out"
    declared = Operator("op", signature, lambda: None).declaration()
    assert [g["name"] for g in declared["gradients"]] == ["dx", "dout"]
    assert [(r["name"], r["of"]) for r in declared["results"]] == [("y", ""), ("out", "out")]
    assert {d["name"]: d["entries"] is not None for d in declared["dims"]} == {
        "a": True,
        "n": False,
    }


def test_choices_reach_a_function_as_they_were_declared():
    op = Operator("op", "x[n] -> y[n]", print, attributes={"a": ["mean", None, True, (1, 2), 0.5]})
    stored = op.declaration()["attributes"][0]["choices"]
    given = [op.call(lambda a: a, {"a": value}) for value in stored]
    assert given == ["mean", None, True, (1, 2), 0.5]
    assert given[2] is True


@pytest.mark.parametrize(
    ("signature", "said"),
    [
        ("x[n]", "needs tensors, '->' and results"),
        ("x -> y[n]", "'x' in 'x -> y[n]' needs a shape"),
        ("x[n] -> y", "'y' in 'x[n] -> y' needs a shape"),
        ("x[n]: float -> y[n]", "'float' in 'x[n]: float' is not one of"),
        ("x[n], x[n] -> y[n]", "uses a name twice"),
        ("a[n] -> y[n]", "takes 'x', but kernel has only a, n"),
    ],
)
def test_a_wrong_signature_names_its_cause(signature, said):
    def kernel(x):
        return x

    with pytest.raises(UsageError, match=re.escape(said)):
        wavecheck.operator(signature, reference=kernel)(kernel)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"attributes": {"mode": "tanh"}}, "'mode' of neg must be a list, as in ['tanh']"),
        ({"dtypes": "fp16"}, "'dtypes' of neg must be a list"),
        ({"dims": {"n": (1, 64)}}, "must be a wavecheck.Dim"),
        ({"dims": {"N": wavecheck.Dim()}}, "has no dimension 'N'"),
    ],
)
def test_a_wrong_option_names_its_cause(fields, said):
    with pytest.raises(UsageError, match=re.escape(said)):
        wavecheck.operator("x[n] -> y[n]", reference=abs, name="neg", **fields)(abs)
