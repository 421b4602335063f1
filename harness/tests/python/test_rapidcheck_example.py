"""examples/rapidcheck, built against the installed CMake package."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from conftest import PROGRAM, ROOT


def test_the_property_holds_and_a_slip_is_found_and_shrunk(tmp_path):
    project = shutil.copytree(ROOT / "examples/rapidcheck", tmp_path / "my project")
    source = (project / "row_sums_test.cpp").read_text()
    slipped = source.replace("column * strides[1]", "column").replace("RowSums, Are", "Slip, Are")
    (project / "row_sums_test.cpp").write_text(
        source + "namespace slip {\n" + slipped[slipped.index("namespace {") :] + "}"
    )
    build = Path(PROGRAM).resolve().parents[1]
    settings = [f"-DCMAKE_PREFIX_PATH={tmp_path}", "-DWAVECHECK_AMD=OFF", "-DWAVECHECK_CUDA=OFF"]
    for words in (
        ["--install", build, "--prefix", tmp_path],
        ["-S", project, "-B", project / "build", "-G", "Ninja", *settings],
        ["--build", project / "build"],
    ):
        subprocess.run(["cmake", *words], check=True)

    def run(suite):
        words = [project / "build/row_sums_test", f"--gtest_filter={suite}.*"]
        environment = os.environ | {"RC_PARAMS": "seed=1"}
        return subprocess.run(words, env=environment, capture_output=True, text=True)

    right, wrong = run("RowSums"), run("Slip")
    assert (right.returncode, "PASSED  ] 1 test" in right.stdout) == (0, True), right.stdout
    assert wrong.returncode == 1
    assert re.search(r"x +fp32 \[[12],2\] +strides", wrong.stdout), wrong.stdout
