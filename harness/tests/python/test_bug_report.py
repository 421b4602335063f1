"""`replay --emit report`."""

import json

import cmarkgfm
import html5lib
import pytest

HOSTILE = "```\n<script>alert(1)</script> @someone [a](https://example.com)\n# Heading"
TARGET = f"""
import wavecheck

@wavecheck.operator("x[rows, n]: const -> y[rows, n]", reference=lambda x: 2 * x, dtypes=["fp32"])
def double(x):
    if not x.is_contiguous():
        raise RuntimeError({HOSTILE!r})
    return 2 * x
"""
CASE = {"format": 1, "op": "double", "dims": {"rows": 30, "n": 20}}


def emit(shop, case, target):
    file = shop.write("case.json", json.dumps(case))
    return shop("replay", file, "--target", target, "--device", "cpu", "--emit", "report")


@pytest.fixture(scope="module")
def reported(shared_shop):
    shared_shop.write("<b>mine.py", TARGET)
    return emit(shared_shop, CASE | {"tensors": {"x": {"order": [1, 0]}}}, "<b>mine.py")


def test_it_has_the_shrunk_input_its_cause_and_the_versions(reported):
    assert (reported.status, reported.err) == (1, "reproduced: <b>mine.py on cpu\n")
    assert reported.out.startswith("# double: exception\n\nThe call raised an exception")
    assert "x      fp32 [2,2]  strides [1,2]  transposed" in reported.out
    assert "The same call passes when x is dense." in reported.out
    assert "\n- PyTorch: 2." in reported.out


def test_its_command_reproduces_the_failure(reported, shared_shop):
    (line,) = [line for line in reported.out.splitlines() if " replay wc1." in line]
    assert line.endswith(" --target '<b>mine.py'")
    assert shared_shop("replay", line.split()[2], "--target", "<b>mine.py").status == 1


def test_the_targets_own_text_stays_text(reported):
    rendered = cmarkgfm.github_flavored_markdown_to_html(reported.out)
    page = html5lib.parseFragment(rendered, namespaceHTMLElements=False)
    tags = {element.tag for child in page for element in child.iter()}
    assert tags <= {"h1", "h2", "p", "pre", "code", "ul", "li"}
    assert len(page.findall("h1")) == 1
    assert HOSTILE in page.find("pre/code").text


def test_a_case_that_passes_has_no_report(reported, shared_shop):
    ran = emit(shared_shop, CASE, "<b>mine.py")
    assert (ran.status, ran.out) == (0, "")
    assert ran.err.startswith("passes")
