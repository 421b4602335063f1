"""The manual is short, its examples work, and its generated parts are current."""

import os
import re
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT
from manual import PAGES, QUICK_PAGES, generated
from manual.examples import MARKS, NEEDS, Reader, blocks, missing_lines

MOST_WORDS = 9000
BLOCKS = [block for page in PAGES for block in blocks(page)]


def test_the_users_path_is_short():
    path = ["README.md", "docs/tutorial.md", "docs/concepts.md", *ROOT.glob("docs/how-to/*")]
    assert sum(len((ROOT / page).read_text().split()) for page in path) <= MOST_WORDS


def test_generated_text_is_current():
    wanted = {page: generated.refreshed(page.read_text()) for page in PAGES}
    wanted[ROOT / "scripts/help.txt"] = generated.output("--help")
    stale = [file for file, text in wanted.items() if file.read_text() != text]
    if "WAVECHECK_UPDATE_MANUAL" in os.environ:
        for file in stale:
            file.write_text(wanted[file])
    assert not stale, "to rewrite them, run this test with WAVECHECK_UPDATE_MANUAL=1"


def test_every_command_has_its_options_in_the_reference():
    page = (ROOT / "docs/reference/commands.md").read_text()
    regions = {name for _, name, _ in generated.REGION.findall(page)}
    assert regions == {"commands", *dict(generated.commands())}


def test_examples_are_marked_properly():
    for block in BLOCKS:
        marks = block.marks
        assert marks.keys() <= MARKS, block.place
        assert marks.get("needs", "gpu") in NEEDS, block.place
        assert (ROOT / marks.get("covered", "")).exists(), block.place
        if "from" in marks:
            assert block.text in (ROOT / marks["from"]).read_text(), block.place
        if block.language == "python":
            assert marks, f"{block.place} must say how it is checked, or why it is not"
            compile(block.text, block.place, "exec")


def test_examples_use_only_options_that_exist():
    """This also holds those that CI cannot run."""
    helps = {name: generated.output(name, "--help") for name in dict(generated.commands())}
    for block in (block for block in BLOCKS if block.language == "sh"):
        calls = re.findall(r"wavecheck ([a-z]+) (.*)", block.text.replace("\\\n", ""))
        for command, words in (call for call in calls if call[0] != "test"):
            for option in re.findall(r"(?<!\S)--[\w-]+", f" {words}".partition(" -- ")[0]):
                assert re.search(rf"^  {option}\s", helps[command], re.MULTILINE), block.place


@pytest.mark.skipif(
    not (Path(PROGRAM).resolve().parents[1] / "modules/emu").is_dir(),
    reason="this build has no emulator",
)
@pytest.mark.parametrize("page", QUICK_PAGES, ids=lambda page: page.stem)
def test_the_examples_work(page, tmp_path):
    Reader(tmp_path, Path(PROGRAM).resolve()).follow(page)


@pytest.mark.parametrize(
    "example",
    [
        "```sh\nfalse\ntrue\n```",
        "```sh exit=1\nfalse\nfalse\n```",
        "```sh exit=1\ntrue\n```",
        "```sh\necho PASS\n```\n```text output\nFAIL…\n```",
    ],
)
def test_an_example_that_has_drifted_fails(example, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(example + "\n")
    with pytest.raises(AssertionError, match=r"page\.md:\d"):
        Reader(tmp_path, PROGRAM).follow(page)


def test_shown_lines_must_come_in_order():
    assert list(missing_lines("b …\na 1", "a 1\nb 2")) == ["a 1"]
