import json
import re
import subprocess
import sys

import pytest
import torch
from conftest import ROOT

from wavecheck import catalog
from wavecheck.errors import Unsupported, UsageError
from wavecheck.opinfo import rules, table
from wavecheck.opinfo.literal import Literal, Slot, encode


@pytest.fixture(scope="module")
def operators():
    return {op.name: op for op in catalog.operators(["opinfo.*"]) if op.source}


def drawn(operator, count=24):
    return [operator.source.draw(bits) for bits in range(count)]


def test_there_are_at_least_400_operators(operators):
    assert len(operators) >= 400
    assert all(re.fullmatch(r"opinfo\.[\w.]+", name) for name in operators)


def test_every_entry_runs_or_has_a_reason(operators):
    for entry in table.entries():
        assert (f"opinfo.{entry.name}" in operators) != bool(rules.why_excluded(entry.name))


def test_the_docs_list_each_exclusion_with_its_reason():
    section = (
        (ROOT / "docs/reference/opinfo.md").read_text().split("## Left out")[1].split("\n## ")[0]
    )
    rows = re.findall(r"^\| (.*\.) \| (`.*`) \|$", section, re.MULTILINE)
    listed = {reason: re.findall(r"`(.*?)`", names) for reason, names in rows}
    assert listed == {reason: globs.split() for reason, globs in rules.EXCLUDED.items()}


def test_asking_for_an_excluded_operator_gives_the_reason():
    with pytest.raises(UsageError, match=r"opinfo\.empty_like is left out: .* uninitialised"):
        catalog.operators(["opinfo.empty_like"])


def test_one_name_brings_no_other_entry():
    assert [op.name for op in catalog.operators(["opinfo.add"]) if op.source] == ["opinfo.add"]


def test_the_table_is_imported_on_demand_and_leaves_no_trace():
    script = """
import sys, warnings, torch
from wavecheck import catalog
def state():
    return (torch.backends.flags_frozen(), torch.get_default_dtype(), list(sys.argv),
            torch.get_rng_state().tolist(), list(warnings.filters), torch.is_grad_enabled())
catalog.operators(["*", "aten.*"])
assert "torch.testing._internal.common_utils" not in sys.modules
before = state()
[add] = [op for op in catalog.operators(["opinfo.add"]) if op.source]
assert state() == before
print(add.source.draw(7))
"""
    done = subprocess.run(
        [sys.executable, "-c", script, "--help"], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    # Another process draws the same literal from the same bits.
    assert done.stdout.strip() == catalog.operators(["opinfo.add"])[-1].source.draw(7)


def test_a_literal_round_trips():
    x = torch.tensor([[1.5, torch.nan], [-0.0, 3]], dtype=torch.bfloat16).t()
    given = [x, (1, [2.5, None]), slice(1, None), ..., 1j, torch.int32, "a'\n", -torch.inf]
    tensors = []
    args = encode(given, tensors)
    literal = Literal("function", args, {}, [Slot.like(x, with_data=True)], [Slot.like(x)])
    read = Literal.parse(literal.text())
    [back, *rest], _ = read.arguments(lambda place: read.tensors[place].tensor())
    assert rest == given[1:]
    assert back.view(torch.int16).equal(x.contiguous().view(torch.int16))


def test_every_form_is_drawn_and_its_source_is_the_call(operators):
    add = operators["opinfo.add"]
    forms = set()
    for text in drawn(add):
        call = add.source.specialise(text).implementation
        forms.add(call.literal.form)
        made, names = ({name: slot.tensor() for name, slot in call.slots.items()} for _ in range(2))
        names |= {"torch": torch}
        exec("\n".join([*call.setup, f"results = {call.source}"]), names)
        torch.testing.assert_close(names["results"], call(**made), rtol=0, atol=0)
    assert forms == {"function", "method", "out"}


def test_running_statistics_are_results(operators):
    norm = operators["opinfo.nn.functional.batch_norm"]
    calls = [norm.source.specialise(text).implementation for text in drawn(norm)]
    assert any(call.written == ["x1", "x2"] for call in calls)
    assert not any(call.written for call in calls if "training=False" in call.text)


def test_values_that_fail_densely_are_declined(operators):
    eye = Slot.like(torch.eye(2), with_data=True)
    text = Literal("function", [{"tensor": 0}], {}, [eye], [Slot("fp32", [2, 2])]).text()
    inverse = operators["opinfo.linalg.inv"].source.specialise(text).implementation
    assert inverse(x0=torch.eye(2))[0].equal(torch.eye(2))
    with pytest.raises(Unsupported, match="the dense run fails"):
        inverse(x0=torch.ones(2).expand(2, 2))


SCALAR = {"dtype": "fp32", "shape": [], "data": "AAAAAA=="}
GOOD = {
    "form": "function",
    "args": [{"tensor": 0}],
    "kwargs": {},
    "tensors": [SCALAR],
    "results": [{"dtype": "fp32", "shape": []}],
}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("{", "Expecting"),
        ("[]", "malformed"),
        ("{}", "lacks 'tensors'"),
        pytest.param("[" * 100_000, "malformed", id="deep"),
        ({"form": "other"}, "not a form"),
        ({"surplus": 1}, "surplus"),
        ({"args": 3}, "must be a list"),
        ({"args": [{"tensor": 1}]}, "used once"),
        ({"args": [{"tensor": 0}, {"torch": "load"}]}, "not an argument"),
        ({"kwargs": {"a=1), print(": 1}}, "must map names"),
        ({"results": []}, "no result"),
        ({"tensors": [SCALAR | {"dtype": "fp8"}]}, "not a dtype"),
        ({"tensors": [SCALAR | {"shape": [2]}]}, "must have 8 bytes"),
        ({"tensors": [SCALAR | {"shape": [-1]}]}, "a shape has"),
        ({"tensors": [SCALAR | {"shape": [1 << 40]}]}, "a shape has"),
        ({"tensors": [SCALAR | {"data": "?"}]}, "base64"),
    ],
)
def test_a_malformed_literal_is_a_usage_error(operators, change, complaint):
    source = operators["opinfo.neg"].source
    source.specialise(json.dumps(GOOD))
    with pytest.raises(UsageError, match=complaint):
        source.specialise(change if isinstance(change, str) else json.dumps(GOOD | change))


