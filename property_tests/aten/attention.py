"""scaled_dot_product_attention, on each back end. The oracle is always the math back end."""

import math
from dataclasses import replace
from typing import Any

import torch

from wavecheck.aten.arithmetic import ALL_BUT_BIAS
from wavecheck.aten.softmax import logsumexp, safe_softmax
from wavecheck.aten.table import FLOATS, HALVES, Row, family
from wavecheck.plain import Plain
from wavecheck.rounded import Rounded, derived
from wavecheck.signature import Dim
from wavecheck.support import supports

_SCALING_STEPS = 6
"""The scale may go to q and k as two roots, and a change to base 2 with it."""
_FAST_EXP_STEPS = 40
"""The CPU's fused kernel takes an exponential of 20 ulp."""
_DECLINED = (
    *("No available kernel", "No viable backend", "No execution plans", "no kernel found"),
    *("is not correctly aligned", ") overflows", "must be positive and less than"),
)
"""A back end that was asked for may say these. One that PyTorch chose had to suit the case."""
_MANY = 64
_NOT_BOTH = "attn_mask should not be set when is_causal"


def _transposed(x: Rounded) -> Rounded:
    return x.moved(lambda t: t.mT)


class _Attention:
    """One case. A fused kernel rounds P, and E = P (dP - <grad, y>), for its matrix units."""

    def __init__(self, *, is_fused: bool, q: Rounded, k: Rounded, v: Rounded, **case: Any) -> None:
        self._is_fused, self._group = is_fused, case["group"]
        self._q = q
        self._k, self._v = (x.moved(lambda t: t.repeat_interleave(self._group, 1)) for x in (k, v))
        self._scale = case["scale"] or q.value.shape[-1] ** -0.5
        z = (q.rounded(_SCALING_STEPS) @ _transposed(self._k)) * self._scale
        # A NaN may get through a mask, so a head with one is unconstrained.
        taint = 0 * z.error.sum((2, 3), keepdim=True)
        mask = case.get("mask")
        if isinstance(mask, Rounded):
            z = (z + mask).where(mask.value != -math.inf, -math.inf)
            taint = taint + 0 * mask.where(mask.value != -math.inf, 0).error.sum(3, keepdim=True)
        elif mask is not None:
            z = z.where(mask, -math.inf)
        if case["causal"]:
            z = z.where(torch.ones(z.value.shape[2:], dtype=torch.bool).tril(), -math.inf)
        self._z, self._taint = z, taint

    def _stored(self, x: Rounded) -> Rounded:
        return x.stored() if self._is_fused else x

    def _weights(self, p: Rounded) -> Rounded:
        # At worst each key raises the peak, and rescales what came before.
        return p.rounded(_FAST_EXP_STEPS + p.count(3)).widened(self._taint)

    def forward(self) -> Rounded:
        p = safe_softmax(replace(self._z, storage=self._z.arithmetic))
        return self._stored(self._weights(self._z.like(p.value, p.error))) @ self._v

    def _over_group(self, shares: Rounded) -> Rounded:
        return self._stored(shares).moved(lambda t: t.unflatten(1, (-1, self._group))).sum(2)

    def backward(self, grad: Rounded) -> tuple[Rounded, ...]:
        z = self._z
        p = self._weights((z - logsumexp(z, 3)).exp().where(z.value != -math.inf, 0))
        centre = (grad * self._stored(self.forward())).sum(3)
        e = self._stored(self._stored(p) * (grad @ _transposed(self._v) - centre))
        scaled = (e * self._scale).either(self._stored(e * self._scale)).rounded(_SCALING_STEPS)
        dk, dv = _transposed(scaled) @ self._q, _transposed(self._stored(p)) @ grad
        return scaled @ self._k, self._over_group(dk), self._over_group(dv), e


def _call(backend: str | None, mask: str, causal: str = "causal") -> str:
    function = "F.scaled_dot_product_attention"
    if backend:
        chosen = f"torch.nn.attention.SDPBackend.{backend}"
        function = f"torch.nn.attention.sdpa_kernel({chosen})({function})"
    return f"{function}(q, k, v, {mask}, is_causal={causal}, scale=scale, enable_gqa=group > 1)"


def _hide_some(mask: torch.Tensor) -> dict[str, torch.Tensor]:
    return {"mask": mask.masked_fill(mask < -1, -math.inf)}


