"""hipcc and c++ for an emulated device. GPU source keeps its IR, as in cmake/Hip.cmake."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from wavecheck.errors import Unavailable, UsageError
from wavecheck.extension import cache, device_libraries, flags, linking, search_path
from wavecheck.extension.cache import Step
from wavecheck.extension.rocm import CHIP, GLUE, SOURCES, Rocm

OBJECTS = "WAVECHECK_OBJECTS"
"""The variable that names a folder in which outputs are kept, for every chip."""
_SOURCE = re.compile(r"[^-].*\.(c|cc|cpp|cxx|cu|cuh|hip)")
_CLANG_FLAGS = (
    "-fclang-abi-compat=17",  # Later versions name some templates otherwise than libtorch's GCC.
    "-Wno-deprecated-declarations",
    "-Wno-unused-result",
    "-Wno-unused-value",
    "-ferror-limit=3",
)
# The header must come after any that tests the real version. Later compilers pass __fp16 by value.
_AS_CLANG_20 = (
    f"-include{GLUE / 'clang_version.h'}",
    *("-Xclang", "-fnative-half-arguments-and-returns"),
)


def _take(words: list[str], option: str) -> str | None:
    """Removes an option and its value."""
    if option not in words:
        return None
    at = words.index(option)
    value = words[at + 1]
    del words[at : at + 2]
    return value


def kept_library(objects: Path, name: str, chip: str) -> Path:
    return objects / f"{name}.{chip}.so"


class Compilers:
    def __init__(self, rocm: Rocm, objects: Path) -> None:
        self.rocm = rocm
        self.objects = objects
        self.cxx = shlex.split(os.environ.get("WAVECHECK_HOST_CXX", "c++"))
        self.cxx[0] = shutil.which(self.cxx[0]) or self.cxx[0]

    def _searching(self, compiler: Sequence[str], given: Sequence[str]) -> list[str]:
        """Our ROCm's headers come before PyTorch's, of which it has ported some."""
        return [
            f"-isystem{self.rocm.include}",
            *flags.with_paths(given, lambda folder: search_path.cleaned(folder, self.rocm)),
            *search_path.system_flags(compiler, self.rocm),
        ]

    def _step(self, source: Path, suffix: str, command: Sequence[str]) -> Step:
        output = self.objects / f"{source.stem}-{cache.digest(source.absolute())}.{suffix}"
        step = Step(output, [*command, "-c", str(source), "-o"], [source], compiles=True)
        step.update()
        return step

    def host_code(self, source: Path, given: Sequence[str]) -> Step:
        searching = self._searching([*self.cxx, "-x", "c++"], given)
        return self._step(source, "o", [*self.cxx, *searching])

    def gpu_code(self, source: Path, given: Sequence[str], chip: str) -> Step:
        tools, rocm = self.rocm.settings, self.rocm
        clang = [*tools["clang"], f"--rocm-path={rocm.folder}", f"--hip-version={rocm.version()}"]
        device = [f"--offload-arch={tools['architectures'][chip]}", *tools["device_side"]]
        unit = cache.digest(source)
        common = [
            *clang,
            *_CLANG_FLAGS,
            *(f"-cuid={unit}", "-Xclang", f"-cuid={unit}"),
            *([f"-include{GLUE / 'syncwarp.h'}"] if rocm.version_numbers() < (7,) else []),
            *self._searching([*clang, *device], flags.for_clang(given)),
        ]
        device += device_libraries.link_flags([*clang, *device], rocm)
        device.append(f"-include{GLUE / 'dpp.h'}")
        last = () if rocm.version_numbers() < (7,) else _AS_CLANG_20
        code = self._step(source, f"{chip}.bc", [*common, "-O2", *device, *last]).output
        # The host's side is the same for every chip, and is not worth optimising.
        host = self._step(source, "o", [*common, *tools["host_side"], *last]).output
        command = [*tools["objcopy"], f"--update-section=.hip_fatbin={code}", str(host)]
        joined = Step(code.with_suffix(".o"), command, [host, code])
        joined.update()
        return joined

    def glue(self) -> Path:
        """It defines what PyTorch's GPU libraries would."""
        rocm, lib = self.rocm, self.rocm.folder / "lib"
        given = [
            *("-std=c++20", "-fPIC", "-w", "-D__HIP_PLATFORM_AMD__=1", "-DUSE_ROCM=1"),
            *("-DAT_PER_OPERATOR_HEADERS", f"-I{SOURCES}"),
            f"-isystem{rocm.settings['torch_headers']}",
        ]
        with cache.locked(lib):
            made = Compilers(rocm, lib).host_code(GLUE / "library.cpp", given).output
            return linking.glue(self.cxx, made, rocm)


def _run(rocm: Rocm, program: str, words: list[str]) -> None:
    if program == "hipcc" and words == ["--version"]:
        print(f"HIP version: {rocm.version()}", flush=True)
    sources = [word for word in words if _SOURCE.fullmatch(word) and os.path.isfile(word)]
    links_gpu = "-shared" in words and any(map(flags.GPU_LIBRARY.fullmatch, words))
    is_rocm = program == "hipcc" or any("__HIP_PLATFORM_AMD__" in word for word in words)
    compiles = is_rocm and "-c" in words and len(sources) == 1
    if "-o" not in words or not (compiles or links_gpu):
        other = Compilers(rocm, Path()).cxx if program == "c++" else rocm.settings["clang"][:1]
        sys.exit(subprocess.run([*other, *words], check=False).returncode)

    output = Path(str(_take(words, "-o")))
    # setuptools packs all that lies beside a library, so what is kept of one goes with its objects.
    beside = output if compiles else next((Path(w) for w in words if w.endswith(".o")), output)
    objects = Path(os.environ.get(OBJECTS) or beside.parent / "emulated").absolute()
    objects.mkdir(exist_ok=True)
    compilers, chip = Compilers(rocm, objects), os.environ[CHIP]
    rocm.fill()
    if compiles:
        rule = _take(words, "-MF")
        given = [word for word in words if word not in ("-c", "-MD", "-MMD", *sources)]
        source = Path(sources[0]).absolute()
        if program == "hipcc":
            step = compilers.gpu_code(source, given, chip)
        else:
            step = compilers.host_code(source, ["-g1", *given])  # For the lines of findings.
        if rule is not None:
            step.write_rule(Path(rule), output)
        made = step.output
    else:
        kept = kept_library(objects, output.stem, chip)
        made = linking.extension(compilers.cxx, words, compilers.glue(), rocm, kept)
    output.unlink(missing_ok=True)
    if OBJECTS in os.environ:
        output.symlink_to(made)
    else:
        shutil.copy(made, output)


def main(folder: str, program: str, *words: str) -> None:
    try:
        _run(Rocm(Path(folder)), program, list(words))
    except (UsageError, Unavailable) as error:
        sys.exit(str(error))
