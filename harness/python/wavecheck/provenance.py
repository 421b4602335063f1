"""What a target has brought into this process: packages, extensions and a back end.

PyTorch imports and loads more as cases come to need it. That is left out, or else two runs of one
build would differ.
"""

import ctypes
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import BuiltinFunctionType, FrameType, FunctionType, ModuleType
from typing import Any

_TARGET = "wavecheck_target"
"""The module of a target file. An adapter counts as part of it."""
_RECORDED_ELSEWHERE = {"torch", "torchgen", "functorch", "wavecheck", "__main__"}
_LIBRARY = re.compile(r"\.so(\.\d+)*$")

_importers: dict[str, str] = {}
"""By top-level package: the one that imported it first."""
_backends: list[str] = []
_build_folders: set[Path] = set()
_versions: dict[str, str] = {}
_libraries_before: set[Path] = set()


def declare_backend(name: str) -> None:
    """For an adapter, once it has made sure of it. The name has no comma."""
    if name not in _backends:
        _backends.append(name)


def note_build_folder(folder: Path) -> None:
    """A library that is loaded from below it is an extension of the target's."""
    _build_folders.add(folder.resolve())


def note_version(component: str, version: str) -> None:
    """For what the target was built with, and does not import."""
    _versions[component] = version


def _top(module: str) -> str:
    return _TARGET if module.startswith("wavecheck.adapters.") else module.partition(".")[0]


class _ImportWatch:
    """A finder that finds nothing, and notes who asks."""

    @staticmethod
    def find_spec(name: str, path: object = None, _target: object = None) -> None:
        frame: FrameType | None = sys._getframe(1) if path is None else None
        while frame is not None:
            importer = _top(str(frame.f_globals.get("__name__")))
            if "importlib" not in importer:
                _importers[name] = importer
                return
            frame = frame.f_back


def watch() -> None:
    """Call it just before the target is imported."""
    _libraries_before.update(_mapped_libraries())
    sys.meta_path.insert(0, _ImportWatch())


def _mapped_libraries() -> set[Path]:
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    names = {line[line.index("/") :] for line in lines if "/" in line}
    return {Path(name) for name in names if _LIBRARY.search(name)}


def _names(module: object) -> dict[str, Any]:
    """Without getattr, at which a lazy module would import more."""
    try:
        return dict(object.__getattribute__(module, "__dict__"))
    except AttributeError:
        return {}


def _file_of(module: object) -> Path | None:
    file = _names(module).get("__file__")
    return Path(file).resolve() if isinstance(file, str) and os.path.isfile(file) else None


def _held_by(modules: dict[str, object]) -> Iterator[object]:
    for module in modules.values():
        yield from _names(module).values()


def _home_of(value: object) -> str:
    if issubclass(type(value), ModuleType):
        return str(_names(value).get("__name__")).partition(".")[0]
    if type(value) in (FunctionType, BuiltinFunctionType):
        return _top(str(value.__module__))
    return ""


def _targets_modules() -> dict[str, dict[str, object]]:
    """By top-level package: what the target imported, directly or through others."""
    loaded: dict[str, dict[str, object]] = {}
    for name, module in sorted(sys.modules.copy().items()):
        loaded.setdefault(_top(name), {})[name] = module
    reached: dict[str, dict[str, object]] = {}
    waiting = {_TARGET}
    while waiting := (waiting & loaded.keys()) - reached.keys():
        top = waiting.pop()
        reached[top] = loaded[top]
        waiting |= {name for name, importer in _importers.copy().items() if importer == top}
        # PyTorch may have imported it first, as it does NumPy and Triton.
        waiting |= set(map(_home_of, _held_by(loaded[top])))
        waiting -= _RECORDED_ELSEWHERE | sys.stdlib_module_names
    return reached


def _root_of(name: str, file: Path) -> Path:
    """The entry of the search path that a module was found in."""
    depth = name.count(".") + (file.stem == "__init__")
    return file.parents[min(depth, len(file.parents) - 1)]


def _loose_libraries(target: Path, modules: dict[str, object]) -> Iterator[Path]:
    """Those that were loaded by their path."""
    import torch

    torch_folder = Path(torch.__file__).resolve().parent
    yield from (
        file
        for file in (Path(name).resolve() for name in torch.ops.loaded_libraries)
        if not file.is_relative_to(torch_folder)
    )
    for value in _held_by(modules):
        if issubclass(type(value), ctypes.CDLL) and "/" in str(name := _names(value).get("_name")):
            yield Path(str(name)).resolve()
        elif issubclass(type(value), ModuleType) and _home_of(value) not in sys.modules:
            yield from filter(None, [_file_of(value)])
    folders = set(_build_folders)
    if builder := sys.modules.get("torch.utils.cpp_extension"):
        chosen = os.environ.get("TORCH_EXTENSIONS_DIR") or builder.get_default_build_root()
        folders.add(Path(chosen).resolve())
    for file in _mapped_libraries() - _libraries_before:
        is_beside = target.is_file() and file.parent == target.parent
        if is_beside or not folders.isdisjoint(file.parents):
            yield file


def describe(target: str) -> dict[str, Any]:
    """The fields of a Build in harness/case/build.hpp. The caller hashes the files."""
    reached = _targets_modules()
    own = reached.pop(_TARGET, {})
    components = {
        name: {"name": name, "version": version, "commit": ""}
        for name, version in _versions.items()
    }
    names: dict[Path, str] = {}
    mapped = _mapped_libraries()
    for top, modules in sorted(reached.items()):
        from wavecheck.packages import identify  # It takes a while, and most targets need none.

        files = {name: file for name, module in modules.items() if (file := _file_of(module))}
        if not files:
            continue
        first = next(iter(files))
        root = _root_of(first, files[first])
        package = identify(top, root, files[first])
        if package.version or package.commit:
            components[package.name] = {
                "name": package.name,
                "version": package.version,
                "commit": package.commit,
            }
        libraries = (file for file in mapped if file.is_relative_to(root / top))
        for file in (*files.values(), *libraries):
            if _LIBRARY.search(file.name) or not package.is_pinned:
                names[file] = str(file.relative_to(root)) if root in file.parents else file.name

    path = Path(target).resolve()
    for modules in reached.values():
        own |= modules
    for file in sorted(set(_loose_libraries(path, own)) - names.keys() - {path}):
        namesakes = sum(name.partition(" #")[0] == file.name for name in names.values())
        names[file] = f"{file.name} #{namesakes + 1}" if namesakes else file.name
    return {
        "components": list(components.values()),
        "backend": ", ".join(_backends),
        "files": [{"name": name, "path": str(file)} for file, name in names.items()],
    }
