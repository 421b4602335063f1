import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM

from wavecheck.errors import UsageError
from wavecheck.extension.cache import Step
from wavecheck.extension.flags import for_clang
from wavecheck.extension.recipe import Recipe
from wavecheck.extension.rocm import Rocm

TARGET = Path(__file__).parent / "extension/target.py"
DEVICE = "emu:gfx1100"
PROPERTIES = ("launch", "memory", "reference", "capture", "devices")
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
        ("unguarded", "wrong-device"),
        ("waits", "uncapturable"),
        ("roll", "launch-error"),
    ],
)
def test_slips_are_found(ran, op, kind):
    assert {finding["kind"] for finding in ran.findings_of(op)} == {kind}


def test_a_finding_names_the_line_of_the_original(ran):
    lines = (TARGET.parent / "kernels.cu").read_text().splitlines()
    named = re.search(r" at kernels\.cu:(\d+),", ran.findings_of("overrun")[0]["message"])
    assert "doubled(" in lines[int(named[1]) - 1]


def test_an_overrun_of_the_targets_own_tensor_is_not_counted_in_elements(ran):
    message = ran.findings_of("overrun")[0]["message"]
    assert re.search(r"at offset \d+ of a tensor that the target allocated", message)
    assert "the place is" not in message


def test_the_report_names_the_headers_that_the_source_was_built_with(ran):
    versions = {part["name"]: part["version"] for part in ran.report["build"]["components"]}
    header = (Rocm.of(BUILD).include / "hip/hip_version.h").read_text()
    numbers = re.findall(r"define HIP_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header)
    assert versions["HIP headers of extensions"] == ".".join(numbers)


def test_a_wait_during_capture_is_named_by_its_line(ran):
    lines = (TARGET.parent / "module.cc").read_text().splitlines()
    named = re.search(r" at module\.cc:(\d+) ", ran.findings_of("waits")[0]["message"])
    assert "hipStreamSynchronize" in lines[int(named[1]) - 1]


def test_coverage_is_of_the_extensions_own_source(ran):
    coverage = ran.report["block_coverage"]
    assert [file["file"] for file in coverage["files"]] == ["kernels.cu"]
    assert 0 < coverage["reached"] < coverage["blocks"]
    assert "roll_each<complex<float>>" in coverage["unlaunched_kernels"]
    assert "double_each<float>" not in coverage["unlaunched_kernels"]


def test_a_fault_at_a_threshold_is_found_and_probes_spoil_no_case(ran, shared_shop, monkeypatch):
    if "TORCH_EXTENSIONS_DIR" not in os.environ:
        monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(shared_shop.folder))
    assert ran.findings_of("in_two_parts") == []
    words = ["--op=in_two_parts", "--searches=1", "--shrink-budget=0", "--property=reference"]
    sought = shared_shop.run(TARGET, *words, device=DEVICE, cases=0)
    dispatch = sought.report["dispatch"]
    [threshold] = dispatch["thresholds"]
    assert (threshold["along"], threshold["below"], threshold["above"]) == ("n", 6999, 7000)
    assert sorted(threshold["checked_dtypes"]) == ["bf16", "fp16", "fp32"]
    assert sought.result("in_two_parts")["failed"] == 9
    assert {finding["case"]["dims"]["n"] for finding in sought.findings} == {7000}
    assert "add_rows<float>" in dispatch["unlaunched_kernels"]
    assert "add_each<float>" not in dispatch["unlaunched_kernels"]


def test_a_compile_error_shows_the_message(shop, monkeypatch):
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(shop.folder))
    shop.write("broken.cpp", "int one() {\n  return undeclared;\n}\n")
    target = shop.write("t.py", "import wavecheck\nwavecheck.load('broken', 'broken.cpp')")
    ran = shop.run(target, device=DEVICE)
    assert ran.status == 2
    assert re.search(f"{shop.folder}/broken.cpp:2:10: error: .*undeclared", ran.err)
    assert "\\n" not in ran.err
    log = Path(re.search(r"\(more is in (.*)\)", ran.err)[1])
    assert "return undeclared;" in log.read_text()


def test_the_cpu_refuses_kernels(shop):
    ran = shop.run(TARGET)
    assert ran.status == 2
    assert "sample has GPU source, which the device cpu cannot run" in ran.err


def test_an_absent_function_is_no_fault_until_it_is_called(ran):
    assert ran.findings_of("absent") == []
    assert ran.result("absent")["passed"] == 0
    assert "the target calls elsewhere, which neither its sources nor" in ran.out


