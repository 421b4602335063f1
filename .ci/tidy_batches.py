"""Joins a folder's sources into few translation units, so that clang-tidy reads their headers once.

Sources whose private names would clash go into different ones. The test for that is rough: a batch
that fails for any reason is checked again a source at a time.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

Flags = list[str]

# More would leave a core idle at the end.
MOST_SOURCES = 12
# What a line that starts in the first column declares, unless that name is qualified.
DECLARATION = re.compile(
    r"^(?:(?:struct|class|enum class|enum) (\w+)|\[*\w[^(={;\n]*?[ *&](\w+) ?[(={;])", re.MULTILINE
)


@dataclass
class Batch:
    sources: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def declared_names(source: Path) -> set[str]:
    text = re.sub(r"^(namespace|using) .*", "", source.read_text(), flags=re.MULTILINE)
    return {kind or other for kind, other in DECLARATION.findall(text)}


def stands_alone(source: Path) -> bool:
    """Once included it would lose its folder's settings, or fall outside the header filter."""
    return source.with_name(".clang-tidy").exists() or source.is_relative_to(
        Path.cwd() / "examples"
    )


def batches(flags: dict[str, Flags]) -> list[list[str]]:
    """Every source is in one. Its fellows have its flags, but for macros."""
    groups: dict[object, list[Batch]] = defaultdict(list)
    for source, own in flags.items():
        path, names = Path(source), declared_names(Path(source))
        shared = tuple(flag for flag in own if not flag.startswith("-D"))
        group = groups[source if stands_alone(path) else (path.parent, shared)]
        fitting = (b for b in group if len(b.sources) < MOST_SOURCES and not b.names & names)
        batch = next(fitting, None)
        if batch is None:
            group.append(batch := Batch())
        batch.sources.append(source)
        batch.names |= names
    return [batch.sources for group in groups.values() for batch in group]


def write_batches(folder: Path, flags: dict[str, Flags]) -> dict[str, Flags]:
    """Returns the units to check, the largest first. Beside each batch is a list of its sources."""
    units = {}
    for sources in sorted(batches(flags), key=len, reverse=True):
        if len(sources) == 1:
            units[sources[0]] = flags[sources[0]]
            continue
        unit = folder / f"batch-{len(units)}.cpp"
        comment = "// NOLINT(bugprone-suspicious-include)"
        unit.write_text("".join(f'#include "{source}"  {comment}\n' for source in sources))
        unit.with_suffix(".sources").write_text("".join(f"{source}\n" for source in sources))
        units[str(unit)] = [*dict.fromkeys(flag for source in sources for flag in flags[source])]
    return units
