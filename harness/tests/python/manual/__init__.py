"""What holds the manual to the product. docs/internals/ci.md describes its marks."""

from conftest import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
QUICK_PAGES = [ROOT / "docs/tutorial.md", ROOT / "docs/how-to/reproduce.md"]
"""The default tests follow these, and `on_request.py` the others."""
