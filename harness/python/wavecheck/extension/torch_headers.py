"""Makes the headers that a ROCm build of PyTorch has and another lacks, as that build does."""

import re
import shutil
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from torch.utils.hipify import hipify_python, version

_PORTED_BESIDE = ("c10/cuda", "ATen/cuda", "ATen/native/cuda", "ATen/miopen", "THC")
_PORTED_IN_PLACE = ("torch/csrc/stable", "torch/csrc/inductor/aoti_torch/c", "torch/headeronly")
_CONFIGURATION = """#pragma once
#define AT_CUDNN_ENABLED() 0
#define AT_CUSPARSELT_ENABLED() 0
#define AT_HIPSPARSELT_ENABLED() 0
#define AT_ROCM_ENABLED() 1
#define AT_MAGMA_ENABLED() 0
#define NVCC_FLAGS_EXTRA ""
"""
# What CMake writes, and what only some packages ship.
_GENERATED = {
    "c10/hip/impl/hip_cmake_macros.h": "#pragma once\n#define C10_HIP_BUILD_SHARED_LIBS\n",
    "ATen/hip/HIPConfig.h": _CONFIGURATION,
    "ATen/cuda/CUDAConfig.h": _CONFIGURATION,
    "THH/THHAtomics.cuh": "#pragma once\n#include <ATen/hip/Atomic.cuh>\n",
    "THH/THHDeviceUtils.cuh": "#pragma once\n#include <ATen/hip/DeviceUtils.cuh>\n",
}


def _place_in_tree(header: str) -> str:
    """hipify chooses its rules by a file's place in PyTorch's source."""
    return f"aten/src/{header}" if header.startswith(("ATen", "THC")) else header


def run_hipify(tree: Path) -> None:
    """Ports a copy of a part of PyTorch's source, as tools/amd_build/build_amd.py does."""
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        hipify_python.hipify(
            project_directory=str(tree),
            output_directory=str(tree),
            show_progress=False,
            hip_clang_launch=True,
        )


def _texts(tree: Path) -> dict[str, str]:
    files = filter(Path.is_file, tree.rglob("*"))
    return {str(f.relative_to(tree)).removeprefix("aten/src/"): f.read_text("utf-8") for f in files}


def _refusals(interfaces: str) -> str:
    """An override for each pure virtual function of the caching allocator."""
    text = re.sub(r"//.*|/\*[\s\S]*?\*/", "", interfaces)
    classes = re.findall(r"(?ms)^(?:class|struct) [\w ]*Allocator :.*?^};", text)
    found = re.findall(
        r"\bvirtual\s+([^;{~]*?(\w+)\((?:[^;{]|\{[^;}]*\})*?\)\s*(?:const)?)\s*= 0;",
        "".join(classes),
    )
    return "".join(
        f"{declaration} override {{ wavecheck_torch_refuse("
        f'"the emulated device\'s allocator has no {name}"); }}\n'
        for declaration, name in found
        if (name, "c10::Stream" in declaration) != ("recordStream", True)
    )


def ported(headers: Path, glue: Path) -> dict[str, str]:
    """The text of each header by its name. The glue's sources are ported with them."""
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        for folder in (*_PORTED_BESIDE, *_PORTED_IN_PLACE):
            if (headers / folder).is_dir():
                shutil.copytree(headers / folder, tree / _place_in_tree(folder))
        shutil.copy(glue / "c10.cpp", tree / "c10/cuda/wavecheck_c10.cpp")
        shutil.copy(glue / "aten.cpp", tree / "aten/src/ATen/cuda/wavecheck_aten.cpp")
        before = _texts(tree)
        run_hipify(tree)
        made = {name: text for name, text in _texts(tree).items() if text != before.get(name)}
    base = headers / "c10/core/CachingDeviceAllocator.h"
    interfaces = made["c10/hip/HIPCachingAllocator.h"] + (base.read_text() if base.exists() else "")
    features = {
        "MASQUERADES": version.__version__.startswith("1."),
        "LOGS_ERRORS": "ErrorLogCapture" in made["c10/hip/HIPException.h"],
        "NUMBERS_CAPTURES": "getStreamCaptureId" in made["c10/hip/impl/HIPGuardImpl.h"],
        "WAITS_OUT_OF_LINE": "void synchronize() const;" in made["c10/hip/HIPStream.h"],
    }
    macros = "".join(f"#define WAVECHECK_{name} {int(has)}\n" for name, has in features.items())
    own = {"c10/hip/refusals.inc": _refusals(interfaces), "wavecheck_features.h": macros}
    return _GENERATED | made | own
