"""PyTorch's OpInfo samples, each held to its own dense run. See docs/reference/opinfo.md."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from wavecheck.errors import UsageError
from wavecheck.operators import Operator
from wavecheck.opinfo import rules, table
from wavecheck.opinfo.source import Samples

PREFIX = "opinfo"


def operators(wanted: Sequence[str]) -> list[Operator]:
    """Those that a glob asks for by their prefix. Without such a glob the table is not imported."""
    globs = [glob for glob in wanted if glob.startswith(PREFIX)]
    if not globs:
        return []
    entries = {f"{PREFIX}.{entry.name}": entry for entry in table.entries()}
    reasons = {name: rules.why_excluded(entry.name) for name, entry in entries.items()}
    included = [name for name, reason in reasons.items() if reason is None]
    chosen: set[str] = set()
    for glob in globs:
        matches = [name for name in entries if fnmatchcase(name, glob)]
        if matches and all(reasons[name] for name in matches):
            raise UsageError(f"{matches[0]} is left out: {reasons[matches[0]]}")
        # For a misspelt name, the harness then has all of them to suggest one from.
        chosen.update(matches or included)
    return [Samples(name, entries[name]).operator() for name in included if name in chosen]
