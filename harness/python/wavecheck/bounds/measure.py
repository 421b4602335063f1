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
_NO_SHIFT = torch.zeros((), dtype=torch.float64)


class Undecided(Unavailable):
    """No result of the case can be told to be wrong."""


def measured(reference: Reference) -> dict[str, Error]:
    """An integer result that has no freedom is left out, and so must be exact."""
    varying = [result.name for result in reference.operator.results if result.least_extents]
    if varying and has_extreme_input(reference):
        raise Undecided(f"the length of {varying[0]} may depend on an extreme input")
    inputs = {name: reference.inputs[name] for name in reference.names}
    tape = Tape(reference.run_over, inputs, reference.room)
    vars(reference)["values"] = values = tape.values
    rounding = Rounding(reference, tape)
    free = unsettled(reference, tape, rounding)
    if all(elements.all() for elements in free.values()) and not reference.terms.propagates_nan:
        return {name: Error(torch.nan, 1) for name in values}

    spread = _rounding_errors(reference, tape, rounding)
    may_turn = any(map(_may_turn, rounding.decisions.values()))
    if varying and may_turn:
        raise Undecided(f"the length of {varying[0]} may depend on a rounding or a tie")
    turns = Turns(tape, rounding.decisions).of if may_turn else {}
    in_fp32 = _error_in_fp32(reference, values)
    is_owed = reference.terms.propagates_nan and not reference.of.gradients
    owed = owed_nans(reference, values) if is_owed else {}

    errors = {}
    for name, value in values.items():
        slack, turned = spread[name], turns.get(name)
        if value.is_floating_point():
            is_rounded_once = rounding.depth_of(name) <= Depth.ONCE and not reference.of.gradients
            if rounding.is_half and is_rounded_once:
                slack = slack.minimum(value.abs() * rounding.full_size())
            narrow = in_fp32[name]
            if turned is not None:
                is_steady = (turned.below + turned.above + turned.chosen == 0) | narrow.isnan()
                narrow = narrow.where(is_steady, 0)
            slack = slack + narrow
            if reference.arithmetic != torch.float64:
                slack.add_(value.bool(), alpha=_UNDERFLOW)
            else:
                slack += _FP64_UNDERFLOW
        error = _error(value, slack, free[name], turned, owed.get(name))
        if value.is_floating_point() or not _is_exact(error):
            errors[name] = error
    return errors


def _may_turn(decision: Decision) -> bool:
    is_open = isinstance(decision, Jump) and decision.is_open
    return is_open or (isinstance(decision, Choice) and decision.outcomes > 1)


def _rounding_errors(reference: Reference, tape: Tape, rounding: Rounding) -> Tensors:
    """Of each result, with every decision held at its exact outcome."""
    values, trials = tape.values, rounding.effort.trials
    typical = {name: _typical(values[name]) for name in reference.of.gradients.keys() & values}
    with torch.inference_mode():  # These runs need no autograd.
        spread = _spread(reference, rounding.trial, trials, typical)
        for name, error in _eager_errors(values, rounding).items():
            spread[name] = spread[name].maximum(error)
    for name, size in typical.items():
        least = rounding.least_error(name, size)
        spread[name] = spread[name].maximum(least * (spread[name] > 0))
        for decision in rounding.decisions.values():
            if isinstance(decision, Ranked):
                spread[name] = decision.shared_among_ties(spread[name])
    if not _is_complete(reference, tape, rounding):
        rerun = _spread(
            reference, lambda n: reference.run_over(rounding.disturbed_inputs(n)), trials, typical
        )
        spread = {name: spread[name] + rerun[name] for name in values}
    return spread


def _error(
    value: torch.Tensor,
    slack: torch.Tensor,
    free: torch.Tensor,
    turned: Turned | None,
    owed: torch.Tensor | None,
) -> Error:
    shift, ranking = _NO_SHIFT, {}
    if turned is not None:
        free = free | (turned.chosen > slack)
        if ranking := dict(turned.ranking):
            has_choice = ~ranking["least"].isnan()
            ranking["least"] = ranking["least"].masked_fill(
                free | (turned.below + turned.above > 0), torch.nan
            )
            free = free | has_choice
        slack = slack + turned.chosen + (turned.below + turned.above) / 2
        shift = ((turned.above - turned.below) / 2).nan_to_num(0, 0, 0)
    magnitude = value.double().abs()
    if free.any():
        magnitude = magnitude.masked_fill(free, torch.nan)
    if owed is None:
        return Error(magnitude, 1, slack, shift, ranking)
    return Error(magnitude.masked_fill(owed, 0), (~owed).double(), slack, shift, ranking)


