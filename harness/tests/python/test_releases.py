"""One file of a published release. `.ci/run releases` checks more, with releases/on_request.py."""

from pathlib import Path

import pytest

TARGET = Path(__file__).parent / "releases/causal_conv1d_target.py"


@pytest.fixture(scope="module")
def ran(shared_shop):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_EXTENSIONS_DIR", str(shared_shop.folder))
        words = "--warm-timeout", 800, "--shrink-budget", 0
        ran = shared_shop.run(TARGET, *words, device="emu:gfx942", cases=12)
    assert ran.report, ran.err
    return ran


@pytest.mark.parametrize("op", ["channels_first", "channels_last"])
def test_causal_conv1d_has_its_known_faults_and_no_other(ran, op):
    """It cuts strides to 32 bits, and gives each item of a batch a block."""
    for found in ran.findings_of(op):
        axes = found["case"]["tensors"]["weight"].get("axes", [])
        is_far = any(axis.get("far_stride", 0) >= 2**32 for axis in axes)
        assert is_far or "over the limit of" in found["message"], found["message"]
    assert ran.result(op)["passed"] >= 8
