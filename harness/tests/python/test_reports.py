"""The files of a report's folder, read by the parsers that users have."""

import base64
import hashlib
import json
import signal
import subprocess
import time
from xml.etree import ElementTree

import cmarkgfm
import html5lib
import jsonschema
import pytest
from conftest import PROGRAM, ROOT

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())

# Short enough for summary.md to show whole. It has no slash, so that it can be in a file's name.
MARKUP = "\"'><img src=x onerror=a>&lt;]]><!-- **b** _i_ ~~s~~ [l](u) www.a.org a@b.org | ``` `c`\\"
CLOSERS = "</script></style></textarea></title></pre></failure><marquee>\n```\n# h\n"
UNPRINTABLE = "\x01\x1b[31m\ufffe"

TARGET = f"""
import wavecheck

declare = lambda name: wavecheck.operator("x[n] -> y[n]", reference=lambda x: x * 2, name=name)

@declare("raises")
def raises(x):
    raise ValueError({"message " + MARKUP + CLOSERS + UNPRINTABLE!r})

@declare("wrong")
def wrong(x):
    return x * 3

@declare("waived")
def waived(x):
    return x * 2 if x.is_contiguous() else x * 3

@declare("declines")
def declines(x):
    if x.numel() % 2:
        raise NotImplementedError({"declined " + MARKUP!r})
    return x * 2
"""

WAIVERS = f"""
[[waiver]]
op = "waived"
when = "`x` is not dense"
reason = {json.dumps("reason " + MARKUP)}
link = "javascript:alert(1)"

[[waiver]]
op = "raises"
reason = "Old."
expires = 2001-01-01

[[waiver]]
op = "declines"
reason = "Mended."
"""

SAVED = {"format": 1, "op": "raises", "dims": {"n": 3}}
EMULATED = ["--op", "roll", "--device", "emu:gfx942", "--seed", 1, "--jobs", 1, "--no-fixtures"]


@pytest.fixture(scope="module")
def marked(shared_shop):
    """A run with findings, skips and waivers, and with markup wherever a user can put it."""
    shop = shared_shop
    target = shop.write(f"target {MARKUP}.py", TARGET)
    (shop.folder / "saved").mkdir()
    shop.write(f"saved/case {MARKUP}.json", json.dumps(SAVED))
    shop.write("waivers.toml", WAIVERS)
    ran = shop.run(
        target, "--saved", "saved", "--waivers", "waivers.toml", "--property", "reference"
    )
    assert ran.status == 1, ran.err
    return shop.folder / f"out{shop.runs}"


@pytest.fixture(scope="module")
def merged(shared_shop):
    """Of timed cases, so that it has costs."""
    for shard in (1, 2):
        words = ["--cases", 2, "--shard", f"{shard}/2", "--out", f"shard{shard}", "--coverage"]
        assert shared_shop("run", *EMULATED, "--property", "perf", *words).status == 0
    assert shared_shop("merge", "shard1", "shard2", "--out", "merged").status == 0
    return shared_shop.folder / "merged"


@pytest.fixture(scope="module")
def shard(merged):
    return merged.parent / "shard1"


@pytest.fixture(scope="module")
def replayed(shared_shop):
    case = {
        "format": 1,
        "op": "roll",
        "dims": {"n": [3]},
        "attributes": {"shifts": [1], "dims": [0]},
    }
    file = shared_shop.write("roll.json", json.dumps(case))
    ran = shared_shop("replay", file, "--device", "emu:gfx942", "--out", "replayed")
    assert ran.status == 0, ran.err
    return shared_shop.folder / "replayed"


@pytest.fixture(scope="module")
def interrupted(shared_shop):
    out = shared_shop.folder / "interrupted"
    words = [PROGRAM, "run", *map(str, EMULATED), "--cases", "1000000", "--out", out]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and not (out / "journal.jsonl").exists():
            time.sleep(0.02)
        run.send_signal(signal.SIGTERM)
    assert run.returncode == 3
    return out


@pytest.fixture(params=["marked", "merged", "shard", "replayed", "interrupted"])
def folder(request):
    return request.getfixturevalue(request.param)


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def junit_in(folder):
    return ElementTree.parse(folder / "junit.xml").getroot()


def parse_html(text):
    return html5lib.parse(text, namespaceHTMLElements=False)


def summary_in(folder):
    """Raw HTML is let through, as GitHub lets some through."""
    options = cmarkgfm.Options.CMARK_OPT_UNSAFE
    text = (folder / "summary.md").read_text()
    return parse_html(cmarkgfm.github_flavored_markdown_to_html(text, options))


def text_of(element):
    return "".join(element.itertext())


def closed(schema):
    """The schema with no room for keys that it does not describe."""
    if "properties" in schema:
        assert all(key.get("description") for key in schema["properties"].values())
        return schema | {"additionalProperties": False}
    return schema


def test_the_report_fits_the_schema_which_describes_every_key(folder):
    definitions = {name: closed(part) for name, part in SCHEMA["$defs"].items()}
    jsonschema.validate(report_in(folder), closed(SCHEMA) | {"$defs": definitions})


def test_those_reports_reach_the_schemas_inner_parts(marked, merged):
    assert any(finding["evidence"]["maps"] for finding in report_in(marked)["findings"])
    assert report_in(merged)["results"][0]["timed"][0]["costs"][0]["neighbours"]
    assert report_in(merged)["block_coverage"]["files"][0]["functions"]


