"""Every link in the manual, and every page or section that the sources name, exists."""

import re

from conftest import ROOT
from manual import PAGES

FOLDERS = ".ci cmake examples harness include kernels property_tests references scripts"


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def leads_somewhere(file, anchor):
    return file.exists() and (not anchor or anchor in anchors(file))


def links(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page.resolve(), anchor


def test_links_lead_somewhere():
    pages = [*PAGES, ROOT / "fixtures/released/README.md"]
    every = [(page, *link) for page in pages for link in links(page)]
    assert len(every) > 100
    assert [link for link in every if not leads_somewhere(*link[1:])] == []


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    listed = {file for file, _ in links(index)} | {index.resolve()}
    assert {page.resolve() for page in (ROOT / "docs").rglob("*.md")} <= listed


def test_pages_that_the_sources_name_exist():
    files = [
        *ROOT.iterdir(),
        *(file for top in FOLDERS.split() for file in (ROOT / top).rglob("*")),
    ]
    named = {
        (file, *name)
        for file in files
        if file.is_file() and file.suffix != ".pyc"
        for name in re.findall(r"\b(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text(errors="replace"))
    }
    assert len(named) > 10
    assert [name for name in named if not leads_somewhere(ROOT / name[1], name[2])] == []
