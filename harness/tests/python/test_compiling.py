"""A target that compiles for longer than its timeout, and holds a lock file meanwhile."""

import signal
import subprocess
import time

import pytest
from conftest import PROGRAM

TARGET = """
    import functools, os, pathlib, subprocess, sys, time
    import torch
    from torch.utils.file_baton import FileBaton

    from clock import spend

    def compile_for(seconds):
        for _ in range(0, seconds, 3):
            spin = "import time\\nwhile time.process_time() < 0.15: pass"
            subprocess.run([sys.executable, "-c", spin], check=True)
            spend(3)
        spend(0)

    def wait_for_the_lock():
        time.sleep = spend
        FileBaton("lock", wait_seconds=600).wait()

    def wait_for_an_idle_program():
        idle = 'cd "$WAVECHECK_TEST_CLOCK"; echo 600 >new; mv new $PPID; exec sleep 600'
        subprocess.run(["sh", "-c", idle])

    @functools.cache
    def build():
        lock = pathlib.Path("lock")
        lock.touch(exist_ok=False)
        try:
            pathlib.Path("started").touch()
            {build}
        finally:
            lock.unlink()

    def roll(x, shifts, dims):
        build()
        return torch.roll(x, shifts, dims)
"""


def run(shop, build, warm_timeout):
    target = shop.write("builds.py", TARGET.format(build=build))
    limits = "--timeout", 3, "--warm-timeout", warm_timeout, "--shrink-budget", 0
    ran = shop.run(target, *limits, "--property", "reference")
    assert (shop.folder / "started").exists(), ran.err
    assert not (shop.folder / "lock").exists()
    return ran


def test_a_build_that_outlasts_the_timeouts_is_waited_for(shop):
    ran = run(shop, "compile_for(7)", warm_timeout=3)
    assert ran.status == 0, ran.out + ran.err


@pytest.mark.parametrize("build", ["compile_for(600)", "wait_for_the_lock()"])
def test_a_build_that_never_ends_is_no_finding(shop, build):
    ran = run(shop, build, warm_timeout=2)
    assert (ran.status, ran.findings) == (3, [])
    assert "the target was still compiling" in ran.out + ran.err
    assert "--warm-timeout" in ran.out + ran.err


def test_a_slow_load_is_not_silent(shop):
    source = "import time\ntime.sleep(16)\ndef roll(x, shifts, dims): return x.roll(shifts, dims)"
    ran = shop.run(shop.write("slow.py", source), "--property", "launch", cases=0)
    assert " s: waiting for the target to load or compile" in ran.err


def test_a_later_build_is_waited_for_in_every_job(shop):
    source = """
        import os, pathlib, subprocess, sys, time
        import torch
        from clock import spend

        SPIN = "import os\\nos.mkdir('compiling')\\nwhile not os.path.exists('waited'): pass"

        def roll(x, shifts, dims):
            # Warming up uses dense layouts.
            if not x.is_contiguous() and not os.path.exists("waited"):
                try:
                    os.mkdir("lock")
                    subprocess.run([sys.executable, "-c", SPIN], check=True)
                    pathlib.Path("built").touch()
                except FileExistsError:
                    while not os.path.exists("compiling"):
                        time.sleep(0.01)
                    for seconds in (10, 10, 0):
                        spend(seconds)
                    os.mkdir("waited")
            return torch.roll(x, shifts, dims)
    """
    options = "--jobs", 2, "--cases", 100, "--seed", 1, "--timeout", 3, "--property", "reference"
    ran = shop("run", "--target", shop.write("later.py", source), "--device", "cpu", *options)
    assert (shop.folder / "built").exists()
    assert ran.status == 0, ran.out + ran.err


def test_waiting_for_an_idle_program_is_a_hang(shop):
    ran = run(shop, "wait_for_an_idle_program()", warm_timeout=3)
    assert [finding["kind"] for finding in ran.findings] == ["hang"]


def test_a_target_that_will_not_stop_is_ended_all_the_same(shop):
    stubborn = """
        from clock import spend

        def roll(x, shifts, dims): ...

        while True:
            try:
                spend(600)
            except BaseException:
                pass
    """
    ran = shop.run(shop.write("stubborn.py", stubborn), "--warm-timeout", 3)
    assert ran.status == 3
    assert "there was no answer" in ran.err


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_run_releases_the_lock(shop, ending):
    target = shop.write("builds.py", TARGET.format(build="subprocess.run(['sleep', '600'])"))
    words = "run", "--target", target, "--device", "cpu", "--jobs", "1", "--no-fixtures"
    with subprocess.Popen([PROGRAM, *words], cwd=shop.folder) as supervisor:
        try:
            wait_until((shop.folder / "started").exists)
        finally:
            supervisor.send_signal(ending)
    wait_until(lambda: not (shop.folder / "lock").exists())