def _row(name: str, backend: str | None, mask: str = "", head: str = "d", **fields: Any) -> Row:
    """`mask` are the words of a mask, if there is one. With one, `causal` is off unless given."""
    width = "e" if backend == "MATH" else head
    masks = f", mask[n, heads * group, rows, keys]: {mask}" if mask else ""
    signature = (
        f"q[n, heads * group, rows, {head}], k[n, heads, keys, {head}], v[n, heads, keys, {width}]"
        f"{masks} -> y[n, heads * group, rows, {width}]"
    )
    call = _call(backend, "mask" if mask else "None")
    is_fused = backend != "MATH"
    implementation = Plain(call, refusals=(*(_DECLINED if backend else ()), _NOT_BOTH))
    if backend and is_fused:
        inputs = ["q", "k", "v", "mask"] if mask else ["q", "k", "v"]
        supports(layouts=dict.fromkeys(inputs, "unit-last-stride"))(implementation)
    defaults: dict[str, Any] = {
        "reference": Plain(_call("MATH", "mask" if mask else "None")),
        "implementation": implementation,
        "bound": derived(
            lambda **case: _Attention(is_fused=is_fused, **case).forward(),
            lambda **case: _Attention(is_fused=is_fused, **case).backward(case["grad"]),
            tame=True,
        ),
        "attributes": {"causal": [False] if mask else [False, True]},
        "prepare": _hide_some if mask == "const" else None,
    }
    if is_fused:
        defaults["properties"] = ALL_BUT_BIAS
    fields["dims"] = fields.get("dims", {}) | ({"e": _HEAD} if width == "e" else {})
    return Row(f"sdpa{name}", signature, call, **defaults | fields)


def _masked(name: str, backend: str | None, **fields: Any) -> list[Row]:
    kinds = {"": "", ".boolean": "bool", ".additive": "const"}
    return [_row(name + kind, backend, mask, **fields) for kind, mask in kinds.items()]


def _fused(name: str, backend: str | None, **fields: Any) -> list[Row]:
    """One stored weight tilts a whole head, so `bias` gets a row in which many weights count."""
    long = {
        "dims": fields.get("dims", {}) | dict.fromkeys(("rows", "keys"), Dim(least=_MANY)),
        "attributes": {"causal": [False, True], "scale": [None]},
        "properties": (*ALL_BUT_BIAS, "bias"),
    }
    return [*_masked(name, backend, **fields), _row(f"{name}.long", backend, **fields | long)]


def _both(name: str, mask: str, merged: str) -> Row:
    """A mask together with is_causal is refused, or both are honoured."""
    reference = Plain(_call("MATH", merged, "False"))
    return _row(name, None, mask, attributes={"causal": [True]}, reference=reference)


_HEAD = Dim(least=1, most=128, grows=False)
_IN_VECTORS: dict[str, Any] = {"head": "8 * d", "dims": {"d": Dim(least=1, most=16, grows=False)}}
_UNGROUPED = _IN_VECTORS | {
    "dims": _IN_VECTORS["dims"] | {"group": Dim(least=1, most=1, grows=False)}
}
_FUTURE = "torch.ones(rows, keys, dtype=torch.bool).triu(1)"

OPERATORS = family(
    [
        *_fused("", None),
        _row(".learned_mask", None, "T"),
        _both(".boolean_and_causal", "bool", "mask.tril()"),
        _both(".additive_and_causal", "const", f"mask.masked_fill({_FUTURE}, -torch.inf)"),
        *_masked(".math", "MATH"),
        *_fused(".flash", "FLASH_ATTENTION"),
        *_fused(
            ".efficient",
            "EFFICIENT_ATTENTION",
            dtypes=FLOATS[:3],
            backends=("cuda", "amd"),
            **_UNGROUPED,
        ),
        *_fused(".cudnn", "CUDNN_ATTENTION", dtypes=HALVES, backends=("cuda",), **_IN_VECTORS),
    ],
    dims=dict.fromkeys(("n", "heads", "rows", "keys"), Dim(least=1))
    | {"group": Dim(least=1, most=4, grows=False), "d": _HEAD},
    attributes={"scale": [None, 1, 0.05]},
    work="n * heads * group * rows * keys",
    dtypes=FLOATS,
    batch="n",
)
