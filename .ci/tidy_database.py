"""tidy_database.py BUILD FOLDER SOURCE...: writes the compile_commands.json that clang-tidy reads.

FOLDER/units lists what to check: sources, and batches of them. Much of clang-tidy's time goes into
the libraries' headers, so they are precompiled. A unit gets only headers that it includes anyway.
"""

import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy_batches import Flags, write_batches

CLANG = "clang++-22"
# A source gets the first of these sets that it includes in full.
HEADER_SETS = [
    names.split()
    for names in (
        "ATen/core/Tensor.h gmock/gmock.h",
        "ATen/core/Tensor.h",
        "gmock/gmock.h nlohmann/json.hpp",
        "gmock/gmock.h",
        "gtest/gtest.h",
        "llvm/IR/Module.h",
        "nlohmann/json.hpp",
        "fmt/format.h algorithm functional memory optional vector",
        "fmt/format.h vector",
        "algorithm functional memory optional string vector",
        "string vector",
    )
]
# Making one takes as long as it then saves on about this many sources.
FEWEST_SOURCES = 3
# The options that change what a source means. The rest would only keep sources from sharing.
KEPT_OPTIONS = ("-D", "-I", "-m", "-std=")


def meaningful(command: str) -> Flags:
    words = iter(shlex.split(command))
    flags = []
    for word in words:
        if word == "-isystem":
            flags.append(word + next(words))
        elif word.startswith(KEPT_OPTIONS):
            flags.append(word)
    return flags


def flags_by_source(build: Path, sources: list[str]) -> dict[str, Flags]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {entry["file"]: entry["command"] for entry in reversed(entries)}
    root = Path.cwd()
    rocm = os.environ.get("ROCM_PATH") or "/opt/rocm"
    flags = {}
    for source in sources:
        path = str(root / source)
        if path in commands:
            flags[path] = meaningful(commands[path])
            continue
        # What cmake/Hip.cmake compiles is not in the build's database.
        flags[path] = ["-std=c++20", f"-I{root}", f"-idirafter{rocm}/include"]
        flags[path].append("-D__HIP_PLATFORM_AMD__")
        if source.startswith("examples/"):
            flags[path] += [f"-I{root}/include", f"-isystem{min(build.glob('torch-*'))}"]
    return flags


def write_database(file: Path, flags: dict[str, Flags]) -> None:
    entries = [
        {"directory": str(file.parent), "file": path, "arguments": [CLANG, *own, "-c", path]}
        for path, own in flags.items()
    ]
    file.write_text(json.dumps(entries, indent=1))


def included_files(database: Path) -> dict[str, list[str]]:
    """A source that cannot be scanned is left out. clang-tidy will say what is wrong with it."""
    scan = ["clang-scan-deps-22", "-format=experimental-full", f"-compilation-database={database}"]
    answer = subprocess.run(scan, capture_output=True, text=True, check=False).stdout
    units = json.loads(answer)["translation-units"] if answer else []
    return {job["input-file"]: job["file-deps"] for unit in units for job in unit["commands"]}


def locate(name: str, files: list[str]) -> str | None:
    """The path of <name>. It is the shortest, as libstdc++ also has the likes of debug/vector."""
    return min((file for file in files if file.endswith(f"/{name}")), key=len, default=None)


def without_own_macros(group: list[Flags]) -> Flags:
    """The first source's flags, less the macros that some other source lacks."""
    return [f for f in group[0] if not f.startswith("-D") or all(f in other for other in group)]


def precompile(output: Path, headers: list[str], flags: Flags) -> None:
    text = output.with_suffix(".h")
    text.write_text("".join(f"#include <{name}>\n" for name in headers))
    command = [CLANG, *flags, "-x", "c++-header", "-fpch-instantiate-templates"]
    subprocess.run([*command, text, "-o", output], check=True)


def main() -> None:
    build, folder = map(Path, sys.argv[1:3])
    database = folder / "compile_commands.json"
    singles = flags_by_source(build, sys.argv[3:])
    flags = write_batches(folder, singles)
    (folder / "units").write_text("".join(f"{unit}\n" for unit in flags))
    write_database(database, flags)

    groups = defaultdict(list)
    for source, files in included_files(database).items():
        for index, names in enumerate(HEADER_SETS):
            if all(locate(name, files) for name in names):
                features = tuple(flag for flag in flags[source] if flag.startswith("-m"))
                groups[index, features].append(source)
                break

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = []
        for (index, _), sources in groups.items():
            if len(sources) < FEWEST_SOURCES:
                continue
            output = folder / f"headers-{len(jobs)}.pch"
            shared = without_own_macros([flags[source] for source in sources])
            jobs.append(pool.submit(precompile, output, HEADER_SETS[index], shared))
            for source in sources:
                flags[source] += ["-include-pch", str(output)]
        for job in jobs:
            job.result()
    write_database(database, singles | flags)


if __name__ == "__main__":
    main()
