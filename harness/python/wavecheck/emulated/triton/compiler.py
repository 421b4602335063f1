"""Triton's compiler for AMD, which here ends in bitcode for the emulator, and has its own cache."""

import copy
import inspect
import re
import signal
import subprocess
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import triton
from triton import knobs
from triton._C.libtriton import llvm
from triton.backends.amd.compiler import HIPBackend
from triton.compiler import ASTSource
from triton.runtime.cache import FileCacheManager

from wavecheck.emulated.triton import ir_text
from wavecheck.emulated.triton.choices import choices
from wavecheck.errors import Unavailable
from wavecheck.extension import cache as files

_source_hash = ASTSource.hash


def _assemble(text: str) -> subprocess.CompletedProcess[bytes]:
    """In a process of its own, since LLVM aborts on some of what it cannot read."""
    try:
        done = subprocess.run(
            [Compiler.assembler], input=text.encode(), capture_output=True, check=False
        )
    except OSError as error:
        raise Unavailable(f"cannot run {Compiler.assembler}: {error.strerror}") from None
    if done.returncode < 0 and -done.returncode not in (signal.SIGABRT, signal.SIGSEGV):
        raise Unavailable(f"{Compiler.assembler} was killed")
    return done


def _bitcode(text: str, name: str, chip: str) -> bytes:
    """What cannot be read becomes a kernel that the emulator refuses, whoever launches it."""
    done = _assemble(text)
    if done.returncode != 0:
        lines = done.stderr.decode(errors="replace").splitlines()[:2]
        reason = re.sub(r".*error: ", "", ": ".join(map(str.strip, lines)), count=1)[:300]
        what = f"this Triton's IR, which its LLVM cannot read ({reason})"
        done = _assemble(ir_text.refusal(name, chip, what))
    return done.stdout


@cache
def _identity() -> str:
    ours = [Path(file).read_bytes() for file in (__file__, ir_text.__file__)]
    return files.digest(ours, files.stamp(Compiler.assembler))


class Compiler(HIPBackend):
    assembler: ClassVar[Path]

    def hash(self) -> str:
        return f"{self.target}-wavecheck-{_identity()}"

    def parse_options(self, given: dict[str, Any]) -> Any:
        """Keeps `device_assert`, without the assertions against overflow that `debug` brings."""
        if not given.get("debug"):
            given = given | {"debug": True, "sanitize_overflow": False}
        return super().parse_options(given)

    def add_stages(self, stages: dict[str, Any], options: Any, language: Any) -> None:
        choices.admit_new_variant()
        # The emulator has OCKL's functions itself.
        options = copy.copy(options)
        libraries = tuple(pair for pair in options.extern_libs if pair[0] != "ockl")
        object.__setattr__(options, "extern_libs", libraries)
        super().add_stages(stages, options, language)

    @staticmethod
    def make_amdgcn(text: str, metadata: dict[str, Any], options: Any) -> str:
        metadata["name"] = ir_text.kernel_name(text)
        return ir_text.for_emulator(text, options.arch)

    @staticmethod
    def make_hsaco(text: str, metadata: dict[str, Any], options: Any) -> bytes:
        return _bitcode(text, metadata["name"], options.arch)


class _PrivateCache(FileCacheManager):
    """Whatever the user's settings say. A full disk is no fault of the target's."""

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        folder = files.home() / "triton"
        try:
            super().__init__(key if override or dump else str(folder / key), override, dump)
        except OSError as error:
            raise Unavailable(f"cannot keep kernels in {folder}: {error.strerror}") from None

    def put(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().put(*arguments, **options)
        except OSError as error:
            raise Unavailable(f"cannot write in {self.cache_dir}: {error.strerror}") from None


@cache
def _release_key() -> str:
    """Triton's own reads its whole library, of 400 MB or more, in every process."""
    folder = Path(triton.__file__).parent
    parts = sorted(file for pattern in ("*.py", "*.so") for file in folder.rglob(pattern))
    return files.digest(triton.__version__, [(file, files.stamp(file)) for file in parts])


def _hash_with_file(source: Any) -> str:
    """Otherwise a copy of a kernel would get the findings of the file that was compiled first."""
    return str(_source_hash(source)) + files.digest(inspect.getfile(source.fn.fn))


def install(assembler: Path) -> None:
    Compiler.assembler = assembler
    knobs.cache.manager_class = _PrivateCache
    triton.runtime.cache.triton_key = _release_key
    ASTSource.hash = _hash_with_file
    # As for HIP source: the optimiser takes a kernel to be correct, and would remove its faults.
    llvm.optimize_module = lambda *_, **__: None
