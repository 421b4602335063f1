"""The properties `devices` and `capture`, for targets that take tensors."""

import os
import textwrap

import pytest

DEVICE = os.environ.get("WAVECHECK_TEST_DEVICE", "emu:gfx942")
on_emulator = pytest.mark.skipif(not DEVICE.startswith("emu"), reason="it needs two devices")

TARGET = """
    import torch, wavecheck
    from wavecheck import supports

    SOME = wavecheck.Dim(least=2, most=64)
    KEPT = {}

    def doubles(function):
        return wavecheck.operator("x[n] -> y[n]", reference=lambda x: 2 * x, dims={"n": SOME},
                                  dtypes=[torch.float32])(function)

    def twos(x, device):
        return torch.full(x.shape, 2.0, device=device)

    @doubles
    def guarded(x):
        with torch.cuda.device(x.device):
            return x * twos(x, "cuda")

    @doubles
    def moved_over(x):
        return x * twos(x, "cuda").to(x.device)

    @doubles
    def unguarded(x):
        return x * twos(x, "cuda")

    @doubles
    @supports(current_device_only=True)
    def declared(x):
        return x * twos(x, "cuda")

    @doubles
    @supports(current_device_only=True)
    def one_table(x):
        return x * KEPT.setdefault(len(x), twos(x, x.device))

    @doubles
    def switches(x):
        torch.cuda.set_device(x.device)
        return 2 * x

    class Halved(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x * twos(x, "cuda"))
        backward = staticmethod(lambda context, grad: grad.clone())

    @doubles
    def two_faults(x):
        return Halved.apply(x)

    @doubles
    @supports(capturable=True)
    def captured(x):
        return torch.cat([x, x]).view(2, -1).sum(0)

    @doubles
    @supports(capturable=True)
    def remembers(x):
        if not torch.cuda.is_current_stream_capturing():
            KEPT["first"] = x[0].item()
        y = 2 * x
        y[0].fill_(2 * KEPT["first"])
        return y + (x - x.detach()) * 2 * (torch.arange(len(x), device=x.device) == 0)

    def append(cache, new, lengths):
        cache = cache.clone()
        for b, length in enumerate(lengths.tolist()):
            cache[b, length : length + new.shape[1]] = new[b]
        return cache

    def appends(function):
        return wavecheck.operator(
            "cache[b, past + s, d]: const, new[b, s, d]: const, lengths[b]: int32 -> cache",
            reference=append, prepare=lambda lengths, past: {"lengths": lengths % (past + 1)},
            dims={"b": wavecheck.Dim(least=1, most=8)}, dtypes=[torch.float32], moves_data=True,
        )(supports(capturable=True)(function))

    @appends
    def append_on_device(cache, new, lengths):
        count, fresh = new.shape[:2]
        places = lengths.long()[:, None] + torch.arange(fresh, device=new.device)
        cache[torch.arange(count, device=new.device)[:, None], places] = new

    @appends
    def append_on_host(cache, new, lengths):
        for b in range(len(new)):
            cache[b].narrow(0, lengths[b].item(), new.shape[1]).copy_(new[b])
"""


@pytest.fixture(scope="module")
def ran(shared_shop):
    target = shared_shop.write("t.py", TARGET)
    words = "--shrink-budget", 0, "--max-extent", 64
    ran = shared_shop.run(target, *words, device=DEVICE, cases=20)
    assert ran.report, ran.err
    return ran


def found(ran, op):
    return {(finding["property"], finding["kind"]) for finding in ran.findings_of(op)}


@on_emulator
@pytest.mark.parametrize("op", ["guarded", "moved_over", "declared", "append_on_device"])
def test_a_right_target_passes_on_the_second_device(ran, op):
    assert ran.findings_of(op) == []
    assert ran.result(op)["properties"]["devices"]["passed"] > 0


@on_emulator
@pytest.mark.parametrize(
    ("op", "kind", "needs_guard"),
    [
        ("unguarded", "exception", True),
        ("switches", "wrong-device", True),
        ("one_table", "exception", False),
    ],
)
def test_the_use_of_another_device_is_found(ran, op, kind, needs_guard):
    assert found(ran, op) == {("devices", kind)}
    assert ("add a device guard" in ran.findings_of(op)[0]["message"]) == needs_guard


@on_emulator
def test_a_missing_guard_does_not_hide_a_wrong_gradient(ran):
    properties = ran.result("two_faults")["properties"]
    assert properties["gradient"]["cases"] == properties["launch"]["passed"] == 20
    assert (properties["gradient"]["failed"], properties["gradient"]["inconclusive"]) == (18, 2)


@pytest.mark.parametrize("op", ["captured", "append_on_device"])
def test_a_right_target_is_captured(ran, op):
    assert ran.findings_of(op) == []
    assert ran.result(op)["properties"]["capture"]["passed"] > 0


def test_only_a_target_that_declares_it_is_captured(ran):
    assert "capture" not in ran.result("guarded")["properties"]


def test_a_host_read_is_found_with_its_line(ran):
    (finding,) = ran.findings_of("append_on_host")
    lines = textwrap.dedent(TARGET).splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "lengths[b].item()" in text)
    assert (finding["property"], finding["kind"]) == ("capture", "uncapturable")
    assert f"at t.py:{line}" in finding["message"]


def test_a_value_that_is_baked_into_the_graph_is_found(ran):
    assert found(ran, "remembers") == {("capture", "graph-dependent")}
