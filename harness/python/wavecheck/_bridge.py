"""The package's end of harness/worker/python/bridge.hpp, to which a worker sends requests."""

import json
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import torch

from wavecheck import (
    bounds,
    catalog,
    device,
    ending,
    errors,
    gpu,
    provenance,
    targets,
    torch_source,
)
from wavecheck.bounds.estimate import Unaffordable, estimate
from wavecheck.bounds.measure import Undecided
from wavecheck.bounds.packed import unpacked
from wavecheck.bounds.unsettled import has_extreme_input
from wavecheck.dtypes import PACKED, TORCH_NAMES
from wavecheck.emulated.triton.choices import choices
from wavecheck.errors import Failure, NoGradient, Unavailable, Unsupported, UsageError
from wavecheck.operators import Operator
from wavecheck.passes import Pass, Tensors
from wavecheck.updates import after_an_update
from wavecheck.validity import require_valid

Fields = dict[str, Any]
Answer = tuple[Fields, Tensors]

_operators: dict[str, Operator] = {}
_loaded: list[targets.Target] = []
_decode = json.JSONDecoder().raw_decode


@lru_cache(maxsize=4)
def _operator(name: str, literal: str) -> Operator:
    operator = _operators[name]
    return operator.source.specialise(literal) if operator.source else operator


def _declare(operators: list[Operator]) -> list[Fields]:
    _operators.update((operator.name, operator) for operator in operators)
    return [operator.declaration() for operator in operators]


def _catalog(fields: Fields, _tensors: Tensors) -> Answer:
    return {"declared": _declare(catalog.operators(fields["wanted"]))}, {}


def _open(fields: Fields, _tensors: Tensors) -> Answer:
    opened = device.Device(
        fields["backend"],
        fields["architecture"],
        fields["index"],
        fields["wave_size"],
        Path(fields["build"]),
    )
    device.bind(opened)
    if opened.backend != "cpu":
        gpu.prepare(opened)
    return {}, {}


@ending.unwinds
def _load(fields: Fields, _tensors: Tensors) -> Answer:
    gpu.use_stream(fields["stream"])
    provenance.watch()
    target = targets.load(fields["target"], _operators)
    _loaded.append(target)
    supported = {op: i.declaration() for op, i in target.implementations.items()}
    return {
        "declared": _declare(target.declared),
        "supported": supported,
        "compiles": target.name != "torch",
    }, {}


def _provenance(_fields: Fields, _tensors: Tensors) -> Answer:
    opened = device.current_device()
    if opened is not None and not opened.is_gpu:
        provenance.declare_backend(f"CPU capability {torch.backends.cpu.get_cpu_capability()}")
    described = provenance.describe(_loaded[0].name)
    if kernels := torch_source.started():
        described = kernels.added_to(described)
    return described, {}


@ending.unwinds
def _call(fields: Fields, tensors: Tensors) -> Answer:
    of = Pass.read(fields)
    implementation = _loaded[0].implementations[of.op]
    call, function = implementation.call, implementation.function
    if of.literal:
        operator = _operator(of.op, of.literal)
        function = operator.implementation or operator.reference
        call = partial(operator.call, function)
    if kernels := torch_source.started():
        call = kernels.demanded(of.op, call)
    if implementation.support.sees_updates and not fields["against_fakes"]:
        call = after_an_update(call)
    gpu.use_stream(fields["stream"])
    choices.begin_call(fields["schedule_seed"], (of.op, of.seed, of.values))
    try:
        if fields["against_fakes"]:
            from wavecheck import fake

            with_aten = _loaded[0].is_pytorch
            return {"met_fakes": fake.compare(of, call, tensors, with_aten=with_aten)}, {}
        return {}, targets.handed_over(of.run(call, tensors))
    except NoGradient as error:
        if not implementation.owes_gradient:
            raise
        raise Unsupported(f"{error}, and its signature has inputs that are not const") from None
    except (UsageError, Unavailable, Failure):
        raise
    except NotImplementedError as error:
        raise Unsupported(str(error).partition("\n")[0] or "not implemented") from None
    except torch.OutOfMemoryError:
        raise Unavailable("the target ran out of memory") from None
    except BaseException as error:  # Even a call of sys.exit.
        if type(error).__name__ == "TritonMissing":
            raise Unavailable("torch.compile needs Triton, which this Python lacks") from None
        # The function cannot catch what its backward pass raises.
        if any(words in str(error) for words in getattr(function, "refusals", ())):
            raise Unsupported(str(error).partition("\n")[0]) from None
        return {"error": "exception", "message": errors.describe(error)}, {}


def _call_elsewhere(fields: Fields, tensors: Tensors) -> Answer:
    with device.moved_to(fields["index"]):
        return _call(fields, tensors)


def _variants(fields: Fields, _tensors: Tensors) -> Answer:
    return {
        "needed_variant": choices.limit_variants(fields["forgets"], fields["keeps_to_known"])
    }, {}


def _configs(_fields: Fields, _tensors: Tensors) -> Answer:
    return {"configs": "".join(f"\n{note}" for note in choices.notes().values())}, {}


def _reference_failed(of: Pass, error: Exception, what: str = "the reference") -> Exception:
    if isinstance(error, NotImplementedError | Unsupported):
        return Unsupported(f"{what} declines the case: {error}".partition("\n")[0])
    is_users = any(op.name == of.op for target in _loaded for op in target.declared)
    if isinstance(error, UsageError):
        message = f"in {of.op}, {error}"
    else:
        cause = errors.describe(error, first_line=True)
        message = f"{what} of {of.op} fails on {of.values}: {cause}"
    return UsageError(message) if is_users else RuntimeError(message)


