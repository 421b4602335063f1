"""The ROCm that an emulated device's builds see: a folder like /opt/rocm, filled on first use.

Its compilers are driver.py. Its headers are a real ROCm's, with PyTorch's own as a ROCm build of
PyTorch has them.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wavecheck.errors import Unavailable, UsageError
from wavecheck.extension import cache

if TYPE_CHECKING:
    from typing import Self

SOURCES = Path(sys.modules["wavecheck"].__path__[-1]).parent
GLUE = Path(__file__).parent / "glue"
CHIP = "WAVECHECK_EMULATED_CHIP"
"""The variable that tells the compilers which chip to build for."""
_RELEASE = "WAVECHECK_ROCM"
"""The variable that asks for a major release, for source that needs one."""
# By the name of the folder. Each has its own, so that runs with either can share a build.
_OLDEST = {"rocm": (6, 4, 0), "rocm-7": (7, 0, 0)}
# Only these, since the folder may be /usr/include.
_FOLDERS = re.compile(r"(hip|roc)\w*(-common|-export\.h|-version\.h)?|thrust|hsa|ck|ck_tile|miopen")


def _version_in(headers: Path) -> tuple[int, ...]:
    file = headers / "hip/hip_version.h"
    text = file.read_text() if file.exists() else ""
    return tuple(map(int, re.findall(r"define HIP_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", text)))


@dataclass(frozen=True)
class Rocm:
    folder: Path

    @classmethod
    def of(cls, build: Path) -> Self:
        """The one that the environment asks for."""
        release = os.environ.get(_RELEASE, "")
        if release not in ("", "7"):
            raise UsageError(f"{_RELEASE} is '{release}'; it may be 7, or unset for 6.4 or later")
        return cls(build / ("rocm-7" if release else "rocm"))

    @classmethod
    def lay_out(cls, build: Path) -> Self:
        """Writes only the compilers, which is quick."""
        import torch

        rocm = cls.of(build)
        libraries = Path(torch.__file__).parent / "lib"
        # conda keeps the headers in its prefix, beside the real libraries.
        headers = libraries.parent / "include"
        if not (headers / "ATen").is_dir():
            headers = (libraries / "libc10.so").resolve().parents[1] / "include"
        settings = {
            "torch_version": torch.__version__,
            "torch_headers": str(headers),
            "torch_libraries": str(libraries),
        }
        python = [sys.executable, "-c", _DRIVER, str(SOURCES / "harness/python")]
        with cache.locked(rocm.folder / "bin"):
            cache.write(rocm.folder / "settings.json", json.dumps(settings))
            for name in ("hipcc", "c++"):
                words = shlex.join([*python, str(rocm.folder), name])
                cache.write(rocm.folder / "bin" / name, f'#!/bin/sh\nexec {words} "$@"\n', 0o755)
        return rocm

    def enter(self, chip: str) -> None:
        """Points this process's builds, and its children's, here."""
        ours = str(self.folder / "bin/c++")
        if os.environ.get("CXX", ours) != ours:
            os.environ["WAVECHECK_HOST_CXX"] = os.environ["CXX"]
        os.environ.update(
            {"ROCM_HOME": str(self.folder), "CXX": ours, "PYTORCH_ROCM_ARCH": chip, CHIP: chip}
        )
        os.environ.pop("PYTORCH_NVCC", None)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """With cmake/Hip.cmake's commands."""
        toolchain = self.folder.parent / "modules/emu/toolchain.json"
        both: dict[str, Any] = json.loads(toolchain.read_text())
        return both | dict(json.loads((self.folder / "settings.json").read_text()))

    @property
    def include(self) -> Path:
        return self.folder / "include"

    @property
    def emulator(self) -> Path:
        """Beside the modules, which may be those of a shared build."""
        modules = (self.folder.parent / "modules").resolve()
        return modules.with_name("lib") / "libwavecheck_emulator.so"

    @property
    def _oldest(self) -> tuple[int, ...]:
        return _OLDEST[self.folder.name]

    def real(self) -> Path:
        """An installed ROCm that is recent and has its libraries' headers, or the fetched one."""
        installed = Path(*self.settings["rocm"])
        headers = installed / "include"
        is_whole = all((headers / name).is_dir() for name in ("hipcub", "thrust", "hipblas"))
        if is_whole and _version_in(headers) >= self._oldest:
            return installed
        return SOURCES / ".deps" / self.folder.name

    def version_numbers(self) -> tuple[int, ...]:
        """Until the headers have been fetched, the oldest that they may be."""
        return _version_in(self.real() / "include") or self._oldest

    def version(self) -> str:
        return ".".join(map(str, self.version_numbers()))

    def fill(self) -> None:
        """Fetches and ports the headers, unless that has been done."""
        real = self.real()
        with cache.locked(self.folder):
            if not (real / "include").is_dir():
                _fetch(real, self._oldest)
            makers = [*GLUE.iterdir(), Path(__file__).with_name("torch_headers.py")]
            identity = cache.digest(
                self.settings["torch_version"],
                self.settings["torch_headers"],
                real,
                cache.stamp(real / "include/hip/hip_version.h"),
                [file.read_bytes() for file in sorted(makers)],
            )
            mark = self.include / "made-from"
            if mark.exists() and mark.read_text() == identity:
                return
            from wavecheck.extension import torch_headers

            # What has not changed keeps its date, so that what was built from it stays good.
            for name, text in torch_headers.ported(
                Path(self.settings["torch_headers"]), GLUE
            ).items():
                cache.write(self.include / name, text)
            for link in filter(Path.is_symlink, self.include.iterdir()):
                link.unlink()
            for entry in (real / "include").iterdir():
                if _FOLDERS.fullmatch(entry.name):
                    (self.include / entry.name).symlink_to(entry)
            mark.write_text(identity)


_DRIVER = (
    "import sys; sys.path[0] = sys.argv[1]; "
    "from wavecheck.extension.driver import main; main(*sys.argv[2:])"
)


def _fetch(folder: Path, oldest: tuple[int, ...]) -> None:
    release = f"{oldest[0]}.{oldest[1]}"
    with cache.locked(folder.with_name("rocm-lock")):
        if (folder / "include").is_dir():
            return
        command = [str(SOURCES / "scripts/fetch-rocm-headers"), str(folder), release]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        reason = done.stderr.strip().replace("wavecheck: ", "")
        raise Unavailable(
            f"GPU source needs the headers of ROCm {release} or later, with hipCUB, rocThrust and "
            f"hipBLAS. Set ROCM_PATH to a ROCm that has them, since fetching failed: {reason}"
        )
