"""tidy.py BUILD [PATH...]: runs clang-tidy on every C++ and HIP source, or on those under paths.

A source is read in the unit that the build compiles it in, and a header through the sources that
include it. A release's sources stay as they were written.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GLUE = ROOT / "harness/python/wavecheck/extension/glue"
ROCM = Path(os.environ.get("ROCM_PATH") or "/opt/rocm")


@dataclass
class Unit:
    file: Path
    sources: list[Path]
    flags: list[str]


def built_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags = [word for word in words if word.startswith(("-D", "-I", "-isystem", "-m", "-std="))]
        joined = re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE)
        sources = [Path(name).resolve() for name in joined] if "Unity" in file.parts else [file]
        units.append(Unit(file, sources, flags))
    return units


def lone_unit(build: Path, source: Path) -> Unit:
    """For the examples, and what cmake/Hip.cmake compiles, which no database lists."""
    flags = ["-std=c++20", f"-I{ROOT}", f"-idirafter{ROCM}/include", "-D__HIP_PLATFORM_AMD__"]
    if source.is_relative_to(ROOT / "examples") or "torch_source" in source.parts:
        flags += [f"-I{ROOT}/include", f"-isystem{min(build.glob('torch-*'))}"]
    if source.suffix == ".hip":
        flags += ["-x", "hip", "--offload-arch=gfx942", "--cuda-device-only", "-nogpulib"]
        flags += [] if ROCM.exists() else ["--rocm-path=/usr"]
    return Unit(source, [source], flags)


def glue_unit(build: Path) -> Unit:
    """hipify ports the glue of extensions with PyTorch's headers, so it is read in that form."""
    lay_out = (
        "import sys, pathlib; from wavecheck.extension.rocm import Rocm;"
        "rocm = Rocm.lay_out(pathlib.Path(sys.argv[1])); rocm.fill();"
        "print(rocm.include, rocm.settings['torch_headers'], sep='\\n')"
    )
    cache = (build / "CMakeCache.txt").read_text()
    python = re.findall(r"^WAVECHECK_PYTHON:\w+=(.*)", cache, re.MULTILINE)[0]
    ported, headers = subprocess.check_output(
        [python, "-c", lay_out, build], cwd=ROOT / "harness/python", text=True
    ).splitlines()
    flags = ["-std=c++20", "-D__HIP_PLATFORM_AMD__", "-DUSE_ROCM", "-DAT_PER_OPERATOR_HEADERS"]
    # Each folder is a system one, but for the two ported files.
    flags += [f"-I{ROOT}", f"-isystem{ported}", f"-isystem{headers}"]
    flags += [f"--no-system-header-prefix={name}/hip/wavecheck_" for name in ("ATen", "c10")]
    return Unit(GLUE / "library.cpp", sorted(GLUE.glob("*.cpp")), flags)


def passes(unit: Unit) -> bool:
    # Release 22 is several times as quick, since it passes over system headers. It cannot read the
    # device side of Debian's HIP.
    tidy = "clang-tidy-19" if unit.file.suffix == ".hip" else "clang-tidy-22"
    checks = "-bugprone-suspicious-include"
    if any(source.parent in (ROOT / "harness/emulator/runtime", GLUE) for source in unit.sources):
        # HIP's headers name their parameters in another style, and differently in each release.
        checks += ",-readability-inconsistent-declaration-parameter-name"
    options = ["--quiet", f"--config-file={ROOT}/.clang-tidy"]
    if unit.file.parent == GLUE:
        # PyTorch dictates the names, and its releases differ in which functions are virtual.
        checks += ",-readability-identifier-naming,-modernize-use-override"
        options.append("--header-filter=/hip/wavecheck_")
    options.append(f"--checks={checks}")
    ran = subprocess.run(
        [tidy, *options, unit.file, "--", *unit.flags], capture_output=True, text=True, check=False
    )
    if ran.returncode != 0:
        print(ran.stdout, ran.stderr, flush=True)
    return ran.returncode == 0


def main() -> None:
    build, paths = Path(sys.argv[1]).resolve(), sys.argv[2:]
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    left = {
        ROOT / name for name in names if re.match(r"(?!fixtures/released/).*\.(cpp|hip)$", name)
    }
    if not left:
        sys.exit(f"there is no C++ or HIP source under: {' '.join(paths)}")
    units = []
    glue = [glue_unit(build)] if any(source.parent == GLUE for source in left) else []
    for unit in built_units(build) + built_units(build / "shared") + glue:
        if left.intersection(unit.sources):
            left.difference_update(unit.sources)
            units.append(unit)
    for source in sorted(left):
        if source.name == "cuda.cpp":
            print(f"{source} is not checked: this build has no CUDA")
        else:
            units.append(lone_unit(build, source))
    units.sort(key=lambda unit: -len(unit.sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(list(pool.map(passes, units)).count(False) > 0)


if __name__ == "__main__":
    main()
