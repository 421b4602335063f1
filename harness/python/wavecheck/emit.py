"""Writes the script of `replay --emit python`: one pass of one case, in plain PyTorch."""

import ast
import base64
import inspect
import textwrap
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from wavecheck import plain
from wavecheck.device import current_device
from wavecheck.dtypes import TORCH_NAMES
from wavecheck.operators import Operator
from wavecheck.passes import Pass, Tensors
from wavecheck.spellings import Spelled
from wavecheck.targets import Implementation, Target

_MOST_LISTED = 256
"""Elements of a tensor that is written out as numbers."""

_LAY_OUT = '''def lay_out(values, strides, offset):
    """The values as a view with these strides."""
    span = offset + 1 + sum((n - 1) * s for n, s in zip(values.shape, strides) if n)
    memory = torch.empty(span + 64, dtype=values.dtype, device=DEVICE)
    memory[: 2**20] = {mark}  # A mark for the gaps, and for what follows.
    once = tuple(slice(1 if s == 0 else None) for s in strides)
    memory.as_strided(values.shape, strides, offset)[once] = values[once]
    return memory.as_strided(values.shape, strides, offset).detach()'''

_TOUCHY_MARK = "-0.0 if values.is_floating_point() else 77"
"""Even an addition of 0 changes it."""

_COMPARE = """for name, result in results.items():
    found, wanted = result.detach().cpu(), expected[name]
    assert found.shape == wanted.shape, f"{name} has shape {found.shape}, expected {wanted.shape}"
    if wanted.is_floating_point():
        found, wanted = found.double(), wanted.double()
    error = (found - wanted).abs() if wanted.is_floating_point() else found != wanted
    right = (error <= bound[name]) | (found == wanted) | (bound[name] == inf) | (wanted != wanted)
    assert right.all(), f"{name} is\\n{found}\\nexpected\\n{wanted}\""""

_SNAPSHOT = """def surroundings(name):
    \"\"\"The bytes of a tensor's memory that the call has no right to change.\"\"\"
    view = tensors[name].detach()
    memory = view.new_empty(0).set_(view.untyped_storage()).clone()
    if name in WRITTEN:
        memory.as_strided(view.shape, view.stride(), view.storage_offset()).zero_()
    return memory.view(torch.uint8)


before = {name: surroundings(name) for name in tensors}"""

_UNTOUCHED = """for name in tensors:
    assert surroundings(name).equal(before[name]), f"the memory in or around {name} changed\""""

_LEAN = """for name, result in results.items():
    best = expected[name].to(result.dtype).double()
    error = ((result.detach().cpu() - best) / bound[name]).nan_to_num(0, 0, 0).clamp(-1, 1)
    for lean in (error.sum(), (error * best.sign()).sum()):
        is_chance = lean**2 <= 50 * error.square().sum() or lean.abs() < error.abs().sum() / 2
        assert is_chance or lean.abs() < error.numel() / 20, f"the errors of {name} lean\""""
"""The test of harness/check/properties/bias.cpp."""

_FAKE = """def described(tensor):
    strides = [stride if size > 1 else "any" for size, stride in zip(tensor.shape, tensor.stride())]
    return tensor.dtype, list(tensor.shape), strides


tensors = inputs()
with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True) as mode:
    fakes = run(call, **{name: mode.from_tensor(t) for name, t in tensors.items()})
for name, result in results.items():
    real, fake = described(result), described(fakes[name])
    assert real == fake, f"{name} is {real}, but its fake says {fake}\""""


def _literal(tensor: torch.Tensor) -> str:
    shape = list(tensor.shape)
    if tensor.numel() == 0:
        return f"torch.empty({shape}, dtype={tensor.dtype})"
    if tensor.numel() <= _MOST_LISTED:
        return f"torch.tensor({tensor.tolist()}, dtype={tensor.dtype})"
    raw = bytes(tensor.contiguous().flatten().view(torch.uint8).tolist())
    packed = base64.b64encode(zlib.compress(raw))
    buffer = f"bytearray(zlib.decompress(base64.b64decode({packed!r})))"
    return f"torch.frombuffer({buffer}, dtype={tensor.dtype}).view({shape})"


