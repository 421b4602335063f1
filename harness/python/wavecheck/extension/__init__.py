"""Builds the source of a PyTorch extension for the device that the target runs on."""

import itertools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wavecheck.device import Device, current_device
from wavecheck.errors import UsageError
from wavecheck.extension import cache
from wavecheck.extension.driver import OBJECTS, kept_library
from wavecheck.extension.finished import Finished, circumstances
from wavecheck.extension.mirror import copies_in, mirrored
from wavecheck.extension.recipe import Recipe, has_kernels
from wavecheck.extension.rocm import Rocm
from wavecheck.extension.unported import unported
from wavecheck.provenance import note_build_folder, note_version

Place = str | os.PathLike[str]


def load(
    name: str,
    sources: Place | Sequence[Place],
    extra_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_sycl_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[Place] | None = None,
    build_directory: Place | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    is_standalone: bool = False,
    keep_intermediates: bool = True,
    compile_commands: Place | None = None,
    hipify: bool = True,
) -> Any:
    """As `torch.utils.cpp_extension.load`, also for emulated devices (docs/how-to/extensions.md).

    Returns the module, or without `is_python_module` the path of the library that it has loaded.
    `hipify=False` is for a project whose own ROCm build compiles its source as it is.
    """
    import torch

    recipe = Recipe(
        name,
        _paths([sources] if isinstance(sources, str | os.PathLike) else sources),
        tuple(extra_cflags or ()),
        tuple(extra_cuda_cflags or ()),
        tuple(extra_ldflags or ()),
        _paths(extra_include_paths or ()),
        with_cuda,
        is_python_module,
    )
    _check(recipe)
    if compile_commands is not None:
        recipe = recipe.with_flags_of(Path(compile_commands))
    if with_sycl or extra_sycl_cflags or is_standalone:
        raise UsageError("wavecheck.load builds neither SYCL nor a standalone program")
    device = current_device()
    if device is not None and device.backend == "cpu" and recipe.uses_gpu:
        raise UsageError(
            f"{name} has GPU source, which the device cpu cannot run; "
            "use an emulated device, as in --device emu:gfx942, or a GPU"
        )

    root = Path(build_directory).absolute() if build_directory else cache.default_root()
    is_emulated = device is not None and device.backend == "emu"
    identity = cache.digest(recipe, sys.version, torch.__file__, torch.__version__)
    folder = root / f"{name}-{identity}"
    note_build_folder(folder)
    with cache.locked(folder):
        if not hipify and torch.version.hip:
            recipe = unported(recipe, folder / "unported")
        if device is None or not is_emulated:
            return _hand_over(recipe, folder / "native", verbose, keep_intermediates)
        return _load_emulated(recipe, folder, device, hipify, verbose)


def _paths(places: Sequence[Place]) -> tuple[Path, ...]:
    return tuple(Path(os.path.abspath(place)) for place in places)


def _check(recipe: Recipe) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", recipe.name, re.ASCII):
        raise UsageError(f"'{recipe.name}' cannot name an extension: use letters, digits and _")
    if not recipe.sources:
        raise UsageError(f"{recipe.name} has no sources")
    for source in recipe.sources:
        if not source.is_file():
            raise UsageError(f"{source}, a source of {recipe.name}, is not a file")
        if has_kernels(source) and not recipe.uses_gpu:
            raise UsageError(f"{source} is GPU source, but with_cuda is False")


def _load_emulated(
    recipe: Recipe, folder: Path, device: Device, hipify: bool, verbose: bool
) -> Any:
    rocm = Rocm.of(device.build)
    if recipe.uses_gpu:
        rocm.fill()
        note_version("HIP headers of extensions", rocm.version())
    copies = list(recipe.sources)
    if hipify:
        recipe = mirrored(recipe, folder / "emulated/source")
        copies = copies_in(folder / "emulated/source")
    library = kept_library(folder / "objects", recipe.name, device.architecture)
    finished = Finished(library, circumstances(recipe, copies, rocm))
    if finished.is_good():
        return finished.load(recipe)
    loaded = _build_emulated(recipe, folder, verbose)
    # PyTorch gives a second build in one process another name, and host code is linked as usual.
    if (folder / f"emulated/{recipe.name}.so").resolve() == library.resolve():
        finished.note(loaded)
    return loaded


def _build_emulated(recipe: Recipe, folder: Path, verbose: bool) -> Any:
    build = folder / "emulated"
    # ninja knows neither the chip nor what GPU source includes, so the driver judges every step.
    for output in (*build.glob("*.o"), *build.glob("*.so")):
        output.unlink()
    os.environ[OBJECTS] = str(folder / "objects")
    try:
        return _hand_over(recipe, build, verbose, keep_intermediates=True)
    except OSError as error:
        raise UsageError(f"cannot load {recipe.name}: {error.__cause__ or error}") from None
    except RuntimeError as error:
        if not str(error).startswith("Error building extension"):
            raise
        log = folder / "failure.log"
        log.write_text(str(error))
        cause = _first_error(str(error))
        raise UsageError(f"cannot build {recipe.name}: {cause} (more is in {log})") from None
    finally:
        del os.environ[OBJECTS]


# It joins a launch to an `else`, and pads the grid of one that has a < with four more arguments.
_GARBLED_LAUNCH = re.compile(
    r"\whipLaunchKernelGGL|hipLaunchKernelGGL\(\( *if\b|hipLaunchKernelGGL\(\(.*<.*(, 0){4},"
)


def _first_error(from_ninja: str) -> str:
    """The run's last word is one line, which cannot hold a compiler's whole message."""
    # ninja also prints each command.
    said = from_ninja.partition("\nFAILED: ")[2].splitlines()[2:]
    next_step = re.compile(r"\[\d+/\d+\] |ninja: ")
    lines = list(itertools.takewhile(lambda line: not next_step.match(line), said))
    errors = [at for at, line in enumerate(lines) if re.search(r":\d+: (fatal )?error: ", line)]
    if not errors:
        return " ".join(lines) or "ninja failed"
    first, *notes = lines[errors[0] : (*errors, None)[1]]
    if any(_GARBLED_LAUNCH.search(line) for line in notes):
        return (
            f"{first}; PyTorch's hipify has garbled this launch, as it would on ROCm: put it in "
            "braces, and move each < or << of its grid into a variable"
        )
    # An error in a library's template is the fault of the line that asked for it.
    askers = re.findall(r"^(.*?:\d+:\d+): note: in instantiation", "\n".join(notes), re.MULTILINE)
    return f"{first}, as used at {askers[-1]}" if askers else first


def _hand_over(recipe: Recipe, folder: Path, verbose: bool, keep_intermediates: bool) -> Any:
    from torch.utils import cpp_extension

    folder.mkdir(exist_ok=True)
    # PyTorch's lock is a file, which outlives a worker that was killed. Ours is held instead.
    (folder / "lock").unlink(missing_ok=True)
    return cpp_extension.load(
        recipe.name,
        [str(source) for source in recipe.sources],
        extra_cflags=list(recipe.cflags),
        extra_cuda_cflags=list(recipe.cuda_cflags),
        extra_ldflags=list(recipe.ldflags),
        extra_include_paths=[str(path) for path in recipe.include_paths],
        build_directory=str(folder),
        verbose=verbose,
        with_cuda=recipe.with_cuda,
        is_python_module=recipe.is_python_module,
        keep_intermediates=keep_intermediates,
    )
