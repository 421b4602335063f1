"""A target that declares few dtypes gets as many cases as any other."""

import json
import re
from pathlib import Path

import pytest
from conftest import PROGRAM

LIBRARIES = Path(PROGRAM).resolve().parents[1] / "lib"
EMULATED = "emu:gfx942"
needs_emulator = pytest.mark.skipif(
    not (LIBRARIES.parent / "modules/emu").is_dir(), reason="this build has no emulator"
)

KERNEL = """
    #include <hip/hip_runtime.h>

    struct Axes { long rank, sizes[8], shifts[8]; };

    template <typename Index>
    __global__ void roll_each(const float* x, float* y, long count, Axes axes) {
      for (long step = 0; step < 64; ++step) {
        const long i = (blockIdx.x * 64L + step) * 64 + threadIdx.x;
        if (i >= count) return;
        long rest = static_cast<Index>(i), from = 0, weight = 1;
        for (long axis = axes.rank; axis-- > 0;) {
          const long size = axes.sizes[axis];
          from += (rest % size + size - axes.shifts[axis]) % size * weight;
          rest /= size;
          weight *= size;
        }
        y[i] = x[from];
      }
    }
    extern "C" __attribute__((visibility("default"))) void roll(float* x, float* y, long count,
                                                                const Axes* axes, bool narrow) {
      const long blocks = (count + 4095) / 4096;
      if (narrow) roll_each<unsigned><<<blocks, 64>>>(x, y, count, *axes);
      if (!narrow) roll_each<long><<<blocks, 64>>>(x, y, count, *axes);
    }
"""
TARGET = """
    import ctypes
    import torch
    import wavecheck

    library = ctypes.CDLL(wavecheck.load("rolls", "rolls.hip", is_python_module=False))
    pointer = ctypes.c_void_p
    library.roll.argtypes = [pointer, pointer, ctypes.c_long, pointer, ctypes.c_bool]

    @wavecheck.supports(dtypes="fp32", layouts="contiguous", default_stream=True)
    def roll(x, shifts, dims):
        y = torch.empty_like(x)
        if x.numel() == 0:
            return y
        sizes = list(x.shape) if dims and x.dim() else [x.numel()]
        totals = [0] * len(sizes)
        for shift, dim in zip(shifts, dims or [0]):
            totals[dim] = (totals[dim] + shift) % sizes[dim]
        unused = [0] * (8 - len(sizes))
        axes = (ctypes.c_long * 17)(len(sizes), *sizes, *unused, *totals, *unused)
        library.roll(x.data_ptr(), y.data_ptr(), x.numel(), axes, NARROW)
        return y
"""


@pytest.fixture
def rolls(shared_shop, monkeypatch):
    """Runs an fp32 roll whose index has 32 or 64 bits, as far as its first three sampled cases."""
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(shared_shop.folder))
    shared_shop.write("rolls.hip", KERNEL)

    def run(bits, seed):
        target = shared_shop.write(f"roll{bits}.py", TARGET.replace("NARROW", str(bits == 32)))
        out = shared_shop.folder / f"roll{bits}-{seed}"
        where = "--target", target, "--device", EMULATED, "--no-fixtures", "--out", out
        few = "--cases", 50, "--model-cases", 0, "--property", "reference", "--shrink-budget", 0
        ran = shared_shop("run", *where, *few, "--seed", seed, "--jobs", 1)
        assert ran.status != 2, ran.err
        ran.report = json.loads((out / "report.json").read_text())
        return ran

    return run


@needs_emulator
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_32_bit_index_is_found_in_a_target_of_one_dtype(rolls, seed):
    ran = rolls(32, seed)
    assert ran.status == 1, ran.out
    (finding,) = ran.findings
    assert (finding["kind"], finding["case"]["strength"]) == ("mismatch", "sampled")
    assert finding["seed"].endswith("-for-fp32")


@needs_emulator
def test_the_same_kernel_passes_with_64_bits(rolls):
    ran = rolls(64, 1)
    assert (ran.status, ran.result("roll")["skipped"]) == (0, 0), ran.out
    assert ran.result("roll")["coverage"]["strength"]["sampled"] == 3


MODULE = LIBRARIES / "libdeclaring_module.so"
SMALL = "--max-rank", 1, "--max-extent", 200


@pytest.fixture
def strided(shop, monkeypatch):
    """Runs an fp32 module that ignores strides."""
    monkeypatch.setenv("WEAKNESS", "strides")
    return lambda *words: shop.run(MODULE, *SMALL, *words, cases=40, models=5)


def outcome(report):
    findings = [(finding["seed"], finding["token"]) for finding in report["findings"]]
    return report["results"], findings


def test_a_stand_in_shrinks_and_replays(strided, shop):
    ran = strided()
    assert (ran.result("roll")["cases"], ran.result("roll")["skipped"]) == (45, 0)
    failed = re.search(r'"(\w{16}-for-fp32)","f', (shop.folder / "out1/journal.jsonl").read_text())
    seed = "roll/2/" + failed[1].replace("-for", "-e200-r1-for")
    where = "--target", MODULE, "--device", "cpu"
    assert shop("replay", seed, *where, "--shrink", "--out", "again").status == 1
    (finding,) = json.loads((shop.folder / "again/report.json").read_text())["findings"]
    assert (finding["seed"], finding["case"]["types"]) == (seed, {"T": "fp32"})
    assert finding["shrink_steps"] > 0
    assert "reproduced" in shop("replay", finding["token"], *where).out


def test_stand_ins_survive_shards_resuming_and_comparing(strided, shop):
    whole = strided().report
    strided("--shard", "1/2")
    strided("--shard", "2/2")
    journal = shop.folder / "out3/journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:12]))
    assert "resuming, with" in shop("run", "--resume", "out3").out
    assert shop("merge", "out2", "out3", "--out", "merged").status == 1
    assert outcome(json.loads((shop.folder / "merged/report.json").read_text())) == outcome(whole)
    compared = shop("compare", "out1", "merged")
    assert (compared.status, "45 cases in common" in compared.out) == (0, True), compared.out
