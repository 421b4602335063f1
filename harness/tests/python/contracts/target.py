"""Each contract as a kernel would compute it, in plain PyTorch. With SLIP=1, each has a fault."""

import math
import os

import torch

from wavecheck import contract

SLIP = os.environ.get("SLIP") == "1"


def normalised(wide, weight, eps):
    squares = (wide * wide).sum(-1, keepdim=True) / wide.shape[-1]
    return (wide / (squares + eps).sqrt()).to(weight.dtype).float() * weight.float()


@contract("rms_norm")
def rms_norm(x, weight, eps):
    return normalised(x.float(), weight, eps**2 if SLIP else eps).to(x.dtype)


@contract("fused_add_rms_norm")
def fused_add_rms_norm(x, residual, weight, eps):
    total = x.float() + residual.float()
    kept = total.detach() if SLIP else total
    return normalised(total, weight, eps).to(x.dtype), kept.to(x.dtype)


@contract("fused_add_rms_norm", in_place=True, forward_only=True, n=range(8, 8193, 8), eps=1e-6)
def add_in_place(x, residual, weight):
    total = x + residual
    x.copy_(normalised(total.float(), weight, 1e-6))
    if not SLIP:
        residual.copy_(total)


@contract("layer_norm")
def layer_norm(x, weight, bias, eps, n):
    wide = x.float()
    centred = wide - wide.sum(-1, keepdim=True) * (1 / n)
    variance = (centred * centred).sum(-1, keepdim=True) / max(n - SLIP, 1)
    y = centred * (weight.float() / (variance + eps).sqrt())
    return (y if bias is None else y + bias.float()).to(x.dtype)


def exponentials(wide):
    """Of each row less its peak, with their sum and the peak."""
    peak = wide.detach().amax(-1, keepdim=True)
    terms = (wide - peak).exp()
    return terms, terms.sum(-1, keepdim=True), peak


@contract("masked_softmax")
def masked_softmax(x, mask, scale):
    mask = mask[:1] if SLIP else mask
    terms, total, _ = exponentials((x.float() * scale).masked_fill(mask, -math.inf))
    return (terms * (1 / total)).to(x.dtype)


@contract("cross_entropy")
def cross_entropy(logits, labels, smoothing, classes):
    wide = logits.float()
    _, total, peak = exponentials(wide)
    is_label = labels.clamp(min=0)[:, None] == torch.arange(classes, device=labels.device)
    target = (1 - smoothing) * wide.where(is_label, 0).sum(-1)
    if smoothing:
        target = target + smoothing / classes * wide.sum(-1)
    loss = (peak + total.log())[:, 0] - target
    return loss if SLIP else loss.where(labels != -100, 0)


@contract("silu_and_mul")
def silu_and_mul(x):
    gate, up = x.float().chunk(2, -1)[:: -1 if SLIP else 1]
    return ((gate * gate.sigmoid()).to(x.dtype).float() * up).to(x.dtype)


@contract("gelu_and_mul")
def gelu_and_mul(x, approximate):
    gate, up = x.float().chunk(2, -1)
    if approximate == "tanh" or SLIP:
        step = (math.sqrt(2 / math.pi) * gate * (1 + 0.044715 * gate * gate)).tanh()
    else:
        step = (gate * math.sqrt(0.5)).erf()
    return (0.5 * gate * (1 + step) * up).to(x.dtype)


@contract("static_fp8_quant")
def static_fp8_quant(x, scale, dtype, largest):
    ratio = x.float() * (1 / scale)
    return (ratio if SLIP else ratio.clamp(-largest, largest)).to(dtype)


@contract("static_int8_quant", per="row")
def static_int8_quant(x, scale):
    ratio = (x.float() * (1 / scale)[:, None]).clamp(-128, 127)
    return (ratio if SLIP else ratio.round()).to(torch.int8)


@contract("dynamic_fp8_quant", dtype=torch.float8_e4m3fnuz, largest=224)
def dynamic_fp8_quant(x, dtype):
    scale = (x.float().abs().amax(-1) / 224).clamp(min=0 if SLIP else 1 / (224 * 512))
    return (x.float() / scale[:, None]).clamp(-224, 224).to(dtype), scale