def _unpacked(operator: Operator, tensors: Tensors) -> Tensors:
    packed = {name for name, tensor in operator.shaped.items() if tensor.type == PACKED}
    return {name: unpacked(t) if name in packed else t for name, t in tensors.items()}


def _reference(of: Pass, fields: Fields, tensors: Tensors) -> bounds.Reference:
    operator, terms = _operator(of.op, of.literal), bounds.Terms(**fields["terms"])
    of.is_reference = True
    of.results = {name: t for name, t in of.results.items() if name not in operator.choices}
    arithmetic = getattr(torch, TORCH_NAMES[fields["arithmetic"]])
    return bounds.Reference(operator, of, _unpacked(operator, tensors), arithmetic, terms)


def _estimate(fields: Fields, tensors: Tensors) -> Answer:
    of = Pass.read(fields)
    try:
        return {}, estimate(_reference(of, fields, tensors))
    except Unaffordable as error:
        raise Unsupported(str(error)) from None
    except Undecided:
        raise
    except Exception as error:
        raise _reference_failed(of, error) from None


def _judge(fields: Fields, tensors: Tensors) -> Answer:
    of = Pass.read(fields)
    results = {name: tensors.pop(f"result.{name}") for name in of.results}
    reference = _reference(of, fields, tensors)
    results = _unpacked(reference.operator, results)
    try:
        require_valid(reference.operator, of.values | reference.stored, results)
    except Failure:
        if has_extreme_input(reference):
            raise Unavailable("what is valid may depend on an extreme input") from None
        raise
    except Exception as error:
        raise _reference_failed(of, error, "valid") from None
    return {}, {}


def _prepare(fields: Fields, tensors: Tensors) -> Answer:
    of = Pass.read(fields)
    operator = _operator(of.op, of.literal)
    assert operator.prepare is not None
    try:
        made = operator.call(operator.prepare, of.values | tensors)
        return {}, {
            name: tensor.detach().to(tensors[name].dtype).expand(tensors[name].shape)
            for name, tensor in made.items()
        }
    except Exception as error:
        raise _reference_failed(of, error) from None


def _law(fields: Fields, tensors: Tensors) -> Answer:
    of = Pass.read(fields)
    operator = _operator(of.op, of.literal)
    assert operator.law is not None
    results = tuple(tensors.pop(f"result.{name}") for name in of.results)
    try:
        operator.call(operator.law, of.values | tensors | {"results": results})
    except AssertionError as error:
        raise Failure("law", "law", str(error) or errors.describe(error)) from None
    return {}, {}


def _draw(fields: Fields, _tensors: Tensors) -> Answer:
    source = _operators[fields["op"]].source
    assert source is not None
    return {"literal": source.draw(fields["bits"])}, {}


def _specialise(fields: Fields, _tensors: Tensors) -> Answer:
    return _operator(fields["op"], fields["literal"]).declaration(), {}


def _emit(fields: Fields, tensors: Tensors) -> Answer:
    from wavecheck import emit

    of = Pass.read(fields)
    operator = _operator(of.op, of.literal) if of.op in _operators else None
    return {"script": emit.script(_loaded[0], operator, of, fields, tensors)}, {}


_HANDLERS: dict[str, Callable[[Fields, Tensors], Answer]] = {
    "catalog": _catalog,
    "open": _open,
    "load": _load,
    "provenance": _provenance,
    "call": _call,
    "call elsewhere": _call_elsewhere,
    "variants": _variants,
    "configs": _configs,
    "estimate": _estimate,
    "prepare": _prepare,
    "judge": _judge,
    "law": _law,
    "draw": _draw,
    "specialise": _specialise,
    "emit": _emit,
}


def _text(answer: Fields, names: tuple[str, ...]) -> str:
    text = json.dumps(answer | {"names": names}, ensure_ascii=False)
    return text.encode(errors="replace").decode()


@lru_cache(maxsize=256)
def _bare_text(names: tuple[str, ...]) -> str:
    """Most answers only name their tensors."""
    return _text({}, names)


def _ask(what: str, request: str, given: list[torch.Tensor]) -> tuple[str, list[torch.Tensor]]:
    fields, _ = _decode(request)
    tensors: Tensors = {}
    try:
        answer, tensors = _HANDLERS[what](fields, dict(zip(fields["names"], given, strict=True)))
    except (UsageError, Unavailable, Failure) as error:
        kind = next(
            k for k in (Unsupported, Unavailable, UsageError, Failure) if isinstance(error, k)
        )
        answer = {"error": kind.__name__, "message": str(error)} | vars(error)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(frame.filename).name}:{frame.lineno}"
        answer = {"error": "internal", "message": f"{where}: {errors.describe(error)}"}
    text = _text(answer, tuple(tensors)) if answer else _bare_text(tuple(tensors))
    return text, list(tensors.values())


_library = torch.library.Library("wavecheck", "DEF")
_library.define("ask(str what, str request, Tensor[] tensors) -> (str, Tensor[])")
_library.impl("ask", _ask, "CompositeImplicitAutograd")

# The allocator and the watch on ATen calls belong to the calling thread.
torch.autograd.set_multithreading_enabled(False)
torch.set_num_threads(1)
warnings.simplefilter("ignore")
# What a target printed before a crash is evidence.
for _stream in (sys.stdout, sys.stderr):
    if isinstance(_stream, TextIOWrapper):
        _stream.reconfigure(line_buffering=True, errors="replace")
