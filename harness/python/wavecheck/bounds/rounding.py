"""How a kernel may round each step of a reference: as eager PyTorch does, with its sums in fp32."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, cached_property, partial, reduce
from typing import Any

import torch

from wavecheck.bounds import steps
from wavecheck.bounds.decisions import Decision, jump_of, ranked_of
from wavecheck.bounds.noise import Noise
from wavecheck.bounds.reference import Reference, is_fp8
from wavecheck.bounds.sums import Summing
from wavecheck.bounds.tape import Call, Step, Tape
from wavecheck.passes import Tensors

HALVES = (torch.float16, torch.bfloat16)


@dataclass(frozen=True)
class Effort:
    """A spread that is estimated from so many trials is passed by so many times once in 10^10."""

    trials: int
    confidence: float


_IN_HALF = Effort(32, 9)
"""A half type has no digits to spare for a rough estimate."""
_IN_FULL = Effort(9, 45)
_ROUNDING_SPREAD = 0.42
"""The standard deviation of one rounding, in unit roundoffs."""
_FUNCTION_SPREAD = 3
"""That of a step in fp32, where a function is good to a few ulp and no better."""
_NEAR_ZERO = 2.0**-18
_NEAR_OVERFLOW = 0.9
_LARGEST_SCALE = 128
_PROBABILITIES = {"binary_cross_entropy": (0, 1), "binary_cross_entropy_backward": (1, 2)}
"""The places of such operands."""


class Depth(IntEnum):
    """How much rounding a tensor has behind it."""

    CONSTANT = 0
    """None, and no disturbance reaches it."""
    INPUT = 1
    ONCE = 2
    """One sum or product of inputs."""
    MORE = 3


@dataclass(frozen=True)
class _Kind:
    dtype: torch.dtype | None = None
    """What eager PyTorch would hold it in. A constant takes that of what it meets."""
    depth: Depth = Depth.CONSTANT


@dataclass(slots=True)
class _Disturbance:
    """Of one step."""

    step: Step
    dtypes: list[torch.dtype] = field(default_factory=list)
    """For each result, unless the step is exact."""
    sizes: list[tuple[int, float, bool]] = field(default_factory=list)
    """For each of those that is floating: its place, its `_size_in`, and whether it is half."""
    amounts: dict[int, torch.Tensor] = field(default_factory=dict)
    """Errors that are no share of their results."""
    sum_share: float = 0
    """For a call whose sums are hidden, by which its operands and its results move."""
    moves_operands: bool = False
    decision: Decision | None = None
    overflows: bool = False
    exact_gradient: torch.Tensor | None = None
    """What a softmax's backward step is given."""

    def rounded(self, call: Call, arguments: list[Any]) -> list[torch.Tensor]:
        made = self.decision.held(call, arguments) if self.decision else call(arguments)
        for result, dtype in zip(made, self.dtypes, strict=False):
            if result.is_floating_point():
                result.copy_(result.to(dtype))
        return made

    def noisy(self, noise: Noise, call: Call, arguments: list[Any]) -> list[torch.Tensor]:
        if self.moves_operands:
            arguments = _with_moved_operands(self.step, arguments, noise, self.sum_share)
        made = self.decision.held(call, arguments) if self.decision else call(arguments)
        if self.exact_gradient is not None:
            made[0].add_(steps.uncancelled(self.step, arguments, self.exact_gradient, noise))
        for place, size, is_half in self.sizes:
            result = noise.rounded(made[place], size, is_half=is_half, in_place=True)
            if self.sum_share:
                result.mul_(noise.factors(result, self.sum_share))
        for place, amount in self.amounts.items():
            made[place].addcmul_(amount, noise.deviates(made[place]))
        return made


@cache
def _size_in(dtype: torch.dtype) -> float:
    """The disturbance of a step, as a share. It is the step's bound."""
    roundoff = torch.finfo(dtype).eps / 2
    if dtype in HALVES:
        return _IN_HALF.confidence * _ROUNDING_SPREAD * roundoff
    return _IN_FULL.confidence * _FUNCTION_SPREAD * roundoff


