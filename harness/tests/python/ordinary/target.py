"""A target of the ordinary operators: NAME.first, NAME.second, and NAME.SPOIL for each spoil."""

import functools

import torch
from operators import DROPS, OPERATORS

import wavecheck


def changing(change):
    """A spoil that changes the first result, given the main tensor."""

    def spoil(function, given):
        main, *others = (t for t in given.values() if torch.is_tensor(t))
        inputs = [main.detach().clone(), *others]
        returned = function(**given)
        first, *rest = returned if isinstance(returned, tuple) else (returned,)
        changed = change(first.double(), inputs)
        changed = (changed if first.is_floating_point() else changed.round()).to(first.dtype)
        return first.copy_(changed) if first is main else changed, *rest

    return spoil


def too_large(share, dtypes):
    return changing(lambda y, inputs: y * (1 + share * any(t.dtype in dtypes for t in inputs)))


def without_last(axis):
    def change(y, _inputs):
        if y.dim() == 0 or y.shape[axis] < 2:
            return y
        return y.index_fill(axis, torch.tensor([y.shape[axis] - 1], device=y.device), 0)

    return changing(change)


def nan_where_masked(y, inputs):
    is_masked = (inputs[0] == -torch.inf).any(-1)
    return y.masked_fill(
        is_masked if y.dim() == is_masked.dim() else is_masked[..., None], torch.nan
    )


def at_model_sizes(y, inputs):
    main = inputs[0]
    is_large = main.numel() >= 32 * 4096 and main.shape[-1] >= 4096
    return y * (1.1 if is_large else 1)


def dropping(function, given):
    token = DROPS.set(True)
    try:
        return function(**given)
    finally:
        DROPS.reset(token)


HALVES = (torch.float16, torch.bfloat16)
SPOILS = {
    "zeros": changing(lambda y, _inputs: y * 0),
    "large_in_bf16": too_large(0.05, [torch.bfloat16]),
    "large_in_fp32": changing(
        lambda y, inputs: y * (1 if any(t.dtype in HALVES for t in inputs) else 1.001)
    ),
    "last_row": without_last(0),
    "last_column": without_last(-1),
    "short_sum": dropping,
    "masked": changing(nan_where_masked),
    "model_sizes": changing(at_model_sizes),
}


def changes_the_result(name, spoil):
    ordinary = OPERATORS[name]
    return {
        "large_in_fp32": name != "to_uint8",
        "last_row": name != "squared_error",
        "last_column": name != "squared_error",
        "short_sum": ordinary.has_long_sum,
        "masked": ordinary.takes_masks,
        "model_sizes": ordinary.has_model_sizes,
    }.get(spoil, True)


def spoilt(function, spoil):
    @functools.wraps(function)
    def kernel(**given):
        return spoil(function, given)

    return kernel


def copy_of(function):
    return spoilt(function, lambda function, given: function(**given))


SPOILT = [f"{n}.{spoil}" for n in OPERATORS for spoil in SPOILS if changes_the_result(n, spoil)]
RIGHT = [f"{name}.{version}" for name in OPERATORS for version in ("first", "second")]

for _op in RIGHT + SPOILT:
    _name, _version = _op.split(".")
    _of = OPERATORS[_name]
    _kernel = (
        spoilt(_of.first, SPOILS[_version]) if _op in SPOILT else copy_of(getattr(_of, _version))
    )
    globals()[_op] = wavecheck.operator(
        _of.signature, reference=_of.reference, name=_op, **_of.fields
    )(_kernel)
