"""What each kind of ATen call does to the errors of a kernel that makes it."""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from wavecheck.bounds.noise import Noise
from wavecheck.bounds.sums import Summing
from wavecheck.bounds.tape import Call, Step

_EXACT = re.compile(
    "clone|copy|_to_copy|_unsafe_view|lift_fresh.*|cat|stack|flip|roll|repeat.*|tri[lu]|eye"
    "|(new_)?(empty|zeros|ones|full).*|scalar_tensor|arange|fill|zero|constant_pad_nd"
    "|(slice|select|diagonal)_(backward|scatter)|embedding|index|index_(select|copy|fill)|gather"
    "|masked_(fill|select|scatter)|where|abs|neg|copysign|nan_to_num|relu|hardtanh|clamp.*"
    "|a?(min|max)|aminmax|f?(min|max)(imum)?|(nan)?median|kthvalue|topk|sort|cum(min|max)"
    "|(adaptive_)?max_pool.d(_with_indices)?"
)
_PRODUCTS = re.compile("(add|badd)?b?m[mv]|v?dot")
_LINEAR = re.compile(
    "(nan|cum)?sum|mean|convolution|(index|scatter)_add|_?index_put(_impl)?"
    f"|embedding_dense_backward|.*avg_pool.d(_backward)?|{_PRODUCTS.pattern}"
)
_SOFTMAXES = re.compile("_(safe_|log_)?softmax|logsumexp")
_SORTED_SHARE = 1 / 8
"""Of the terms' summed size: what partial sums count for if terms of one sign come first."""

_CANCELLING: dict[str, Callable[[list[Any]], torch.Tensor]] = {
    "gelu": lambda arguments: arguments[0].abs() / 2,
    "gelu_backward": lambda arguments: arguments[0].abs() / 2,
}
"""Functions whose defining formula cancels, as 1 + erf(x) does, with the size of its terms."""
_CANCELLING_IN_FP32: dict[str, Callable[[list[Any]], torch.Tensor]] = {
    **dict.fromkeys(
        ("tanh", "softplus", "log_sigmoid_forward", "elu", "celu"),
        lambda arguments: (arguments[0] != 0).double(),
    ),
    **dict.fromkeys(
        ("mish", "softplus_backward", "log_sigmoid_backward", "elu_backward"),
        lambda arguments: arguments[0].abs(),
    ),
    "logaddexp": lambda arguments: 1 + arguments[0].maximum(arguments[1]).abs(),
}
"""The same for those that kernels build from exp and log, which they do not do in a half type."""
_CANCELLING_NAMES = {*_CANCELLING, *_CANCELLING_IN_FP32}


