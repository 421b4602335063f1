"""seeds.py FOLDER: gives each parser of parsers.cpp a folder of what the release stored."""

import gzip
import json
import re
import sys
from pathlib import Path

RELEASED = Path(__file__).parents[3] / "fixtures/released"


def texts(pattern):
    return [file.read_text() for file in sorted(RELEASED.glob(pattern))]


def journals():
    """The plan, and one line of each sort."""
    for file in sorted(RELEASED.glob("runs/*/journal.jsonl.gz")):
        lines = gzip.decompress(file.read_bytes()).decode().splitlines(keepends=True)
        yield "".join({tuple(re.findall(r'"(\w+)":', line)[:4]): line for line in lines}.values())


SEEDS = {
    "t": [token.strip().rpartition(".")[0] for token in texts("cases/*.token")],
    "c": texts("cases/*.json") + texts("saved/*.json"),
    "s": [line.split()[0] for line in texts("seeds/built-in.txt")[0].splitlines()[::50]],
    "f": ["2 * h + 1", "max(h, 3) - min(h, 2)", "(h + 1) / 2 % 3", "sum(n)", "product(n)"],
    "k": list(json.loads(texts("waivers/conditions.json")[0])),
    "w": texts("waivers/[em]*.toml"),
    "j": list(journals()),
}
for parser, seeds in SEEDS.items():
    assert seeds, parser
    folder = Path(sys.argv[1], parser)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_text(parser + seed)
