"""wavecheck.testing, through a pytest of its own."""

import os
import subprocess
import sys
import xml.etree.ElementTree as ElementTree

import pytest
from conftest import PROGRAM, ROOT

TARGET = """
    import wavecheck

    def double(x):
        return x * 2

    @wavecheck.operator("x[n] -> y[n]", reference=double)
    def right(x):
        return x + x

    @wavecheck.operator("x[n] -> y[n]", reference=double)
    def wrong(x):
        return x * 3

    @wavecheck.operator("x[n] -> y[n]", reference=double)
    def declining(x):
        raise NotImplementedError
"""


def run_pytest(shop, call, *words):
    """Each test's name, with the element that says why it did not pass."""
    (shop.folder / "suite").mkdir(exist_ok=True)
    shop.write("suite/mine.py", TARGET)
    shop.write("suite/test_mine.py", f"from wavecheck.testing import tests_for\ntest_it = {call}\n")
    paths = [str(ROOT / "harness/python"), *sys.path]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "suite", "--junitxml=out.xml", *words],
        cwd=shop.folder,
        env=os.environ
        | {"WAVECHECK_PROGRAM": PROGRAM, "PYTHONPATH": os.pathsep.join(paths)}
        # Heeded, these would leave a test none of its few cases.
        | {"JOB_COMPLETION_INDEX": "999", "WAVECHECK_SHARDS": "1000"},
        capture_output=True,
    )
    tests = ElementTree.parse(shop.folder / "out.xml").iter("testcase")
    return done.returncode, {test.get("name"): next(iter(test), None) for test in tests}


@pytest.fixture(scope="module")
def outcomes(shared_shop):
    options = ["--jobs", "1", "--shrink-budget", "0", "--property", "reference"]
    call = f"tests_for('mine.py', devices=['cpu', 'amd:99'], cases=4, options={options})"
    status, outcomes = run_pytest(shared_shop, call, "-k", "cpu or right")
    assert status == pytest.ExitCode.TESTS_FAILED
    return outcomes


def test_there_is_a_test_for_each_selected_operator_and_device(outcomes):
    ids = ["declining-cpu", "right-amd:99", "right-cpu", "wrong-cpu"]
    assert sorted(outcomes) == [f"test_it[{each}]" for each in ids]
    assert outcomes["test_it[right-cpu]"] is None


def test_failure_shows_the_finding_and_its_replay_line(outcomes):
    failure = outcomes["test_it[wrong-cpu]"]
    assert failure.tag == "failure"
    assert "mismatch" in failure.text
    assert "wavecheck replay wc1." in failure.text


def test_absent_device_skips_with_the_reason(outcomes):
    skipped = outcomes["test_it[right-amd:99]"]
    assert skipped.tag == "skipped"
    assert "amd:99 is not available" in skipped.get("message")


def test_checking_nothing_is_no_pass(outcomes):
    failure = outcomes["test_it[declining-cpu]"]
    assert failure.tag == "failure"
    assert "INCOMPLETE  not checked in declining on cpu: values" in failure.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("'absent.py', devices='amd:99'", "absent.py' is not a file"),
        ("'mine.py', devices='cpux'", "cpux"),
        ("'mine.py', devices='cpu', ops='roll'", "no operator that matches 'roll'"),
    ],
)
def test_wrong_call_is_an_error(shop, arguments, cause):
    status, outcomes = run_pytest(shop, f"tests_for({arguments})")
    [error] = outcomes.values()
    assert (status, error.tag) == (pytest.ExitCode.INTERRUPTED, "error")
    assert cause in error.text
