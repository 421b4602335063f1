"""Rewrites the text of Triton's LLVM IR, which is newer than the emulator's LLVM."""

import math
import os
import re
import struct

_TRIPLE = 'target triple = "amdgcn-amd-amdhsa"'
_KERNEL = re.compile(r"^define amdgpu_kernel void @([\w$.]+)", re.MULTILINE)
_STRING = r'"[^"\n]*"'

_HINTS = re.compile(
    rf"({_STRING})| (?:captures|denormal_fpenv)\([^)]*\)|/\*.*?\*/"
    r"| nocreateundeforpoison| samesign| immarg| memory\([^)]*(?:errnomem|target_mem)[^)]*\)"
    r"|\n(?:declare|  call) void @llvm\.lifetime\..*"
)
"""What only an optimiser reads, or else a string, which must stay as it is."""
_CHANGED_INTRINSIC = re.compile(
    r"@(llvm\.amdgcn\.(?:make\.buffer\.rsrc|permlane16\.swap|[\w.]*load[\w.]*\.lds))"
)
"""LLVM would take each for an older one with other types. It gets pipeline.hpp's `kNewerPrefix`."""

_BARRIER = r"(?:  (?:fence |call void @llvm\.amdgcn\.s\.(?:barrier|waitcnt)).*\n)*"
_ASSERTION = re.compile(
    r"(?:  %\d+ = call i64 @__ockl_fprintf_stderr_begin.*\n  %\d+ = call i64 @__ockl_printf_"
    rf"|  call void @__triton_assert_fail).*ptr (?P<text>@[\w.]+), .*\n{_BARRIER}"
    r'  call void (?:@llvm\.trap|asm sideeffect "s_trap 2", "")\(\)(?P<place>.*)\n'
    r"(?P<onward>  br .*\n\n\d+:.*\n)"
    r"(?:  (?:fence |call void @llvm\.amdgcn\.s\.barrier).*(?P=place)\n)*"
)

_FLOAT = re.compile(
    rf"{_STRING}|(?<![\w.%@])(?:(?P<bits>f0x[0-9A-F]+)|[-+](?:inf|[qs]?nan(?:\(0x\w+\))?)"
    r"|(?P<number>-?\d+\.\d+(?:[eE][-+]?\d+)?))(?![\w.])"
)
_FLOAT_TYPE = re.compile(r"\b(half|bfloat|float|double)\b")
_FORMATS = {"half": "<e", "bfloat": "<f", "float": "<f", "double": "<d"}


def kernel_name(text: str) -> str:
    (name,) = _KERNEL.findall(text)
    return str(name)


def _old_float(literal: re.Match[str]) -> str:
    """LLVM once took only a number that is exact as a double. Its type is the last one named."""
    types = _FLOAT_TYPE.findall(literal.string, 0, literal.start())
    if literal[0].startswith('"') or not types:
        return literal[0]
    kind = types[-1]
    if literal["bits"]:
        digits = literal["bits"][3:]
        if kind != "float":
            return {"half": "0xH", "bfloat": "0xR", "double": "0x"}[kind] + digits
        (value,) = struct.unpack(">f", bytes.fromhex(digits.zfill(8)))
    elif "nan" in literal[0]:
        value = -math.nan if literal[0][0] == "-" else math.nan
    else:
        value = float(literal[0])
    packed = struct.pack(_FORMATS[kind], value)
    if kind == "bfloat":
        return f"0xR{(int.from_bytes(packed, 'little') + 0x8000) >> 16:04X}"
    return "0x" + struct.pack(">d", *struct.unpack(_FORMATS[kind], packed)).hex().upper()


def _with_plain_assertions(text: str) -> str:
    """As in HIP. The barrier after one goes, as it would hide a race of the build that ships."""
    added = ["declare void @__assert_fail(ptr)"]

    def replace(found: re.Match[str]) -> str:
        printed = re.search(rf"(?m)^{found['text']} = .*? failed: '(.*)', in ", text)
        message = printed[1] if printed else ""
        length = len(re.sub(r"\\(\\|..)", "_", message)) + 1
        name = f"@wavecheck.assertion.{len(added)}"
        added.append(f'{name} = private constant [{length} x i8] c"{message}\\00"')
        return f"  call void @__assert_fail(ptr {name}){found['place']}\n{found['onward']}"

    return "\n".join([_ASSERTION.sub(replace, text), *added])


def _whole_path(file: re.Match[str]) -> str:
    return f'!DIFile(filename: "{os.path.join(file[2], file[1])}", directory: "")'


def _attributes(chip: str) -> str:
    """The second is `kTilesAttribute` of harness/emulator/lowering/pipeline.hpp."""
    return f'"target-cpu"="{chip}" "wavecheck-tiles"'


def for_emulator(text: str, chip: str) -> str:
    text = re.sub(r"(?m)^target triple = .*", _TRIPLE, text)
    text = _HINTS.sub(lambda found: found[1] or "", text)
    text = _CHANGED_INTRINSIC.sub(r"@wavecheck.newer.\1", text)
    text = _with_plain_assertions(text)
    text = re.sub(
        r"^.*\b(?:half|b?float|double)\b.*(?:f0x|[-+](?:inf|[qs]?nan)|\d\.\d).*",
        lambda line: _FLOAT.sub(_old_float, line[0]),
        text,
        flags=re.MULTILINE,
    )
    text = re.sub(r'!DIFile\(filename: "([^"]*)", directory: "([^"]*)"\)', _whole_path, text)
    return re.sub(r"(?m)^(define amdgpu_kernel .* #\d+)", rf"\1 {_attributes(chip)}", text)


def refusal(name: str, chip: str, what: str) -> str:
    """A kernel that does nothing but have the emulator say that it cannot execute `what`."""
    callee = "".join(f"\\{byte:02X}" for byte in f"wavecheck.refuse.{what}".encode())
    return f"""{_TRIPLE}
        declare void @"{callee}"()
        define amdgpu_kernel void @{name}() {_attributes(chip)} {{
          call void @"{callee}"()
          ret void
        }}"""
