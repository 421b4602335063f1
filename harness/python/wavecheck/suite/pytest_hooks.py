"""The plugin that every pytest has under `wavecheck exec`. It does not import PyTorch."""

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest


def _calls() -> Any:
    return sys.modules.get("wavecheck.suite.calls")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """A replay starts with the test that made the saved call."""
    if vary := sys.modules.get("wavecheck.suite.vary"):
        items.sort(key=lambda item: item.nodeid not in vary.replayed_tests)


@pytest.hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
def pytest_runtest_protocol() -> Generator[None, Any, None]:
    calls = _calls() if "WAVECHECK_EXEC" in os.environ else None
    if calls:
        calls.start_afresh()
        calls.gaps_of_test.append([])
    yield
    if calls:
        calls.gaps_of_test.pop()


@pytest.hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """A test that met a limit of ours has neither passed nor failed.

    One that failed names its Triton configs.
    """
    report = (yield).get_result()
    if not (calls := _calls()):
        return
    if report.failed and (notes := calls.choices.notes()):
        report.sections.append(("wavecheck", "\n".join(notes.values())))
    if not calls.gaps_of_test or not (gaps := calls.gaps_of_test[-1]):
        return
    report.outcome = "skipped"
    report.longrepr = str(item.path), (item.location[1] or 0) + 1, f"wavecheck: {gaps[0]}"
    gaps.clear()
