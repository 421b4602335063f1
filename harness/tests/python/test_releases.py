"""One file of a published release. `.ci/run releases` checks more, with releases/on_request.py."""

from pathlib import Path

import pytest

TARGET = Path(__file__).parent / "releases/causal_conv1d_target.py"


@pytest.fixture(scope="module")
def ran(shared_shop):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_EXTENSIONS_DIR", str(shared_shop.folder))
        ran = shared_shop.run(TARGET, "--warm-timeout", 800, device="emu:gfx942", cases=12)
    assert ran.report, ran.err
    return ran


@pytest.mark.parametrize("op", ["channels_first", "channels_last"])
def test_causal_conv1d_agrees_with_its_reference(ran, op):
    assert ran.findings_of(op) == []
    assert ran.result(op)["passed"] >= 8
