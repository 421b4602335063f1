"""Keeps what is built for an emulated device from where a real GPU's run would find it.

It goes to the device's private prefix. An extension that must go elsewhere, as in an editable
installation, gets a suffix that only a process under `exec` imports.
"""

import contextlib
import functools
import inspect
import json
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from wavecheck.extension import cache

_INSTALLS = "WAVECHECK_EXEC_INSTALLS"
"""It is set while an installer builds for the prefix."""


def _prefix() -> Path:
    return Path(os.environ["WAVECHECK_EXEC_PREFIX"])


def offer_hipcc() -> None:
    """A setup.py may ask the one on the PATH for ROCm's version."""
    link = _prefix() / "bin/hipcc"
    cache.write(link, Path(os.environ["ROCM_HOME"], "bin/hipcc").read_text(), 0o755)


def _before(kind: type, method: str, change: Any) -> None:
    original = getattr(kind, method)

    @functools.wraps(original)
    def changed(command: Any) -> Any:
        change(command)
        return original(command)

    setattr(kind, method, changed)


def _build_privately(build: Any) -> None:
    build.build_base = str(_prefix() / "builds" / cache.digest(os.getcwd()))


def _install_privately(install: Any) -> None:
    # A wheel is made by installing into a root.
    if install.root or install.prefix or install.home or install.user or install.install_lib:
        return
    version = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    install.prefix = str(_prefix())
    install.install_lib = str(_prefix() / "lib" / version / "site-packages")
    install.install_scripts = str(_prefix() / "bin")
    if "install" in install.distribution.commands:
        os.environ[_INSTALLS] = "1"


def _name_extensions(command: Any) -> None:
    def file_name(name: str) -> str:
        usual = Path(type(command).get_ext_filename(command, name))
        in_place = command.inplace or getattr(command, "editable_mode", False)
        if _INSTALLS in os.environ and not in_place:
            return str(usual)
        return str(usual.with_name(usual.name.partition(".")[0] + EXTENSION_SUFFIXES[0]))

    command.get_ext_filename = file_name


def _forget_outputs(command: Any) -> None:
    """Neither setuptools nor ninja knows what GPU source includes, so the driver judges each step.

    An earlier build's extension may have another name, and would be packed beside this one's.
    """
    command.force = True
    for folder in (Path(command.build_temp), Path(command.build_lib)):
        if not folder.is_relative_to(_prefix()):
            continue
        for file in list(folder.rglob("*")):
            is_output = file.name.endswith((".o", ".so")) and file.parent.name != "emulated"
            if is_output and file.is_file():
                file.unlink()


def _build_in_subfolder(cpp_extension: Any) -> None:
    """For a `load` that names its own folder, and so passes over TORCH_EXTENSIONS_DIR."""
    original = cpp_extension._jit_compile

    @functools.wraps(original)
    def compile_apart(*args: Any, **kwargs: Any) -> Any:
        bound = inspect.signature(original).bind(*args, **kwargs)
        folder = Path(bound.arguments["build_directory"])
        if not folder.is_relative_to(_prefix()) and folder.name != "emulated":
            bound.arguments["build_directory"] = str(folder / _prefix().name)
            with contextlib.suppress(FileNotFoundError):  # PyTorch has its own words for that.
                (folder / _prefix().name).mkdir(exist_ok=True)
        return original(*bound.args, **bound.kwargs)

    cpp_extension._jit_compile = compile_apart


def _name_originals(hipify: Any) -> None:
    """Starts each copy that hipify makes with a line that gives findings the user's own lines."""
    port, add_header = hipify.preprocessor, hipify.hip_header_magic
    porting: list[tuple[Path, bool] | None] = []

    def preprocessor(folder: str, name: str, *args: Any, **kwargs: Any) -> Any:
        file = Path(folder, name).absolute()
        parent = os.path.dirname(os.path.relpath(file, folder))
        moves = (
            os.path.dirname(hipify.get_hip_file_path(f"{parent}/x.h".lstrip("/"), True)) != parent
        )
        given = inspect.signature(port).bind(folder, name, *args, **kwargs).arguments
        porting.append((file, moves) if given["is_pytorch_extension"] else None)
        try:
            return port(folder, name, *args, **kwargs)
        finally:
            porting.pop()

    def hip_header_magic(text: str) -> Any:
        if not porting or porting[-1] is None:
            return add_header(text)
        file, moves = porting[-1]
        if not moves and add_header(text) == file.read_text(encoding="utf-8"):
            return text  # It needs no copy.
        name = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        return add_header(f"#line 1 {json.dumps(str(name), ensure_ascii=False)}\n{text}")

    hipify.preprocessor, hipify.hip_header_magic = preprocessor, hip_header_magic


def redirect(cpp_extension: Any) -> None:
    from distutils.command.build import build  # setuptools has put its own in place.

    from setuptools.command.build_ext import build_ext
    from setuptools.command.install import install
    from torch.utils.hipify import hipify_python

    _before(build, "finalize_options", _build_privately)
    _before(install, "finalize_options", _install_privately)
    _before(build_ext, "finalize_options", _name_extensions)
    _before(build_ext, "run", _forget_outputs)
    _build_in_subfolder(cpp_extension)
    _name_originals(hipify_python)
