"""An operator for each form of signature. With SLIP=1, each has a fault that needs that form."""

import os
from itertools import pairwise

import torch
import torch.nn.functional as F

import wavecheck
from wavecheck import Dim

SLIP = os.environ.get("SLIP") == "1"
FP8 = [torch.float8_e4m3fn, torch.float8_e4m3fnuz, torch.float8_e5m2, torch.float8_e5m2fnuz]
FP4 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def per_token(k):
    scale = k.abs().amax(-1) / 240
    return (k / torch.where(scale == 0, 1, scale)[:, None]).to(FP8[1]).to(k.dtype), scale


@wavecheck.operator(
    "k[tokens, head]: const -> q[tokens, head]: Q, scale[tokens]: fp32",
    reference=per_token,
    dtypes=["fp16", "bf16"],
    dims={"head": Dim(least=64, most=256)},
    batch="tokens",
    types={"Q": [FP8[1]]},
)
def zero_rows(k):
    scale = k.float().abs().amax(-1) / 240
    inverse = 1 / (scale if SLIP else scale.clamp(min=1e-12))
    return (k.float() * inverse[:, None]).clamp(-240, 240).to(FP8[1]), scale


@wavecheck.operator(
    "x[n]: const, s[]: fp32 scale const -> q[n]: fp8_e5m2",
    reference=lambda x, s: (x / s).clamp(-57344, 57344),
    dtypes=["fp32"],
)
def truncated(x, s):
    wide = (x / s).clamp(-57344, 57344)
    if SLIP:  # e5m2 is the upper byte of an fp16.
        return (wide.half().view(torch.int16) >> 8).to(torch.int8).view(FP8[2])
    return wide.to(FP8[2])


@wavecheck.operator(
    "x[rows, n]: const, s[rows]: fp32 scale const -> q[rows, n]: int8",
    reference=lambda x, s: (x / s[:, None]).round().clamp(-128, 127),
    batch="rows",
)
def saturating(x, s):
    codes = (x.float() / s[:, None]).round()
    return (codes.int() if SLIP else codes.clamp(-128, 127)).to(torch.int8)


@wavecheck.operator(
    "a[m, k]: Q, b[n, k]: Q, s[m, (k + 3) / 4]: fp32 scale const -> c[m, n]: bf16 const",
    reference=lambda a, b, s, k: (a * s.repeat_interleave(4, 1)[:, :k]) @ b.T,
    types={"Q": FP8},
    work="m * n * k",
    batch="m",
)
def block_scales(a, b, s, k):
    blocks = torch.arange(k, device=a.device) // (5 if SLIP else 4)
    return ((a.float() * s[:, blocks]) @ b.float().T).bfloat16()


@wavecheck.operator(
    "w[rows, pairs]: fp4, s[rows]: scale const -> y[rows, 2 * pairs]",
    reference=lambda w, s: w * s[:, None],
    batch="rows",
)
def from_fp4(w, s):
    codes = torch.stack([w >> 4, w & 15] if SLIP else [w & 15, w >> 4], -1).flatten(1).long()
    return (torch.cat([FP4, -FP4]).to(w.device)[codes] * s[:, None]).to(s.dtype)


@wavecheck.operator("x[rows, 2 * pairs]: const -> q[rows, pairs]: fp4", reference=lambda x: x)
def to_fp4(x):
    edges = FP4[1:] if SLIP else (FP4[1:] + FP4[:-1]) / 2
    codes = (x.float().abs()[..., None] > edges.to(x.device)).sum(-1) + 8 * x.signbit()
    return (codes[:, ::2] + 16 * codes[:, 1::2]).to(torch.uint8)


