"""The default bound: how far the results move when the reference is disturbed as rounding would."""

import math
from collections.abc import Callable
from contextlib import suppress

import torch

from wavecheck.bounds.decisions import Choice, Decision, Jump, Ranked
from wavecheck.bounds.noise import Noise
from wavecheck.bounds.reference import Error, Reference
from wavecheck.bounds.rounding import Depth, Rounding
from wavecheck.bounds.tape import Tape
from wavecheck.bounds.turns import Turned, Turns
from wavecheck.bounds.unsettled import has_extreme_input, owed_nans, unsettled
from wavecheck.errors import Unavailable
from wavecheck.passes import Tensors

_LINEAR_SHARE = 1 / 8
"""Past this share of a value, a disturbance may saturate, and its largest effect counts."""
_WEAK = 1 / 16
"""A norm of a huge constant row saturates inside the reference, however little its result moves.
That shows in trials with this share of the noise, whose moves are then no smaller."""
_WEAK_TRIALS = 3
_SATURATED_MARGIN = 8
_FP32_MARGIN = 4
_EAGER_MARGIN = 2
_UNDERFLOW = 2.0**-100
"""A kernel that flushes a factor to 0 may lose this much of a product."""
_FP64_UNDERFLOW = math.ulp(0)
"""Half of it is 0 in fp64, and a bound of 0 would ask for the sign of a zero."""


class Undecided(Unavailable):
    """No result of the case can be told to be wrong."""


def _may_turn(decision: Decision) -> bool:
    if isinstance(decision, Choice):
        return decision.outcomes > 1
    return isinstance(decision, Jump) and decision.is_open


def measured(reference: Reference) -> dict[str, Error]:
    """An integer result that has no freedom is left out, and so must be exact."""
    varying = [result.name for result in reference.operator.results if result.least_extents]
    if varying and has_extreme_input(reference):
        raise Undecided(f"the length of {varying[0]} may depend on an extreme input")
    inputs = {name: reference.inputs[name] for name in reference.names}
    tape = Tape(reference.run, inputs, reference.room)
    vars(reference)["values"] = values = tape.values
    rounding = Rounding(reference, tape)
    free = unsettled(reference, tape, rounding)
    if all(elements.all() for elements in free.values()) and not reference.terms.propagates_nan:
        return {name: Error(torch.nan, 1) for name in values}

    spread = _rounding_errors(reference, tape, rounding)
    if varying and any(map(_may_turn, rounding.decisions.values())):
        raise Undecided(f"the length of {varying[0]} may depend on a rounding or a tie")
    turns = Turns(tape, rounding.decisions).of
    in_fp32 = _error_in_fp32(reference, values)
    is_owed = reference.terms.propagates_nan and not reference.of.gradients
    owed = owed_nans(reference, values) if is_owed else {}

    errors = {}
    for name, value in values.items():
        slack = spread[name]
        if value.is_floating_point():
            is_rounded_once = rounding.depth_of(name) <= Depth.ONCE and not reference.of.gradients
            if rounding.is_half and is_rounded_once:
                slack = slack.minimum(value.abs() * rounding.full_size())
            turned = turns[name]
            is_steady = (turned.below + turned.above + turned.chosen == 0) | in_fp32[name].isnan()
            slack = slack + in_fp32[name].where(is_steady, 0)
            if reference.arithmetic != torch.float64:
                slack = slack + (value != 0) * _UNDERFLOW
            else:
                slack = slack + _FP64_UNDERFLOW
        error = _error(value, slack, free[name], turns[name], owed.get(name))
        if value.is_floating_point() or not _is_exact(error):
            errors[name] = error
    return errors


def _rounding_errors(reference: Reference, tape: Tape, rounding: Rounding) -> Tensors:
    """Of each result, with every decision held at its exact outcome."""
    values, trials = tape.values, rounding.effort.trials
    with torch.inference_mode():  # These runs need no autograd.
        spread = _spread(reference, rounding.trial, trials)
        eager = _eager_errors(values, rounding)
    spread = {name: spread[name].maximum(eager.get(name, spread[name])) for name in values}
    for name in reference.of.gradients.keys() & values:
        least = rounding.least_error(name, _typical(values[name]))
        spread[name] = spread[name].maximum(least * (spread[name] > 0))
        for decision in rounding.decisions.values():
            if isinstance(decision, Ranked):
                spread[name] = decision.shared_among_ties(spread[name])
    if not _is_complete(reference, tape, rounding):
        rerun = _spread(reference, lambda n: reference.run(rounding.disturbed_inputs(n)), trials)
        spread = {name: spread[name] + rerun[name] for name in values}
    return spread


