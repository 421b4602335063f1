"""apex's four fused RoPE functions, on either back end."""

import os
from collections.abc import Iterator
from typing import Any

from torch import Tensor

from wavecheck.adapters._packages import Watched, fell_back, require
from wavecheck.provenance import declare_backend
from wavecheck.support import supports

# Both back ends read these as dense rows.
_TABLES = ("freqs",), ("cos", "sin"), ("cu_seqlens", "freqs"), ("cos_h", "sin_h", "cos_w", "sin_w")


def rope_functions(*, aiter: bool) -> Iterator[tuple[str, Any]]:
    os.environ["USE_ROCM_AITER_ROPE_BACKEND"] = str(int(aiter))
    apex: Any = require("apex", "apex.transformer.functional.fused_rope")
    wanted = "aiter" if aiter else "native"
    if getattr(apex, "AITER_ROPE_BACKEND", False) != aiter:
        other = "its own kernels; aiter must be importable, on ROCm" if aiter else "aiter"
        raise fell_back(wanted, f"apex chose {other}")
    declare_backend(f"apex on {wanted} kernels")
    module = "aiter" if aiter else "fused_rotary_positional_embedding"
    backend = Watched(wanted, require(module, module))
    # Some releases import it in each function, where it cannot be watched, and have no other.
    is_watched = hasattr(apex, module)
    setattr(apex, module, backend)

    # The native kernels want no more table rows than there are positions.
    def rope(t: Tensor, freqs: Tensor, *, transpose_output_memory: bool) -> Any:
        return apex.fused_apply_rotary_pos_emb(t, freqs[: len(t)], transpose_output_memory)

    def rope_cached(t: Tensor, cos: Tensor, sin: Tensor, *, transpose_output_memory: bool) -> Any:
        tables = cos[: len(t)], sin[: len(t)]
        return apex.fused_apply_rotary_pos_emb_cached(t, *tables, transpose_output_memory)

    def rope_thd(t: Tensor, cu_seqlens: Tensor, freqs: Tensor) -> Any:
        return apex.fused_apply_rotary_pos_emb_thd(t, cu_seqlens, freqs)

    def rope_2d(t: Tensor, img_h: int, img_w: int, *tables: Tensor) -> Any:
        return apex.fused_apply_rotary_pos_emb_2d(t, img_h, img_w, *tables)

    functions: tuple[Any, ...] = rope, rope_cached, rope_thd, rope_2d
    for function, tables in zip(functions, _TABLES, strict=True):
        declare = supports(
            layouts=dict.fromkeys(tables, "contiguous"),
            rounds_each_step=not aiter,
            flushes_subnormals=aiter,
        )
        yield function.__name__, declare(backend.must_serve(function) if is_watched else function)
