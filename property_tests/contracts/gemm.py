"""A product of two quantised matrices, each with its scales."""

import torch
from torch import Tensor

from wavecheck.contracts.quantisation import Sharing
from wavecheck.dtypes import FLOATING, TORCH_NAMES, dtype_name
from wavecheck.errors import UsageError
from wavecheck.operators import Operator
from wavecheck.signature import Dim


def scaled_gemm(per: str | int = "tensor", out_dtype: object = "bf16") -> Operator:
    """Where `a` has a scale for each group of a row, `b` has one for each square of that side."""
    sharing, out = Sharing(per), dtype_name(out_dtype)
    if out not in FLOATING:
        raise UsageError(f"out_dtype is one of {', '.join(FLOATING)}, and not {out}")
    b_rows = f"(n + {per - 1}) / {per}" if isinstance(per, int) else "n"

    def reference(
        a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Tensor | None
    ) -> Tensor:
        if isinstance(per, int):
            scale_b = scale_b[torch.arange(len(b)) // per]
        k = a.shape[1]
        product = (a * sharing.spread(scale_a, k)) @ (b * sharing.spread(scale_b, k)).T
        return product if bias is None else product + bias

    side = Dim(least=1, typical=(512, 8192))
    return Operator(
        "scaled_gemm",
        f"a[m, k]: const, b[n, k]: const, scale_a[{sharing.shape('m', 'k')}]: fp32 scale const, "
        f"scale_b[{sharing.shape(b_rows, 'k')}]: fp32 scale const, "
        f"bias[n]: {out} optional const -> out[m, n]: {out}",
        reference,
        dims={"m": Dim(typical=(1, 4096)), "n": side, "k": side},
        attributes={"out_dtype": [getattr(torch, TORCH_NAMES[out])]},
        dtypes=("fp8_e4m3fn", "fp8_e4m3fnuz", "int8"),
        # A multiplication costs far less than an element that is made, stored and compared.
        work="m * n * ((k + 31) / 32)",
        batch="m",
        takes_masks=False,
    )


CONTRACTS = (scaled_gemm,)
