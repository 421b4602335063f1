"""What becomes of the files in --out: an earlier run's, and the user's."""

import fcntl
import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import PROGRAM, ROOT

TARGET = """
    import torch
    def roll(x, shifts, dims):
        y = torch.roll(x, shifts, dims)
        return y + 1 if x.dtype == torch.float32 else y
"""
CASE = """{"format": 1, "op": "roll", "dims": {"n": [2]}, "types": {"T": "bf16"},
  "attributes": {"dims": [0], "shifts": [1]}}"""
QUICK = ("--device", "cpu", "--seed", 1, "--jobs", 1, "--no-fixtures", "--shrink-budget", 5)
BROKEN_CACHE = """
import sys
from wavecheck import launcher
def fail(): raise launcher.Unavailable("cannot write to the cache")
launcher.command = fail
launcher.main()
"""
# Each fails at its own stage of starting.
STARTS = {
    "program": ([PROGRAM], {}, 2),
    "script": ([ROOT / "wavecheck"], {"WAVECHECK_PYTHON": "/no/such/python"}, 3),
    "launcher": ([sys.executable, "-c", BROKEN_CACHE], {}, 3),
}


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


@pytest.fixture(scope="module")
def finished(shared_shop):
    """The folder of a run that has a finding, and was compared."""
    target = shared_shop.write("k.py", TARGET)
    ran = shared_shop("run", "--target", target, *QUICK, "--cases", 8, "--out", "whole")
    assert ran.status == 1, ran.err
    assert shared_shop("compare", "whole", "whole").status == 0
    folder = shared_shop.folder / "whole"
    assert {name.split("/")[0] for name in files_in(folder)} > {"cases", "tensors", "compare.md"}
    return folder


@pytest.fixture
def out(shop, finished):
    return shutil.copytree(finished, shop.folder / "o [u]t")


@pytest.fixture(params=STARTS)
def fail_to_start(request, shop):
    command, variables, status = STARTS[request.param]

    def start(*words):
        done = subprocess.run(
            [*command, *words, "--no-such-option"],
            cwd=shop.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stderr

    return start


@pytest.mark.parametrize("command", ["run", "merge", "replay"])
def test_a_failed_start_leaves_nothing_to_approve(shop, finished, out, fail_to_start, command):
    assert f"moved to {out.name}/earlier-1\n" in fail_to_start(command, f"--out={out.name}")
    assert os.listdir(out) == ["earlier-1"]
    assert files_in(out / "earlier-1") == files_in(finished)
    assert shop("compare", finished, out).status == 2


def test_nor_does_a_target_that_fails_to_load(shop, finished, out):
    target = shop.write("k.py", "import the_new_pin")
    assert shop("run", "--target", target, *QUICK, "--out", out).status == 2
    assert os.listdir(out) == ["earlier-1"]


def test_the_users_files_stay(finished, out, fail_to_start):
    finding = next((out / "cases").iterdir())
    mine = {
        "cases/notes.txt": b"mine",
        "cases/copy-1.json": finding.read_bytes(),
        f"cases/{finding.name.replace('-1.json', '-123456789012.json')}": finding.read_bytes(),
        f"cases/{finding.name.replace('-1.json', '-7.json')}": CASE.encode(),
        "tensors/weights.safetensors": b"mine",
        "coverage.info": b"TN:\n",
        "junit.xml": b'<?xml version="1.0"?><testsuites name="pytest tests"/>',
        "earlier-1": b"mine",
    }
    for name, contents in mine.items():
        (out / name).write_bytes(contents)
    fail_to_start("run", "--out", out)
    moved = {f"earlier-2/{n}": text for n, text in files_in(finished).items() if n != "junit.xml"}
    assert files_in(out) == mine | moved


@pytest.mark.parametrize("option", ["--keep", "--saved", "a case file"])
def test_what_the_command_names_stays(finished, out, fail_to_start, option):
    (out.parent / "link").symlink_to(out / "cases")
    words = (
        ["run", f"{option}=link"] if option[0] == "-" else ["replay", *(out / "cases").iterdir()]
    )
    fail_to_start(*words, "--out", out)
    assert sorted(os.listdir(out)) == ["cases", "earlier-1"]
    assert files_in(out / "cases") == files_in(finished / "cases")


def test_a_run_that_is_needed_or_busy_stays(finished, out, fail_to_start):
    fail_to_start("run", "--resume", "--out", out)
    fail_to_start("merge", out / "report.json", "--out", out)
    fail_to_start("faults", "--out", out)
    lock = os.open(out, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    fail_to_start("run", "--out", out)
    os.close(lock)
    assert files_in(out) == files_in(finished)


def test_an_earlier_measure_of_faults_moves(out, fail_to_start):
    (out / "faults.json").write_text(json.dumps({"format": 1, "wavecheck": "1.0"}, indent=2))
    fail_to_start("faults", "--out", out)
    assert os.listdir(out / "earlier-1") == ["faults.json"]


@pytest.mark.parametrize("name", ["junit.xml", "journal.jsonl", "cases"])
def test_a_users_file_in_the_way_is_refused(shop, name):
    shop.write(name, "mine")
    ran = shop("run", "--out", ".")
    assert ran.status == 2
    assert f"'./{name}' is in the way" in ran.err
    assert files_in(shop.folder) == {name: b"mine"}


def test_a_findings_file_replaces_none_of_the_users(shop, finished, out):
    finding = next((out / "cases").iterdir())
    written = finding.read_bytes()
    finding.write_text(CASE)
    for _ in range(2):
        assert shop("report", out).status == 1
    assert files_in(out / "cases") == {
        finding.name: CASE.encode(),
        finding.name.replace("-1.json", "-2.json"): written,
    }


def test_kept_cases_inside_the_folder_run_every_night(shop):
    (shop.folder / "cases").mkdir()
    shop.write("cases/regression.json", CASE)
    target = shop.write("k.py", TARGET)
    for night, cases in enumerate((8, 0)):
        shop("run", "--target", target, *QUICK, "--cases", cases, "--keep", "cases", "--out", ".")
        result = json.loads((shop.folder / "report.json").read_text())["results"][0]
        assert result["saved"] == 1 + night
    assert len(os.listdir(shop.folder / "cases")) == 2
