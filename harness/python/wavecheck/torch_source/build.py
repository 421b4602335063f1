"""Builds each file into a library of its own, whose calls of other files are bound on first use."""

import ctypes
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wavecheck.extension import cache, linking
from wavecheck.extension.driver import Compilers
from wavecheck.extension.rocm import SOURCES, Rocm
from wavecheck.torch_source.tree import Tree

_GLUE = Path(__file__).parent / "glue"
# Those of cmake/Dependencies.cmake, in a release build.
_MACROS = (
    *("__HIP_PLATFORM_AMD__=1", "USE_ROCM", "CUDA_HAS_FP16=1", "NDEBUG", "AT_PER_OPERATOR_HEADERS"),
    *("__HIP_NO_HALF_OPERATORS__=1", "__HIP_NO_HALF_CONVERSIONS__=1", "HIPBLAS_V2"),
    *("HIP_NEW_TYPE_ENUMS", "HIP_ENABLE_WARP_SYNC_BUILTINS", "TORCH_HIP_BUILD_MAIN_LIB"),
    "THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_HIP",
)
STUB = "wavecheck_stub_"
"""With a DispatchStub's name after it, the symbol that stands for its kernel."""


def demangled(symbols: Iterable[str]) -> list[str]:
    text = "\n".join(symbols)
    done = subprocess.run(["c++filt"], input=text, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def _stand_ins(symbols: Iterable[str], *, hidden: bool) -> str:
    """Assembly for functions that pass their own name to glue/late_call.S."""
    text = '.section .note.GNU-stack,"",@progbits\n'
    for symbol in symbols:
        text += (
            f'.section .rodata\n1: .asciz "{symbol}"\n.text\n.globl {symbol}\n'
            + (f".hidden {symbol}\n" if hidden else "")
            + f".type {symbol},@function\n{symbol}:\n"
            "  leaq 1b(%rip), %r11\n  jmp *wavecheck_late_call@GOTPCREL(%rip)\n"
        )
    return text


class Builder:
    """Its methods raise UsageError if a compiler fails. Workers may share a folder."""

    def __init__(self, tree: Tree, ported: Path, folder: Path, rocm: Rocm, chip: str) -> None:
        self._folder, self._rocm, self._chip = folder, rocm, chip
        rocm.fill()
        major, minor, *_ = rocm.version_numbers()
        self._flags = [
            f"-std=c++{tree.standard}",
            *("-fPIC", "-w", f"-ffile-prefix-map={tree.folder}/="),
            *(f"-D{macro}" for macro in _MACROS),
            f"-DROCM_VERSION={major * 10000 + minor * 100}",
            f"-DTORCH_HIP_VERSION={major * 100 + minor}",
            *(f"-I{ported}", f"-I{tree.aten}", f"-isystem{rocm.settings['torch_headers']}"),
        ]
        with self._compilers("router") as compilers:
            self._glue = compilers.glue()
        self._present = ctypes.CDLL(str(self._glue))
        self._router: list[str] = []

    @contextmanager
    def _compilers(self, name: str) -> Iterator[Compilers]:
        with cache.locked(self._folder / name):
            yield Compilers(self._rocm, self._folder / name)

    def _link(self, compilers: Compilers, *inputs: Path) -> Path:
        torch = f"-L{self._rocm.settings['torch_libraries']}", "-lc10", "-ltorch_cpu"
        words = ["-shared", "-Wl,-Bsymbolic-functions", *map(str, inputs), *self._router, *torch]
        output = inputs[0].with_suffix(".so")
        return linking.extension(compilers.cxx, words, self._glue, self._rocm, output)

    def _library(self, compilers: Compilers, code: Path) -> Path:
        command = ["nm", "--undefined-only", "--portability", str(code)]
        listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        wanted = [line.split()[0] for line in listed.splitlines() if line.split()[1] == "U"]
        absent = [symbol for symbol in wanted if not hasattr(self._present, symbol)]
        functions = [
            symbol
            for symbol, name in zip(absent, demangled(absent), strict=True)
            if name.removesuffix(" const").endswith(")")
        ]
        stand_ins = code.with_suffix(".s")
        cache.write(stand_ins, _stand_ins(functions, hidden=True))
        return self._link(compilers, code, stand_ins)

    def _with_prelude(self) -> list[str]:
        """Reading those headers would take most of a wrapper's time, so they are precompiled."""
        with self._compilers("prelude") as compilers:
            header = compilers.objects / "prelude.h"
            cache.write(header, (_GLUE / header.name).read_text())
            made = compilers.host_code(header, [*self._flags, "-xc++-header"]).output
            if not (link := header.with_suffix(".h.gch")).is_symlink() or link.readlink() != made:
                link.unlink(missing_ok=True)
                link.symlink_to(made)
        # A compiler does not list the headers that it took from there.
        return [*self._flags, f"-include{header}", f"-DPRELUDE_{cache.digest(cache.stamp(made))}"]

    def router(self, stubs: Iterable[str]) -> Path:
        """It comes first, since the others link it."""
        flags = [*self._flags, "-std=c++20", f"-I{SOURCES}"]
        with self._compilers("router") as compilers:
            stand_ins = compilers.objects / "stubs.s"
            cache.write(stand_ins, _stand_ins((STUB + stub for stub in stubs), hidden=False))
            code = compilers.host_code(_GLUE / "router.cpp", flags).output
            library = self._link(compilers, code, stand_ins, _GLUE / "late_call.S")
        self._router = [str(library)]
        return library

    def wrappers(self, source: Path) -> Path:
        flags = self._with_prelude()
        with self._compilers(f"wrappers/{source.stem}") as compilers:
            return self._library(compilers, compilers.host_code(source, flags).output)

    def kernels(self, source: Path) -> Path:
        with self._compilers(f"kernels/{source.name}") as compilers:
            if source.suffix == ".cpp":
                step = compilers.host_code(source, self._flags)
            else:
                step = compilers.gpu_code(source, self._flags, self._chip)
            return self._library(compilers, step.output)