@cache
def _matches(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.fullmatch(name) is not None


def is_exact(step: Step) -> bool:
    """Whether it only copies, picks or makes constants."""
    if step.name.lstrip("_").startswith("index_put"):
        return not step.argument("accumulate")
    if step.name == "scatter":
        return step.argument("reduce") is None
    func = step.func
    return func.is_view or torch.Tag.inplace_view in func.tags or _matches(_EXACT, step.name)


def is_single_rounding(step: Step) -> bool:
    """Whether it has no intermediate value that a kernel could store."""
    return (
        step.name in ("add", "sub", "mul")
        and len(step.operands) == 2
        and step.argument("alpha", 1) == 1
    )


def is_pointwise(step: Step) -> bool:
    return (
        torch.Tag.pointwise in step.func.tags
        or step.name.removesuffix("_backward") in _CANCELLING_NAMES
    )


def floating(arguments: list[Any]) -> list[torch.Tensor]:
    return [a for a in arguments if isinstance(a, torch.Tensor) and a.is_floating_point()]


def cancelling_error(step: Step, arguments: list[Any], size: float, fp32_size: float) -> Any:
    """What a pointwise function errs by besides a share of its result, or None."""
    if step.name in _CANCELLING:
        return _CANCELLING[step.name](arguments) * size
    if step.name in _CANCELLING_IN_FP32:
        return _CANCELLING_IN_FP32[step.name](arguments) * fp32_size
    return None


def _axes(step: Step, tensor: torch.Tensor) -> list[int]:
    """Those that it names, if any."""
    named = step.argument("dim")
    axes = [named] if isinstance(named, int) else named if isinstance(named, list) else []
    return [axis for axis in axes if -tensor.dim() <= axis < tensor.dim()]


def sum_share(step: Step, arguments: list[Any], made: int, summing: Summing) -> float:
    """The bound of its longest sum, as a share. Its smallest result has `made` elements."""
    given = floating(arguments)
    if _matches(_PRODUCTS, step.name):
        left, right = given[-2:]
        coherence = summing.coherence(left, [-1]) * summing.coherence(right, [-min(right.dim(), 2)])
        return summing.share(left.shape[-1], coherence)
    share = 0.0
    for tensor in given:
        every = list(range(tensor.dim()))
        if axes := _axes(step, tensor) or (every if made == 1 else []):
            count = math.prod(tensor.shape[axis] for axis in axes) if tensor.numel() else 0
            share = max(share, summing.share(count, summing.coherence(tensor, axes)))
            continue
        # It may add along any axis, or along several.
        lines = [([axis], length) for axis, length in enumerate(tensor.shape)]
        for axes, count in [*lines, (every, tensor.numel() // max(made, 1))]:
            if summing.share(count, 1) > share:
                share = max(share, summing.share(count, summing.coherence(tensor, axes)))
    return share


def linear_error(step: Step, call: Call, arguments: list[Any], summing: Summing) -> Any:
    """The error of a call that adds up its operands or their products. None for any other."""
    if not _matches(_LINEAR, step.name) or step.options.get("out") is not None:
        return None

    def changed(change: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        return call([change(a) if floating([a]) else a for a in arguments])[0].abs()

    partial = changed(torch.clone) + changed(torch.abs) * _SORTED_SHARE
    return partial * sum_share(step, arguments, partial.numel(), summing)


def stored_term(step: Step, arguments: list[Any], result: torch.Tensor) -> Any:
    """For a fused call, a term of its first result that a kernel may store before others cancel it.

    None for any other call.
    """
    if step.name in ("addmm", "addmv", "baddbmm"):
        return (result - step.argument("beta", 1) * arguments[0]).abs()
    if step.name == "_softmax_backward_data":
        return (arguments[0] * arguments[1]).abs()
    if step.name == "native_layer_norm_backward" and step.argument("output_mask")[0]:
        grad, rstd, weight = arguments[0], arguments[4], arguments[5]
        return (grad * rstd * (1 if weight is None else weight)).abs()
    return None


def uncancelled(
    step: Step, arguments: list[Any], exact_gradient: torch.Tensor, noise: Noise
) -> torch.Tensor:
    """What a softmax's backward step gains if its row's sum does not share the gradient's error.

    Flash attention takes that sum from its stored result. It then has an error of its own.
    """
    gradient, weights = arguments[:2]
    error: torch.Tensor = weights * (gradient - exact_gradient)
    shared = error.sum(_axes(step, weights), keepdim=True)
    return shared.addcmul(shared, noise.deviates(shared)).mul(weights)


def softmax_error(
    step: Step, arguments: list[Any], result: torch.Tensor, size: float, summing: Summing
) -> Any:
    """The error of a softmax or its kin, from the steps that a kernel takes. None for any other."""
    if not _matches(_SOFTMAXES, step.name) or result.numel() == 0 or arguments[0].numel() == 0:
        return None
    logits, axes = arguments[0], _axes(step, arguments[0])
    peak = logits.amax(axes, keepdim=True)
    weights = (logits - peak).exp()
    total = weights.sum(axes, keepdim=True)
    share = summing.share(logits.numel() // peak.numel(), summing.coherence(weights, axes))
    if step.name == "logsumexp":
        return (share + size * (1 + peak.abs())).view(result.shape)
    if step.name == "_log_softmax":
        return share + size * (peak + total.log()).abs().clamp_min(1)
    return result * (share + size * (peak - logits))
