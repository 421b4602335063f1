"""What a run records of its build, and `compare` on Python targets."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
import torch

from wavecheck import checkout, packages

TARGET = """
    import ctypes, os
    import numpy, torch
    import helper

    kernels = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "lib/kernels.so"))

    def roll(x, shifts, dims):
        import pinned
        return helper.spoil(x, torch.roll(x, shifts, dims))
"""
OLD_HELPER = """
    import torch
    def spoil(x, y):
        return y.flip(-1) if x.dtype == torch.float16 and x.ndim else y
"""
NEW_HELPER = """
    import torch
    def spoil(x, y):
        if x.dtype == torch.float64:
            raise NotImplementedError("no <b>fp64</b>")
        return y.flip(-1) if x.dtype in (torch.float16, torch.float32) and x.ndim else y
"""


def install(site, name, version, origin=None):
    info = site / f"{name}-{version}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}-kernels\nVersion: {version}\n")
    (info / "RECORD").write_text(f"{name}/__init__.py,,\n")
    if origin:
        (info / "direct_url.json").write_text(json.dumps(origin))
    (site / name).mkdir()
    (site / name / "__init__.py").touch()
    return site / name / "__init__.py"


@pytest.fixture(scope="module")
def runs(shared_shop):
    shop, site = shared_shop, shared_shop.folder / "site-packages"
    install(site, "pinned", "1.2+rocm7.gabc1234")
    library = next(Path(torch.__file__).parent.glob("lib/libtorch_global_deps.so"))
    made = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(site))
        for name, helper in (("old", OLD_HELPER), ("new", NEW_HELPER)):
            (shop.folder / name / "lib").mkdir(parents=True)
            shutil.copy(library, shop.folder / name / "lib/kernels.so")
            shop.write(f"{name}/helper.py", helper)
            shop.write(f"{name}/mine.py", TARGET)
            words = "--property", "reference", "--shrink-budget", 0
            made.append(shop.run(f"{name}/mine.py", *words, cases=40))
    return made


def test_a_run_records_what_the_target_brought_in(runs):
    build = runs[0].report["build"]
    components = {c["name"]: (c["version"], c["commit"]) for c in build["components"]}
    assert components["PyTorch"][0] == torch.__version__
    assert components["numpy"][0] == numpy.__version__
    assert components["pinned-kernels"] == ("1.2+rocm7.gabc1234", "abc1234")
    assert "sympy" not in components
    assert torch.backends.cpu.get_cpu_capability() in build["backend"]

    files = {file["name"]: file for file in build["files"]}
    assert any(name.startswith("numpy/") and name.endswith(".so") for name in files)
    assert not [name for name in files if name.startswith(("numpy/", "pinned/")) and ".py" in name]
    for name in ("target", "helper.py", "kernels.so", "libc10.so"):
        contents = Path(files[name]["path"]).read_bytes()
        assert files[name]["sha256"] == hashlib.sha256(contents).hexdigest()
    assert len(files["libtorch_cpu.so"]["sha256"]) == 64


def test_a_run_against_itself_passes_with_a_warning(runs, shared_shop):
    ran = shared_shop("compare", "out1", "out1/report.json")
    assert ran.status == 0, ran.err
    assert "nothing differed" in ran.out
    assert (
        "0 new, 0 waived, 0 fixed, 1 unchanged"
        in (shared_shop.folder / "out1/compare.md").read_text()
    )


def test_a_changed_copy_shows_its_fault_beside_the_old_one(runs, shared_shop):
    ran = shared_shop("compare", "out1", "out2", "--out", "result.md")
    assert ran.status == 1, ran.err
    differed = ran.out.split("\n\n")[0].splitlines()[1:]
    assert [line.split(":")[0].strip() for line in differed] == ["--target", "helper.py"]
    assert "1 new, 0 waived, 0 fixed, 1 unchanged; 1 loss of coverage" in ran.out
    assert "no <b>fp64</b>" in ran.out
    assert "<b>fp64</b>" not in (shared_shop.folder / "result.md").read_text()

    shared_shop.write("w.toml", '[[waiver]]\nwhen = "x is fp32"\nreason = "known"\n')
    ran = shared_shop("compare", "out1", "out2", "--waivers", "w.toml")
    assert "0 new, 1 waived, 0 fixed, 1 unchanged; 1 loss of coverage" in ran.out


def test_a_commit_comes_from_pip_or_from_a_checkout_that_tracks_the_package(tmp_path, monkeypatch):
    def git(*words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    def identify(file):
        return packages.identify.__wrapped__(file.parent.name, file.parents[1], file)

    site = tmp_path / "site-packages"
    from_git = install(site, "fetched", "2.0", {"vcs_info": {"commit_id": "f" * 40}})
    untracked = install(tmp_path / "vendor", "stray", "3.0")
    source = tmp_path / "src/mine/__init__.py"
    source.parent.mkdir(parents=True)
    source.touch()
    install(site, "link", "0.1", {"url": (tmp_path / "src").as_uri(), "dir_info": {"editable": 1}})
    monkeypatch.setattr(sys, "path", [str(site)])
    git("init", "--quiet")
    git("add", "src")
    git("commit", "--quiet", "--no-gpg-sign", "--message", "first")
    head = git("rev-parse", "HEAD")

    assert identify(from_git) == packages.Package("fetched-kernels", "2.0", "f" * 40, True)
    assert identify(untracked) == packages.Package("stray-kernels", "3.0", "", False)
    assert identify(source) == packages.Package("link-kernels", "0.1", head, True)
    source.write_text("changed = True")
    assert identify(source) == packages.Package("link-kernels", "0.1", head + checkout.DIRTY, False)


def test_an_operator_with_no_typical_extents_is_timed_but_not_judged(shop):
    ran = shop.run("torch", "--op", "aten.cumsum", "--property", "perf", cases=1)
    result = ran.result("aten.cumsum")
    assert result["skipped"] == 1
    assert "timed for compare alone" in next(iter(result["skip_reasons"]))
    forward = result["timed"][0]["costs"][0]
    assert len(forward["rounds"]) == 5
    assert forward["neighbours"] == []
