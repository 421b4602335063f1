import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM

from wavecheck.extension.recipe import Recipe
from wavecheck.extension.translation import translate

TARGET = Path(__file__).parent / "extension/target.py"
DEVICE = "emu:gfx1100"
PROPERTIES = ("launch", "memory", "reference")
BUILD = Path(PROGRAM).resolve().parents[1]


@pytest.fixture(scope="module")
def ran(shared_shop):
    with pytest.MonkeyPatch.context() as patch:
        if "TORCH_EXTENSIONS_DIR" not in os.environ:
            patch.setenv("TORCH_EXTENSIONS_DIR", str(shared_shop.folder))
        words = ["--shrink-budget", 0, "--coverage", *(f"--property={p}" for p in PROPERTIES)]
        ran = shared_shop.run(TARGET, *words, device=DEVICE, cases=12)
    assert ran.report, ran.err
    return ran


@pytest.mark.parametrize("op", ["twice", "row_sums", "added", "read_back", "padded", "declared"])
def test_right_kernels_pass(ran, op):
    assert ran.findings_of(op) == []
    assert ran.result(op)["passed"] > 0


@pytest.mark.parametrize(
    ("op", "kind"),
    [
        ("overrun", "out-of-bounds"),
        ("freed", "use-after-free"),
        ("short", "unwritten"),
        ("unset", "uninitialised"),
        ("null_stream", "wrong-stream"),
        ("roll", "launch-error"),
    ],
)
def test_slips_are_found(ran, op, kind):
    assert {finding["kind"] for finding in ran.findings_of(op)} == {kind}


def test_a_finding_names_the_line_of_the_original(ran):
    lines = (TARGET.parent / "kernels.cu").read_text().splitlines()
    named = re.search(r" at kernels\.cu:(\d+),", ran.findings_of("overrun")[0]["message"])
    assert "doubled(" in lines[int(named[1]) - 1]


def test_coverage_is_of_the_extensions_own_source(ran):
    coverage = ran.report["block_coverage"]
    assert [file["file"] for file in coverage["files"]] == ["kernels.cu"]
    assert 0 < coverage["reached"] < coverage["blocks"]
    assert "roll_each<complex<float>>" in coverage["unlaunched_kernels"]
    assert "double_each<float>" not in coverage["unlaunched_kernels"]


def test_a_compile_error_shows_the_message(shop, monkeypatch):
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(shop.folder))
    shop.write("broken.cpp", "int one() {\n  return undeclared;\n}\n")
    target = shop.write("t.py", "import wavecheck\nwavecheck.load('broken', 'broken.cpp')")
    ran = shop.run(target, device=DEVICE)
    assert ran.status == 2
    assert "broken.cpp:2:10: error: use of undeclared identifier 'undeclared'" in ran.err


def test_the_cpu_refuses_kernels(shop):
    ran = shop.run(TARGET)
    assert ran.status == 2
    assert "sample has GPU source, which the device cpu cannot run" in ran.err


# Each call forks, as a process loads an extension once and importing PyTorch takes seconds.
CACHE = """
    import ctypes, io, multiprocessing, os, sys
    from contextlib import redirect_stdout
    from pathlib import Path
    import wavecheck.extension.emulated
    from wavecheck import device, load

    def build(flags=()):
        with redirect_stdout(io.StringIO()) as commands:
            library = load("n", "n.cpp", [*flags], extra_include_paths=["first", "second"],
                           build_directory="cache", verbose=True, is_python_module=False)
        return ctypes.CDLL(library).number(), commands.getvalue().count("/n.cpp")

    def builds(*flags):
        with multiprocessing.get_context("fork").Pool(len(flags), maxtasksperchild=1) as pool:
            print(*sorted(pool.map(build, flags, chunksize=1)))

    def write(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
        os.utime(name, (0, 0))

    device.bind(device.Device("emu", "gfx1100", 0, 32, Path(sys.argv[1])))
    write("second/a.h", "#define A 1")
    write("b.h", "#define B 10")
    write("n.cpp", '''
        #include <a.h>
        #define COMPUTED "b.h"
        #include COMPUTED
        #ifndef C
        #define C 0
        #endif
        extern "C" [[gnu::visibility("default")]] int number() { return A + B + C; }''')
    builds([], [], [])
    os.utime("n.cpp")
    builds([])
    for name, text in [("second/a.h", "A 2"), ("first/a.h", "A 3"), ("b.h", "B 20")]:
        write(name, "#define " + text)
        builds([])
    builds(["-DC=100"])
    builds([])
"""


def test_the_cache_builds_once_for_each_change(shop):
    package = {"PYTHONPATH": str(Path(__file__).parents[2] / "python")}
    done = subprocess.run(
        [sys.executable, shop.write("cache.py", CACHE), BUILD],
        cwd=shop.folder,
        env=os.environ | package,
        capture_output=True,
        text=True,
    )
    # What the library returns, and how often its source was compiled.
    assert done.stdout.splitlines() == [
        "(11, 0) (11, 0) (11, 1)",
        "(11, 0)",
        "(12, 1)",
        "(13, 1)",
        "(23, 1)",
        "(123, 1)",
        "(23, 0)",
    ], done.stderr


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("-O3 --use_fast_math -gencode arch=compute_80,code=sm_80 --threads 4 -lineinfo", ""),
        ("-Xptxas -fno-x --ptxas-options=-v -mllvm -fx -ftz=true --offload-arch=gfx942", ""),
        (
            "-Xcompiler -fno-strict-aliasing,-Wall --compiler-options=-DA",
            "-fno-strict-aliasing -DA",
        ),
        ("-D A=1 --std c++20 -I / -isystem=/", "-DA=1 -std=c++20 -I/ -isystem/"),
        ("-U__CUDA_NO_HALF_OPERATORS__", "-U__HIP_NO_HALF_OPERATORS__"),
    ],
)
def test_flags_for_nvcc_are_translated_or_dropped(given, kept):
    recipe = Recipe("n", (), (), (given,), (), (), None, True)
    assert recipe.compile_flags(Path("k.cu")) == kept.split()


@pytest.mark.parametrize(
    "text",
    ["bool is_cuda() const;", "TORCH_CHECK(sizes.is_cpu());", "x.to(at::kCPU)", "kCUDAThreads"],
)
def test_translation_leaves_the_rest_alone(text):
    assert translate(text) == text