class Rounding:
    """Runs the tape once to see what each step is, and then as often as it is asked, disturbed."""

    def __init__(self, reference: Reference, tape: Tape) -> None:
        self._tape, self._reference, self._inputs = tape, reference, tape.given
        stored = {name: reference.stored[name] for name in tape.given}
        # A backward kernel may start from a result that the forward one stored.
        self._stores_halves = reference.terms.stores_halves or bool(reference.of.gradients)
        # A kernel widens fp8 to the half type that it works in, if it has one.
        half = next((t.dtype for t in stored.values() if t.dtype in HALVES), None)
        self._dtypes = {
            name: self._working(half if is_fp8(t.dtype) else t.dtype)
            for name, t in stored.items()
            if t.is_floating_point()
        }
        # Autograd narrows the gradient of a wide result, such as a loss, to its steps' half type.
        if all(reference.stored[name].dtype in HALVES for name in reference.of.gradients.values()):
            for name in reference.of.upstream.values():
                if name in self._dtypes and self._dtypes[name] not in HALVES:
                    self._dtypes[name] = self._working(half)
        self._kinds = {
            tape.memory[tape.inputs[name]]: _Kind(dtype, Depth.INPUT)
            for name, dtype in self._dtypes.items()
        }
        casts = any(step.options.get("dtype") in HALVES for step in tape.steps)
        self.is_half = casts or any(dtype in HALVES for dtype in self._dtypes.values())
        self.effort = _IN_HALF if self.is_half else _IN_FULL
        self._summing = Summing(torch.finfo(reference.arithmetic).eps / 2, self.effort.confidence)
        self._disturbances: dict[int, _Disturbance] = {}
        numbers = [number for number, step in enumerate(tape.steps) if not step.func.is_view]
        tape.replay(self._inputs, {n: partial(self._examine, n) for n in numbers})

    def _working(self, dtype: torch.dtype | None) -> torch.dtype:
        arithmetic = self._reference.arithmetic
        if dtype is None or arithmetic in HALVES or (dtype in HALVES and not self._stores_halves):
            return arithmetic
        return dtype if dtype != torch.float64 else arithmetic

    @property
    def decisions(self) -> dict[int, Decision]:
        return {n: d.decision for n, d in self._disturbances.items() if d.decision is not None}

    @property
    def overflowing(self) -> set[int]:
        """The steps that may overflow fp16."""
        return {number for number, d in self._disturbances.items() if d.overflows}

    def depth_of(self, result: str) -> Depth:
        return self._kind_of(self._tape.results[result]).depth

    def full_size(self) -> float:
        return _size_in(self._reference.arithmetic)

    def _kind_of(self, slot: int) -> _Kind:
        return self._kinds.get(self._tape.memory[slot], _Kind())

    def _promoted(self, step: Step, arguments: list[Any]) -> torch.dtype | None:
        given = [
            (self._kind_of(slot).dtype, isinstance(tensor, torch.Tensor) and tensor.dim() == 0)
            for slots, tensor in zip(step.arguments, arguments, strict=True)
            for slot in (slots if isinstance(slots, list) else [slots])
            if any(slot is operand for operand in step.operands)
        ]
        dtypes = [dtype for dtype, is_scalar in given if dtype is not None and not is_scalar]
        dtypes = dtypes or [dtype for dtype, _ in given if dtype is not None]
        return reduce(torch.promote_types, dtypes) if dtypes else None

    def _dtype_of(
        self, step: Step, place: int, result: torch.Tensor, promoted: torch.dtype | None
    ) -> torch.dtype | None:
        """A reference's fp64 stands for the dtype of its inputs, and any other for itself."""
        if not result.is_floating_point() or result.element_size() == 1:
            return None
        if result.dtype != torch.float64:
            return result.dtype if result.dtype in HALVES else self._working(result.dtype)
        if step.name == "_to_copy" and promoted is not None:
            return next(iter(self._dtypes.values()), self._working(None))
        # Attention keeps its log-sum-exp in fp32.
        return (
            self._working(None)
            if "attention" in step.name and place == 1 and "backward" not in step.name
            else promoted
        )

    def _examine(self, number: int, call: Call, arguments: list[Any]) -> list[torch.Tensor]:
        step = self._tape.steps[number]
        depth = max((self._kind_of(slot).depth for slot in step.operands), default=Depth.CONSTANT)
        promoted = self._promoted(step, arguments)
        is_given = depth <= Depth.INPUT and not self._reference.of.gradients
        is_firm = is_given and _holds_scalars(arguments, self._working(promoted))
        jump = jump_of(step, arguments, is_firm=is_firm or depth == Depth.CONSTANT)
        is_exact = steps.is_exact(step) or (jump is not None and jump.is_flat)
        error = None if is_exact else steps.linear_error(step, call, arguments, self._summing)
        before = [
            a.clone() if i == 0 and step.is_mutable and steps.floating([a]) else a
            for i, a in enumerate(arguments)
        ]
        made = call(arguments)
        dtypes = [self._dtype_of(step, place, t, promoted) for place, t in enumerate(made)]
        if step.name == "_to_copy" and jump is None and promoted is not None and dtypes[0]:
            is_exact = torch.finfo(dtypes[0]).eps <= torch.finfo(promoted).eps and (
                dtypes[0] == promoted or dtypes[0] not in HALVES
            )
        if depth == Depth.CONSTANT and not is_exact:
            is_exact = all(_holds(t, self._working(d)) for t, d in zip(made, dtypes, strict=True))
        is_exact = is_exact or not steps.floating(made)

        decision = jump or ranked_of(step, before, made, is_exact=is_given)
        disturbance = _Disturbance(step, decision=decision)
        if not is_exact:
            disturbance.dtypes = [dtype or self._working(None) for dtype in dtypes]
            self._size_up(disturbance, before, made, error)
            depth = Depth.ONCE if is_given and steps.is_single_rounding(step) else Depth.MORE
        if jump is not None and jump.is_flat:
            depth = Depth.CONSTANT
        if not is_exact or decision is not None:
            self._disturbances[number] = disturbance
        for slot, dtype, result in zip(step.results, dtypes, made, strict=True):
            own = depth if result.is_floating_point() else Depth.CONSTANT
            was = self._kind_of(slot)  # It may write a part of a tensor.
            self._kinds[self._tape.memory[slot]] = _Kind(was.dtype or dtype, max(was.depth, own))
        return made

    def _size_up(
        self,
        disturbance: _Disturbance,
        arguments: list[Any],
        made: list[torch.Tensor],
        error: torch.Tensor | None,
    ) -> None:
        step, dtypes = disturbance.step, disturbance.dtypes
        size = _size_in(dtypes[0])
        if steps.is_pointwise(step) or step.name == "_to_copy":
            error = steps.cancelling_error(step, arguments, size, self.full_size())
        elif error is None:
            error = steps.softmax_error(step, arguments, made[0], size, self._summing)
            if error is None:
                smallest = min(result.numel() for result in made)
                disturbance.sum_share = steps.sum_share(step, arguments, smallest, self._summing)
        is_entropy = step.name.startswith("binary_cross_entropy")
        disturbance.moves_operands = is_entropy or disturbance.sum_share != 0
        if (term := steps.stored_term(step, arguments, made[0])) is not None:
            # Where it overflows, the result may be anything.
            is_over = term > _NEAR_OVERFLOW * torch.finfo(dtypes[0]).max
            error = (term * size).where(~is_over, term) + (0 if error is None else error)
        if step.name == "_softmax_backward_data":
            disturbance.exact_gradient = arguments[0].clone()
        if error is not None:
            disturbance.amounts[0] = error.double().nan_to_num(0, 0, 0)
        for place, (result, dtype) in enumerate(zip(made, dtypes, strict=True)):
            if not result.is_floating_point():
                continue
            disturbance.sizes.append((place, _size_in(dtype), dtype in HALVES))
            if dtype != torch.float16:
                continue
            info, sizes = torch.finfo(dtype), result.abs().nan_to_num(0, 0)
            disturbance.overflows |= bool((sizes > _NEAR_OVERFLOW * info.max).any())
            if (is_subnormal := (sizes < info.tiny) & (sizes > 0)).any():
                underflow = is_subnormal.double() * (size * info.tiny)
                disturbance.amounts[place] = underflow + disturbance.amounts.get(place, 0)

    def disturbed_inputs(self, noise: Noise) -> Tensors:
        """An input's error stands for those of a kernel that arranges its steps otherwise."""
        inputs = {n: t if n in self._dtypes else t.clone() for n, t in self._inputs.items()}
        for name, dtype in self._dtypes.items():
            size = _size_in(dtype)
            inputs[name] = noise.rounded(
                inputs[name], size, is_half=dtype in HALVES, in_place=False
            )
            # A zero is often a kink, where either slope is right.
            if (zeros := self._zeros.get(name)) is not None:
                inputs[name].addcmul_(zeros, noise.deviates(zeros), value=size * _NEAR_ZERO)
        return inputs

    @cached_property
    def _zeros(self) -> Tensors:
        inputs = {name: self._inputs[name] for name in self._reference.of.gradients.values()}
        return {name: (t == 0).double() for name, t in inputs.items() if not t.all()}

    def eager(self) -> Tensors:
        """The results if each step is really rounded, which may err one way in every element."""
        visits = {number: d.rounded for number, d in self._disturbances.items()}
        return self._tape.replay(self._inputs, visits)

    def least_error(self, gradient: str, typical: torch.Tensor) -> torch.Tensor:
        """Backward kernels arrange their terms in many ways, and each cancels in other elements."""
        dtype = self._dtypes[self._reference.of.gradients[gradient]]
        # One that saves the gradient in its forward pass scales that, underflow and all.
        upstream = [self._inputs[name].abs() for name in self._reference.of.upstream.values()]
        scales = [float(t.nan_to_num(0, 0).max()) for t in upstream if t.numel() > 0]
        scale = min(max([1, *scales]), _LARGEST_SCALE)
        return _size_in(dtype) * typical.clamp_min(scale * torch.finfo(dtype).tiny)

    def trial(self, noise: Noise) -> Tensors:
        visits = {number: partial(d.noisy, noise) for number, d in self._disturbances.items()}
        return self._tape.replay_over(self.disturbed_inputs(noise), visits)


