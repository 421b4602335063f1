"""`wavecheck exec`, on the project in suite/. Each process that imports PyTorch costs seconds."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import xml.etree.ElementTree as ET
from pathlib import Path

import jsonschema
import pytest
from conftest import PROGRAM, ROOT, Ran

SUITE = Path(__file__).parent / "suite"
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
PYTHON = sys.executable
PYTEST = (PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", "checked.py")
PIP = (PYTHON, "-m", "pip", "install", "--no-build-isolation", "--no-index", "--no-deps")
WHERE = "import importlib.util as u; print(getattr(u.find_spec('tiny'), 'origin', None))"


class Project:
    def __init__(self, folder):
        self.folder = shutil.copytree(SUITE, folder / "project")
        self.out = folder / "out"
        self.environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        del self.environment["PYTEST_CURRENT_TEST"]

    def run(self, *words, **variables):
        done = subprocess.run(
            words, cwd=self.folder, env=self.environment | variables, capture_output=True, text=True
        )
        file = self.out / "report.json"
        report = json.loads(file.read_text()) if file.exists() else None
        return Ran(done.returncode, done.stdout, done.stderr, report)

    def exec(self, *words, **variables):
        return self.run(PROGRAM, "exec", "--out", self.out, *words, **variables)


@pytest.fixture
def bare(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("exec"))
    made.real = made.folder.with_name("real") / "tiny-0.0.0.dist-info"
    made.real.mkdir(parents=True)
    (made.real / "METADATA").write_text("Metadata-Version: 2.1\nName: tiny\nVersion: 0.0.0\n")
    (made.real / "RECORD").write_text(f"{made.real.name}/METADATA,,\n")
    path = f"{made.real.parent}:{os.environ['PYTHONPATH']}"
    made.installing = made.exec("--", *PIP, ".", PYTHONPATH=path)
    return made


@pytest.fixture(scope="module")
def checked(project):
    ran = project.exec("--max-elements", "1000", "--", *PYTEST)
    ran.junit = ET.parse(project.out / "junit.xml")
    ran.page = (project.out / "report.html").read_text()
    return ran


@pytest.fixture(scope="module")
def varied(project):
    out = project.out.with_name("varied")
    ran = project.run(PROGRAM, "exec", "--vary", "--out", out, "--", PYTHON, "varied.py")
    ran.report = json.loads((out / "report.json").read_text())
    return ran


def line_of(words):
    lines = (SUITE / "tiny.cu").read_text().splitlines()
    return 1 + next(at for at, line in enumerate(lines) if words in line)


def finds_tiny(project):
    return project.run(PYTHON, "-c", WHERE).out != "None\n"


def test_an_installed_build_is_seen_only_under_exec(project):
    ran = project.installing
    assert "Successfully installed tiny" in ran.out, ran.out + ran.err
    assert (ran.status, ran.report["shortfall"]) == (3, "no kernel was launched on emu:gfx942")
    assert not finds_tiny(project)
    assert (project.real / "METADATA").exists(), "pip removed a real installation"
    assert not (project.folder / "build").exists()
    [packages] = project.folder.parent.glob("cache/wavecheck/exec-*/*/lib/*/site-packages")
    assert {file.suffix for file in packages.iterdir()} == {".so", ".dist-info"}
    assert not list(project.folder.rglob("*.so"))


def test_an_installed_build_comes_before_one_in_the_users_own_packages(project):
    base = f"{project.folder}/../user"
    packages = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": base}))
    packages.mkdir(parents=True)
    (packages / "tiny.so").touch()
    assert "/wavecheck/exec-" in project.exec("--", PYTHON, "-c", WHERE, PYTHONUSERBASE=base).out


def test_a_build_in_place_is_seen_only_under_exec_and_before_a_real_one(project):
    built = project.exec("--", PYTHON, "setup.py", "build_ext", "--inplace")
    [file] = project.folder.glob("tiny.*emu-gfx942")
    try:
        assert built.report["command_failure"] == "", built.out + built.err
        assert not list(project.folder.rglob("*.so"))
        assert not finds_tiny(project)
        (real := project.folder / "tiny.so").touch()
        assert project.exec("--", PYTHON, "-c", WHERE).out.startswith(f"{file}\n")
        real.unlink()
    finally:
        file.unlink()


def test_each_cause_is_one_finding_with_its_tests_its_call_and_its_line(checked):
    assert checked.status == 1, checked.out + checked.err
    found = {finding["kind"]: finding for finding in checked.findings}
    assert len(found) == len(checked.findings)
    assert {
        kind: [test.partition("::")[2] for test in f["tests"]] for kind, f in found.items()
    } == {
        "race": ["test_race[8]", "test_race[100]"],
        "out-of-bounds": ["test_overrun"],
        "uninitialised": ["test_unset"],
        "launch-error": ["test_refused_launch"],
        "wrong-stream": ["test_unordered_streams"],
    }
    race = found["race"]
    assert (race["op"], race["cases"]) == ("tiny.racy", 2)
    assert race["call"].startswith("tiny.racy(x, y) at checked.py:")
    assert race["site"].endswith(f"tiny.cu:{line_of('The race.')}")
    assert race["description"] == ["x0     fp32 [8]  dense", "x1     fp32 [8]  dense"]
    assert "of x1" in found["out-of-bounds"]["message"]
    assert found["wrong-stream"]["call"].startswith("y.add_(1) at")


def test_a_launch_goes_on_past_a_race_and_a_skip_is_no_pass(checked):
    assert "1 failed, 9 passed, 3 skipped" in checked.out
    assert "FAILED checked.py::test_overrun" in checked.out
    gaps = [gap for result in checked.report["results"] for gap in result["unchecked"]]
    assert [gap["required"] for gap in gaps] == [True] * 3
    assert not checked.report["complete"]


def test_the_reports_have_it_all(checked, varied):
    for ran in (checked, varied):
        jsonschema.validate(ran.report, SCHEMA)
        assert ran.report.keys() <= SCHEMA["properties"].keys()
        assert ran.findings[0].keys() <= SCHEMA["$defs"]["finding"]["properties"].keys()
    assert checked.junit.find(".//testcase[@name='command']/failure") is not None
    for text in (checked.page, "".join(checked.junit.getroot().itertext())):
        assert "checked.py::test_race[100]" in text


def test_the_pytest_option_passes_with_a_waiver_and_still_counts_a_skip(project):
    (project.folder / "waivers.toml").write_text(
        """
        [[waiver]]
        op = "tiny.racy"
        kind = "race"
        when = "x0.numel <= 100"
        reason = "Either value will do."
        [[waiver]]
        op = "tiny.beyond"
        kind = "unchecked"
        reason = "It only traces."
        """
    )
    options = f"--wavecheck-options=--waivers waivers.toml --out {shlex.quote(str(project.out))}"
    words = "-p", "wavecheck.suite.pytest_option", options, "-k", "clean or race or beyond"
    ran = project.run(*PYTEST, *words)
    assert ran.status == 0, ran.out + ran.err
    assert "6 passed, 1 skipped" in ran.out
    assert [(w["state"], w["cases"]) for w in ran.report["waivers"]] == [("used", 2), ("used", 1)]
    assert "not checked: skipped calls" in ran.out


def test_a_limit_of_ours_is_no_failure_of_a_subprocess(project):
    call = "import torch, tiny; x = torch.ones(1).cuda(); tiny.twice(x, x); tiny.beyond(x, x)"
    ran = project.exec("--", "sh", "-c", f"{shlex.join([PYTHON, '-c', call])} || exit 7")
    assert (ran.status, ran.findings) == (3, []), ran.out + ran.err
    assert "s_ttracedata" in ran.report["shortfall"]
    assert ran.result("tiny.twice")["passed"] == 1


def test_vary_finds_what_other_layouts_break_and_leaves_the_program_as_it_was(varied):
    assert (varied.status, varied.report["command_failure"]) == (1, ""), varied.out + varied.err
    found = {(finding["op"], finding["property"]): finding for finding in varied.findings}
    assert sorted(found) == [("TrustsGradient", "gradient"), ("mine.twice", "layout")]
    assert len(varied.findings) == 2
    gradient = found["TrustsGradient", "gradient"]
    assert gradient["passes_when"] == ["grad_y0 is dense"]
    assert gradient["shrink_steps"] > 0
    assert sorted(gradient["case"]["tensors"]["grad_y0"]["shape"]) == [1, 2]
    assert "layout-dependent" in found["mine.twice", "layout"]["other_kinds"]
    assert varied.result("Careful")["passed"] == varied.result("Careful")["cases"] > 10


def test_vary_repeats_a_call_once_and_tells_refusals_and_state_from_faults(varied):
    counts = varied.result("mine.twice")["properties"]
    assert (counts["launch"]["cases"], counts["layout"]["cases"]) == (2, 6)
    [(refusal, count)] = varied.result("Refuses")["skip_reasons"].items()
    assert refusal.startswith("Refuses refuses a layout of x: ValueError: x must be contiguous")
    assert (count, varied.result("Refuses")["unchecked"]) == (5, [])
    [gap] = varied.result("Counts")["unchecked"]
    assert gap["why"] == "its results change from one call to the next"


def test_a_varied_finding_replays_from_its_file_until_it_is_mended(project, varied):
    [finding] = varied.findings_of("TrustsGradient")
    words = shlex.split(finding["replay"])[2:]
    ran = project.exec(*words)
    assert ran.status == 1, ran.out + ran.err
    assert [(f["case"], f["message"]) for f in ran.findings] == [
        (finding["case"], finding["message"])
    ]
    mended = (SUITE / "varied.py").read_text().replace("if 0 in grad.stride()", "if False")
    (project.folder / "mended.py").write_text(mended)
    ran = project.exec(*words[:-1], "mended.py")
    assert (ran.status, ran.report["summary"]["passed"]) == (0, 1), ran.out + ran.err


def test_a_slow_launch_says_so_and_can_be_interrupted(project):
    call = "import torch, tiny; x = torch.ones(64).cuda(); tiny.slow(x, x)"
    with subprocess.Popen(
        [PROGRAM, "exec", "--out", project.out, "--", PYTHON, "-c", call],
        cwd=project.folder,
        env=project.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as running:
        notice = next(line for line in running.stderr if line.startswith("wavecheck: slow "))
        running.send_signal(signal.SIGTERM)
        out, _ = running.communicate()
    assert " of 16777216 blocks in " in notice
    assert notice.endswith("it is in tiny.slow, which --max-elements 63 or less would skip\n")
    assert running.returncode == 3
    assert "INCOMPLETE  it was interrupted" in out


def test_a_command_without_pytorch_loads_nothing_and_gets_its_words_as_they_are(bare):
    show = "import sys; print(sys.argv[1:], [m for m in sys.modules if m.startswith('wavech')])"
    ran = bare.exec("--", PYTHON, "-c", show, "[a,b]", "", "--out", "--help")
    assert ran.out.startswith("['[a,b]', '', '--out', '--help'] []\n")
    assert ran.status == 3
    assert "no process imported PyTorch" in ran.report["shortfall"]
    ran = bare.exec("--", "sh", "-c", "exit 5")
    assert (ran.status, ran.findings) == (1, [])
    assert "FAIL  the command ended with exit status 5" in ran.out
    assert (bare.out / "earlier-1/report.json").exists()


REAL = """
#include <Python.h>
int gpu(void);
static PyObject* run(PyObject* self, PyObject* arguments) { return PyLong_FromLong(gpu()); }
static PyMethodDef methods[] = {{"run", run, METH_VARARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "real", 0, -1, methods};
PyMODINIT_FUNC PyInit_real(void) {
  PyRun_SimpleString("torch.library.impl('real::run', 'CUDA', torch.neg)");
  return PyModule_Create(&module);
}
"""
CALLS_REAL = """
import pytest, torch, unittest
torch.library.define("real::run", "(Tensor x) -> Tensor")
with pytest.raises(ImportError, match="absent.so was built for a real GPU, with libc10_hip.so"):
    import absent
with pytest.raises(OSError, match="absent.so was built for a real GPU"):
    torch.ops.load_library("absent.so")
import real
x = torch.ones(1, device="cuda")
assert real.run(x.cpu()) == 7
for call in (lambda: real.run(x), lambda: real.run(x.data_ptr()), lambda: torch.ops.real.run(x)):
    with pytest.raises(unittest.SkipTest, match="real.so was built for a real GPU"):
        call()
print("all refused")
"""


def test_a_build_for_a_real_gpu_is_named_with_its_cure(bare):
    (bare.folder / "real.c").write_text(REAL)
    (bare.folder / "gpu.c").write_text("int gpu(void) { return 7; }")
    cc = "cc", "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}", "-L.", "-o"
    for name, library in (("real", "amdhip64"), ("absent", "c10_hip")):
        assert bare.run(*cc, f"lib{library}.so", "gpu.c").status == 0
        path = f"-Wl,-rpath,{bare.folder}"
        assert bare.run(*cc, f"{name}.so", "real.c", f"-l{library}", path).status == 0
    (bare.folder / "libc10_hip.so").unlink()
    ran = bare.exec("--", PYTHON, "-c", CALLS_REAL)
    assert (ran.status, ran.out.partition("\n")[0]) == (3, "all refused"), ran.out + ran.err
    assert "wavecheck exec -- pip install --no-build-isolation" in ran.out


def test_another_pytorch_is_named(bare):
    (bare.folder / "torch").mkdir()
    (bare.folder / "torch/__init__.py").touch()
    ran = bare.exec("--", PYTHON, "-c", "import torch")
    assert ran.status == 3
    assert ran.report["shortfall"].endswith(f"set WAVECHECK_PYTHON={PYTHON}")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "needs a command after --"),
        (["--", "no-such-command"], "there is no command 'no-such-command'"),
        (["--device", "cpu", "--", "true"], "not cpu"),
        (["--device", "cuda", "--", "true"], "without --vary"),
        (["--replay", "absent", "--", "true"], "takes a file"),
        (["--max-elements", "0", "--", "true"], "whole number"),
    ],
)
def test_a_wrong_call_is_named(bare, words, complaint):
    ran = bare.exec(*words)
    assert (ran.status, ran.report) == (2, None)
    assert complaint in ran.err
