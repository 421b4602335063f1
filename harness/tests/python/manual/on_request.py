"""The test of `.ci/run manual`: the examples of every page that the default tests leave out."""

import os

import pytest
from conftest import ROOT

from manual import PAGES, QUICK_PAGES
from manual.examples import Reader, blocks
from wavecheck.triton_faults import installed

# The commands of the internals are the methods of measurements, which take up to hours.
FOR_USERS = [page for page in PAGES if page.parent.name != "internals"]
SLOW = [page for page in FOR_USERS if page not in QUICK_PAGES and any(b.runs for b in blocks(page))]


@pytest.mark.parametrize("page", SLOW, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_work(page, tmp_path, monkeypatch):
    if page.name == "triton.md":
        monkeypatch.setenv("PYTHONPATH", str(installed("triton==3.6.0")), prepend=os.pathsep)
    # The script, and not the program, since these pages need kernels that are built on demand.
    Reader(tmp_path, ROOT / "wavecheck").follow(page)
