"""The device that this process is bound to."""

from dataclasses import dataclass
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
    """The device that targets run on, or None outside a worker."""
    return _bound[0] if _bound else None


def bind(device: Device) -> None:
    _bound[:] = [device]