def _mapping(entries: Mapping[str, str]) -> str:
    return "{\n" + "".join(f"    {name!r}: {text},\n" for name, text in entries.items()) + "}"


def _function(name: str, parameters: list[str], lines: list[str]) -> str:
    return f"def {name}({', '.join(parameters)}):\n" + textwrap.indent("\n".join(lines), "    ")


def _expression(function: Any, operator: Operator, of: Pass) -> list[str]:
    """The body of a function that has its `source`, with the values that it mentions."""
    values = operator.call(lambda **given: given, of.values)
    code = "\n".join([*getattr(function, "setup", ()), f"return {function.source}"])
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    return [*(f"{name} = {value!r}" for name, value in values.items() if name in used), code]


def _definition(target: Target, implementation: Implementation) -> str:
    """Code that defines the target's function as `function`."""
    function = inspect.unwrap(implementation.function)
    if target.is_pytorch:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        assert isinstance(tree, ast.FunctionDef)
        tree.name, tree.decorator_list = "function", []
        return ast.unparse(tree)
    name = str(Path(target.name).absolute()) if Path(target.name).exists() else target.name
    return (
        f"sys.path.append({str(Path(__file__).parents[1])!r})\n"
        "from wavecheck import catalog, targets\n\n"
        f"target = targets.load({name!r}, {{op.name: op for op in catalog.operators([])}})\n"
        f"function = target.implementations[{implementation.op!r}].function"
    )


def _call(target: Target, operator: Operator | None, of: Pass, names: list[str]) -> list[str]:
    """The parts that define `call`."""
    implementation = target.implementations[of.op]
    function = implementation.function
    if operator is not None and of.literal:
        function = operator.implementation or operator.reference
    if operator is not None and hasattr(function, "source"):
        return [_function("call", names, _expression(function, operator, of))]
    values = of.values | {name: plain.Name(name) for name in names}
    if isinstance(implementation.call, Spelled):
        positional, keywords = implementation.call.arguments(values)
    else:
        assert operator is not None
        positional, keywords = operator.arguments(function, values)
    arguments = [*map(repr, positional), *(f"{k}={v!r}" for k, v in keywords.items())]
    call = _function("call", names, [f"return function({', '.join(arguments)})"])
    return [_definition(target, implementation), call]


def _run(of: Pass, names: list[str]) -> str:
    lines = []
    for name in of.gradients.values():
        lines.append(f"leaf_{name} = {name}.detach().requires_grad_()")
        if name in of.results.values():
            lines[-1] = f"leaf_{name} = {name}.detach().clone().requires_grad_()"
            lines.append(f"{name}.copy_(leaf_{name})  # A leaf may not be overwritten.")
        else:
            lines.append(f"{name} = leaf_{name}")
    overwritten = "".join(f"{name}, " for name in of.results.values() if name)
    lines.append(f"made = call({', '.join(names)})")
    if overwritten:
        lines.append(f"made = ({overwritten}) if made is None else made")
    lines.append("made = [t for t in torch.utils._pytree.tree_leaves(made) if t is not None]")
    lines.append(f"made = dict(zip({list(of.results)}, made))")
    if of.gradients:
        outputs = ", ".join(f"made[{name!r}]" for name in of.upstream)
        leaves = ", ".join(f"leaf_{name}" for name in of.gradients.values())
        upstream = ", ".join(of.upstream.values())
        lines += [
            f"outputs, leaves, upstream = [{outputs}], [{leaves}], [{upstream}]",
            "found = torch.autograd.grad(outputs, leaves, upstream, allow_unused=True)",
            f"made = {{name: g for name, g in zip({list(of.gradients)}, found) if g is not None}}",
        ]
    return _function("run", ["call", *names, *of.upstream.values()], [*lines, "return made"])


def _values(name: str, layout: Mapping[str, Any], tensors: Tensors) -> str:
    if name in tensors:
        return _literal(tensors[name])
    # The case is too large to write down, and its size is the point.
    return f"torch.zeros({layout['shape']}, dtype=torch.{TORCH_NAMES[layout['dtype']]})"


