"""Links for an emulated device. A function that nothing defines fails only if it is called."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from wavecheck import emulated
from wavecheck.extension import cache, flags
from wavecheck.extension.cache import Step
from wavecheck.extension.rocm import Rocm

# An extension asks for this version of the glue's symbols, and so gets them even in a process that
# has loaded a GPU's own libraries.
_EXPORTS = "WAVECHECK_ROCM { global: *; };\n"
_PYTHONS = re.compile(r"_?Py")


def _with_paths(*libraries: Path) -> list[str]:
    return [*map(str, libraries), *{f"-Wl,-rpath,{file.parent}": None for file in libraries}]


def glue(cxx: Sequence[str], made: Path, rocm: Rocm) -> Path:
    library, exports = made.with_name("libwavecheck_rocm.so"), made.with_name("exports.map")
    cache.write(exports, _EXPORTS)
    torch = Path(rocm.settings["torch_libraries"])
    needed = _with_paths(
        emulated.library_path(rocm.folder.parent),
        rocm.emulator,
        *(torch / f"lib{name}.so" for name in ("c10", "torch_cpu")),
    )
    options = f"-Wl,-soname,{library.name},--version-script={exports},-Bsymbolic-functions"
    Step(library, [*cxx, "-shared", options, str(made), *needed, "-o"], [made]).update()
    return library


def _absent_functions(command: Sequence[str]) -> dict[str, str]:
    """Each by its symbol. Absent data is left for the loader to name."""
    probe = [*command, "-Wl,--no-undefined,--no-demangle", "-o", os.devnull]
    english = os.environ | {"LC_ALL": "C"}
    said = subprocess.run(probe, capture_output=True, text=True, env=english, check=False).stderr
    found = set(re.findall(r"undefined (?:reference to `|symbol: )([\w.$]+)", said))
    symbols = sorted(symbol for symbol in found if not _PYTHONS.match(symbol))
    names = subprocess.run(
        ["c++filt"], input="\n".join(symbols), capture_output=True, text=True, check=True
    ).stdout.splitlines()
    return {
        symbol: name.partition("(")[0]
        for symbol, name in zip(symbols, names, strict=True)
        if symbol == name or name.removesuffix(" const").endswith(")")
    }


def _refusals(functions: dict[str, str]) -> str:
    text = 'extern "C" void wavecheck_torch_refuse(const char*);\n'
    for number, (symbol, name) in enumerate(functions.items()):
        reason = f"the target calls {name}, which neither its sources nor the emulated device has"
        text += (
            f'[[gnu::visibility("hidden")]] void absent_{number}() asm("{symbol}");\n'
            f"void absent_{number}() {{ wavecheck_torch_refuse({json.dumps(reason)}); }}\n"
        )
    return text


def extension(
    cxx: Sequence[str], words: Sequence[str], glue: Path, rocm: Rocm, output: Path
) -> Path:
    ours = glue, emulated.library_path(rocm.folder.parent), rocm.emulator
    given = [word for word in words if not flags.GPU_LIBRARY.fullmatch(word)]
    first = ["-Wl,--push-state,--no-as-needed", *_with_paths(*ours), "-Wl,--pop-state"]
    command = [*cxx, *first, *given, f"-Wl,-rpath,{rocm.settings['torch_libraries']}"]
    refusals = output.with_suffix(".absent.cpp")
    reads = [*ours, *(Path(word).resolve() for word in given if os.path.isfile(word))]
    step = Step(output, [*command, "-fPIC", str(refusals), "-o"], reads)
    if not step.is_done():
        refusals.write_text(_refusals(_absent_functions(command)))
        step.run()
    return output