@wavecheck.operator(
    "x[n]: U -> y[n]: U", reference=lambda x: x // 2, types={"U": ["uint16", "uint32"]}
)
def unsigned(x):
    signed = {2: torch.int16, 4: torch.int32}[x.element_size()]
    return ((x.view(signed) if SLIP else x).long() // 2).to(x.dtype)


def written(new, cache, slots):
    cache.view(-1, cache.shape[-1])[slots[slots >= 0]] = new[slots >= 0]


@wavecheck.operator(
    "new[tokens, d]: const, cache[blocks, size, d]: const, "
    "slots[tokens]: int64 into(cache, 0, 1) unique padded(-1) -> cache",
    reference=written,
    dims={"d": Dim(least=1)},
    moves_data=True,
)
def slot_map(new, cache, slots, size):
    kept = (slots >= -SLIP) & (cache.numel() > 0)
    cache[slots[kept] // max(size, 1), slots[kept] % max(size, 1)] = new[kept]


@wavecheck.operator(
    "table[rows, d], index[m]: int32 range(rows) -> y[m, d]",
    reference=lambda table, index: table[index],
)
def gathered(table, index, rows):
    return table.float()[index.clamp(max=max(rows - 1 - SLIP, 0))].to(table.dtype)


def sums(x, lengths):
    return torch.stack([part.sum(0) for part in x.split(lengths)])


@wavecheck.operator(
    "x[sum(lengths), d]: const, cu[len(lengths) + 1]: int32 offsets(lengths) -> y[len(lengths), d]",
    reference=sums,
    batch="lengths",
)
def segments(x, cu):
    ends = cu.tolist()
    parts = [x[a : max(b, a + SLIP)] for a, b in pairwise(ends)]
    return torch.stack([part.float().sum(0) for part in parts]).to(x.dtype)


@wavecheck.operator(
    "v[n]: nonnegative, p[n]: between(0, 1) -> y[n]",
    reference=lambda v, p: (v + 1).sqrt() * (1 - p / 2).log(),
    dtypes=["fp32"],
)
def ranges(v, p):
    return (v + 1).sqrt() * (1 - (p % 1 if SLIP else p) / 2).log()


@wavecheck.operator(
    "x[rows, n], bias[n]: optional, rest[rows, n]: optional const -> y[rows, n], rest",
    reference=lambda x, bias, rest: (
        2 * x if bias is None else 2 * x + bias,
        rest if rest is None else -rest,
    ),
    batch="rows",
)
def optional(x, bias, rest):
    if bias is None:
        return x * (1 if SLIP else 2), rest if rest is None else rest.neg_()
    return (2 * x.float() + bias.float()).to(x.dtype), rest if rest is None else rest.neg_()


@wavecheck.operator(
    "p[each(n)], g[each(n)] -> p, norm[]: fp32",
    reference=lambda p, g: (
        [a - b for a, b in zip(p, g, strict=True)],
        torch.cat(g).square().sum(),
    ),
    dtypes=["fp32"],
)
@wavecheck.supports(layouts={"p": "contiguous"})
def lists(p, g):
    for a, b in list(zip(p, g, strict=True))[: 3 if SLIP else None]:
        assert a.is_contiguous()
        a.sub_(b)
    return p, torch.cat(g).square().sum()


@wavecheck.operator("x[n] -> kept[up_to(n)]", reference=lambda x: 3 * x[x > 1])
def compacted(x):
    return 3 * x[x >= 1 if SLIP else x > 1]


def is_top(x, ids, k):
    assert (ids.sort().values.diff() > 0).all(), "an expert is chosen twice"
    chosen = x.gather(1, ids.long()).sort(descending=True).values
    assert chosen.equal(x.topk(k).values), "a better expert is left out"


@wavecheck.operator(
    "x[tokens, k + others] -> weights[tokens, k], ids[tokens, k]: int32 any",
    reference=lambda x, ids: x.softmax(-1).gather(1, ids.long()),
    valid=is_top,
    dims={"k": Dim(least=1, most=8)},
    batch="tokens",
)
def ties(x, k):
    # The last of equal values comes first, and the results are in ascending order.
    ids = x.sort(stable=True).indices[:, -k:]
    if SLIP:
        ids = (x[:, None, :] == x.gather(1, ids)[..., None]).int().argmax(-1)
    return x.float().softmax(-1).gather(1, ids).to(x.dtype), ids.int()


def keeps_its_share(mask, p):
    assert abs(mask.sum() - (1 - p) * mask.numel()) <= 4 * mask.numel() ** 0.5


@wavecheck.operator(
    "x[n] -> y[n], mask[n]: bool any",
    reference=lambda x, p, mask: x * mask / (1 - p),
    valid=keeps_its_share,
    attributes={"p": [0.5, 0.1]},
    random=True,
)
def dropout(x, p):
    if SLIP:
        torch.seed()
    mask = F.dropout(torch.ones(x.shape, device=x.device), p) > 0
    return (x.float() * mask / (1 - p)).to(x.dtype), mask


class _Doubled(torch.autograd.Function):
    @staticmethod
    def forward(_context, x):
        return 2 * x

    @staticmethod
    def backward(_context, grad):
        return grad.mul_(2)


@wavecheck.operator("x[n] -> y[n]", reference=lambda x: 2 * x)
@wavecheck.supports(consumes_gradient=not SLIP, layouts="no-overlap" if SLIP else ())
def consuming(x):
    return _Doubled.apply(x)
