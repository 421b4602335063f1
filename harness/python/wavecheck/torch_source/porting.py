"""Ports a copy of the tree's GPU files with PyTorch's hipify."""

import hashlib
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from wavecheck.extension import cache
from wavecheck.torch_source.tree import Tree

# hipify renames files and puts lines before their first, so a mark says where each came from.
_MARK = re.compile(r"^// wavecheck's file (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Ported:
    folder: Path
    files: dict[str, str]
    """Each copy's path in the folder, by its original's in the tree."""

    @property
    def hashes(self) -> Path:
        """The SHA-256 of each original, as sha256sum lists them."""
        return self.folder / "SHA256SUMS"


def _copies(tree: Tree) -> dict[str, tuple[str, str]]:
    """The path and text of each. A #line makes findings name the original."""
    from wavecheck.extension.torch_headers import run_hipify

    names = list(tree.gpu_files)
    copies = {}
    with tempfile.TemporaryDirectory() as scratch:
        originals = [Path(scratch, name) for name in names]
        for number, (file, given) in enumerate(
            zip(originals, tree.gpu_files.values(), strict=True)
        ):
            text = given.read_text("utf-8-sig", errors="replace")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"// wavecheck's file {number}\n{text}", "utf-8")
        run_hipify(Path(scratch))
        for file in set(filter(Path.is_file, Path(scratch).rglob("*"))).difference(originals):
            before, place, after = _MARK.split(file.read_text("utf-8"))
            name = names[int(place)]
            line = f"#line 1 {json.dumps(str(tree.gpu_files[name]), ensure_ascii=False)}"
            copies[name] = str(file.relative_to(Path(scratch, "aten/src"))), before + line + after
    return copies


def port(tree: Tree, folder: Path) -> Ported:
    """A copy that has not changed keeps its date, so that what was built from it stays good."""
    hashes = "".join(
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {name}\n"
        for name, file in tree.gpu_files.items()
    )
    record = folder / "files.json"
    identity = cache.digest(hashes, Path(__file__).read_bytes())
    with cache.locked(folder):
        known = json.loads(record.read_text()) if record.exists() else {"files": {}}
        if known.get("identity") == identity:
            return Ported(folder, known["files"])
        copies = _copies(tree)
        ported = Ported(folder, {name: place for name, (place, _) in sorted(copies.items())})
        record.unlink(missing_ok=True)
        for gone in set(known["files"].values()).difference(ported.files.values()):
            (folder / gone).unlink(missing_ok=True)
        for place, text in copies.values():
            cache.write(folder / place, text)
        cache.write(ported.hashes, hashes)
        cache.write(record, json.dumps({"identity": identity, "files": ported.files}))
        return ported
