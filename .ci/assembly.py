"""assembly.py FOLDER: checks the kernels' gfx942 assembly, which lies under FOLDER.

No kernel may use scratch memory or call a function, and the hot ones must hold their instructions.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LOAD, STORE, MFMA = "global_load_dwordx4", "global_store_dwordx4", "v_mfma_f32_16x16x16"


@dataclass(frozen=True)
class Hot:
    name: str
    """A pattern that the demangled name of at least one kernel matches."""
    loads: int = 1
    """The fewest 16-byte loads in its code."""
    has_mfma: bool = False
    parked_scalars: int = 0
    """The most scalar registers that it may spill. They go to lanes of a vector register."""


def attention(name: str, held_tensors: int, channels: int) -> Hot:
    """Its 256 threads load 64 rows of each held tensor and two panels, 8 channels at a time."""
    tokens = 64 * held_tensors + 2 * (16 if channels > 128 else 32)
    return Hot(
        rf"attention_matrix_{name}_kernel<.*, {channels}>",
        loads=tokens * channels // (8 * 256),
        has_mfma=True,
        parked_scalars=63 if name == "dkdv" or channels > 128 else 0,
    )


HOT = (
    Hot(r"roll_(transpose_)?kernel<unsigned int __vector\(4\)", loads=2),
    Hot(r"rope_kernel<", loads=4),
    Hot(r"sum_chunks<.*Fp32, \(.*Terms\)0>"),
    *(
        attention(name, held_tensors, channels)
        for name, held_tensors in (("forward", 1), ("dq", 2), ("dkdv", 2))
        for channels in (64, 128, 256)
    ),
)


@dataclass(frozen=True)
class Kernel:
    name: str
    code: str
    metadata: str

    def count(self, field: str) -> int:
        return int(re.findall(rf"\.{field}: +(\d+)", self.metadata)[0])


def kernels_in(listing: str) -> Iterator[Kernel]:
    for metadata in re.split(r"^  - \.", listing.partition("amdhsa.kernels:")[2], flags=re.M)[1:]:
        for symbol in re.findall(r"\.symbol: +(\S+)\.kd", metadata):
            code = listing.partition(f"\n{symbol}:")[2].partition(".Lfunc_end")[0]
            name = subprocess.check_output(["c++filt", symbol], text=True).strip()
            yield Kernel(name, code, metadata)


def complaints(kernels: list[Kernel]) -> Iterator[str]:
    for kernel in kernels:
        if kernel.count("private_segment_fixed_size") or kernel.count("vgpr_spill_count"):
            yield f"{kernel.name} spills vector registers, or has other scratch memory"
        if "s_swappc" in kernel.code:
            yield f"{kernel.name} calls a function. Are ROCm's device libraries installed?"
    for hot in HOT:
        matches = [kernel for kernel in kernels if re.search(hot.name, kernel.name)]
        if not matches:
            yield f"no kernel is named like {hot.name}"
        for kernel in matches:
            if (spilt := kernel.count("sgpr_spill_count")) > hot.parked_scalars:
                yield f"{kernel.name} spills {spilt} scalar registers"
            for instruction, least in ((LOAD, hot.loads), (STORE, 1), (MFMA, int(hot.has_mfma))):
                if (count := kernel.code.count(instruction)) < least:
                    yield f"{kernel.name} has {count} of {instruction}, and needs {least}"


def main() -> int:
    listings = sorted(Path(sys.argv[1]).rglob("*.s"))
    kernels = [kernel for file in listings for kernel in kernels_in(file.read_text())]
    found = list(complaints(kernels))
    print("\n".join(found) or f"the gfx942 assembly of {len(kernels)} kernels is sound")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
