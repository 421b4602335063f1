"""`torch.cuda`'s streams and events, over the ones that every device has."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from typing import Self

CUDA = torch._C._autograd.DeviceType.CUDA.value


class Stream(torch.Stream):
    def __new__(cls, device: Any = None, priority: int = 0, **identity: int) -> Self:
        if identity:
            return super().__new__(cls, **identity)
        index = torch.cuda._utils._get_device_index(device, optional=True)
        return super().__new__(cls, torch.device("cuda", index), priority=priority)  # type: ignore[call-arg]

    @property
    def cuda_stream(self) -> int:
        return self.stream_id

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.stream_id)

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -1

    def record_event(self, event: Any = None) -> Any:
        event = Event() if event is None else event
        event.record(self)
        return event

    def wait_event(self, event: Any) -> None:
        event.wait(self)

    def wait_stream(self, stream: Any) -> None:
        self.wait_event(stream.record_event())

    def __enter__(self) -> Self:
        self._context = torch.cuda.stream(self)  # type: ignore[arg-type]
        self._context.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._context.__exit__(*exception)

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


class ExternalStream(Stream):
    def __new__(cls, stream_ptr: int, device: Any = None) -> Self:
        index = torch.cuda._utils._get_device_index(device, optional=True)
        return super().__new__(cls, stream_id=stream_ptr, device_index=index, device_type=CUDA)


class Event:
    """It holds a `torch.Event`, which in some releases takes no subclass for its own kind."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, **_: bool) -> None:
        self._event = torch.Event(device="cuda", enable_timing=enable_timing)
        self.record = self._event.record
        self.wait = self._event.wait
        self.query = self._event.query
        self.synchronize = self._event.synchronize

    def elapsed_time(self, end_event: Self) -> float:
        return self._event.elapsed_time(end_event._event)

    @property
    def cuda_event(self) -> int:
        return self._event.event_id
