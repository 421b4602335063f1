"""What the tests of fixtures/released share. Its README says how those files were made."""

import gzip
import json
import shutil

from conftest import ROOT

RELEASED = ROOT / "fixtures/released"


def unpack(shop):
    """Makes the shop's folder the one in which the release ran."""
    shutil.copytree(RELEASED, shop.folder, dirs_exist_ok=True)
    for packed in shop.folder.rglob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    return shop


def stored_report(run):
    return json.loads(gzip.decompress((RELEASED / f"runs/{run}/report.json.gz").read_bytes()))


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def lines_in(folder):
    """Those of the journal, less a last one that is cut short."""
    return [json.loads(line) for line in (folder / "journal.jsonl").read_text().split("\n")[:-1]]


def lost(stored, now, path=""):
    """What `now` has lost or changed of `stored`. It may have more keys."""
    if isinstance(stored, dict) and isinstance(now, dict):
        missing = [f"{path}/{key} is missing" for key in stored if key not in now]
        kept = (key for key in stored if key in now)
        return missing + [loss for k in kept for loss in lost(stored[k], now[k], f"{path}/{k}")]
    if isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        pairs = enumerate(zip(stored, now, strict=True))
        return [loss for i, pair in pairs for loss in lost(*pair, f"{path}/{i}")]
    return [] if stored == now else [f"{path} was {stored!r}, and is {now!r}"]


def outline(value):
    """The keys and the types, without the values. A list stands for its first entry."""
    if isinstance(value, dict):
        return {key: outline(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [outline(entry) for entry in value[:1]]
    return "number" if type(value) in (int, float) else type(value).__name__


def without(record, *keys):
    return {key: value for key, value in record.items() if key not in keys}
