"""Ordinary operators, declared as users would, each with two right versions.

The first computes in fp32 and rounds once. The second is written another way, mostly in eager
PyTorch in the storage type. A first version passes the terms of its long sum through `summed`.
"""

import math
from contextvars import ContextVar
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F

from wavecheck import Dim

DROPS = ContextVar("DROPS", default=False)
SOME = Dim(least=1)
FP8 = torch.float8_e4m3fnuz


@dataclass
class Ordinary:
    signature: str
    reference: object
    first: object
    second: object
    fields: dict = field(default_factory=dict)
    has_long_sum: bool = True
    takes_masks: bool = False
    """Some result that depends on a mask is finite."""
    has_model_sizes: bool = True


def summed(terms):
    length = terms.shape[-1]
    if not DROPS.get() or length < 1000:
        return terms
    return terms * (torch.arange(length, device=terms.device) < length - length // 100)


def mean(terms):
    return summed(terms).sum(-1, keepdim=True) / terms.shape[-1]


def in_lanes(terms, lanes=4):
    """A sum as a few threads make it, each adding its terms in turn in fp32."""
    padded = F.pad(terms.float(), (0, -terms.shape[-1] % lanes)).unflatten(-1, (-1, lanes))
    fast = padded.sum((-2, -1))
    if not 0 < terms.numel() < 2**26:  # An oversized tensor cannot go through NumPy.
        return fast
    partial = padded.detach().cpu().numpy().cumsum(-2, dtype="float32")[..., -1, :]
    fast.detach().copy_(torch.from_numpy(partial).sum(-1))  # It keeps its gradient.
    return fast


def weights_of(z):
    peak = z.detach().amax(-1, keepdim=True)
    return peak, (z - peak).exp()


def online_logsumexp(x):
    top = torch.full(x.shape[:-1], -math.inf, device=x.device)
    total = torch.zeros_like(top)
    for chunk in x.float().split(2048, -1):
        new_top = torch.maximum(top, chunk.detach().amax(-1))
        shift = new_top.nan_to_num(neginf=0)
        total = total * (top - shift).exp() + (chunk - shift[..., None]).exp().sum(-1)
        top = new_top
    return top + total.log()


def shifted_log_softmax(x):
    shifted = (x - x.detach().amax(-1, keepdim=True)).float()
    return (shifted - online_logsumexp(shifted)[:, None]).to(x.dtype)


def logsumexp(z):
    peak, weights = weights_of(z)
    return peak + summed(weights).sum(-1, keepdim=True).log()


def softmax(z):
    _, weights = weights_of(z)
    return weights / summed(weights).sum(-1, keepdim=True)


def eager_softmax(x):
    _, weights = weights_of(x)
    return weights * in_lanes(weights).reciprocal()[..., None].to(x.dtype)


def rms(x, eps=1e-5):
    return x * (x.square().mean(-1, keepdim=True) + eps).rsqrt()


def rms_in_fp32(x):
    return x * (mean(x * x) + 1e-5).rsqrt()


class Llama(torch.autograd.Function):
    """It rounds twice, and has a backward pass of its own."""

    @staticmethod
    def forward(context, x, weight):
        scale = (in_lanes(x.float().square())[:, None] / x.shape[-1] + 1e-5).rsqrt()
        normal = (x.float() * scale).to(x.dtype)
        context.save_for_backward(normal, weight, scale)
        return weight * normal

    @staticmethod
    def backward(context, grad):
        normal, weight, scale = context.saved_tensors
        pulled = grad.float() * weight
        dx = scale * (pulled - normal * (pulled * normal).mean(-1, keepdim=True))
        return dx.to(grad.dtype), (grad.float() * normal).sum(0).to(grad.dtype)


def layer_norm(x, weight, bias):
    centred = x.float() - mean(x.float())
    return (rms_in_fp32(centred) * weight + bias).to(x.dtype)


def stored_layer_norm(x, weight, bias):
    variance, centre = torch.var_mean(x.float(), -1, correction=0, keepdim=True)
    return ((x - centre) / (variance + 1e-5).sqrt()).to(x.dtype) * weight + bias


def add_rms_norm(x, residual, weight):
    total = x.float() + residual
    return (rms_in_fp32(total) * weight).to(x.dtype), total.to(x.dtype)


def l2_normalise(x):
    wide = x.float()
    squares = summed(wide * wide).sum(-1, keepdim=True)
    return (wide * squares.clamp_min(1e-6).rsqrt()).to(x.dtype)


def cross_entropy(logits, target):
    z = logits.float()
    loss = logsumexp(z) - z.gather(1, target.clamp_min(0)[:, None])
    return torch.where(target == -100, 0.0, loss[:, 0])


def class_numbers(target, n):
    return {"target": torch.where(target % 5 == 0, -100, target % n)}


def kl_reference(student, teacher):
    log_p, log_q = teacher.log_softmax(-1), student.log_softmax(-1)
    return (log_p.exp() * (log_p - log_q)).sum(-1)


def kl_divergence(student, teacher):
    s, t = student.float(), teacher.float()
    gap = logsumexp(s) - logsumexp(t)
    return summed(softmax(t) * (t - s + gap)).sum(-1).to(student.dtype)


def dense(tensor):
    """In fp32, and so is its gradient. PyTorch's products fail on strides of gigabytes."""
    return tensor.float() * 1


def gelu(x):
    return 0.5 * x * (1 + torch.erf(x * math.sqrt(0.5)))


def attention_reference(q, k, v):
    return (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1) @ v


class Flash(torch.autograd.Function):
    """It stores its weights in the storage type, and starts its backward pass from its result."""

    @staticmethod
    def forward(context, q, k, v):
        peak, weights = weights_of(dense(q) @ dense(k).mT * q.shape[-1] ** -0.5)
        total = weights.sum(-1, keepdim=True)
        out = (weights.to(q.dtype).float() @ dense(v) / total).to(q.dtype)
        context.save_for_backward(q, k, v, out, peak + total.log())
        return out

    @staticmethod
    def backward(context, grad):
        q, k, v, out, lse = (dense(saved) for saved in context.saved_tensors)
        scale, wide = q.shape[-1] ** -0.5, dense(grad)
        weights = (q @ k.mT * scale - lse).exp()
        pull = weights * (wide @ v.mT - (wide * out).sum(-1, keepdim=True))
        weights, pull = (t.to(grad.dtype).float() for t in (weights, pull))
        return tuple(
            t.to(grad.dtype) for t in (pull @ k * scale, pull.mT @ q * scale, weights.mT @ wide)
        )


def blocked_cumsum(x):
    blocks = F.pad(x.float(), (0, -x.shape[-1] % 64)).unflatten(-1, (-1, 64)).cumsum(-1)
    before = F.pad(blocks[..., -1].cumsum(-1), (1, 0))[..., :-1, None]
    return (blocks + before).flatten(-2)[..., : x.shape[-1]].to(x.dtype)


def recurrence(x, gate):
    decay, state, states = gate.sigmoid(), 0, []
    for step in range(x.shape[-1]):
        state = decay[:, step] * state + x[:, step]
        states.append(state)
    return torch.stack(states, -1)


def doubling_recurrence(x, gate):
    state, decay, reach = x.float(), gate.float().sigmoid(), 1
    while reach < x.shape[-1]:
        state = state + decay * F.pad(state[:, :-reach], (reach, 0))
        decay, reach = decay * F.pad(decay[:, :-reach], (reach, 0)), 2 * reach
    return (state + 0 * decay).to(x.dtype)


def to_uint8(x):
    scale = x.abs().amax(-1, keepdim=True).clamp_min(1e-4) / 127
    return ((x / scale).round() + 128).to(torch.uint8), scale[:, 0]


def to_uint8_by_inverse(x):
    largest = x.float().abs().amax(-1, keepdim=True).clamp_min(1e-4)
    return (x * (127 / largest) + 128.5).floor().to(torch.uint8), largest[:, 0] * (1 / 127)


def to_fp8(x):
    scale = x.abs().amax(-1, keepdim=True).clamp_min(1e-4) / 240
    return (x / scale).to(FP8).to(x.dtype), scale[:, 0]


def to_fp8_by_inverse(x):
    largest = x.float().abs().amax(-1, keepdim=True).clamp_min(1e-4)
    return (x * (240 / largest)).clamp(-240, 240).to(FP8).float(), largest[:, 0] / 240


def gate_reference(logits, k):
    weights, experts = logits.softmax(-1).topk(k, -1)
    return weights / weights.sum(-1, keepdim=True), experts


def gate(logits, k):
    values, experts = logits.float().topk(k, -1)
    return values.softmax(-1), experts


def sorting_gate(logits, k):
    """It takes the last of equal logits."""
    values, experts = (t.flip(-1)[:, :k] for t in logits.float().sort(stable=True))
    return eager_softmax(values), experts


def biased_gate(logits, bias):
    scores = logits.sigmoid()
    experts = (scores + bias).topk(2, -1).indices
    return scores.gather(-1, experts), experts


def sorting_biased_gate(logits, bias):
    scores = 1 / (1 + (-logits.float()).exp())
    experts = (scores + bias).sort(stable=True).indices.flip(-1)[:, :2]
    return scores.gather(-1, experts), experts


def adamw(p, g, m, v, lr):
    m = 0.9 * m + 0.1 * g
    v = 0.99 * v + 0.01 * g * g
    return p * (1 - lr * 0.01) - lr * (m / 0.19) / ((v / 0.0199).sqrt() + 1e-6), m, v


def fused_adamw(p, g, m, v, lr):
    m.lerp_(g.float(), 0.1)
    v.mul_(0.99).addcmul_(g.float(), g.float(), value=0.01)
    p.mul_(1 - lr * 0.01).addcdiv_(m, v.sqrt() / math.sqrt(0.0199) + 1e-6, value=-lr / 0.19)
    return p, m, v


def stepped(step):
    """The step, with its results copied over the tensors."""

    def function(p, g, m, v, lr):
        return tuple(t.copy_(new) for t, new in zip((p, m, v), step(p, g, m, v, lr), strict=True))

    return function


def clipped(g):
    return g * (1 / (g.square().sum().sqrt() + 1e-6)).clamp_max(1)


ROWS = {"dims": {"n": SOME}, "batch": "rows"}
SAME = "x[rows, n] -> y[rows, n]"
GATED = "gate[rows, n], up[rows, n] -> y[rows, n]"
EXPERTS = {"dims": {"e": Dim(least=2, most=256)}, "batch": "rows"}

# fmt: off
OPERATORS = {
    "rms_norm": Ordinary(
        "x[rows, n], weight[n] -> y[rows, n]", lambda x, weight: rms(x) * weight,
        lambda x, weight: (rms_in_fp32(x.float()) * weight).to(x.dtype),
        lambda x, weight: Llama.apply(x, weight), ROWS, takes_masks=True),
    "layer_norm": Ordinary(
        "x[*outer, n], weight[n], bias[n] -> y[*outer, n]",
        lambda x, weight, bias: F.layer_norm(x, x.shape[-1:], weight, bias),
        layer_norm, stored_layer_norm, {"dims": {"n": SOME}}),
    "add_rms_norm": Ordinary(
        "x[rows, n], residual[rows, n], weight[n] -> y[rows, n], total[rows, n]",
        lambda x, residual, weight: (rms(x + residual) * weight, x + residual), add_rms_norm,
        lambda x, residual, weight: (rms(x + residual) * weight, x + residual), ROWS),
    "l2_normalise": Ordinary(
        SAME, lambda x: F.normalize(x, dim=-1, eps=1e-3), l2_normalise,
        lambda x: (x / x.float().norm(dim=-1, keepdim=True).clamp_min(1e-3)).to(x.dtype), ROWS),
    "softmax": Ordinary(
        SAME, lambda x: x.softmax(-1), lambda x: softmax(x.float()).to(x.dtype), eager_softmax,
        {"dims": {"n": SOME}}, takes_masks=True),
    "biased_softmax": Ordinary(
        "scores[b, s, n], bias[s, n]: const -> y[b, s, n]",
        lambda scores, bias, scale: (scores * scale + bias).softmax(-1),
        lambda scores, bias, scale: softmax(scores.float() * scale + bias).to(scores.dtype),
        lambda scores, bias, scale: torch.add(bias, scores, alpha=scale).softmax(-1),
        {"dims": {"n": SOME}, "attributes": {"scale": [1.0, 0.3]}}, takes_masks=True),
    "log_softmax": Ordinary(
        SAME, lambda x: x.log_softmax(-1), lambda x: (x.float() - logsumexp(x.float())).to(x.dtype),
        shifted_log_softmax, ROWS, takes_masks=True),
    "logsumexp": Ordinary(
        "x[rows, n] -> y[rows]", lambda x: x.logsumexp(-1),
        lambda x: logsumexp(x.float())[:, 0].to(x.dtype),
        lambda x: online_logsumexp(x).to(x.dtype), ROWS, takes_masks=True),
    "cross_entropy": Ordinary(
        "logits[rows, n], target[rows]: int64 -> loss[rows]: fp32",
        lambda logits, target: F.cross_entropy(logits, target, reduction="none"), cross_entropy,
        lambda logits, target: F.nll_loss(logits.float().log_softmax(-1), target, reduction="none"),
        ROWS | {"prepare": class_numbers}, takes_masks=True),
    "kl_divergence": Ordinary(
        "student[rows, n], teacher[rows, n]: const -> loss[rows]", kl_reference, kl_divergence,
        kl_reference, ROWS),
    "squared_error": Ordinary(
        "x[rows, n], target[rows, n]: const -> loss[]", lambda x, target: F.mse_loss(x, target),
        lambda x, target: mean((x.float() - target).flatten().square())[0].to(x.dtype),
        lambda x, target: (
            in_lanes((x - target).float().square().flatten(), 1) / x.numel()).to(x.dtype),
        {"dims": {"rows": SOME, "n": SOME}}),
    "swiglu": Ordinary(
        GATED, lambda gate, up: F.silu(gate) * up,
        lambda gate, up: (gate.float() * gate.float().sigmoid() * up).to(up.dtype),
        lambda gate, up: F.silu(gate) * up, {"batch": "rows"}, has_long_sum=False),
    "geglu": Ordinary(
        "x[rows, 2 * n] -> y[rows, n]", lambda x, n: F.gelu(x[:, :n]) * x[:, n:],
        lambda x, n: (gelu(x[:, :n].float()) * x[:, n:]).to(x.dtype),
        lambda x, n: gelu(x[:, :n].float()).to(x.dtype) * x[:, n:], {}, has_long_sum=False),
    "soft_cap": Ordinary(
        SAME, lambda x: 30 * (x / 30).tanh(),
        lambda x: (60 * (x.float() / 15).sigmoid() - 30).to(x.dtype),
        lambda x: (x * (1 / 30)).tanh() * 30, {}, has_long_sum=False, takes_masks=True),
    "linear": Ordinary(
        "x[m, k], weight[n, k], bias[n] -> y[m, n]",
        lambda x, weight, bias: F.linear(x, weight, bias),
        lambda x, weight, bias: dense(summed(dense(x)) @ dense(weight).T + bias).to(x.dtype),
        lambda x, weight, bias: sum(
            dense(dense(a) @ dense(b).T)
            for a, b in zip(x.chunk(3, 1), weight.chunk(3, 1), strict=True)
        ).to(x.dtype) + bias, {"batch": "m", "limits": {"m * n": 2**20}}),
    "row_dot": Ordinary(
        "a[rows, n], b[rows, n] -> y[rows]", lambda a, b: (a * b).sum(-1),
        lambda a, b: summed(a.float() * b).sum(-1).to(a.dtype),
        lambda a, b: in_lanes((a.float() * b).flip(-1), 1).to(a.dtype), {"batch": "rows"}),
    "attention": Ordinary(
        "q[h, s, d], k[h, t, d], v[h, t, d] -> out[h, s, d]", attention_reference,
        lambda q, k, v: F.scaled_dot_product_attention(
            *(dense(x).double() for x in (q, k, v))).to(q.dtype),
        lambda q, k, v: Flash.apply(q, k, v),
        {"dims": {"s": Dim(most=256), "t": Dim(least=1, most=256), "d": Dim(least=1, most=128)},
         "work": "h * s * t"}, has_long_sum=False, has_model_sizes=False),
    "cumsum": Ordinary(
        SAME, lambda x: x.cumsum(-1), lambda x: summed(x.float()).cumsum(-1).to(x.dtype),
        blocked_cumsum, ROWS),
    "recurrence": Ordinary(
        "x[rows, t], gate[rows, t] -> y[rows, t]", recurrence, doubling_recurrence, recurrence,
        {"dims": {"t": Dim(least=1, most=9)}, "batch": "rows"},
        has_long_sum=False, has_model_sizes=False),
    "to_uint8": Ordinary(
        "x[rows, n]: const -> codes[rows, n]: uint8, scale[rows]: fp32", to_uint8,
        lambda x: to_uint8(x.float()), to_uint8_by_inverse, ROWS, has_long_sum=False),
    "to_fp8": Ordinary(
        "x[rows, n]: const -> codes[rows, n]: fp32, scale[rows]: fp32", to_fp8,
        lambda x: to_fp8(x.float()), to_fp8_by_inverse, ROWS, has_long_sum=False),
    "top_k_gate": Ordinary(
        "logits[rows, e] -> weights[rows, k]: fp32, experts[rows, k]: int64", gate_reference, gate,
        sorting_gate, EXPERTS | {"attributes": {"k": [1, 2]}},
        has_long_sum=False, takes_masks=True, has_model_sizes=False),
    "biased_gate": Ordinary(
        "logits[rows, e]: const, bias[e]: fp32 const"
        " -> weights[rows, 2]: fp32, experts[rows, 2]: int64",
        biased_gate, lambda logits, bias: biased_gate(logits.float(), bias), sorting_biased_gate,
        EXPERTS, has_long_sum=False, takes_masks=True, has_model_sizes=False),
    "adamw": Ordinary(
        "p[n]: fp32 const, g[n]: const, m[n]: fp32 const, v[n]: fp32 const -> p, m, v", adamw,
        stepped(lambda p, g, m, v, lr: adamw(p, g.float(), m, v, lr)), fused_adamw,
        {"attributes": {"lr": [1e-3, 0.1]}, "prepare": lambda v: {"v": v.abs()}},
        has_long_sum=False),
    "clipped_sgd": Ordinary(
        "p[n]: const, g[n]: const -> q[n], step[n]",
        lambda p, g: (p - 0.1 * clipped(g), clipped(g)),
        lambda p, g: (lambda step: ((p - 0.1 * step).to(p.dtype), step.to(p.dtype)))(
            g.float() / (summed(g.float().square()).sum().sqrt() + 1e-6).clamp_min(1)),
        lambda p, g: (lambda step: (p.add(step, alpha=-0.1), step))(
            clipped(g.float()).to(g.dtype))),
}
# fmt: on
