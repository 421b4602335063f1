"""PyTorch's own GPU kernels on an emulated device, built from its source as cases need them.

`tree` checks the source, `porting` hipifies it, and `wrappers` generates what the dispatcher calls.
`kernels` takes the device's operators over, and `choice` says which of them run their own kernel.
The first call of an absent function makes `definitions` find its file, which `build` then loads.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wavecheck.torch_source.kernels import Kernels

_PREFIX = "torch:"
"""As in harness/case/torch_source.hpp."""
_started: list[Kernels] = []


def tree_of(target: str) -> Path | None:
    return Path(target.removeprefix(_PREFIX)) if target.startswith(_PREFIX) else None


def start(folder: Path) -> None:
    from wavecheck.torch_source.kernels import Kernels

    _started.append(Kernels(folder))


def started() -> Kernels | None:
    return _started[-1] if _started else None
