"""Operators with `prepare`, indices or no batch get counts past 2^31 and 2^32 too."""

from pathlib import Path

import pytest
from conftest import PROGRAM

pytestmark = pytest.mark.skipif(
    not (Path(PROGRAM).resolve().parents[1] / "modules/emu").is_dir(),
    reason="this build has no emulator",
)

KERNELS = """
    #include <hip/hip_runtime.h>

    #define EXPORTED extern "C" __attribute__((visibility("default")))

    // After DeepSpeed's issue 7640: the indexing has 64 bits, and the tensor's size has 32.
    template <typename Size>
    __global__ void step_chunks(float* p, const float* v, Size size) {
      const long first = blockIdx.x * 4096L, left = size - first;
      for (long i = threadIdx.x; i < left && i < 4096; i += 256)
        p[first + i] -= sqrtf(v[first + i]);
    }
    EXPORTED void step(float* p, float* v, long size, bool narrow) {
      if (narrow) step_chunks<int><<<(size + 4095) / 4096, 256>>>(p, v, size);
      if (!narrow) step_chunks<long><<<(size + 4095) / 4096, 256>>>(p, v, size);
    }

    template <typename Size>
    __global__ void fill_in_strides(float* y, Size size) {
      for (long i = blockIdx.x * 256L + threadIdx.x; i < size; i += gridDim.x * 256L) y[i] = 3;
    }
    EXPORTED void threes(float* y, long size, bool narrow) {
      if (narrow) fill_in_strides<unsigned><<<60000, 256>>>(y, size);
      if (!narrow) fill_in_strides<long><<<60000, 256>>>(y, size);
    }

    __global__ void copy_rows(float* y, const float* table, const long* index, bool narrow) {
      const long start = index[blockIdx.x] * 8;
      y[blockIdx.x * 8 + threadIdx.x] = table[(narrow ? start & 0xffffffff : start) + threadIdx.x];
    }
    EXPORTED void lookup(float* y, float* table, long* index, long count, bool narrow) {
      copy_rows<<<count, 8>>>(y, table, index, narrow);
    }

    template <typename Size>
    __global__ void add_up(float* y, const float* x, Size size) {
      float sum = 0;
      for (long i = blockIdx.x * 64L + threadIdx.x; i < size; i += gridDim.x * 64L) sum += x[i];
      if (sum != 0) atomicAdd(y, sum);
    }
    EXPORTED void total(float* y, float* x, long size, bool narrow) {
      if (narrow) add_up<unsigned><<<60000, 64>>>(y, x, size);
      if (!narrow) add_up<long><<<60000, 64>>>(y, x, size);
    }

    // A thread takes four elements. Those that are left over go to a second launch.
    __global__ void add_fours(float* y, const float* x, long fours) {
      const long i = blockIdx.x * 256L + threadIdx.x;
      if (i >= fours) return;
      float four[4];
      __builtin_memcpy(four, x + 4 * i, sizeof four);
      atomicAdd(y, four[0] + four[1] + four[2] + four[3]);
    }
    EXPORTED void total_by_fours(float* y, float* x, long size, bool) {
      add_fours<<<size / 1024 + 1, 256>>>(y, x, size / 4);
      add_up<long><<<1, 64>>>(y, x + size / 4 * 4, size % 4);
    }
"""
TARGET = """
    import ctypes
    import torch
    import wavecheck
    from wavecheck import Dim

    library = ctypes.CDLL(wavecheck.load("huge", "huge.hip", is_python_module=False))

    def launch(name, *tensors, size):
        pointers = (ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors)
        getattr(library, name)(*pointers, ctypes.c_long(size), ctypes.c_bool(NARROW))

    def operator(signature, reference, **fields):
        declare = wavecheck.operator(signature, reference=reference, dtypes=["fp32"], **fields)
        takes = wavecheck.supports(layouts="contiguous", default_stream=True)
        return lambda function: declare(takes(function))

    SOME = {"n": Dim(least=1)}

    @operator("p[n]: const, v[n]: const -> p", lambda p, v: p - v.sqrt(), dims=SOME,
              prepare=lambda v: {"v": v.abs()}, batch="n")
    def step(p, v):
        launch("step", p, v, size=len(p))

    @operator("x[n]: const -> y[n]", lambda x: torch.full_like(x, 3), dims=SOME)
    def threes(x):
        y = torch.empty_like(x)
        launch("threes", y, size=len(y))
        return y

    LOOKUP = {"dims": SOME | {"m": Dim(least=6, most=12)}, "moves_data": True}

    def rows_at(table, index):
        y = table.new_empty(len(index), 8)
        launch("lookup", y, table, index, size=len(index))
        return y

    @operator("table[n, 8]: const, index[m]: int64 range(n) -> y[m, 8]",
              lambda table, index: table[index], **LOOKUP)
    def lookup(table, index):
        return rows_at(table, index)

    @operator("table[n, 8]: const, index[m]: int64 -> y[m, 8]", lambda table, index: table[index],
              prepare=lambda index, n: {"index": index % n}, **LOOKUP)
    def prepared_lookup(table, index):
        return rows_at(table, index)

    def sum_by(name, x, size):
        y = x.new_zeros(())
        launch(name, y, x, size=size)
        return y

    @operator("x[n]: const -> y[]", torch.sum, dims=SOME)
    def total(x):
        return sum_by("total", x, len(x))

    @operator("x[n]: const -> y[]", torch.sum, dims=SOME)
    def total_by_fours(x):
        return sum_by("total_by_fours", x, len(x))

    @operator("x[n]: const -> y[]", lambda x: x[:-1].sum(), dims=SOME)
    def total_but_last(x):
        return sum_by("total_by_fours", x, len(x) - 1)

    @operator("x[n]: const -> y[]", torch.sum, dims=SOME,
              prepare=lambda x: {"x": torch.cat([x[:-1], x.new_zeros(1)])})
    def total_of_padded(x):
        return sum_by("total_by_fours", x, len(x) - 1)

    @operator("x[n]: const -> y[], z[n]", lambda x: (x[:-1].sum(), x.clone()), dims=SOME)
    def total_and_view(x):
        return total_but_last(x), x
"""
KINDS = {
    "step": "mismatch",
    "threes": "unwritten",
    "lookup": "mismatch",
    "prepared_lookup": "mismatch",
}
SUMS = ["total", "total_by_fours", "total_but_last", "total_of_padded", "total_and_view"]