def test_nothing_is_written_beside_the_sources(ran):
    assert {file.name for file in TARGET.parent.iterdir()} - {"__pycache__"} == {
        "kernels.cu",
        "kernels.h",
        "module.cc",
        "target.py",
    }


# Each build forks, as a process loads an extension once and importing PyTorch takes seconds.
BUILDS = """
    import ctypes, multiprocessing, os, sys
    from pathlib import Path
    from wavecheck import device, emulated, load

    device.bind(device.Device("emu", "gfx1100", 0, 32, Path(sys.argv[1])))
    emulated.start(device.current_device())
    import torch.utils.cpp_extension

    def objects():
        return {(f, f.stat().st_mtime_ns) for f in Path("cache").glob("*/objects/*.bc")}

    options = {}

    def build(flags):
        try:
            library = load("n", "n.cu", None, flags, extra_include_paths=["first", "second"],
                           build_directory="cache", is_python_module=False, **options)
        except Exception as error:
            return str(error)
        return ctypes.CDLL(library).number()

    def builds(*flags):
        before = objects()
        with multiprocessing.get_context("fork").Pool(len(flags), maxtasksperchild=1) as pool:
            numbers = pool.map(build, flags, chunksize=1)
        print(*numbers, "compiled" if objects() - before else "kept")

    def write(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
        os.utime(name, (0, 0))
"""


def run_builds(shop, steps, **environment):
    done = subprocess.run(
        [sys.executable, shop.write("builds.py", BUILDS + steps), BUILD],
        cwd=shop.folder,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2] / "python")} | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_gpu_source_is_built_once_for_each_change(shop):
    steps = """
    write("second/a.h", "#define A 1")
    write("b.h", "#define B 10")
    write("n.cu", '''
        #include <a.h>
        #define COMPUTED "b.h"
        #include COMPUTED
        extern "C" int number() { return A + B; }''')
    builds([], [])
    os.utime("n.cu")
    builds([])
    for name, text in [("first/a.h", "A 3"), ("b.h", "B 20")]:
        write(name, "#define " + text)
        builds([])
    """
    lines = run_builds(shop, steps).splitlines()
    assert lines == ["11 11 compiled", "11 kept", "13 compiled", "23 compiled"]


def test_source_that_ports_itself_is_left_alone_and_a_warm_load_runs_no_tool(shop):
    steps = """
    write("first/a.h", "#define A 1")
    write("n.cu", '''
        #include <a.h>
        #define hipSuccess 40
        #define cudaSuccess 2
        #ifdef HIPBLAS_V2
        #error only for ported source
        #endif
        extern "C" int number() { return A + hipSuccess + cudaSuccess; }''')
    options["hipify"] = False
    builds([])
    write("first/a.h", "#define A 3")
    builds([])
    torch.utils.cpp_extension.load = None
    builds([])
    """
    assert run_builds(shop, steps).splitlines() == ["43 compiled", "45 compiled", "45 kept"]


def test_warnings_do_not_crowd_out_an_error(tmp_path):
    (tmp_path / "a.h").write_text("int x = undeclared;\n")
    (tmp_path / "a.cpp").write_text("#warning loud\n" * 50 + '#include "a.h"\n')
    with pytest.raises(UsageError, match=r"\):\nIn file included .*a.cpp:51.*\n.*error: .*undecl"):
        Step(tmp_path / "a.o", ["c++", "-c", str(tmp_path / "a.cpp"), "-o"], []).run()


def test_rocm_7_is_had_on_request(monkeypatch):
    monkeypatch.delenv("WAVECHECK_ROCM", raising=False)
    usual = Rocm.of(BUILD)
    monkeypatch.setenv("WAVECHECK_ROCM", "7")
    asked = Rocm.lay_out(BUILD)
    assert asked.folder != usual.folder
    assert asked.version_numbers() >= (7,)
    monkeypatch.setenv("WAVECHECK_ROCM", "5")
    with pytest.raises(UsageError, match="WAVECHECK_ROCM is '5'"):
        Rocm.of(BUILD)


@pytest.mark.parametrize(
    "launch",
    ["k<1><<<1 << 4, 64>>>(x);", "if (!x); else k<1><<<1, 64>>>(x);", "if(x)k<1><<<1, 64>>>(x);"],
)
def test_a_launch_that_hipify_garbles_is_explained(shop, launch):
    steps = f"""
    write("n.cu", '''
        #include <hip/hip_runtime.h>
        template <int> __global__ void k(int* x) {{}}
        void go(int* x) {{ {launch} }}''')
    builds([])
    """
    assert re.search(r"n.cu:4:.*hipify has garbled this launch", run_builds(shop, steps))


