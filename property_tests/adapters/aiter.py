"""aiter's four RoPE kernels with every option, RMS norms, gated activations and top-k gating."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from wavecheck.adapters._aiter_layers import layer_functions
from wavecheck.adapters._packages import require
from wavecheck.support import supports
from wavecheck.targets import Functions


class _Linear(torch.autograd.Function):
    """A forward kernel and its backward one, which take the same further arguments."""

    @staticmethod
    def forward(
        context: Any, t: Tensor, ahead: Callable[..., Tensor], back: Any, arguments: Any
    ) -> Tensor:
        context.back, context.arguments = back, arguments
        return ahead(t, *arguments)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        return context.back(gradients[0], *context.arguments), None, None, None


def _declare(*tables: str) -> Any:
    """The kernels check for a last stride of 1, and read tables as dense rows."""
    rows = dict.fromkeys(("t", "grad"), "unit-last-stride")
    return supports(layouts=rows | dict.fromkeys(tables, "contiguous"), flushes_subnormals=True)


def functions() -> Functions:
    aiter = require("aiter", "aiter")

    def apply(name: str, t: Tensor, *arguments: Any) -> Any:
        kernels = getattr(aiter, f"{name}_fwd"), getattr(aiter, f"{name}_bwd")
        return _Linear.apply(t, *kernels, arguments)

    def pairing(options: Mapping[str, Any]) -> list[Any]:
        return [options["style"], options["reuse_freqs"], options["nope_first"]]

    def rope(t: Tensor, freqs: Tensor, **options: Any) -> Any:
        transposed = options["transpose_output_memory"]
        return apply("rope", t, freqs[: len(t)], *pairing(options), transposed)

    def rope_cached(t: Tensor, cos: Tensor, sin: Tensor, **options: Any) -> Any:
        tables = cos[: len(t)], sin[: len(t)]
        transposed = options["transpose_output_memory"]
        return apply("rope_cached", t, *tables, *pairing(options), transposed)

    def rope_thd(t: Tensor, cu_seqlens: Tensor, freqs: Tensor, **options: Any) -> Any:
        return apply("rope_thd", t, cu_seqlens, freqs, *pairing(options))

    def rope_2d(t: Tensor, img_h: int, img_w: int, *tables: Tensor) -> Any:
        return apply("rope_2d", t, *tables, img_h, img_w, 0, False, False)

    yield "rope", _declare("freqs")(rope)
    yield "rope_cached", _declare("cos", "sin")(rope_cached)
    yield "rope_thd", _declare("cu_seqlens", "freqs")(rope_thd)
    yield "rope_2d", _declare("cos_h", "sin_h", "cos_w", "sin_w")(rope_2d)
    yield from layer_functions(aiter)