def test_the_schema_allows_added_keys_and_nothing_else(marked):
    validator = jsonschema.Draft202012Validator(SCHEMA)
    report = report_in(marked)
    finding = report["findings"][0]
    assert validator.is_valid(report | {"new": 1, "findings": [finding | {"new": 1}]})
    assert not validator.is_valid(report | {"format": 2})
    assert not validator.is_valid(report | {"findings": [finding | {"cases": "1"}]})
    del finding["replay"]
    assert not validator.is_valid(report)


def test_junit_agrees_with_the_report(folder):
    report, root = report_in(folder), junit_in(folder)
    names = [f"{result['op']} on {result['device']}" for result in report["results"]]
    assert [suite.get("name") for suite in root] == ["run", *names]
    for element in (root, *root):
        for total, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            assert int(element.get(total)) == len(element.findall(f".//{tag}"))
    tests = [(test.get("classname"), test.get("name")) for test in root.iter("testcase")]
    assert len(set(tests)) == len(tests)
    failures = "".join(failure.text for failure in root.iter("failure"))
    assert bool(failures) == bool(report["findings"])
    assert all(finding["replay"] in failures for finding in report["findings"])
    errors = [error.get("message") for error in root.iter("error")]
    assert errors == ([] if report["complete"] else [report["shortfall"]])


def test_an_interrupted_run_says_so_everywhere(interrupted):
    assert report_in(interrupted)["status"] == "incomplete"
    assert junit_in(interrupted).find(".//error").get("type") == "incomplete"
    assert text_of(summary_in(interrupted).find(".//h2")) == "wavecheck on hip: incomplete"


def test_waivers_and_skips_are_shown(marked):
    report = report_in(marked)
    assert [waiver["state"] for waiver in report["waivers"]] == ["used", "expired", "unneeded"]
    assert {finding["op"] for finding in report["findings"]} == {"raises", "wrong"}
    skipped = "\n".join(element.get("message") for element in junit_in(marked).iter("skipped"))
    assert f"waived: {report['summary']['waived']} failing case" in skipped
    assert f"{report['summary']['skipped']} cases skipped" in skipped
    for text in (skipped, text_of(summary_in(marked))):
        assert "expired on 2001-01-01" in text
        assert "no longer needed" in text


def test_a_waiver_may_name_a_tensor_of_an_operator_that_is_left_out(shop):
    def run_with(when):
        file = shop.write("waivers.toml", f"[[waiver]]\nreason = 'Known.'\nwhen = '{when}'")
        return shop("run", *EMULATED, "--cases", 1, "--waivers", file)

    assert run_with("freqs is not dense").status == 0
    misspelt = run_with("frqs is not dense")
    assert misspelt.status == 2
    assert "waivers.toml:1: unknown name 'frqs'; did you mean 'freqs'?" in misspelt.err


def assert_has_the_markup(text):
    for source in ("target", "message", "case", "reason", "declined"):
        assert f"{source} {MARKUP}" in text
    assert CLOSERS.splitlines()[0] in text


def strings_in(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return "\n".join(map(strings_in, value)) if isinstance(value, list) else str(value)


def test_markup_stays_text_in_json(marked):
    text = strings_in(report_in(marked))
    assert_has_the_markup(text)
    assert CLOSERS + UNPRINTABLE in text


def test_markup_stays_text_in_junit(marked):
    root = junit_in(marked)
    assert_has_the_markup(text_of(root))
    assert root.get("name") == "wavecheck " + report_in(marked)["target"]
    tags = {"testsuites", "testsuite", "testcase", "failure", "skipped", "system-out"}
    assert {element.tag for element in root.iter()} == tags


def test_markup_stays_text_in_the_summary(marked):
    body = summary_in(marked).find("body")
    assert_has_the_markup(text_of(body))
    tags = {"body", "h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td", "pre", "code"}
    assert {element.tag for element in body.iter()} == tags
    assert len(body.findall("pre")) == len(report_in(marked)["findings"])
    assert "reason " + MARKUP in map(text_of, body.iter("td"))


def page_in(folder):
    """The parser raises at anything that is not valid HTML."""
    parser = html5lib.HTMLParser(strict=True, namespaceHTMLElements=False)
    return parser.parse((folder / "report.html").read_text())


def test_the_page_is_valid_and_its_policy_names_its_style_and_script(folder):
    page = page_in(folder)
    policy = page.find(".//meta[@http-equiv='Content-Security-Policy']").get("content")
    for kind in ("style", "script"):
        (element,) = page.iter(kind)
        digest = base64.b64encode(hashlib.sha256(element.text.encode()).digest()).decode()
        assert f"{kind}-src 'sha256-{digest}';" in policy
    ids = {f"#{element.get('id')}" for element in page.iter()}
    for link in page.iter("a"):
        assert link.get("href") in ids or (folder / link.get("href")).is_file()


def test_markup_stays_text_in_the_page(marked):
    page = page_in(marked)
    assert_has_the_markup(text_of(page.find("body")))
    assert not {"img", "marquee"} & {element.tag for element in page.iter()}
    commands = [text_of(element) for element in page.iter("code")]
    assert all(finding["replay"] in commands for finding in report_in(marked)["findings"])
