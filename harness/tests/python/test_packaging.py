"""The wheel, installed in a scratch folder. The program itself is not built a second time."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
VERSION = re.search(r"VERSION (\S+) LANGUAGES", (ROOT / "CMakeLists.txt").read_text())[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# It configures for real. In place of building, it leaves a program that says how it was started.
CMAKE = """#!/bin/sh
[ "$1" = --build ] || exec {cmake} "$@"
mkdir -p "$2/bin"
cat >"$2/bin/wavecheck" <<'END'
#!/bin/sh
printf '%s\\n' "$PWD" "$WAVECHECK_COMMAND" "$WAVECHECK_PYTHON" "$WAVECHECK_BINARY_DIR" "$@"
exit 1
END
chmod +x "$2/bin/wavecheck"
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    offline = ["--no-build-isolation"] if importlib.util.find_spec("hatchling") else []
    subprocess.run([*PIP, "wheel", "--no-deps", *offline, "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


class Installed:
    def __init__(self, wheel, folder):
        self.folder, self.site, self.cache = folder, folder / "my site", folder / "my cache"
        options = ["--no-index", "--no-compile", "--target", self.site]
        subprocess.run([*PIP, "install", *options, wheel], check=True)
        self.command = self.site / "bin/wavecheck"
        cmake = folder / "bin/cmake"
        cmake.parent.mkdir()
        cmake.write_text(CMAKE.format(cmake=shlex.quote(shutil.which("cmake"))))
        cmake.chmod(0o755)
        self.environment = {k: v for k, v in os.environ.items() if "WAVECHECK" not in k} | {
            "PATH": f"{cmake.parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(self.site),
            "PYTHONDONTWRITEBYTECODE": "1",
            "XDG_CACHE_HOME": str(self.cache),
            "WAVECHECK_CMAKE_ARGS": "-DWAVECHECK_EMULATOR=0 -DWAVECHECK_AMD=0 -DWAVECHECK_CUDA=0",
        }

    def run(self, *words, **environment):
        return subprocess.run(
            words,
            cwd=self.folder,
            env=self.environment | environment,
            capture_output=True,
            text=True,
        )

    def copy(self):
        assert self.run(self.command, "--version").stdout == f"wavecheck {VERSION}\n"
        return next(self.cache.glob("wavecheck/install-*"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return Installed(wheel, tmp_path_factory.mktemp("installed"))


def dates(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != ".lock")
    return {str(file.relative_to(folder)): file.stat().st_mtime_ns for file in files}


def test_wheel_is_pure_and_has_the_package_once_and_no_tests(wheel):
    assert wheel.name == f"wavecheck-{VERSION}-py3-none-any.whl"
    names = zipfile.ZipFile(wheel).namelist()
    assert [name for name in names if name.endswith("/_bridge.py")] == ["wavecheck/_bridge.py"]
    assert "wavecheck/extension/glue/syncwarp.h" in names
    assert any(name.startswith("wavecheck/source/fixtures/regressions/") for name in names)
    assert not [name for name in names if re.search(r"/(tests|build|__pycache__)/", name)]


def test_wheel_names_the_commit_that_it_was_built_from(wheel):
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True)
    commit = zipfile.ZipFile(wheel).read("wavecheck/source/COMMIT").decode()
    assert commit.removesuffix("-dirty") == (
        head.stdout.strip() if (ROOT / ".git").exists() else ""
    )


def test_command_configures_in_the_cache_and_hands_over(installed):
    before = dates(installed.site)
    ran = installed.run(installed.command, "run", "--device", "cpu", "--op", "two words")
    assert ran.returncode == 1, ran.stderr
    folder, command, python, build, *words = ran.stdout.splitlines()
    assert Path(folder) == installed.folder
    assert shlex.split(command) == [str(installed.command)]
    assert Path(python).samefile(sys.executable)
    assert Path(build).is_relative_to(installed.cache)
    rules = "".join(file.read_text() for file in Path(build).rglob("*.ninja"))
    assert "wavecheck-worker" in rules
    assert "CCACHE_BASEDIR" not in rules  # It is unsound in a path with a space.
    assert words == ["run", "--device", "cpu", "--op", "two words"]
    assert dates(installed.site) == before

    path = f"{installed.command.parent}:{installed.environment['PATH']}"
    ran = installed.run("wavecheck", "list", "devices", PATH=path)
    assert (ran.stdout.splitlines()[1], ran.stderr) == ("wavecheck", "")


def test_an_old_compiler_is_named_before_anything_is_built(installed):
    compiler = installed.folder / "bin/old"
    compiler.write_text('#!/bin/sh\nexec g++ -U__GNUC__ -D__GNUC__=9 "$@"\n')
    compiler.chmod(0o755)
    ran = installed.run(installed.command, "list", CXX=str(compiler), WAVECHECK_BUILD_DIR="old")
    assert ran.returncode == 3
    assert re.search(r"g\+\+\s+9\..*needs\s+11\s+or\s+later", ran.stderr, re.DOTALL)


def test_workers_get_the_library_folders_of_amds_wheels(installed):
    core = installed.folder / "wheels/_rocm_sdk_core"
    core.mkdir(parents=True)
    (core / "__init__.py").touch()
    path = f"{installed.site}:{core.parent}"
    ran = installed.run(installed.command, "list", PYTHONPATH=path, WAVECHECK_BUILD_DIR="rock")
    build = Path(ran.stdout.splitlines()[3])
    assert f"{core}/lib:{core}/lib/host-math/lib:" in (build / "configured.cpp").read_text()
    assert not (build / "modules").is_symlink()


def test_module_runs_too_and_imports_no_torch(installed):
    ran = installed.run(sys.executable, "-X", "importtime", "-m", "wavecheck", "--help")
    assert ran.returncode == 0
    assert "replay" in ran.stdout
    assert "wavecheck.launcher" in ran.stderr
    assert not re.search(r"\| +torch$", ran.stderr, re.MULTILINE)


def test_upgrade_renews_exactly_the_files_that_changed(installed):
    source = installed.site / "wavecheck/source"
    dropped, changed = source / "references/dropped.cpp", source / "harness/case/seed.cpp"
    dropped.write_text("")
    copy = installed.copy()
    before = dates(copy)

    dropped.unlink()
    changed.write_text(changed.read_text() + "\n")
    os.utime(changed, (0, 0))
    os.utime(source / "harness/case/token.cpp")
    (source / "wavecheck").chmod(0o644)
    after = dates(installed.copy())

    assert after.pop("harness/case/seed.cpp") > before.pop("harness/case/seed.cpp")
    del before["references/dropped.cpp"]
    assert after == before


def test_what_cannot_work_is_one_clear_line(installed):
    ran = installed.run(installed.command, "test")
    assert (ran.returncode, ran.stderr.count("\n")) == (2, 1)
    assert "checkout" in ran.stderr
    ran = installed.run(installed.command, "run", XDG_CACHE_HOME=str(installed.command))
    assert (ran.returncode, ran.stderr.count("\n")) == (3, 1)
    assert "set XDG_CACHE_HOME" in ran.stderr


def test_replay_lines_name_the_command(shop, monkeypatch):
    monkeypatch.setenv("WAVECHECK_COMMAND", "'my bin/wavecheck'")
    target = shop.write("still.py", "def roll(x, shifts, dims): raise ValueError")
    ran = shop.run(target, "--shrink-budget", 0, cases=1)
    assert ran.findings[0]["replay"].startswith("'my bin/wavecheck' replay wc1.")
    assert "./wavecheck" not in ran.out + ran.err
