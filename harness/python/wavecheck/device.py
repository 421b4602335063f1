"""The device that this process is bound to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Device:
    backend: str
    """emu, cuda, amd or cpu."""
    architecture: str
    """The emulated AMD target, as in gfx942. Empty for any other device."""
    index: int
    wave_size: int
    build: Path
    """The running wavecheck's build folder."""

    @property
    def is_gpu(self) -> bool:
        return self.backend in ("cuda", "amd")

    @property
    def torch(self) -> str:
        """What PyTorch calls it."""
        return "cpu" if self.backend == "cpu" else f"cuda:{self.index}"


_bound: list[Device] = []


def current_device() -> Device | None:
    """The device that a target's tensors are on, or None outside a worker."""
    return _bound[0] if _bound else None


def bind(device: Device) -> None:
    _bound[:] = [device]


@contextmanager
def moved_to(index: int) -> Iterator[None]:
    """For a call whose tensors are on another device of the same kind."""
    own = _bound[0]
    bind(replace(own, index=index))
    try:
        yield
    finally:
        bind(own)
