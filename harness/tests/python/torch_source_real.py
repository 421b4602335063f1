"""PyTorch 2.6.0's own GPU kernels, from the tree that WAVECHECK_TORCH_SOURCE names.

It is run on request, since its first build takes a quarter of an hour. The faults that it expects
are those of docs/reference/pytorch-faults.md.
"""

import os
import shlex

import pytest
from conftest import ROOT

TREE = os.environ["WAVECHECK_TORCH_SOURCE"]
CHIP = "emu:gfx942"
FAMILIES = {
    "softmax": "softmax log_softmax _softmax _log_softmax _masked_softmax _softmax_backward_data "
    "_log_softmax_backward_data",
    "norms": "layer_norm rms_norm group_norm batch_norm instance_norm native_batch_norm_backward "
    "native_group_norm_backward native_layer_norm_backward",
    "reductions": "sum nansum mean var std var_mean argmax",
    "scans": "cumsum cummax cummin",
    "sorting": "sort topk kthvalue median searchsorted bucketize",
    "indexing": "index_select index_add masked_fill gather scatter scatter_add embedding",
    "pooling": "avg_pool1d avg_pool2d max_pool1d max_pool2d adaptive_avg_pool2d "
    "adaptive_max_pool2d",
}
# The kinds of finding in each operator's first cases. The other operators have none.
FAULTS = {
    "log_softmax": {"fake-strides"},
    "_log_softmax_backward_data": {"fake-strides"},
    "_masked_softmax": {"uninitialised", "out-of-bounds", "mismatch"},
    "group_norm": {"mismatch", "exception"},
    "batch_norm": {"exception", "mismatch", "race"},
    "instance_norm": {"fake-strides", "exception"},
    "native_batch_norm_backward": {"index-overflow", "fake-strides"},
    "native_group_norm_backward": {"uninitialised", "out-of-bounds", "exception", "mismatch"},
    "native_layer_norm_backward": {"uninitialised", "mismatch"},
    "mean": {"race"},
    "nansum": {"fake-strides"},
    "cumsum": {"mismatch"},
    "avg_pool2d": {"mismatch"},
}


def run(shop, *ops, device=CHIP, cases=12):
    words = "--torch-source", TREE, "--shrink-budget", 0, *(f"--op={op}" for op in ops)
    ran = shop.run("torch", *words, device=device, cases=cases)
    assert ran.report is not None, ran.err
    return ran


@pytest.mark.parametrize(("case", "status"), [("overflow", 1), ("just-fits", 0)])
def test_roll_fails_where_its_grid_overflows(shop, case, status):
    file = ROOT / f"fixtures/regressions/roll-grid-{case}.json"
    ran = shop("replay", file, "--torch-source", TREE, "--device", CHIP)
    assert ran.status == status, ran.out + ran.err
    assert ("roll_cuda_kernel<float>: 8388608 blocks" in ran.out) == (status == 1)


@pytest.mark.parametrize("device", [CHIP, "emu:gfx1100"])
def test_index_put_has_two_faults(shop, device):
    ran = run(shop, "index_put_accumulate", device=device, cases=40)
    assert ran.result("index_put_accumulate")["passed"] >= 10
    signs = "native/cuda/Indexing.cu:194,", "native/cuda/Indexing.cu:251,", "The expanded size"
    messages = [finding["message"] for finding in ran.findings]
    assert all(any(sign in message for sign in signs) for message in messages)
    assert any(signs[0] in message for message in messages)
    assert "reproduced" in shop(*shlex.split(ran.findings[0]["replay"])[1:]).out


@pytest.mark.parametrize("family", FAMILIES)
def test_operators_run_their_own_kernels(shop, family):
    names = FAMILIES[family].split()
    ran = run(shop, *(f"aten.{name}" for name in names))
    for name in names:
        assert ran.result(f"aten.{name}")["properties"]["reference"]["passed"] > 0, name
        findings = ran.findings_of(f"aten.{name}")
        kinds = {
            each["kind"] for finding in findings for each in (finding, *finding.get("variants", ()))
        }
        assert kinds == FAULTS.get(name, set()), name


@pytest.mark.parametrize(("op", "library"), [("aten.prod", "hiprtc"), ("aten.sdpa.math", "BLAS")])
def test_what_needs_a_library_is_not_checked(shop, op, library):
    ran = run(shop, op)
    assert ran.status == 3
    assert library in ran.out
