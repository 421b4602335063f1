"""The Python half of glue/router.cpp: loads what the calls of a case turn out to need."""

import ctypes
import platform
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torchgen

from wavecheck import checkout
from wavecheck.device import current_device
from wavecheck.errors import Unavailable, Unsupported, UsageError, describe
from wavecheck.extension import cache
from wavecheck.extension.rocm import Rocm
from wavecheck.passes import Call
from wavecheck.torch_source import choice, porting, wrappers
from wavecheck.torch_source.build import STUB, Builder, demangled
from wavecheck.torch_source.definitions import Definitions, library_needed_by, plain_name
from wavecheck.torch_source.tree import Tree

_Choose = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_char_p, ctypes.c_bool)
_Find = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_char_p)


def _address(library: ctypes.CDLL, symbol: str) -> int:
    """0 if it has none."""
    return ctypes.cast(getattr(library, symbol, 0), ctypes.c_void_p).value or 0


class Kernels:
    def __init__(self, folder: Path) -> None:
        device = current_device()
        if device is None or device.backend != "emu":
            raise Unavailable("PyTorch's source is built only by a worker of an emulated device")
        self._rocm = rocm = Rocm.of(device.build)
        self._tree = tree = Tree(folder)
        packaged = Path(torchgen.__file__).with_name("packaged")
        tree.require_match(torch.__version__, Path(rocm.settings["torch_headers"]), packaged)
        if platform.machine() != "x86_64":
            raise Unavailable("PyTorch's source is built only on x86-64, as ROCm is")

        identity = cache.digest(folder, torch.__file__, torch.__version__, device.build)
        self._folder = cache.default_root() / f"pytorch-{identity}"
        self._wrappers = wrappers.generate(tree, self._folder / "wrappers")
        self._ported = porting.port(tree, self._folder / "ported")
        self._definitions = Definitions(tree.gpu_files)
        self._libraries: dict[Path, ctypes.CDLL | str] = {}
        """By their source. A text says why one could not be built."""
        self._found: dict[str, int] = {}
        self._subject = ""
        self._was_reached = False
        objects = self._folder / rocm.folder.name.replace("rocm", "objects")  # For each release.
        try:
            self._builder = Builder(tree, self._ported.folder, objects, rocm, device.architecture)
            self._router = ctypes.CDLL(str(self._builder.router(self._definitions.stubs)))
        except (UsageError, OSError) as error:
            raise Unavailable(f"cannot build against this PyTorch: {error}") from None
        self._take_over()

    def _take_over(self) -> None:
        router = self._router
        self._hooks = (
            _Choose(partial(self._answer, self._choose)),
            _Find(partial(self._answer, self._find)),
        )
        router.wavecheck_source_attach(*self._hooks)
        router.wavecheck_source_launches.restype = ctypes.c_size_t
        router.wavecheck_source_slot.restype = ctypes.POINTER(ctypes.c_size_t)
        for name, root in self._wrappers.roots.items():
            if choice.can_be_built(name, root):
                router.wavecheck_source_route(f"aten::{name}".encode())
        for stub in self._definitions.stubs:
            if slot := self._slot(stub):
                slot[0] = _address(router, STUB + stub)

    def _slot(self, stub: str) -> Any:
        """Where the DispatchStub keeps its GPU kernel. Null if libtorch has no such stub."""
        address = _address(self._router, f"_ZN2at6native{len(stub)}{stub}E")
        return self._router.wavecheck_source_slot(ctypes.c_void_p(address)) if address else None

    def _answer(self, question: Callable[..., int], name: bytes, *more: object) -> int:
        """No exception can cross ctypes, so the router throws in its place."""
        try:
            return question(name.decode(), *more)
        except BaseException as error:
            reason = str(error) if isinstance(error, Unavailable) else describe(error)
            self._router.wavecheck_source_decline(reason.encode(errors="replace"))
            return 0

    def _load(self, source: Path, build: Callable[[Path], Path], what: str) -> ctypes.CDLL:
        if source not in self._libraries:
            try:
                self._libraries[source] = ctypes.CDLL(str(build(source)))
            except (UsageError, OSError) as error:
                self._libraries[source] = f"cannot build {what}: {error}"
        library = self._libraries[source]
        if isinstance(library, str):
            raise Unavailable(library)
        return library

    def _load_wrappers(self, root: str) -> ctypes.CDLL:
        source = self._wrappers.source(root)
        return self._load(source, self._builder.wrappers, f"the wrappers of {root}")

    def _load_file(self, file: str) -> ctypes.CDLL:
        if library := library_needed_by(file.removeprefix("aten/src/ATen/")):
            raise Unavailable(f"PyTorch's kernel needs {library}, which the emulator lacks")
        source = self._ported.folder / self._ported.files[file]
        return self._load(source, self._builder.kernels, file)

    def _choose(self, name: str, is_nested: bool) -> bool:
        name = name.removeprefix("aten::")
        root = self._wrappers.roots[name]
        if not choice.runs_own_kernel(self._subject, name, root, is_nested):
            return False
        self._load_wrappers(root)
        self._was_reached = True
        return True

    def _find(self, symbol: str) -> int:
        if symbol not in self._found:
            self._found[symbol] = self._search(symbol)
        return self._found[symbol]

    def _search(self, symbol: str) -> int:
        if symbol.startswith(STUB):
            stub = symbol.removeprefix(STUB)
            self._load_file(self._definitions.stubs[stub])
            kernel: int = self._slot(stub)[0]
            if kernel == _address(self._router, symbol):
                raise Unavailable(f"PyTorch registers no kernel for {stub} under ROCm")
            return kernel
        function = plain_name(demangled([symbol])[0])
        # PyTorch's host code may call a wrapper directly, as in at::cuda::sum_out.
        root = function.removeprefix("at::cuda::").removesuffix("_outf").removesuffix("_out")
        root = root.removesuffix("_")
        is_wrapper = function.startswith("at::cuda::") and root in self._wrappers.roots.values()
        if is_wrapper and (address := _address(self._load_wrappers(root), symbol)):
            return address
        for file in self._definitions.of(function):
            if address := _address(self._load_file(file), symbol):
                return address
        if library := library_needed_by(function):
            raise Unavailable(f"PyTorch's kernel needs {library}, which the emulator lacks")
        raise Unavailable(
            f"PyTorch's kernel calls {function}, which is in none of ATen's GPU files"
        )

    def demanded(self, op: str, call: Call) -> Call:
        """A call of `op` that declines its case, unless it launches a kernel or has no elements."""

        def launching(values: Mapping[str, Any]) -> Any:
            self._subject, self._was_reached = op, False
            is_empty = any(torch.is_tensor(v) and v.numel() == 0 for v in values.values())
            before = self._router.wavecheck_source_launches()
            results = call(values)
            if self._router.wavecheck_source_launches() > before or (
                is_empty and self._was_reached
            ):
                return results
            raise Unsupported("PyTorch launched no kernel of the operator's own")

        return launching

    def added_to(self, build: dict[str, Any]) -> dict[str, Any]:
        """The source stands for what is built from it, whose bytes depend on local paths."""
        tree, folder = self._tree, self._folder.resolve()
        commit = checkout.commit_of(tree.version_file)
        source = {"name": "PyTorch's source", "version": tree.version, "commit": commit}
        files = [file for file in build["files"] if not Path(file["path"]).is_relative_to(folder)]
        headers = {"name": "ROCm headers", "version": self._rocm.version(), "commit": ""}
        return {
            "backend": f"{build['backend']}, GPU kernels from source",
            "components": [*build["components"], source, headers],
            "files": [*files, {"name": "PyTorch's GPU files", "path": str(self._ported.hashes)}],
        }
