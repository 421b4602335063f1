"""The journals, reports and waiver files of a release keep their meaning.

Keys, lines and generated cases may be added. If a test fails, mend the code and not the fixture.
"""

import json
import re
import shlex

import jsonschema
import pytest
from conftest import ROOT
from released import RELEASED, lines_in, lost, outline, report_in, stored_report, unpack, without

RUNS = sorted(path.name for path in (RELEASED / "runs").iterdir())
WHOLE_RUNS = [run for run in RUNS if stored_report(run)["shard"]["count"] == 1]
STATUSES = {"passed": 0, "findings": 1, "incomplete": 3}
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
WAIVED_CASES = json.loads((RELEASED / "waivers/conditions.json").read_text())


@pytest.fixture
def shop(shop):
    return unpack(shop)


def meaning(report):
    """Less the prose that is made anew from the rest."""
    findings = [without(finding, "description") for finding in report["findings"]]
    return without(report, "shortfall") | {"findings": findings}


def again(shop, run):
    """Gives today's program the command that made the run."""
    _, *words = shlex.split(stored_report(run)["invocations"][0]["command"])
    words[words.index("--out") + 1] = "again"
    ran = shop(*words)
    assert ran.status != 2, ran.err
    ran.report = report_in(shop.folder / "again")
    return ran


def failures(folder):
    """How each case failed, or None, by its operator, device and seed or file."""
    first, *lines = lines_in(folder)
    found = {}
    for _, lane, index, seed, letters, _, _, *rest in (x for x in lines if isinstance(x, list)):
        where = first["plan"]["lanes"][lane]
        name = seed or first["plan"]["saved"][index]["file"]
        failure = letters[0] == "f" and {key: rest[0][key] for key in ("property", "kind", "case")}
        # A later class of case may share a seed's digits, and comes under another index.
        found[f"{where['op']} {where['device']} {name} {index}"] = failure or None
    return found


@pytest.mark.parametrize("run", RUNS)
def test_report_is_still_valid(run):
    jsonschema.validate(stored_report(run), SCHEMA)


@pytest.mark.parametrize("run", RUNS)
def test_journal_gives_the_same_report(shop, run):
    folder, stored = shop.folder / "runs" / run, stored_report(run)
    (folder / "report.json").unlink()
    ran = shop("report", folder)
    assert ran.status == STATUSES[stored["status"]], ran.out + ran.err
    assert lost(meaning(stored), meaning(report_in(folder))) == []
    jsonschema.validate(report_in(folder), SCHEMA)


@pytest.mark.parametrize("run", WHOLE_RUNS)
def test_every_key_of_a_journal_is_read(shop, run):
    """`merge` writes out what it has read."""
    ran = shop("merge", f"runs/{run}", "--out", "copy")
    assert ran.status == STATUSES[stored_report(run)["status"]], ran.out + ran.err
    written = iter(lines_in(shop.folder / "copy"))
    for line in lines_in(shop.folder / "runs" / run):
        if isinstance(line, dict) and line.keys() & {"spent", "ending"}:
            continue  # It writes its own.
        # A case's line may grow at its end.
        candidates = (x[: len(line)] if isinstance(x, list) else x for x in written)
        assert any(not lost(line, candidate) for candidate in candidates), line


def test_shards_merge_to_the_same_report(shop):
    ran = shop("merge", "runs/shard-2", "runs/shard-1", "--out", "merged")
    assert ran.status == 1, ran.out + ran.err
    stored = without(meaning(stored_report("merged")), "invocations")
    assert lost(stored, report_in(shop.folder / "merged")) == []


def test_unfinished_run_is_not_resumed_by_another_build_and_loses_nothing(shop):
    before = lines_in(shop.folder / "runs/killed")
    ran = shop("run", "--resume", "runs/killed")
    assert (ran.status, "cannot resume" in ran.err) == (2, True), ran.err
    assert lines_in(shop.folder / "runs/killed") == before


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("python-passed", "python-passed", 0),
        ("python-passed", "all-failed", 1),
        ("all-failed", "python-passed", 0),
        ("shard-1", "merged", 3),
        ("killed", "killed", 3),
    ],
)
def test_comparison_has_the_same_verdict(shop, old, new, status):
    ran = shop("compare", f"runs/{old}", f"runs/{new}")
    assert ran.status == status, ran.out + ran.err


def test_run_of_release_list_one_compares_with_todays(shop):
    assert stored_report("release")["release_list"] == 1
    assert again(shop, "release").status == 0
    # The timings are of two machines.
    ran = shop("compare", "runs/release", "again", "--threshold", 10000)
    assert ran.status == 0, ran.out + ran.err
    assert "500 cases in common" in ran.out


@pytest.mark.parametrize("run", ["kernels-passed", "kernel-findings", "python-findings", "capped"])
def test_command_checks_the_same_cases_with_the_same_verdicts(shop, run):
    ran = again(shop, run)
    assert ran.report["status"] == stored_report(run)["status"], ran.out + ran.err
    assert lost(failures(shop.folder / "runs" / run), failures(shop.folder / "again")) == []


def test_waivers_with_every_key_have_the_same_states(shop):
    ran = again(shop, "waived")
    assert ran.status == 0, ran.out + ran.err
    for stored, now in zip(stored_report("waived")["waivers"], ran.report["waivers"], strict=True):
        assert lost(without(stored, "cases"), now) == []
        assert now["cases"] >= stored["cases"]


def test_each_condition_covers_as_many_cases(shop):
    waivers = (RELEASED / "waivers/conditions.toml").read_text().split("\n\n")
    covered = {}
    for waiver in waivers:
        file = shop.write("one.toml", waiver)
        ran = shop("compare", "runs/python-passed", "runs/all-failed", "--waivers", file)
        assert ran.status in (0, 1), ran.err
        counts = re.findall(r"^WAIVED .* (\d+) cases?$", ran.out, re.MULTILINE)
        covered[re.search('when = "(.*)"', waiver)[1]] = sum(map(int, counts))
    assert covered == WAIVED_CASES


def test_waivers_of_the_manual_are_accepted(shop):
    files = [f"--waivers=waivers/manual-{page}.toml" for page in ("waivers", "pin-bump")]
    ran = shop.run("torch", "--op", "roll", "--property", "reference", *files)
    assert ran.status == 0, ran.out + ran.err
    assert len(ran.report["waivers"]) == 2


def test_faults_json_has_the_same_keys_and_verdicts(shop):
    stored = json.loads((RELEASED / "faults.json").read_text())
    names = [f"--fault={fault['name']}" for fault in stored["faults"]]
    ran = shop("faults", "--seed", 1, "--device", "emu:gfx942", "--jobs", 1, "--out", "new", *names)
    assert ran.status == 0, ran.out + ran.err
    now = json.loads((shop.folder / "new/faults.json").read_text())
    assert lost(outline(stored), outline(now)) == []
    assert now["format"] == 1
    for was, fault in zip(stored["faults"], now["faults"], strict=True):
        keys = ("name", "kind", "op", "caught", "property", "finding")
        assert lost({key: was[key] for key in keys}, fault) == []
        assert "reproduced" in shop(*shlex.split(was["replay"])[1:]).out
