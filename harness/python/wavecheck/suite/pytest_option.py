"""`pytest --wavecheck`, which starts the same pytest again under `wavecheck exec`."""

import os
import shlex
import subprocess
import sys
from collections.abc import Generator

import pytest

from wavecheck import launcher


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wavecheck")
    group.addoption(
        "--wavecheck", action="store_true", help="Run the tests on an emulated AMD device."
    )
    group.addoption(
        "--wavecheck-options",
        metavar="WORDS",
        help="The same, with these options of `wavecheck exec`, as in --wavecheck-options=--vary.",
    )


@pytest.hookimpl(hookwrapper=True, tryfirst=True)  # type: ignore[untyped-decorator]
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    """Before output is captured, and before a conftest.py imports what needs the device."""
    given = early_config.known_args_namespace
    if (given.wavecheck or given.wavecheck_options is not None) and (
        "WAVECHECK_EXEC" not in os.environ
    ):
        try:
            options = shlex.split(given.wavecheck_options or "")
        except ValueError as error:
            raise pytest.UsageError(f"--wavecheck-options: {error}") from None
        program, environment = launcher.built_or_script()
        again = [sys.executable, *_own_start(), *map(str, early_config.invocation_params.args)]
        with subprocess.Popen([program, "exec", *options, "--", *again], env=environment) as child:
            while child.returncode is None:
                try:
                    child.wait()
                except KeyboardInterrupt:
                    continue  # It has had the signal too, and is writing its reports.
        sys.exit(child.returncode)
    yield


def _own_start() -> list[str]:
    """Only `python -m pytest` puts the current folder on the search path."""
    return [sys.argv[0]] if os.path.basename(sys.argv[0]) == "pytest" else ["-m", "pytest"]