def test_what_rocm_rejects_is_rejected_and_nvidias_headers_are_hidden(shop):
    steps = """
    write("host/cuda_runtime.h", "// NVIDIA")
    write("host/theirs.h", "// NVIDIA")
    write("host/other.h", "#define OTHER 7")
    write("n.cu", '''
        #if __has_include(<theirs.h>)
        #error picked up
        #endif
        #include <other.h>
        #include <hip/hip_runtime.h>
        __global__ void k(int* x) { *x = __shfl_sync(0xffffffffu, OTHER, 0); }''')
    builds(["-DHIP_ENABLE_WARP_SYNC_BUILTINS"])
    """
    said = run_builds(shop, steps, CPATH=str(shop.folder / "host"))
    assert said.count("error:") == 1, said
    assert "The mask must be a 64-bit integer" in said
    assert "n.cu:7:" in said


def test_amds_library_gives_what_the_emulator_lacks_and_dpp_moves_any_number_whole(shop):
    steps = """
    write("n.cu", '''
        #include <hip/hip_runtime.h>
        #include <cmath>
        __global__ void k(double* y, double x) {
          const float next = __builtin_amdgcn_mov_dpp(threadIdx.x + 0.5f, 0x101, 15, 15, true);
          const double wide = __builtin_amdgcn_update_dpp(0.0, threadIdx.x / x, 0x101, 15, 15, 0);
          const float kept = __builtin_amdgcn_update_dpp(0.25f, 7.0f, 0x111, 15, 15, false);
          if (threadIdx.x > 0) return;
          y[0] = j0f(x);
          y[1] = y1(x);
          y[2] = erfinvf(x / 4);
          y[3] = expf(x);
          y[4] = next, y[5] = wide, y[6] = kept;
        }
        extern "C" int number() {
          double* y;
          (void)hipHostMalloc(&y, 7 * sizeof *y);
          k<<<1, 32>>>(y, 2.5);
          if (hipDeviceSynchronize() != hipSuccess) return -1;
          const double wanted[] = {j0(2.5), y1(2.5), 0.625, exp(2.5), 1.5, 0.4, 0.25};
          y[2] = erf(y[2]);
          int right = 0;
          for (int i = 0; i < 7; ++i) right += std::abs(y[i] - wanted[i]) < 1e-6;
          return right;
        }''')
    builds([])
    """
    assert run_builds(shop, steps) == "7 compiled\n"


def test_flags_come_from_the_projects_compile_commands(tmp_path):
    (tmp_path / "inc").mkdir()
    entries = [
        {"directory": str(tmp_path), "file": "other/k.hip", "command": "hipcc -DOTHER -c k.hip"},
        {
            "directory": str(tmp_path),
            "file": "build/csrc/k.hip",
            "command": "hipcc -DTORCH_EXTENSION_NAME=_C '-DA=b c' -I inc -O3 -ffast-math -c x",
        },
    ]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    sources = tmp_path / "csrc/k.cu", tmp_path / "binding.cpp"
    recipe = Recipe("n", sources, (), ("-DOWN",), (), (), None, True).with_flags_of(tmp_path)
    assert recipe.cflags == ("'-DA=b c'", f"-I{tmp_path}/inc")
    assert recipe.cuda_cflags == (*recipe.cflags, "-ffast-math", "-DOWN")
    with pytest.raises(UsageError, match="has no command for a source of n"):
        Recipe("n", sources[1:], (), (), (), (), None, True).with_flags_of(tmp_path)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("-O3 --use_fast_math -gencode arch=compute_80,code=sm_80 --threads 4 -lineinfo", ""),
        ("-Xptxas -fno-x --ptxas-options=-v -mllvm -fx -ftz=true --offload-arch=gfx942", ""),
        (
            "-Xcompiler -fno-strict-aliasing,-Wall --compiler-options=-DA",
            "-fno-strict-aliasing -DA",
        ),
        ("-D A=1 --std c++20 -I / -isystem /", "-DA=1 -std=c++20 -I/ -isystem/"),
        (
            "-fgpu-flush-denormals-to-zero -fno-gpu-rdc",
            "-fgpu-flush-denormals-to-zero -fno-gpu-rdc",
        ),
        ("-U__CUDA_NO_HALF_OPERATORS__", "-U__HIP_NO_HALF_OPERATORS__"),
    ],
)
def test_flags_for_nvcc_are_translated_or_dropped(given, kept):
    assert for_clang(given.split()) == kept.split()
