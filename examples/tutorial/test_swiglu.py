"""An ordinary GPU test, which knows nothing of wavecheck. See docs/how-to/test-suites.md."""

from pathlib import Path

import torch
from torch.utils.cpp_extension import load

here = Path(__file__).parent
load("tutorial", [f"{here}/swiglu.cu", f"{here}/binding.cc"], is_python_module=False)


def test_swiglu() -> None:
    x = torch.randn(8, 64, device="cuda")
    gate, up = x.chunk(2, dim=-1)
    torch.testing.assert_close(torch.ops.tutorial.swiglu(x), torch.nn.functional.silu(gate) * up)
