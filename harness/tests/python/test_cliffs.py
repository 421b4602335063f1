"""On the emulator, a kernel with a block for each row has no cliff for that reason alone."""

import json

from test_stand_ins import EMULATED, needs_emulator

KERNEL = """
    #include <hip/hip_runtime.h>

    __global__ void double_rows(const float* x, float* y, long n) {
      for (long i = threadIdx.x; i < n; i += 64) y[blockIdx.x * n + i] = 2 * x[blockIdx.x * n + i];
    }
    extern "C" __attribute__((visibility("default"))) void run(float* x, float* y, long rows,
                                                               long n) {
      double_rows<<<rows, 64>>>(x, y, n);
    }
"""
TARGET = """
    import ctypes
    import torch
    import wavecheck

    library = ctypes.CDLL(wavecheck.load("rows", "rows.hip", is_python_module=False))
    library.run.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long, ctypes.c_long]

    def declare(name, step):
        @wavecheck.operator("x[rows, n]: const -> y[rows, n]", reference=lambda x: 2 * x,
                            dtypes=["fp32"], batch="rows", name=name)
        @wavecheck.supports(layouts="contiguous", default_stream=True)
        def double(x, rows, n):
            y = torch.empty_like(x)
            for first in range(0, rows, step(n)):
                count = min(step(n), rows - first)
                library.run(x[first:].data_ptr(), y[first:].data_ptr(), count, n)
            return y
        return double

    at_once = declare("at_once", lambda n: 2**20)
    in_pieces = declare("in_pieces", lambda n: 2**20 if n <= 4096 else 32)
"""


@needs_emulator
def test_only_a_cliff_that_a_larger_batch_keeps_is_reported(shop):
    shop.write("rows.hip", KERNEL)
    target = shop.write("target.py", TARGET)
    (shop.folder / "saved").mkdir()
    for op in ("at_once", "in_pieces"):
        wide, tall = (
            {"format": 1, "op": op, "dims": {"rows": rows, "n": n}, "strength": "timed"}
            for rows, n in ((128, 8192), (1024, 1024))
        )
        shop.write(f"saved/{op}.json", json.dumps(wide | {"against": [tall]}))
    options = ["--saved", "saved", "--property", "perf", "--shrink-budget", 0]
    ran = shop.run(target, *options, device=EMULATED, cases=0)
    assert [(each["op"], each["kind"]) for each in ran.findings] == [("in_pieces", "cliff")], ran
    assert ran.result("at_once")["passed"] == 1


@needs_emulator
def test_a_timed_case_counts_the_launches_that_checked_its_values(shop):
    shop.write("rows.hip", KERNEL)
    case = {"format": 1, "op": "at_once", "dims": {"rows": 1024, "n": 1024}, "strength": "timed"}
    (shop.folder / "saved").mkdir()
    shop.write("saved/case.json", json.dumps(case))
    options = ["--op", "at_once", "--saved", "saved", "--property", "launch", "--property", "perf"]
    ran = shop.run(shop.write("target.py", TARGET), *options, device=EMULATED, cases=0)
    assert "1 case in" in ran.out
    assert "launched no kernel" not in ran.out