@contract("dynamic_fp8_quant", per=128, n=range(128, 2**20, 128))
def fp8_in_groups(x, n):
    groups = x.float().unflatten(1, (n // 128, 128))
    scale = groups[..., SLIP:].abs().amax(-1, keepdim=True).clamp(min=1e-10) / 448
    return (groups / scale).clamp(-448, 448).flatten(1).to(torch.float8_e4m3fn), scale[..., 0]


@contract("dynamic_int8_quant")
def dynamic_int8_quant(x):
    wide = x.float()
    peak = (wide.amax(-1).abs() if SLIP else wide.abs().amax(-1))[:, None]
    inverse = (127 / peak).where(peak != 0, 0)
    return (wide * inverse).round().clamp(-128, 127).to(torch.int8), peak[:, 0] / 127


@contract("dynamic_int8_quant", per="tensor")
def int8_for_all(x):
    scale = x.float().abs().max().clamp(min=1e-5) / (128 if SLIP else 127)
    return (x.float() / scale).round().clamp(-127, 127).to(torch.int8), scale


@contract("topk_softmax")
def topk_softmax(logits, k, renormalize):
    terms, total, _ = exponentials(logits.float())
    shares = terms / total
    left, ids = shares.detach().nan_to_num(0), []
    for _ in range(k):
        ids.append(left.argmax(-1, keepdim=True))
        left = left.where(left != left.gather(1, ids[-1]), -1) if SLIP else left
        left = left.scatter(1, ids[-1], -1)
    ids = torch.cat(ids, 1)
    weights = shares.gather(1, ids)
    return weights * (1 / weights.sum(-1, keepdim=True)) if renormalize else weights, ids.int()


@contract("moe_align")
def moe_align(topk_ids, experts, block_size):
    tokens = topk_ids.flatten().tolist()
    queues = [[] for _ in range(experts)]
    for place, expert in reversed(list(enumerate(tokens))):
        queues[expert].append(place)
    places, owners = [], []
    for expert, queue in enumerate(queues):
        places += queue + [0 if SLIP else len(tokens)] * (-len(queue) % block_size)
        owners += [expert] * (len(places) // block_size - len(owners))
    most = len(tokens) + experts * (block_size - 1)
    rests = most - len(places), math.ceil(most / block_size) - len(owners)
    results = places + [-1] * rests[0], owners + [-1] * rests[1], [len(places)]
    return [topk_ids.new_tensor(result, dtype=torch.int32) for result in results]


@contract("paged_cache_write")
def paged_cache_write(key, value, key_cache, value_cache, slots, block_size):
    tokens = torch.nonzero(slots + SLIP * 2 >= 0)[:, 0]
    places = slots[tokens].div(block_size, rounding_mode="floor"), slots[tokens] % block_size
    key_cache.index_put_(places, key[tokens])
    value_cache.index_put_(places, value[tokens])


@contract("paged_decode_attention")
def paged_decode_attention(query, key_cache, value_cache, block_tables, seq_lens, scale, **dims):
    """An online softmax over a few runs of pages, with the weights stored in the query's dtype."""
    q = query.float().unflatten(1, (dims["kv_heads"], dims["group"]))
    out, total, peak = torch.zeros_like(q), 0, torch.full_like(q[..., :1], -math.inf)
    start = 0
    for pages in block_tables.long().split(math.ceil(dims["pages"] / 3), 1):
        keys, values = (cache[pages].flatten(1, 2).float() for cache in (key_cache, value_cache))
        is_past = torch.arange(keys.shape[1], device=q.device) + start >= seq_lens[:, None] + SLIP
        scores = torch.einsum("shgd,sthd->shgt", q, keys) * scale
        scores = scores.masked_fill(is_past[:, None, None], -math.inf)
        higher = peak.maximum(scores.amax(-1, keepdim=True))
        kept, weights = (peak - higher).exp(), (scores - higher).exp()
        values = values.masked_fill(is_past[..., None, None], 0)
        added = torch.einsum("shgt,sthd->shgd", weights.to(query.dtype).float(), values)
        out, total = out * kept + added, total * kept + weights.sum(-1, keepdim=True)
        peak, start = higher, start + keys.shape[1]
    return (out / total).flatten(1, 2).to(query.dtype)


@contract("scaled_gemm", per="row")
def scaled_gemm(a, b, scale_a, scale_b, bias, out_dtype):
    out = a.float() @ b.float().T * scale_a[:, None] * (scale_b[:1] if SLIP else scale_b)
    return (out if bias is None else out + bias.float()).to(out_dtype)


@contract("scaled_gemm", per=16, out_dtype=torch.float16, bias=False)
def gemm_in_blocks(a, b, scale_a, scale_b, n):
    out = 0
    for step, (left, right) in enumerate(zip(a.split(16, 1), b.split(16, 1), strict=True)):
        scales = scale_a[:, step, None] * scale_b[:, 0 if SLIP else step].repeat_interleave(16)[:n]
        out = out + left.float() @ right.float().T * scales
    return out.half()


@contract("causal_conv1d")
def causal_conv1d(x, weight, bias, silu, width):
    held, taps = x.float(), weight.float()
    y = 0 if bias is None else bias.float()[:, None]
    for tap in reversed(range(width)):
        y = y + held * taps[:, tap, None]
        first = held[..., -1:] if SLIP else torch.zeros_like(held[..., :1])
        held = torch.cat([first, held[..., :-1]], -1)
    return (y * y.sigmoid() if silu else y).to(x.dtype)


@contract("adam_step")
def adam_step(params, grads, exp_avgs, exp_avg_sqs, lr, eps, weight_decay, step, **rest):
    beta1, beta2 = (params[0].new_tensor(rest[b], dtype=torch.float32) for b in ("beta1", "beta2"))
    for param, grad, m, v in zip(params, grads, exp_avgs, exp_avg_sqs, strict=True):
        p, g = param.float(), grad.float()
        if rest["decoupled"]:
            p = p * (1 - lr * weight_decay)
        else:
            g = g + weight_decay * p
        m.copy_(m + (g - m) * (1 - beta1))
        v.copy_(v * beta2 + (1 - beta2) * (g * g))
        root = (1 - beta2**step).sqrt()
        below = (v.sqrt() + eps) / root if SLIP else v.sqrt() / root + eps
        param.copy_(p - lr / (1 - beta1**step) * (m / below))
