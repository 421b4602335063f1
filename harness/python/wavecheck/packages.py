"""Which release of a package this process has imported."""

import json
import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from wavecheck.checkout import DIRTY, commit_of

_COMMIT_IN_VERSION = re.compile(r"\+(?:.*[.-])?g(?:it)?([0-9a-f]{7,40})\b")
_INSTALL_FOLDERS = ("site-packages", "dist-packages")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    commit: str
    is_pinned: bool
    """Whether those say what its Python files hold: an installer or a commit put them there."""


def _origin(distribution: metadata.Distribution) -> dict[str, Any]:
    """Where pip took it from."""
    try:
        return dict(json.loads(distribution.read_text("direct_url.json") or "{}"))
    except (ValueError, TypeError):
        return {}


def _installed(top: str, root: Path) -> metadata.Distribution | None:
    # As text: metadata.packages_distributions takes seconds to parse a large environment's lists.
    owns = re.compile(rf"^{re.escape(top)}([/.]|$)", re.MULTILINE)
    for distribution in metadata.distributions(path=[str(root)]):
        if owns.search(
            distribution.read_text("top_level.txt") or distribution.read_text("RECORD") or ""
        ):
            return distribution
    return None


def _editable(root: Path) -> metadata.Distribution | None:
    for distribution in metadata.distributions():
        origin = _origin(distribution)
        project = Path(unquote(urlparse(origin.get("url", "")).path))
        if origin.get("dir_info", {}).get("editable") and root.is_relative_to(project.resolve()):
            return distribution
    return None


@cache
def identify(top: str, root: Path, file: Path) -> Package:
    """The top-level package `top`, which was found in the folder `root` and has that `file`."""
    is_installed = root.name in _INSTALL_FOLDERS
    distribution = _installed(top, root) or (None if is_installed else _editable(root))
    commit = "" if is_installed else commit_of(file)
    is_pinned = not commit.endswith(DIRTY) if commit else is_installed
    if distribution is None:
        version = getattr(sys.modules.get(top), "__dict__", {}).get("__version__")
        name, version = top, version if isinstance(version, str) else ""
    else:
        fields = distribution.metadata
        name, version = fields["Name"] or top, fields["Version"] or ""
        commit = commit or _origin(distribution).get("vcs_info", {}).get("commit_id", "")
    if not commit and (found := _COMMIT_IN_VERSION.search(version)):
        commit = found[1]
    return Package(name, version, commit, is_pinned)
