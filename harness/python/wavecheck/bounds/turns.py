"""How far the results move if the decisions that rounding could turn are turned."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import torch

from wavecheck.bounds import steps
from wavecheck.bounds.decisions import Choice, Decision, Jump, Ranked
from wavecheck.bounds.noise import Noise
from wavecheck.bounds.tape import Tape, Visit
from wavecheck.bounds.unsettled import whole_rows
from wavecheck.passes import Tensors

_PATTERNS = 4
"""Of sides to which the jumps are pushed. Each is run, and its mirror image."""
_PATTERNS_BEFORE_A_SUM = 12
_MARGIN_AFTER_A_SUM = 2
"""In a sum, no pattern need be the worst one."""
_MOST_OUTCOMES = 4
"""Of a choice that are tried. Where it has more, the rows that it moves are unconstrained."""


@dataclass
class Turned:
    """Of one result."""

    below: torch.Tensor
    above: torch.Tensor
    """How far jumps may move each element, down and up."""
    chosen: torch.Tensor
    """How far a choice may. Infinite where that is not known."""
    ranking: Tensors = field(default_factory=dict)


class Turns:
    def __init__(self, tape: Tape, decisions: dict[int, Decision]) -> None:
        self._tape = tape
        zeros = {n: torch.zeros(v.shape, dtype=torch.float64) for n, v in tape.values.items()}
        self.of = {name: Turned(zero, zero, zero) for name, zero in zeros.items()}
        jumps = {n: d for n, d in decisions.items() if isinstance(d, Jump)}
        if opened := [n for n, jump in jumps.items() if jump.is_open]:
            # A later cast is pushed too, so that it saturates.
            casts = [n for n in jumps if n > opened[0] and jumps[n].step.name == "_to_copy"]
            self._push({n: jumps[n] for n in sorted(opened + casts)})
        for number, decision in decisions.items():
            if isinstance(decision, Choice) and decision.outcomes > 1:
                self._choose(number, decision)

    def _moves(self, visits: Mapping[int, Visit]) -> Tensors:
        values = self._tape.values
        try:
            made = self._tape.replay(self._tape.given, visits)
            return {name: made[name].double() - value.double() for name, value in values.items()}
        except (RuntimeError, IndexError):  # The outcome gives later steps their shapes.
            for turned in self.of.values():
                turned.chosen = torch.full_like(turned.chosen, torch.inf)
            return {}

    def _push(self, jumps: dict[int, Jump]) -> None:
        later = self._tape.steps[min(jumps) + 1 :]
        is_summed = any(not (steps.is_exact(step) or steps.is_pointwise(step)) for step in later)
        for pattern in range(_PATTERNS_BEFORE_A_SUM if is_summed else _PATTERNS):
            noise = Noise(pattern)
            sides = {
                n: noise.deviates(jump.reach).sign() if pattern else torch.ones(())
                for n, jump in jumps.items()
            }
            for mirror in (-1, 1):
                visits = {n: partial(jumps[n].pushed, sides=mirror * sides[n]) for n in jumps}
                for name, move in self._moves(visits).items():
                    turned = self.of[name]
                    turned.below = torch.fmax(turned.below, -move)
                    turned.above = torch.fmax(turned.above, move)
        for name, turned in self.of.items():
            if is_summed and self._tape.values[name].is_floating_point():
                turned.below = turned.above = (
                    turned.below.maximum(turned.above) * _MARGIN_AFTER_A_SUM
                )

    def _choose(self, chooser: int, choice: Choice) -> None:
        turns = range(min(choice.outcomes, _MOST_OUTCOMES))
        runs = [self._moves({chooser: partial(choice.other, turn=turn)}) for turn in turns]
        for name, turned in self.of.items() if all(runs) else ():
            moves = torch.stack([run[name] for run in runs])
            if isinstance(choice, Ranked) and self._are_indices(name, moves, choice):
                shape = moves.shape[1:]
                turned.ranking = {
                    part: tensor if part == "scores" else tensor.reshape(shape)
                    for part, tensor in choice.ranking().items()
                }
                continue
            moved = moves.abs().nan_to_num(torch.inf, torch.inf).amax(0)
            if isinstance(choice, Ranked) and choice.outcomes > _MOST_OUTCOMES:
                moved = moved.masked_fill(whole_rows(moved > 0, choice.leading), torch.inf)
            turned.chosen = turned.chosen.maximum(moved)

    def _are_indices(self, name: str, moves: torch.Tensor, choice: Ranked) -> bool:
        """Whether the result is the choice's indices, in whatever shape and dtype."""
        value = self._tape.values[name]
        return value.numel() == choice.indices.numel() and all(
            (value + move).flatten().equal(choice.indices_in(turn).flatten().double())
            for turn, move in enumerate(moves)
        )