def _is_exact(error: Error) -> bool:
    return not torch.as_tensor(error.slack + 0 * error.magnitude).any()


def _spread(
    reference: Reference, trial: Callable[[Noise], Tensors], trials: int, typical: Tensors
) -> Tensors:
    """The root mean square of each element's moves. It is NaN if no trial gave a number.

    `typical` has the typical magnitudes that are known already.
    """
    values = reference.values
    moves = {n: torch.empty((trials, *v.shape), dtype=torch.float64) for n, v in values.items()}
    exact = {name: value.double() for name, value in values.items()}
    rows = {name: move.unbind() for name, move in moves.items()}
    for number in range(trials):
        unmade = dict(rows)
        try:
            for name, made in trial(Noise(number)).items():
                rows[name][number].copy_(made)
                del unmade[name]
        except (RuntimeError, IndexError):  # It may leave a function's domain.
            pass
        for row in unmade.values():
            row[number].fill_(torch.nan)
    saturated: Tensors = {}
    for number in range(1, 1 + _WEAK_TRIALS * reference.terms.has_wide_values):
        with suppress(RuntimeError, IndexError):
            for name, made in trial(Noise(number, _WEAK)).items():
                weak, full = ((t - exact[name]).abs() for t in (made, rows[name][number]))
                saturated[name] = (weak > 2 * _WEAK * full) | saturated.get(name, False)
    spread = {}
    for name, move in moves.items():
        largest = move.sub_(exact[name]).abs_().amax(0)
        counted: torch.Tensor | int = trials
        if not math.isfinite(largest.sum().item()):
            # A NaN from a disturbed step must not free the element.
            counted = (move < torch.inf).sum(0)
            largest = move.nan_to_num_(0, 0, 0).amax(0)
        usual = move.mul_(move).sum(0).div_(counted).sqrt_().maximum(largest / 3)
        if not values[name].is_floating_point():
            usual = usual.maximum(2 * largest)
        # The typical magnitude is dear, and matters only where an element's own is too small.
        elif not (usual <= _LINEAR_SHARE * (size := exact[name].abs())).all():
            size += typical[name] if name in typical else _typical(exact[name])
            usual = usual.where(usual <= _LINEAR_SHARE * size, usual.maximum(2 * largest))
        if name in saturated:
            usual = (_SATURATED_MARGIN * largest).where(saturated[name], usual)
        spread[name] = usual
    return spread


def _typical(tensor: torch.Tensor) -> torch.Tensor:
    size = tensor.double().abs()
    if size.numel() > 0:
        smallest, largest = size.aminmax()
        if smallest.item() > 0 and math.isfinite(largest.item()):
            return size.median()
    return size[(size > 0) & (size < torch.inf)].median().nan_to_num()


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
        run, replayed = reference.run(inputs), tape.replay_over(inputs, {})
        return all(
            made.equal(replayed[name])
            or torch.allclose(made.double(), replayed[name].double(), 1e-12, 0, equal_nan=True)
            for name, made in run.items()
        )
    return True


def _error_in_fp32(reference: Reference, values: Tensors) -> Tensors:
    """Where the reference's own steps overflow or underflow in fp32, a kernel's may too."""
    narrow = values
    if reference.arithmetic != torch.float64:
        with suppress(RuntimeError):  # It may mix its inputs with fp64 tensors of its own.
            narrow = reference.mapped(torch.Tensor.float)
    errors = {name: narrow[name].double() - value.double() for name, value in values.items()}
    return {
        name: error.abs_().nan_to_num_(torch.nan, torch.nan).mul_(_FP32_MARGIN)
        for name, error in errors.items()
    }
