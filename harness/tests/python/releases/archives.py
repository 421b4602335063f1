"""The source of pinned releases, which pip fetches into an ignored folder on first use."""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from wavecheck.errors import Unavailable
from wavecheck.extension.cache import locked

FOLDER = Path(__file__).parents[4] / ".deps/releases"
# Each one's version, and the SHA-256 of its source archive.
PINS = {
    "causal-conv1d": ("1.7.0", "3202758494eaa7b597ce1c282dfa188889506bfcb92cad3c407d26736bfcd32b"),
    "mamba-ssm": (
        "2.3.2.post1",
        "104cc47e9101e5401a675fa2b784f2952b9b037f3b1dd83b5ac544394e95d028",
    ),
    "vllm": ("0.36.0", "bed160ade6d9683b1001be352e5c8f23a32173185044aca96a8d0f23223f369a"),
}
# pip asks an archive's build system for its name and version, and a setup.py of these wants a GPU's
# toolkit even for that. This one reads them from the archive, so none of its code runs.
_BUILD_SYSTEM = """
import os, shutil, sys

__legacy__ = sys.modules[__name__]

def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(f"{folder}/release.dist-info")
    shutil.copy("PKG-INFO", f"{folder}/release.dist-info/METADATA")
    return "release.dist-info"
"""


def download(requirement, scratch):
    """Returns the archive, which is in `scratch`."""
    (scratch / "setuptools").mkdir()
    (scratch / "setuptools/__init__.py").touch()
    (scratch / "setuptools/build_meta.py").write_text(_BUILD_SYSTEM)
    (scratch / "wanted.txt").write_text(requirement)
    options = ["--no-deps", "--no-binary=:all:", "--no-build-isolation", "--use-pep517", "--quiet"]
    done = subprocess.run(
        [sys.executable, "-m", "pip", "download", *options, "--requirement=wanted.txt"],
        cwd=scratch,
        env=os.environ | {"PYTHONPATH": str(scratch)},
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise Unavailable(f"pip cannot fetch {requirement}: {done.stderr}")
    return next(scratch.glob("*.tar.gz"))


def kernels_of(name):
    """The release's folder csrc."""
    version, digest = PINS[name]
    folder = FOLDER / f"{name}-{version}"
    with locked(FOLDER):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
                file = download(f"{name}=={version} --hash=sha256:{digest}", Path(scratch))
                with tarfile.open(file) as archive:
                    wanted = [m for m in archive if Path(m.name).parts[1:2] == ("csrc",)]
                    archive.extractall(scratch, wanted, filter="data")
                Path(scratch, Path(wanted[0].name).parts[0]).rename(folder)
    return folder / "csrc"
