"""The operators that vLLM's libraries register, each under a contract."""

from typing import Any

import torch
from torch import Tensor

from wavecheck.contracts import contract
from wavecheck.support import supports

_ops: Any = torch.ops
_DENSE = "contiguous", "aligned"
_ROWS = "unit-last-stride", "aligned"
_PARTITION = 256
"""The keys that one block of the paged attention takes."""

_is_rocm = torch.version.hip is not None and torch.cuda.is_available()
_CHIP: str = torch.cuda.get_device_properties(None).gcnArchName if _is_rocm else ""
_FP8, _LARGEST = (torch.float8_e4m3fnuz, 224) if "gfx94" in _CHIP else (torch.float8_e4m3fn, 448)


def _fp32(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.float32)


def _int32(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.int32)


@contract("rms_norm", forward_only=True)
@supports(layouts={"x": _ROWS, "weight": _DENSE})
def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    y = x.new_empty(x.shape)
    _ops._C.rms_norm(y, x, weight, eps)
    return y


@contract("fused_add_rms_norm", forward_only=True, in_place=True)
@supports(layouts={"*": "unit-last-stride", "weight": "contiguous"})
def fused_add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, eps: float) -> None:
    _ops._C.fused_add_rms_norm(x, residual, weight, eps)


@contract("silu_and_mul", forward_only=True)
@supports(layouts=_DENSE)
def silu_and_mul(x: Tensor, n: int) -> Tensor:
    y = x.new_empty(len(x), n)
    _ops._C.silu_and_mul(y, x)
    return y


@contract("gelu_and_mul", forward_only=True)
@supports(layouts=_DENSE)
def gelu_and_mul(x: Tensor, n: int, approximate: str) -> Tensor:
    y = x.new_empty(len(x), n)
    (_ops._C.gelu_tanh_and_mul if approximate == "tanh" else _ops._C.gelu_and_mul)(y, x)
    return y


@contract("static_fp8_quant", dtype=_FP8, largest=_LARGEST)
@supports(layouts={"x": "unit-last-stride"})
def static_fp8_quant(x: Tensor, scale: Tensor) -> Tensor:
    q = x.new_empty(x.shape, dtype=_FP8)
    _ops._C.static_scaled_fp8_quant(q, x, scale)
    return q


@contract("dynamic_fp8_quant", dtype=_FP8, largest=_LARGEST)
@supports(layouts="unit-last-stride")
def dynamic_fp8_quant(x: Tensor) -> tuple[Tensor, Tensor]:
    q, scale = x.new_empty(x.shape, dtype=_FP8), _fp32(x, len(x))
    _ops._C.dynamic_per_token_scaled_fp8_quant(q, x, scale[:, None], None)
    return q, scale


@contract("dynamic_fp8_quant", per="tensor", dtype=_FP8, largest=_LARGEST)
@supports(layouts="unit-last-stride")
def dynamic_fp8_quant_per_tensor(x: Tensor) -> tuple[Tensor, Tensor]:
    q, scale = x.new_empty(x.shape, dtype=_FP8), _fp32(x)
    _ops._C.dynamic_scaled_fp8_quant(q, x, scale[None])
    return q, scale


@contract("static_int8_quant")
@supports(layouts="contiguous")
def static_int8_quant(x: Tensor, scale: Tensor) -> Tensor:
    q = x.new_empty(x.shape, dtype=torch.int8)
    _ops._C.static_scaled_int8_quant(q, x, scale, None)
    return q


@contract("dynamic_int8_quant")
@supports(layouts="contiguous")
def dynamic_int8_quant(x: Tensor) -> tuple[Tensor, Tensor]:
    q, scale = x.new_empty(x.shape, dtype=torch.int8), _fp32(x, len(x))
    _ops._C.dynamic_scaled_int8_quant(q, x, scale[:, None], None)
    return q, scale


@contract("topk_softmax", forward_only=True)
@supports(layouts=_ROWS)
def topk_softmax(logits: Tensor, k: int, renormalize: bool) -> tuple[Tensor, Tensor]:
    weights, ids, sources = (new(logits, len(logits), k) for new in (_fp32, _int32, _int32))
    _ops._moe_C.topk_softmax(weights, ids, sources, logits, renormalize, None, None)
    return weights, ids


@contract("moe_align")
@supports(layouts="contiguous")
def moe_align(topk_ids: Tensor, experts: int, block_size: int) -> tuple[Tensor, ...]:
    places = topk_ids.numel() + experts * (block_size - 1)
    results = tuple(_int32(topk_ids, n) for n in (places, -(-places // block_size), 1))
    _ops._moe_C.moe_align_block_size(topk_ids, experts, block_size, *results, None)
    return results


@contract("paged_cache_write")
@supports(layouts=_DENSE)
def paged_cache_write(
    key: Tensor, value: Tensor, key_cache: Tensor, value_cache: Tensor, slots: Tensor
) -> None:
    one, write = _fp32(key, 1).fill_(1), _ops._C_cache_ops.reshape_and_cache_flash
    write(key, value, key_cache, value_cache, slots, "auto", one, one)


if _is_rocm:

    @contract(
        "paged_decode_attention",
        dtypes=[torch.float16, torch.bfloat16],
        head_size=[128, 64],
        block_size=[16, 32],
        group=range(1, 17),
        pages=range(1, 2049),
    )
    @supports(layouts={"block_tables": "contiguous", "seq_lens": "contiguous"})
    def paged_decode_attention(
        query: Tensor,
        key_cache: Tensor,
        value_cache: Tensor,
        block_tables: Tensor,
        seq_lens: Tensor,
        scale: float,
    ) -> Tensor:
        _, block_size, kv_heads, head_size = key_cache.shape
        longest = block_tables.shape[1] * block_size
        parts = *query.shape[:2], -(-longest // _PARTITION)
        out, one = query.new_empty(query.shape), _fp32(query, 1).fill_(1)
        scratch = _fp32(query, *parts), _fp32(query, *parts), query.new_empty(*parts, head_size)
        # The kernels take keys in runs of 16 bytes, and values with their tokens innermost.
        keys = key_cache.unflatten(3, (-1, 8)).permute(0, 2, 3, 1, 4)
        values = value_cache.permute(0, 2, 3, 1)
        dense = (t.clone(memory_format=torch.contiguous_format) for t in (query, keys, values))
        sequences = block_tables, seq_lens, None, block_size, longest
        plain = None, "auto", one, one, None, "f16"
        _ops._rocm_C.paged_attention(out, *scratch, *dense, kv_heads, scale, *sequences, *plain)
        return out


if _CHIP.startswith(("gfx94", "gfx95", "gfx12")):

    @contract("scaled_gemm", dtypes=[_FP8], m=range(1, 5), k=range(16, 2**20, 16))
    @supports(layouts={"a": _ROWS, "b": _ROWS, "bias": "contiguous"})
    def scaled_gemm(
        a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Tensor | None
    ) -> Tensor:
        out = a.new_empty(len(a), len(b), dtype=torch.bfloat16)
        units = torch.cuda.get_device_properties(a.device).multi_processor_count
        _ops._rocm_C.wvSplitKQ(b, a, bias, out, scale_a, scale_b, units)
        return out
