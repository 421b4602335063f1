"""The code between the dispatcher and each GPU kernel, as PyTorch's torchgen writes it."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavecheck.errors import Unavailable
from wavecheck.extension import cache
from wavecheck.torch_source.tree import Tree

# The key HIP is otherwise unused. glue/router.cpp holds the key CUDA, and passes calls on.
_SOURCE = """#include <ATen/ops/{root}_native.h>

namespace at {{
namespace {{
{helpers}
{definitions}
TORCH_LIBRARY_IMPL(aten, HIP, m) {{
{registrations}
}}
}}
namespace cuda {{
{direct}
}}
}}
"""


@dataclass(frozen=True)
class Wrappers:
    folder: Path
    roots: dict[str, str]
    """For each overload that has a GPU kernel, such as sum.dim_IntList, the name that its forms
    share."""

    def source(self, root: str) -> Path:
        return self.folder / f"{root}.cpp"


def _generated(tree: Tree) -> tuple[dict[str, str], dict[str, str]]:
    """The roots, and the source for each."""
    try:
        from torchgen import dest, gen
        from torchgen.model import DispatchKey
        from torchgen.selective_build.selector import SelectiveBuilder
        from torchgen.utils import Target
    except ModuleNotFoundError as error:
        package = "pyyaml" if error.name == "yaml" else error.name
        raise Unavailable(
            f"PyTorch's code generator needs the package {package}; install it beside PyTorch"
        ) from None

    parsed = gen.parse_native_yaml(str(tree.operators), str(tree.operators.with_name("tags.yaml")))
    index = parsed.backend_indices[DispatchKey.CUDA]
    groups: dict[str, list[Any]] = defaultdict(list)
    for group in gen.get_grouped_native_functions(parsed.native_functions):
        forms = group.functions() if hasattr(group, "functions") else [group]
        if any(map(index.has_kernel, forms)):
            groups[group.root_name].append(group)

    def written(target: Any, root: str) -> str:
        writer = dest.RegisterDispatchKey(
            index,
            target,
            SelectiveBuilder.get_nop_selector(),
            rocm=True,
            symint=True,
            class_method_name=None,
            skip_dispatcher_op_registration=False,
        )
        return "\n".join(text for group in groups[root] for text in writer(group))

    roots: dict[str, str] = {}
    sources = {}
    for root in groups:
        registrations = written(Target.REGISTRATION, root)
        roots |= dict.fromkeys(re.findall(r'm\.impl\("([\w.]+)"', registrations), root)
        sources[root] = _SOURCE.format(
            root=root,
            helpers="\n".join(dest.gen_registration_helpers(index)),
            definitions=written(Target.ANONYMOUS_DEFINITION, root),
            registrations=registrations,
            direct=written(Target.NAMESPACED_DEFINITION, root),
        )
    return roots, sources


def generate(tree: Tree, folder: Path) -> Wrappers:
    """All at once, since reading the operators takes longer than writing them."""
    record = folder / "roots.json"
    identity = cache.digest(tree.operators.read_bytes(), Path(__file__).read_bytes())
    with cache.locked(folder):
        known = json.loads(record.read_text()) if record.exists() else {}
        if known.get("identity") == identity:
            return Wrappers(folder, known["roots"])
        roots, sources = _generated(tree)
        wrappers = Wrappers(folder, roots)
        record.unlink(missing_ok=True)
        for root, text in sources.items():
            cache.write(wrappers.source(root), text)
        cache.write(record, json.dumps({"identity": identity, "roots": roots}))
        return wrappers
