"""The parts of the reference that come from the program's output or from its tables."""

import inspect
import re
import subprocess

from conftest import PROGRAM, ROOT

from wavecheck.contracts import table as contracts
from wavecheck.dtypes import dtype_name
from wavecheck.operators import Operator
from wavecheck.signature import Dim

EMULATOR = ROOT / "harness/emulator"
REGION = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def output(*words):
    return subprocess.run([PROGRAM, *words], capture_output=True, text=True, check=True).stdout


def found(pattern, text):
    """A table that has moved must not pass for an empty one."""
    matches = re.findall(pattern, text, re.MULTILINE)
    assert matches, f"nothing matches {pattern}"
    return matches


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |\n" for row in lines)


def codes(names):
    return ", ".join(f"`{name}`" for name in names)


def prose(text):
    """Help is plain text, in which Markdown would swallow some marks."""
    code = r"`[^`]*`|--[a-z][\w-]*|\w+\[:N\]|\b__\w+"
    return re.sub(code, lambda word: f"`{word[0].strip('`')}`", " ".join(text.split()))


def commands():
    return found(r"^  (\w+) +(.*)", output("--help").partition("Commands:")[2])


def options(command):
    text = output(command, "--help")
    rows = found(r"^  (\S.*)\n((?: {6}.*\n)+)", text)
    (usage,) = found(r"^Usage: (.*)", text)
    return f"`{usage}`\n\n" + table(
        ["Argument or option", "Meaning"],
        [[f"`{name}`", prose(meaning)] for name, meaning in rows if "--help" not in name],
    )


def kinds():
    rows = found(r"^ *(\S+) +(.*)", output("list", "kinds"))
    return table(["Kind", "Meaning"], [[f"`{name}`", prose(meaning)] for name, meaning in rows])


def wrong_data():
    source = (ROOT / "harness/case/kinds.hpp").read_text()
    return codes(found(r'\{"([\w-]+)",[^,]*kWrongData', source)) + "\n"


def matrix():
    source = (EMULATOR / "execution/matrix_table.cpp").read_text()
    profiles = found(r'Profile\{"(gfx\w+)".*\n +k(\w+),', (EMULATOR / "profile.cpp").read_text())
    cores = found(r"MatrixCore::k(\w+)", source.partition("kCores = ")[2].partition(";")[0])
    chips = [", ".join(chip for chip, its in profiles if its == core) for core in cores]
    rows = []
    for name, cycles in found(r'^ +\{"([\w.]+)",.*\{([\d, ]+)\}\},$', source):
        has = ["yes" if int(count) else "" for count in cycles.split(",")]
        rows.append([f"`{name.replace('.', '_')}`", *has, *[""] * (len(cores) - len(has))])
    return table(["Builtin", *chips], rows)


def assembly():
    source = (EMULATOR / "lowering/assembly_operations.cpp").read_text()
    functions = dict(found(r"(?s)^  std::optional<Typed> (\w+)\((.*?)^  \}", source))

    def keys(function, name):
        return found(r'"([a-z][a-z0-9_]*)"', functions[function].partition(name)[2].split(";")[0])

    def operations(kind, own_table, name):
        function = f"on_{kind}"
        named = found(r'name == "(\w+)"', functions[function])
        compared = [f"cmp_{key}" for key in keys("compare", name)]
        return codes(sorted({*keys("binary", name), *keys(function, own_table), *named, *compared}))

    return table(
        ["Type", "Operations"],
        [
            ["Floating point", operations("floats", "kUnary", "kOfFloats")],
            ["Integers and bits", operations("integers", "kChains", "kOfIntegers")],
        ],
    )


def math():
    source = (EMULATOR / "execution/math_functions.cpp").read_text()
    return codes(found(r'Entry\{"(\w+)"', source)) + "\n"


def contract(name, make):
    op = make()
    call = ", ".join([*(tensor.name for tensor in op.parameters), *op.attributes])
    lines = [f"{name}({call})", "    " + op.signature.replace(" -> ", "\n    -> ")]
    limits = [
        f"{dim} from {its.least}" + (f" to {its.most}" if its.most else "")
        for dim, its in op.dims.items()
        if (its.least, its.most) != (Dim.least, Dim.most)
    ]
    facts = {
        "sizes": limits,
        "attributes": [f"{key} in {list(op.all_attributes[key].choices)}" for key in op.attributes],
        "dtypes": [] if op.dtypes == Operator.dtypes else [", ".join(map(dtype_name, op.dtypes))],
        "settings": [
            f"{p.name}={p.default!r}" for p in inspect.signature(make).parameters.values()
        ],
    }
    lines += [f"    {label}: {'; '.join(items)}" for label, items in facts.items() if items]
    return "\n".join(lines) + "\n"


def part(name):
    if name == "commands":
        rows = [[f"[`{each}`](#{each})", prose(summary)] for each, summary in commands()]
        return table(["Command", "Purpose"], rows)
    if name == "contracts":
        return "```\n" + "\n".join(contract(*each) for each in contracts().items()) + "```\n"
    makers = {"kinds": kinds, "wrong-data": wrong_data, "matrix": matrix}
    makers |= {"assembly": assembly, "math": math}
    return makers[name]() if name in makers else options(name)


def refreshed(page):
    return REGION.sub(lambda region: f"{region[1]}\n{part(region[2])}\n{region[3]}", page)