@pytest.fixture
def run(shared_shop, monkeypatch):
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(shared_shop.folder))
    shared_shop.write("huge.hip", KERNELS)

    def run(bits):
        target = shared_shop.write(f"huge{bits}.py", TARGET.replace("NARROW", str(bits == 32)))
        only = "--oversized-cases", 6, "--property", "reference", "--shrink-budget", 0
        return shared_shop.run(target, *only, device="emu:gfx942", cases=0)

    return run


def test_a_count_or_an_offset_of_32_bits_is_found(run):
    ran = run(32)
    found = {finding["op"]: finding["kind"] for finding in ran.findings}
    assert found == KINDS | {"total": "mismatch"}, ran.out
    assert "the last element of x, but no block of any launch would read" in ran.out
    assert all(finding["seed"].endswith("-count") for finding in ran.findings)


def test_the_same_kernels_raise_no_alarm_with_64_bits(run):
    ran = run(64)
    assert (ran.status, ran.findings) == (3, []), ran.out  # No sampled launch completes a sum.
    for op in KINDS:
        assert ran.result(op)["properties"]["reference"]["passed"] == 6, ran.out
        assert ran.result(op)["coverage"]["boundary"]["count past 2^32"] == 2
    for op in SUMS:
        assert ran.result(op)["properties"]["reference"]["inconclusive"] > 0, ran.out
