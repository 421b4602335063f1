"""A pin bump under --torch-source, on a small tree. It is slow, so `.ci/run bump` runs it."""

import json
import shlex
import textwrap

from test_torch_source import NATIVE, make_tree

HOST = """
    #include <ATen/core/Tensor.h>
    #include <ATen/native/ReduceOps.h>

    void launch_rows(float* rows, long count, long length);

    namespace at::native {
    static void running_sum(const Tensor& result, const Tensor& self, int64_t dim) {
      const Tensor rows = self.movedim(dim, -1).clone(MemoryFormat::Contiguous);
      launch_rows(rows.data_ptr<float>(), rows.numel() / rows.size(-1), rows.size(-1));
      result.copy_(rows.movedim(-1, dim));
    }
    REGISTER_CUDA_DISPATCH(cumsum_stub, &running_sum);
    }
"""
KERNEL = """\
    #include <c10/cuda/CUDAStream.h>
    __global__ void add_up(float* rows, long length) {
      float* row = rows + blockIdx.x * length;
      for (long i = 1; i < length; ++i) row[i] += row[i - 1];
    }
    void launch_rows(float* rows, long count, long length) {
      add_up<<<count, 1, 0, c10::cuda::getCurrentCUDAStream()>>>(rows, length);
    }
"""


def test_a_bump_that_breaks_a_kernel_is_caught(shop, monkeypatch):
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(shop.folder / "cache"))
    tree = make_tree(shop.folder / "a tree", {"Scan.cpp": HOST, "Rows.cu": KERNEL}).folder
    before = sorted(tree.rglob("*"))

    def run(*ops):
        words = ("--torch-source", tree, "--max-extent", 8, "--shrink-budget", 0)
        return shop.run("torch", *words, *(f"--op={op}" for op in ops), device="emu:gfx942")

    old = run("aten.cumsum.to_fp32")
    assert old.status == 0, old.out + old.err
    assert sorted(tree.rglob("*")) == before
    assert "PyTorch's source" in json.dumps(old.report["build"])

    (tree / NATIVE / "Rows.cu").write_text(textwrap.dedent(KERNEL).replace("i = 1", "i = 0"))
    finding = next(f for f in run("aten.cumsum.to_fp32").findings if f["kind"] == "out-of-bounds")
    assert f"{NATIVE}/Rows.cu:4" in finding["message"]
    _, *words = shlex.split(finding["replay"])
    assert "reproduced" in shop(*words).out
    assert "add --torch-source" in shop(*words[:2]).err
    compared = shop("compare", "out1", "out2")
    assert compared.status == 1
    assert "PyTorch's GPU files: sha256" in compared.out

    # The fallback would get both right.
    absent = run("aten.copy", "roll")
    assert absent.status == 3
    assert [result["passed"] for result in absent.report["results"]] == [0, 0]
    assert "launched no kernel of the operator's own" in absent.out
    assert "calls at::native::roll_cuda, which is in none" in absent.out
