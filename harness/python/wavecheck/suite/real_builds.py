"""Libraries that were built for a real GPU. Their kernels would not reach the emulated one.

Such a library may be loaded, since a package that the tests only import may bring one.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from wavecheck.suite import calls

_GPUS_LIBRARY = re.compile(r"lib(amdhip64|cudart|(c10|torch)_(cuda|hip))\b.*")
_KEYS = ("CUDA", "CompositeExplicitAutograd", "CompositeImplicitAutograd")
_SHT_DYNAMIC, _DT_NEEDED = 6, 1

refusal_of_operator: dict[str, str] = {}


def _needed(file: str) -> list[str]:
    """The libraries that a 64-bit ELF file names."""
    with open(file, "rb") as stream:

        def read(offset: int, size: int) -> bytes:
            stream.seek(offset)
            return stream.read(size)

        magic, table, count = struct.unpack("<5s35xQ12xH", read(0, 62))
        if magic != b"\x7fELF\x02":
            return []
        sections = list(struct.iter_unpack("<4xI16xQQI20x", read(table, 64 * count)))
        return [
            read(sections[names][1] + value, 256).partition(b"\0")[0].decode(errors="replace")
            for kind, offset, size, names in sections
            if kind == _SHT_DYNAMIC
            for tag, value in struct.iter_unpack("<qQ", read(offset, size))
            if tag == _DT_NEEDED
        ]


def refusal(file: str) -> str:
    """The cause and the cure, or nothing for a library of another kind."""
    try:
        needed = _needed(file)
    except (OSError, struct.error, IndexError):  # The loader has its own words for that.
        return ""
    library = next(filter(_GPUS_LIBRARY.fullmatch, needed), None)
    if library is None or any(name.startswith("libwavecheck_") for name in needed):
        return ""
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    words = "--force-reinstall --no-deps --no-binary :all: PACKAGE" if is_installed else "-e FOLDER"
    return (
        f"{file} was built for a real GPU, with {library}; build it again with "
        f"wavecheck exec -- pip install --no-build-isolation {words}"
    )


def _kernels() -> set[tuple[str, str]]:
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    return {(name.partition(".")[0], key) for key in _KEYS for name in registered(key)}


@contextmanager
def loading(name: str, file: str, failure: type[Exception]) -> Iterator[None]:
    """Notes the operators of such a library, or says why it does not load."""
    if not (reason := refusal(file)):
        yield
        return
    before = _kernels()
    try:
        yield
    except failure as error:
        # The program may fall back on other code.
        calls.record_skip(name, reason)
        raise failure(f"wavecheck: {reason}") from error
    refusal_of_operator.update((operator, reason) for operator, _ in _kernels() - before)
