"""Follows a page as its reader would: saves its files, makes its edits and runs its commands."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from conftest import ROOT

NEEDS = {"gpu", "third-party", "your-source", "install", "slurm"}
"""Why an example cannot run in CI."""
MARKS = {"exit", "shorten", "file", "apply", "output", "from", "needs", "covered"}


@dataclass
class Block:
    place: str
    language: str
    marks: dict[str, str]
    text: str

    @property
    def runs(self):
        return self.language == "sh" and not {"needs", "covered"} & self.marks.keys()


def blocks(page):
    text = page.read_text()
    for fence in re.finditer(r"^```(\w*)(.*)\n((?:.*\n)*?)```$", text, re.MULTILINE):
        line = text.count("\n", 0, fence.start()) + 1
        marks = dict(word.partition("=")[::2] for word in fence[2].split())
        yield Block(f"{page}:{line}", fence[1], marks, fence[3])


def missing_lines(shown, printed):
    """Those of `shown`, in which … stands for anything, that are not in `printed` in that order."""
    rest = printed.splitlines()
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, line.split("…")))
        at = next((i for i, each in enumerate(rest) if re.fullmatch(pattern, each)), None)
        if at is None:
            yield line
        else:
            rest = rest[at + 1 :]


class Reader:
    """One shell, in a folder that looks like the root of a checkout."""

    def __init__(self, folder, program):
        self.folder = folder / "checkout"
        self.folder.mkdir()
        (self.folder / "wavecheck").symlink_to(program)
        for name in ("examples", "fixtures", "harness"):
            (self.folder / name).symlink_to(ROOT / name)
        self.state = folder / "state"
        self.state.write_text("")
        self.environment = os.environ | {
            "PATH": f"{self.folder}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "WAVECHECK_COMMAND": "wavecheck",
            "TORCH_EXTENSIONS_DIR": str(folder / "extensions"),
        }
        del self.environment["PYTEST_CURRENT_TEST"]
        self.printed = ""

    def follow(self, page):
        for block in blocks(page):
            if "file" in block.marks:
                (self.folder / block.marks["file"]).write_text(block.text)
            elif "apply" in block.marks:
                self._edit(block)
            elif "output" in block.marks:
                missing = list(missing_lines(block.text, self.printed))
                assert not missing, f"{block.place} shows {missing}, but got:\n{self.printed}"
            elif block.runs:
                self._run(block)

    def _edit(self, block):
        old, new = ("".join(re.findall(rf"(?m)^[{sign}](.*\n)", block.text)) for sign in "-+")
        file = self.folder / block.marks["apply"]
        assert file.read_text().count(old) == 1, block.place
        file.write_text(file.read_text().replace(old, new))

    def _run(self, block):
        """Its last command must have the status that it is marked with, and all others 0."""
        text = block.text
        if "shorten" in block.marks:
            text = text.replace(*block.marks["shorten"].split(":"))
        *first, last = text.replace("\\\n", "").splitlines()
        state = shlex.quote(str(self.state))
        script = [f"source {state}", "set -e", *first, "set +e", last]
        script += [f"[[ $? == {block.marks.get('exit', 0)} ]] || exit", f"export -p >{state}"]
        script += [f'echo -n "$PWD" >{state}.folder']
        done = subprocess.run(
            ["bash", "-c", "\n".join(script)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.printed = done.stdout
        assert done.returncode == 0, f"{block.place}:\n{done.stdout}"
        self.folder = Path(self.state.with_suffix(".folder").read_text())