def overflowed(call: Call, arguments: list[Any]) -> list[torch.Tensor]:
    """The results of an overflowing step, with NaN where it does."""
    made = call(arguments)
    for result in steps.floating(made):
        is_over = result.abs() > _NEAR_OVERFLOW * torch.finfo(torch.float16).max
        result.masked_fill_(is_over & result.isfinite(), torch.nan)
    return made


def _with_moved_operands(step: Step, arguments: list[Any], noise: Noise, share: float) -> list[Any]:
    kept = int(step.is_mutable)
    moved = arguments[kept:]
    for place, operand in enumerate(moved):
        if isinstance(operand, torch.Tensor) and operand.is_floating_point():
            product = operand * noise.factors(operand, share)
            moved[place] = product if product.dtype is operand.dtype else product.to(operand.dtype)
    for place in _PROBABILITIES.get(step.name, ()):
        moved[place] = moved[place].clamp(0, 1)  # It raises on any other.
    return [*arguments[:kept], *moved]


def _holds(tensor: torch.Tensor, dtype: torch.dtype) -> bool:
    return not tensor.is_floating_point() or tensor.to(dtype).to(tensor.dtype).equal(tensor)


def _holds_scalars(arguments: list[Any], dtype: torch.dtype) -> bool:
    """A kernel may round a threshold to its working type."""
    scalars = [a for a in arguments if isinstance(a, float)]
    return not scalars or _holds(torch.tensor(scalars, dtype=torch.float64), dtype)