def _error(
    value: torch.Tensor,
    slack: torch.Tensor,
    free: torch.Tensor,
    turned: Turned,
    owed: torch.Tensor | None,
) -> Error:
    free = free | (turned.chosen > slack)
    ranking = dict(turned.ranking)
    if ranking:
        has_choice = ~ranking["least"].isnan()
        ranking["least"] = ranking["least"].masked_fill(
            free | (turned.below + turned.above > 0), torch.nan
        )
        free = free | has_choice
    magnitude = value.double().abs().masked_fill(free, torch.nan)
    slack = slack + turned.chosen + (turned.below + turned.above) / 2
    shift = ((turned.above - turned.below) / 2).nan_to_num(0, 0, 0)
    if owed is None:
        return Error(magnitude, 1, slack, shift, ranking)
    return Error(magnitude.masked_fill(owed, 0), (~owed).double(), slack, shift, ranking)


def _is_exact(error: Error) -> bool:
    return not torch.as_tensor(error.slack + 0 * error.magnitude).any()


def _spread(reference: Reference, trial: Callable[[Noise], Tensors], trials: int) -> Tensors:
    """The root mean square of each element's moves. It is NaN if no trial gave a number."""
    values = reference.values
    moves = {
        name: torch.full((trials, *v.shape), torch.nan, dtype=torch.float64)
        for name, v in values.items()
    }
    exact = {name: value.double() for name, value in values.items()}
    rows = {name: move.unbind() for name, move in moves.items()}
    for number in range(trials):
        with suppress(RuntimeError, IndexError):  # It may leave a function's domain.
            for name, made in trial(Noise(number)).items():
                rows[name][number].copy_(made)
    saturated = {name: torch.tensor(False) for name in values}
    for number in range(1, 1 + _WEAK_TRIALS * reference.terms.has_wide_values):
        with suppress(RuntimeError, IndexError):
            for name, made in trial(Noise(number, _WEAK)).items():
                weak, full = ((t - exact[name]).abs() for t in (made, rows[name][number]))
                saturated[name] = saturated[name] | (weak > 2 * _WEAK * full)
    spread = {}
    for name, move in moves.items():
        move -= exact[name]
        # A NaN from a disturbed step must not free the element.
        counted = trials - (~move.isfinite()).sum(0) if not move.sum().isfinite() else trials
        largest = move.nan_to_num_(0, 0, 0).abs_().amax(0)
        usual = (move.square_().sum(0) / counted).sqrt_().maximum(largest / 3)
        size = exact[name].abs() + _typical(exact[name])
        is_linear = (usual <= _LINEAR_SHARE * size) & values[name].is_floating_point()
        spread[name] = usual.where(is_linear, usual.maximum(2 * largest))
        spread[name] = (_SATURATED_MARGIN * largest).where(saturated[name], spread[name])
    return spread


def _typical(tensor: torch.Tensor) -> torch.Tensor:
    size = tensor.double().abs()
    return size[size.isfinite() & (size > 0)].median().nan_to_num()


def _eager_errors(values: Tensors, rounding: Rounding) -> Tensors:
    if rounding.is_half:
        with suppress(RuntimeError, IndexError):
            return {
                name: _EAGER_MARGIN
                * (made.double() - values[name].double()).nan_to_num(0, 0, 0).abs()
                for name, made in rounding.eager().items()
            }
    return {}


def _is_complete(reference: Reference, tape: Tape, rounding: Rounding) -> bool:
    """Whether the tape has all that the results depend on. NumPy and `item` work past it."""
    inputs = rounding.disturbed_inputs(Noise(1))
    with suppress(RuntimeError, IndexError):
        run, replayed = reference.run(inputs), tape.replay(inputs, {})
        return all(
            torch.allclose(made.double(), replayed[name].double(), 1e-12, 0, equal_nan=True)
            for name, made in run.items()
        )
    return True


def _error_in_fp32(reference: Reference, values: Tensors) -> Tensors:
    """Where the reference's own steps overflow or underflow in fp32, a kernel's may too."""
    narrow = values
    if reference.arithmetic != torch.float64:
        with suppress(RuntimeError):  # It may mix its inputs with fp64 tensors of its own.
            narrow = reference.mapped(torch.Tensor.float)
    errors = {
        name: (narrow[name].double() - value.double()).abs() for name, value in values.items()
    }
    return {name: _FP32_MARGIN * e.masked_fill(e.isinf(), torch.nan) for name, e in errors.items()}
