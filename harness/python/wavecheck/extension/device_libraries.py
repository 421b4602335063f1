"""AMD's math library, for the functions that the emulator does not compute itself."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from wavecheck.extension import cache
from wavecheck.extension.rocm import Rocm

# Its switches. Of the chip it asks only what every emulated one can answer alike.
_FILES = (
    "ocml",
    "oclc_daz_opt_off",
    "oclc_finite_only_off",
    "oclc_unsafe_math_off",
    "oclc_correctly_rounded_sqrt_on",
    "oclc_isa_version_90a",
)


def link_flags(compiler: Sequence[str], rocm: Rocm) -> list[str]:
    """Nothing if there is no library that the compiler can read, as it may be older than ROCm's."""
    files = [rocm.real() / f"amdgcn/bitcode/{name}.bc" for name in _FILES]
    flags = [
        word
        for file in filter(os.path.isfile, files)
        for word in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(file))
    ]
    identity = cache.digest(compiler, [cache.stamp(file) for file in (Path(compiler[0]), *files)])
    verdict = rocm.folder / "views" / f"{identity}.status"
    if not verdict.exists():
        probe = [*compiler, *flags, "-nogpuinc", "-c", os.devnull, "-o", os.devnull]
        cache.write(
            verdict, str(subprocess.run(probe, capture_output=True, check=False).returncode)
        )
    return flags if verdict.read_text() == "0" else []
