"""Python imports this as it starts, under `wavecheck exec`. It waits for PyTorch's import.

It runs in every interpreter that the command starts, so it imports next to nothing.
"""

from __future__ import annotations

import _imp
import os
import site
import sys
from importlib import _bootstrap_external, machinery
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _load_torch(module: ModuleType, run: Callable[[], None]) -> None:
    from wavecheck.suite import start

    start.around_import(module, run)


def _load_pip(_module: ModuleType, run: Callable[[], None]) -> None:
    """pip takes the prefix for its virtual environment, and removes nothing from outside that."""
    os.makedirs(_prefix, exist_ok=True)
    with open(os.path.join(_prefix, "pyvenv.cfg"), "w") as marker:
        marker.write("include-system-site-packages = false\n")
    sys.prefix = sys.exec_prefix = _prefix
    sys.modules.pop("sysconfig", None)
    places = ("target", "prefix", "root", "user")
    options = ("-t", *(f"--{place[:4]}" for place in places))
    if "install" in sys.argv and not (
        any(word.startswith(options) and not word.startswith("--prefe") for word in sys.argv)
        or any(os.environ.get(f"PIP_{place.upper()}") for place in places)
    ):
        os.environ["WAVECHECK_EXEC_INSTALLS"] = "1"
    run()


def _see_private_packages() -> None:
    """They come before those that are installed for real."""
    known, finders = list(sys.path), list(sys.meta_path)
    version = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    site.addsitedir(os.path.join(_prefix, "lib", version, "site-packages"))
    added = [folder for folder in sys.path if folder not in known]
    real = set(map(os.path.abspath, [*site.getsitepackages(), site.getusersitepackages()]))
    at = next((at for at, folder in enumerate(known) if folder in real), len(known))
    sys.path[:] = known[:at] + added + known[at:]
    # An editable installation may bring a finder.
    at = finders.index(machinery.PathFinder)
    editable = [finder for finder in sys.meta_path if finder not in finders]
    sys.meta_path[:] = finders[:at] + editable + finders[at:]


def _prefer_emulated_extensions() -> None:
    """builds.py gives this suffix to an extension that leaves the prefix."""
    suffix = f".{sys.implementation.cache_tag}-{os.path.basename(_prefix)}"
    machinery.EXTENSION_SUFFIXES.insert(0, suffix)
    _imp.extension_suffixes = machinery.EXTENSION_SUFFIXES.copy
    loaders = _bootstrap_external._get_supported_file_loaders()  # type: ignore[attr-defined]
    sys.path_hooks[:] = [
        machinery.FileFinder.path_hook(*loaders) if "FileFinder" in repr(hook) else hook
        for hook in sys.path_hooks
    ]
    sys.path_importer_cache.clear()


def _run_hidden_namesake() -> None:
    here = os.path.dirname(__file__)
    spec = machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != here])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


def _wait_for_imports() -> None:
    """It runs one file of the package, since an import would run many."""
    file = os.path.join(os.path.dirname(__file__), "../../emulated/imports.py")
    imports = ModuleType("imports")
    machinery.SourceFileLoader(imports.__name__, file).exec_module(imports)
    imports.around_import("torch", _load_torch)
    if _prefix:
        imports.around_import("pip._internal.cli.main", _load_pip)


_prefix = os.environ.get("WAVECHECK_EXEC_PREFIX", "")
if "WAVECHECK_EXEC" in os.environ:
    _wait_for_imports()
    if _prefix:
        _prefer_emulated_extensions()
        _see_private_packages()
_run_hidden_namesake()