def _expectations(
    operator: Operator | None, of: Pass, names: list[str], tensors: Tensors
) -> list[str]:
    """The parts that define `expected` and `bound`."""
    results = [name for name in of.gradients or of.results if f"expected.{name}" in tensors]
    if not results:
        return []
    bound = _mapping({name: _literal(tensors[f"bound.{name}"].float()) for name in results})
    if operator is None or not isinstance(operator.reference, plain.Plain):
        expected = _mapping({name: _literal(tensors[f"expected.{name}"]) for name in results})
        return [f"expected = {expected}\nbound = {bound}"]
    wide = "{n: v.double() if v.is_floating_point() else v.clone() for n, v in values.items()}"
    return [
        _function("reference", names, _expression(operator.reference, operator, of)),
        f"# The same in fp64, on dense tensors on the CPU.\nexpected = run(reference, **{wide})\n"
        f"bound = {bound}",
    ]


def _judgement(operator: Operator | None, of: Pass) -> list[str]:
    if operator is None or not operator.choices or of.gradients:
        return []
    return [
        "from wavecheck import operators, validity\n\n"
        "validity.require_valid(\n"
        f"    operators.operator_of(function), {of.values!r} | values,\n"
        "    {name: result.cpu() for name, result in results.items()},\n)"
    ]


def _places(of: Pass) -> str:
    return (
        "for name, result in results.items():\n"
        "    storage = result.untyped_storage()\n"
        "    shared = [n for n, t in tensors.items() if t.untyped_storage() is storage]\n"
        f"    assert ''.join(shared) == {of.results}[name], f'{{name}} lies in {{shared}}'"
    )


def _dtypes(dtypes: Mapping[str, str]) -> str:
    return "\n".join(
        f"assert {name!r} not in results or results[{name!r}].dtype == torch.{TORCH_NAMES[dtype]}"
        for name, dtype in dtypes.items()
    )


def script(
    target: Target, operator: Operator | None, of: Pass, fields: Mapping[str, Any], tensors: Tensors
) -> str:
    """`tensors` has the inputs, and each result's reference as "expected.name" and "bound.name"."""
    layouts = fields["layouts"]
    names = [name for name in layouts if name not in of.upstream.values()]
    device = current_device()
    assert device is not None
    heading = f"{of.op}, as checked with PyTorch {torch.__version__}. {fields['message']}"
    laid_out = {
        name: f"lay_out(values[{name!r}], {layout['strides']}, {layout['offset']})"
        for name, layout in layouts.items()
    }
    expectations = _expectations(operator, of, names, tensors)
    written = [name for name in of.results.values() if name]
    watches_memory = fields["property"] == "memory"
    parts = [
        # Not in the first two lines, where a comment can declare an encoding.
        "from __future__ import annotations\n\n"
        + "".join(f"# {line}\n" for line in textwrap.wrap(repr(heading)[1:-1], 98))
        + f"import base64, sys, zlib\nfrom math import inf, nan\n\n{plain.IMPORTS}\n"
        + f"DEVICE = {device.torch!r}"
        + (' if torch.cuda.is_available() else "cpu"' if device.backend == "emu" else ""),
        "values = " + _mapping({n: _values(n, layout, tensors) for n, layout in layouts.items()}),
        _LAY_OUT.format(mark=_TOUCHY_MARK if watches_memory else 77),
        _function("inputs", [], [f"return {_mapping(laid_out)}"]),
        *_call(target, operator, of, names),
        _run(of, names),
        *expectations,
        "tensors = inputs()",
        *([f"WRITTEN = {written}", _SNAPSHOT] if watches_memory else []),
        "results = run(call, **tensors)",
        *([_UNTOUCHED] if watches_memory else []),
        *([_places(of)] if fields["kind"] == "aliasing" else []),
        *([_dtypes(fields["dtypes"])] if fields["kind"] == "dtype" else []),
        *([_FAKE] if fields["property"] == "fake" else [_COMPARE] if expectations else []),
        *_judgement(operator, of),
        *([_LEAN] if fields["property"] == "bias" and expectations else []),
        *(["torch.cuda.synchronize()"] if device.is_gpu else []),
        'print("passes")',
    ]
    return "\n\n\n".join(parts) + "\n"