PLANTED = """
    import torch
    import wavecheck

    flip, exp, sin, mv = torch.flip, torch.exp, torch.sin, torch.mv

    def as_if_dense(x):
        if x.numel() < 2 or 0 in x.stride():
            return x
        return x.as_strided(x.shape, torch.empty(x.shape, device="meta").stride())

    class Exp(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return exp(x)

        @staticmethod
        def backward(context, grad):
            y = exp(*context.saved_tensors)
            return grad * y * (0.5 if 0 in grad.stride() and grad.numel() > 1 else 1)

    def careless_sin(x, **out):
        if not x.is_contiguous() and not x.requires_grad:
            x[(0,) * x.dim()] = 1
        return sin(x, **out)

    def reordered_mv(a, v, **out):
        return mv(a, v, **out) if a.is_contiguous() else mv(flip(a, [1]), flip(v, [0]), **out)

    torch.flip = lambda x, *dims, **named: flip(
        x if x.requires_grad else as_if_dense(x), *dims, **named)
    torch.exp = lambda x, **out: Exp.apply(x) if x.requires_grad else exp(x, **out)
    torch.sin, torch.mv = careless_sin, reordered_mv
    # The _ lets a command that asks for one of them load the file.
    for name in ("flip", "exp", "sin", "mv"):
        globals()["_checked_" + name] = wavecheck.supports(op="opinfo." + name)(lambda: None)
"""


@pytest.fixture(scope="module")
def planted(shared_shop):
    """A file that replaces some of PyTorch's functions, which the samples then call."""
    target = shared_shop.write("planted.py", PLANTED)
    return shared_shop.run(target, "--op", "opinfo.*", "--shrink-budget", 20, cases=40)


@pytest.mark.parametrize(
    ("op", "check"), [("flip", "layout"), ("exp", "gradient"), ("sin", "memory")]
)
def test_a_planted_fault_is_caught(planted, op, check):
    assert planted.status == 1
    findings = planted.findings_of(f"opinfo.{op}")
    assert check in [finding["property"] for finding in findings]
    assert f"torch.{op}(x0" in planted.out


def test_another_order_of_summation_is_no_finding(planted):
    result = planted.result("opinfo.mv")
    assert (result["passed"] + result["inconclusive"], result["failed"]) == (40, 0)
    assert result["passed"] >= 36


def test_a_token_holds_its_sample(planted, shared_shop):
    finding = planted.findings_of("opinfo.flip")[0]
    replayed = shared_shop("replay", finding["token"], "--target", finding["target"])
    assert replayed.status == 1
    assert finding["message"] in replayed.out


def test_a_dense_run_that_crashes_costs_one_case(shop):
    target = shop.write(
        "crashing.py",
        """
        import os, torch, wavecheck

        torch.neg = lambda *args, **kwargs: os.abort()
        checked = wavecheck.supports(op="opinfo.neg")(lambda: None)
        """,
    )
    ran = shop.run(target, "--op", "opinfo.neg", cases=1)
    [reason] = ran.result("opinfo.neg")["skip_reasons"]
    assert "cannot be drawn" in reason
    assert "SIGABRT" in reason
    assert ran.findings == []
