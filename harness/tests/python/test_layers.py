"""A folder includes only what it links, and the manual says truly what that is."""

import re
from pathlib import Path

from conftest import PROGRAM, ROOT

LAYERS = Path(PROGRAM).resolve().parents[1] / "layers.txt"
LINES = [line.split() for line in LAYERS.read_text().splitlines()]
FOLDERS = {name: folder for name, folder, *_ in LINES}
LINKS = {name: [link for link in links if link in FOLDERS] for name, _, *links in LINES}


def reach(name):
    return {name}.union(*map(reach, LINKS[name]))


def library_of(path):
    """That of the deepest folder that holds it."""
    holders = [name for name, folder in FOLDERS.items() if path.startswith(folder + "/")]
    return max(holders, key=lambda name: len(FOLDERS[name]), default=None)


def strays(path, text):
    """The project's headers that the file includes, and may not."""
    own = library_of(path)
    for header in re.findall(r'^ *# *include *["<]([^">]+)[">]', text, re.MULTILINE):
        file = (
            ROOT / header if (ROOT / header).is_file() else (ROOT / path).parent / header
        ).resolve()
        if not file.is_file():
            continue
        header = str(file.relative_to(ROOT))
        if header.startswith("kernels/"):
            is_allowed = path.startswith(("kernels/", "property_tests/bindings/"))
        else:
            is_allowed = own is not None and library_of(header) in reach(own)
        if not is_allowed:
            yield f"{path} includes {header}"


def sources():
    for top in ("harness", "kernels", "property_tests", "references"):
        for file in (ROOT / top).rglob("*"):
            path = file.relative_to(ROOT)
            is_ours = not {"tests", "suites", "wavecheck"} & set(path.parts)
            if is_ours and file.suffix in (".cpp", ".hpp", ".hip"):
                yield str(path), file.read_text()


def test_no_folder_includes_what_it_does_not_link():
    checked = dict(sources())
    assert len(checked) > 300
    assert [stray for path, text in checked.items() for stray in strays(path, text)] == []


def test_a_stray_include_is_seen():
    for path, header in (
        ("harness/worker/new.cpp", "harness/results/report/report.hpp"),
        ("harness/results/report/new.cpp", "../../check/trial.hpp"),
        ("harness/worker/protocol/new.cpp", "harness/worker/server.hpp"),
        ("harness/new/new.cpp", "harness/base/text.hpp"),
        ("kernels/roll/new.cpp", "harness/base/text.hpp"),
    ):
        assert len(list(strays(path, f'#include "{header}"\n'))) == 1, path


def test_checking_and_results_are_apart():
    assert "results" not in reach("worker") | reach("operators")
    assert not {"check", "references", "python"} & reach("cli")


def test_the_manual_lists_each_folder_with_what_it_links():
    page = (ROOT / "docs/internals/architecture.md").read_text()
    rows = re.findall(r"^\| `([\w/]+)` \|.*\|(.*)\|$", page, re.MULTILINE)
    listed = {folder: set(re.findall(r"`([\w/]+)`", links)) for folder, links in rows}
    for name, folder in FOLDERS.items():
        links = {FOLDERS[link].removeprefix("harness/") for link in LINKS[name]}
        assert listed[folder] == links, folder


def test_each_kind_of_finding_that_is_thrown_is_in_the_table():
    table = (ROOT / "harness/case/kinds.hpp").read_text()
    kinds = set(re.findall(r'^ +\{"([\w-]+)",', table, re.MULTILINE))
    thrown = r'\b(?:Failure|Fault)\(\s*"([a-z-]+)",'
    assert {kind for _, text in sources() for kind in re.findall(thrown, text)} <= kinds
