"""The formulas of layer, group, instance and batch norm.

They work on x folded to four axes: the batch, the groups, a group's channels and the positions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from wavecheck.aten.reductions import variance
from wavecheck.rounded import Rounded

Results = tuple[Rounded | None, ...]

_FOLDING_STEPS = 3
"""Kernels fold the statistics into x * a + b, which rounds x and the mean before they cancel."""
_PER_WEIGHT = (0, 3)


def _centred(x: Rounded, mean: Rounded, steps: int = _FOLDING_STEPS) -> Rounded:
    return x.rounded(steps) - mean.rounded(steps)


def inverse_root(var: Rounded, eps: float) -> Rounded:
    return (var + eps).through(torch.rsqrt)


@dataclass(frozen=True)
class _Norm:
    fold: Callable[[torch.Size, int, int], tuple[int, ...]]
    """From the shape of x, the count of weights and that of groups."""
    axes: tuple[int, int] = (2, 3)

    def _folded(self, x: Rounded, w: Rounded, groups: int) -> tuple[Rounded, Rounded]:
        x = x.reshape(*self.fold(x.value.shape, w.value.numel(), groups))
        return x, w.reshape(*x.value.shape[1:3], 1)

    def _statistics(self, x: Rounded, _w: Rounded, eps: float) -> tuple[Rounded, Rounded]:
        return x.mean(self.axes), inverse_root(variance(x, self.axes), eps)

    def _normalised(
        self, x: Rounded, mean: Rounded, rstd: Rounded, w: Rounded, b: Rounded, affine: str
    ) -> Rounded:
        return _affine(_centred(x, mean) * rstd, w, b, affine)

    def _gradients(
        self, grad: Rounded, x: Rounded, w: Rounded, mean: Rounded, rstd: Rounded, affine: str
    ) -> Results:
        scaled = (grad * w if "w" in affine else grad).rounded(_FOLDING_STEPS)
        drift = scaled.mean(self.axes)
        slope = ((scaled * x).mean(self.axes) - mean * drift) * rstd * rstd
        dx = (scaled - drift - _centred(x, mean) * slope) * rstd
        # The products with x and with the mean may be summed apart.
        centred = _centred(x, mean, x.count(_PER_WEIGHT))
        return dx, *_affine_backward(grad, centred, rstd, affine)

    def forward(
        self, x: Rounded, w: Rounded, b: Rounded, eps: float, affine: str, groups: int = 1
    ) -> Rounded:
        x, w = self._folded(x, w, groups)
        return self._normalised(x, *self._statistics(x, w, eps), w, b, affine)

    def backward(
        self, grad: Rounded, x: Rounded, w: Rounded, eps: float, affine: str, groups: int = 1
    ) -> Results:
        mean, rstd = self._statistics(*self._folded(x, w, groups), eps)
        return self.from_saved(grad, x, w, mean.stored_as(w), rstd.stored_as(w), affine, groups)

    def from_saved(
        self,
        grad: Rounded,
        x: Rounded,
        w: Rounded,
        mean: Rounded,
        rstd: Rounded,
        affine: str = "wb",
        groups: int = 1,
    ) -> Results:
        x, w = self._folded(x, w, groups)
        grad = grad.reshape(*x.value.shape)
        kept = [1 if axis in self.axes else n for axis, n in enumerate(x.value.shape)]
        mean, rstd = mean.reshape(*kept), rstd.reshape(*kept)
        return self._gradients(grad, x, w, mean, rstd, affine)

    def saved(self, x: torch.Tensor, w: torch.Tensor, **case: Any) -> dict[str, torch.Tensor]:
        """What the forward pass would have saved."""
        if x.numel() == 0:
            return {}
        folded = x.double().reshape(self.fold(x.shape, w.numel(), case.get("groups", 1)))
        var, mean = torch.var_mean(folded, self.axes, correction=0)
        shape = case["mean"].shape
        return {"mean": mean.reshape(shape), "rstd": (var + _SAVED_EPS).rsqrt().reshape(shape)}


class _ByChannel(_Norm):
    """Batch norm's kernels. The CPU's store the statistics and, unless x is dense, each step."""

    def variance(self, x: Rounded, w: Rounded, correction: int = 0) -> Rounded:
        deviation = x - x.mean(self.axes).stored_as(w)
        return (
            (deviation * deviation).sum(self.axes) / (x.count(self.axes) - correction)
        ).stored_as(w)

    def _statistics(self, x: Rounded, w: Rounded, eps: float) -> tuple[Rounded, Rounded]:
        return x.mean(self.axes).stored_as(w), inverse_root(self.variance(x, w), eps).stored_as(w)

    def _normalised(
        self, x: Rounded, mean: Rounded, rstd: Rounded, w: Rounded, b: Rounded, affine: str
    ) -> Rounded:
        return _affine(_centred(x, mean).stored_as(w).stepwise() * rstd, w, b, affine)

    def _gradients(
        self, grad: Rounded, x: Rounded, w: Rounded, mean: Rounded, rstd: Rounded, affine: str
    ) -> Results:
        centred = _centred(x, mean).stored().stepwise()
        slope = (centred * grad).sum(self.axes) * (rstd * rstd) / x.count(self.axes)
        drift = grad.mean(self.axes).stored().stepwise().rounded()
        dx = (grad - drift - centred * slope) * rstd * (w if "w" in affine else 1)
        return dx, *_affine_backward(grad.stepwise(), centred, rstd, affine)

    def training(
        self, x: Rounded, w: Rounded, b: Rounded, mean: Rounded, var: Rounded, **case: Any
    ) -> Results:
        folded, momentum = self._folded(x, w, 1)[0], w.lift(case["momentum"])
        seen = folded.mean(self.axes).stored_as(w), self.variance(folded, w, 1)
        running = (
            old.stepwise() * (1 - momentum) + new.reshape(-1) * momentum
            for old, new in zip((mean, var), seen, strict=True)
        )
        return self.forward(x, w, b, case["eps"], case["affine"]), *running

    def _running(self, case: dict[str, Any]) -> tuple[Rounded, ...]:
        mean, var = (case[name].reshape(-1, 1, 1) for name in ("mean", "var"))
        rstd = inverse_root(var.stepwise(), case["eps"]).stored_as(var)
        return *self._folded(case["x"], case["w"], 1), mean, rstd

    def evaluating(self, **case: Any) -> Rounded:
        x, w, mean, rstd = self._running(case)
        return self._normalised(x, mean, rstd, w, case["b"], case["affine"])

    def evaluating_backward(self, grad: Rounded, affine: str, **case: Any) -> Results:
        x, w, mean, rstd = self._running(case)
        grad = grad.reshape(*x.value.shape).stepwise()
        dx = grad * rstd * (w if "w" in affine else 1)
        return dx, *_affine_backward(grad, _centred(x, mean).stored(), rstd, affine)


def _affine(y: Rounded, w: Rounded, b: Rounded, affine: str) -> Rounded:
    y = y * w if "w" in affine else y
    return y + b.reshape(*w.value.shape).rounded() if "b" in affine else y


def _affine_backward(grad: Rounded, centred: Rounded, rstd: Rounded, affine: str) -> Results:
    # Instance norm takes the sum of each item first.
    dw, db = (t.sum(_PER_WEIGHT).either(t.sum(3).sum(0)) for t in (grad * centred * rstd, grad))
    return dw if "w" in affine else None, db if "b" in affine else None


_SAVED_EPS = 1e-5
LAYER = _Norm(lambda _shape, weights, _groups: (-1, 1, weights, 1))
GROUP = _Norm(lambda shape, weights, groups: (shape[0], groups, weights // groups, -1))
INSTANCE = _ByChannel(lambda shape, weights, _groups: (shape[0], weights, 1, -1))
BATCH = _ByChannel(INSTANCE.fold, _PER_WEIGHT)
