"""Turns an entry's samples into literals, and a literal into an operator."""

import os
import random
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NoReturn

import torch

from wavecheck.dtypes import FLOATING, TORCH_NAMES
from wavecheck.errors import Unsupported, UsageError, describe
from wavecheck.operators import Operator
from wavecheck.opinfo import forms, rules, sensitivity
from wavecheck.opinfo.call import Call, torch_device
from wavecheck.opinfo.literal import DTYPES, MOST_BYTES, Literal, Slot, encode
from wavecheck.opinfo.table import Entry
from wavecheck.passes import Tensors

_PROPERTIES = ("launch", "memory", "layout", "gradient")
_TRIES = 24
_TAME_EXPONENT = 4
_DTYPE_WEIGHTS = {"fp32": 8, "fp16": 3, "bf16": 3, "fp64": 2, "int64": 2}
"""Any other has 1."""
_KEPT_SAMPLES = 200
"""Of one dtype. Some entries have thousands."""
_PLACEMENT = ("device", "requires_grad")
"""Keywords that say where the table made a sample, which is not where it runs."""


@dataclass(frozen=True)
class _Sample:
    args: list[Any]
    kwargs: dict[str, Any]
    tensors: list[torch.Tensor]

    @property
    def weight(self) -> int:
        """Scalars and empty tensors are many in the table, and have few layouts."""
        return 1 + 4 * max(min(sum(n > 1 for n in t.shape), 2) for t in self.tensors)


def _has_ties(tensor: torch.Tensor) -> bool:
    return len(set(map(str, (tensor + 0).flatten().tolist()))) < tensor.numel()


def _read(entry: Entry, given: Any) -> _Sample:
    args = [given.input, *given.args]
    if rules.is_among(entry.name, rules.SWAPPED):
        args[:2] = args[1::-1]
    tensors: list[torch.Tensor] = []
    encoded = encode(args, tensors)
    kwargs = {k: encode(v, tensors) for k, v in given.kwargs.items() if k not in _PLACEMENT}
    if not tensors:
        raise Unsupported("it has no tensor argument")
    if sum(tensor.numel() * tensor.element_size() for tensor in tensors) > MOST_BYTES:
        raise Unsupported("it is too large for a token")
    if rules.is_among(entry.name, rules.NO_TIES) and _has_ties(tensors[0]):
        raise Unsupported("it has ties")
    return _Sample(encoded, kwargs, tensors)


@lru_cache(maxsize=4096)
def _samples(entry: Entry, dtype: torch.dtype) -> tuple[list[_Sample], str]:
    """Those that a literal can hold, and the reason if there are none."""
    with_gradients = dtype.is_floating_point and entry.info.supports_autograd
    found, reason = [], "the table has none for this device"
    try:
        for given in entry.samples(dtype, with_gradients=with_gradients):
            try:
                found.append(_read(entry, given))
            except Unsupported as error:
                reason = str(error)
    except Exception as error:
        reason = f"the table cannot make it: {describe(error, first_line=True)}"
    return random.Random(0).sample(found, min(len(found), _KEPT_SAMPLES)), reason


def _prepare(call: Call, /, **values: Any) -> Tensors:
    """The sample's tensors. Upstream gradients are made tame, like the sample's own values.

    Whether a sum with an infinity or an extreme term ends as a NaN depends on its order.
    """
    made = {name: slot.tensor() for name, slot in call.slots.items() if slot.data is not None}
    for name in (name for name in values if name.startswith("grad_")):
        finite = values[name].double().nan_to_num(1, 1, -1)
        mantissa, exponent = finite.frexp()
        made[name] = torch.where(exponent.abs() <= _TAME_EXPONENT, finite, mantissa)
    return made


def _end_if_device_is_lost() -> None:
    """After a fault on a GPU every call fails, so the harness must start another worker."""
    try:
        if torch_device().type == "cuda":
            torch.cuda.synchronize()
    except RuntimeError as error:
        print(f"a dense run broke the device: {describe(error, first_line=True)}", flush=True)
        os._exit(1)


def _needs_a_sample(**_values: Any) -> NoReturn:
    raise UsageError('a case of an OpInfo operator needs a "literal"')


@dataclass(frozen=True)
class Samples:
    """The `Source` of one entry."""

    name: str
    entry: Entry

    def operator(self) -> Operator:
        """Its signature only stands in until a literal gives one."""
        return Operator(
            self.name,
            "x[] -> y[]",
            _needs_a_sample,
            summary=f"OpInfo's samples of {self.entry.function}, against their own dense runs.",
            properties=_PROPERTIES,
            source=self,
        )

    def draw(self, bits: int) -> str:
        chance = random.Random(bits)
        supported = self.entry.info.supported_dtypes(torch_device().type)
        weights = {
            dtype: _DTYPE_WEIGHTS.get(name, 1)
            for name in DTYPES
            if (dtype := getattr(torch, TORCH_NAMES[name])) in supported
        }
        reason = "it takes none of the harness's dtypes on this device"
        for _ in range(_TRIES if weights else 0):
            [dtype] = chance.choices(list(weights), list(weights.values()))
            samples, reason = _samples(self.entry, dtype)
            if not samples:
                continue
            [sample] = chance.choices(samples, [sample.weight for sample in samples])
            try:
                return self._literal(sample, chance).text()
            except Unsupported as error:
                reason = str(error)
            except Exception as error:
                reason = f"its dense run fails: {describe(error, first_line=True)}"
            finally:
                _end_if_device_is_lost()
        raise Unsupported(f"no sample is usable: {reason}")

    def _literal(self, sample: _Sample, chance: random.Random) -> Literal:
        function, info = self.entry.function, self.entry.info
        slots = [Slot.like(tensor, with_data=True) for tensor in sample.tensors]
        plain, made = forms.observed(
            function, Literal("function", sample.args, sample.kwargs, slots, [])
        )
        richer = [partial(forms.with_gradients, function, plain, sample.tensors)] * 2
        if info.supports_out:
            richer.append(partial(forms.with_out, function, plain, made))
        if info.inplace_variant and not rules.is_among(self.entry.name, rules.SWAPPED):
            richer.append(partial(forms.in_place, function, plain))
        with suppress(Exception):  # Not every sample has every form, or a gradient in its dtype.
            return chance.choice(richer)()
        return plain

    def specialise(self, literal: str) -> Operator:
        if not literal:
            _needs_a_sample()
        call = Call(self.entry.function, Literal.parse(literal))
        tensors = [
            _declared(name, slot) + ("" if self._may_expand(slot) else " distinct")
            for name, slot in call.slots.items()
        ]
        results = [_declared(f"y{i}", slot) for i, slot in enumerate(call.literal.results)]
        return Operator(
            self.name,
            f"{', '.join(tensors)} -> {', '.join(results + call.written)}",
            call.reference,
            attributes={"call": [call.text]},
            bound=partial(sensitivity.bound, call),
            prepare=partial(_prepare, call),
            channels_last=True,
            properties=_PROPERTIES,
            implementation=call,
        )

    def _may_expand(self, slot: Slot) -> bool:
        name = self.entry.name
        return not rules.is_among(name, rules.NEVER_EXPANDED) and (
            slot.dtype in FLOATING or not rules.is_among(name, rules.INDICES_NEVER_EXPANDED)
        )


def _declared(name: str, slot: Slot) -> str:
    return f"{name}{slot.shape}: {slot.dtype}{'' if slot.role == 'gradient' else ' const'}"
