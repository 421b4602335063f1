"""Keeps hipify from source that is HIP already. It would spoil `#define cudaFree hipFree`."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from wavecheck.extension import cache, flags
from wavecheck.extension.recipe import Recipe

# PyTorch's loader defines these for the sake of ported source, and a plain HIP build does not.
_PORTING_MACROS = ("HIPBLAS_V2", "__HIP_NO_HALF_OPERATORS__", "__HIP_NO_HALF_CONVERSIONS__")


def unported(recipe: Recipe, folder: Path) -> Recipe:
    """The same recipe, over files in `folder` that include its sources.

    PyTorch's loader always runs hipify, which follows neither a flag nor a name in a macro.
    """
    top = os.path.commonpath([source.parent for source in recipe.sources])
    includers = {folder / source.relative_to(top): source for source in recipe.sources}
    for file, source in includers.items():
        cache.write(file, f'#define WAVECHECK_SOURCE "{source}"\n#include WAVECHECK_SOURCE\n')

    def completed(given: tuple[str, ...], *more: str) -> tuple[str, ...]:
        words = flags.with_paths(shlex.split(" ".join(given)), os.path.abspath)
        folders = (f"-I{path}" for path in recipe.include_paths)
        undone = (f"-U{macro}" for macro in _PORTING_MACROS)
        return tuple(map(shlex.quote, [*undone, *words, *folders, *more]))

    return replace(
        recipe,
        sources=tuple(includers),
        cflags=completed(recipe.cflags),
        cuda_cflags=completed(recipe.cuda_cflags, f"-ffile-prefix-map={top}/="),
        include_paths=(),
    )
