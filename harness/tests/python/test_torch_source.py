"""--torch-source, on small trees that only look like PyTorch's. See also torch_source_real.py."""

import shutil
import textwrap
from pathlib import Path

import pytest
import torch
import torchgen

from wavecheck.errors import UsageError
from wavecheck.torch_source.choice import runs_own_kernel
from wavecheck.torch_source.definitions import Definitions, library_needed_by, plain_name
from wavecheck.torch_source.tree import Tree

PACKAGED = Path(torchgen.__file__).with_name("packaged")
NATIVE = "aten/src/ATen/native/cuda"


def make_tree(folder, files=()):
    for part in (NATIVE, "aten/src/ATen/cuda"):
        (folder / part).mkdir(parents=True)
    for name in ("native_functions.yaml", "tags.yaml"):
        shutil.copy(PACKAGED / "ATen/native" / name, folder / "aten/src/ATen/native")
    (folder / "version.txt").write_text(f"{torch.__version__}\n")
    (folder / "CMakeLists.txt").write_text("set(CMAKE_CXX_STANDARD 20)\n")
    for name, text in dict(files).items():
        (folder / NATIVE / name).write_text(textwrap.dedent(text))
    return Tree(folder)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--target torch --device emu:gfx942", "add --torch-source DIR"),
        ("--target hip --torch-source .", "--torch-source is for --target torch"),
        ("--torch-source . --device cpu", "--torch-source is for emulated devices"),
        ("--torch-source absent", "--torch-source takes a folder"),
        ("--torch-source . --device emu:gfx942", "is not PyTorch's source: it has no version.txt"),
    ],
)
def test_a_wrong_call_is_refused(shop, words, cause):
    ran = shop("run", "--jobs", 1, *words.split())
    assert ran.status == 2
    assert cause in ran.err


def test_a_tree_must_be_that_of_the_installed_pytorch(tmp_path):
    tree, headers = make_tree(tmp_path / "tree"), tmp_path / "include"
    (headers / "ATen").mkdir(parents=True)
    (headers / "ATen/Context.h").write_text("#if 1\nint a;\n#endif\n")
    (tree.aten / "ATen/Context.h").write_text("int a;\n")
    tree.require_match(torch.__version__, headers, PACKAGED)

    with pytest.raises(UsageError, match=r"PyTorch 1\.13\.1: its version\.txt says 2\."):
        tree.require_match("1.13.1", headers, PACKAGED)
    (tree.aten / "ATen/Context.h").write_text("long a;\n")
    with pytest.raises(UsageError, match=r"aten/src/ATen/Context\.h differs"):
        tree.require_match(torch.__version__, headers, PACKAGED)
    tree.operators.write_text("- func: novel() -> ()\n")
    with pytest.raises(UsageError, match=r"native_functions\.yaml and 1 more differ"):
        tree.require_match(torch.__version__, headers, PACKAGED)


def test_definitions_are_told_from_calls_declarations_and_comments(tmp_path):
    files = {
        "Caller.cpp": "int spin(int);\nint f() { if (spin(1)) { g(); } }\n// int spin(int) {}",
        "Spin.cu": "int spin(\n  int turns = (1)) {\n}\nREGISTER_DISPATCH(\n  spin_stub, &spin)",
        "Other.cu": 'int respin(int) {}\nTORCH_IMPL_FUNC(pool_out)(int) {}\n#include "pairs.cuh"',
        "pairs.cuh": "template <class K> void sort_pairs(K* keys) {}",
        "pairs-int.cu": "#include <ATen/native/cuda/pairs.cuh>\nINSTANTIATE(int)",
    }
    found = Definitions(make_tree(tmp_path, files).gpu_files)
    assert found.stubs == {"spin_stub": f"{NATIVE}/Spin.cu"}
    assert found.of("at::native::spin") == [f"{NATIVE}/Spin.cu"]
    assert found.of("at::native::structured_pool_out::impl") == [f"{NATIVE}/Other.cu"]
    template = plain_name("void at::cuda::sort_pairs<std::pair<int, long> >(int*, void (*)())")
    assert found.of(template) == [f"{NATIVE}/pairs-int.cu"]
    assert found.of("at::native::absent") == []


def test_files_that_only_call_a_library_are_known():
    assert library_needed_by("native/cuda/jit_utils.cpp") == "hiprtc"
    assert library_needed_by("cuda/CUDABlas.cpp") == "a BLAS library"
    assert library_needed_by("native/cuda/Indexing.cu") is None


@pytest.mark.parametrize(
    ("subject", "name", "is_nested", "is_own"),
    [
        ("roll", "roll", True, True),
        ("aten.logsumexp", "sum.dim_IntList", False, True),
        ("index_put_accumulate", "max", True, False),
        ("aten.logsumexp", "exp", False, False),
        ("aten.relu_", "clamp_min", True, True),
        ("aten.relu", "fill_.Scalar", False, False),
        ("aten.fill_", "fill_.Scalar", False, True),
        ("aten.batch_norm", "batch_norm_stats", True, True),
    ],
)
def test_only_helpers_stay_on_the_cpu(subject, name, is_nested, is_own):
    root = name.partition(".")[0].removesuffix("_")
    assert runs_own_kernel(subject, name, root, is_nested) == is_own
