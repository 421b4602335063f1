"""Every link between the manual's pages, and every page that the sources name, exists."""

import re

from conftest import ROOT

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            file = page.parent / path if path else page
            if not file.exists() or (anchor and anchor not in anchors(file)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_pages_that_the_sources_name_exist():
    folders = "cmake examples harness include kernels property_tests references scripts"
    files = [file for top in folders.split() for file in (ROOT / top).rglob("*") if file.is_file()]
    text = "".join(file.read_text(errors="replace") for file in files if file.suffix != ".pyc")
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", text))
    assert len(named) > 10
    assert [name for name in named if not (ROOT / name).exists()] == []
