"""Finds the GPU files that may define a function or register a DispatchStub, from their text."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePath

_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_REGISTRATION = re.compile(r"^\s*REGISTER_(?:CUDA_)?DISPATCH\(\s*(\w+)\s*,", re.MULTILINE)
_STRUCTURED = re.compile(r"structured_(\w+)::impl$")
_BODY = re.compile(r"\s*(?:const\s*|noexcept\s*)*(?:\{|:[^:])")
_LIBRARIES = {
    "hiprtc": re.compile(r"jit|rtc", re.IGNORECASE),
    "a BLAS library": re.compile(r"blas|gemm", re.IGNORECASE),
    "hipSOLVER": re.compile(r"solver|linalg/", re.IGNORECASE),
    "hipSPARSE": re.compile(r"cu(da)?sparse", re.IGNORECASE),
    "hipFFT": re.compile(r"SpectralOps\.cpp"),
}


def library_needed_by(file: str) -> str | None:
    """The library of AMD's, if any, to which this file only passes work on."""
    return next((name for name, sign in _LIBRARIES.items() if sign.search(file)), None)


def plain_name(demangled: str) -> str:
    """Without its result, its parameters and any template's arguments."""
    text, count = demangled.replace("(anonymous namespace)::", ""), 1
    while count:
        text, count = re.subn(r"<[^<>]*>|\[abi:\w+\]", "", text)
    return text.partition("(")[0].split()[-1]


def _has_body(text: str, name: str) -> bool:
    for found in re.finditer(rf"{re.escape(name)}\s*(?:<[^<>(){{}};]*>\s*)?\(", text):
        if re.match(r"\w", text[found.start() - 1 : found.start()]):
            continue
        depth = 1
        for bracket in re.compile(r"[()]").finditer(text, found.end()):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0:
                if _BODY.match(text, bracket.end()):
                    return True
                break
    return False


class Definitions:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self._texts = {
            name: _COMMENT.sub(r"\1", file.read_text(errors="replace"))
            for name, file in files.items()
        }
        self._sources = [name for name in files if name.endswith((".cu", ".cpp"))]
        self.stubs = {
            stub: name
            for name in self._sources
            for stub in _REGISTRATION.findall(self._texts[name])
        }
        """The file that registers each."""

    def of(self, function: str) -> list[str]:
        """The likeliest first. Only building a file shows whether it has the very overload."""
        if structured := _STRUCTURED.search(function):
            sign = re.compile(rf"TORCH_IMPL_FUNC\(\s*{structured[1]}\s*\)")
            return [name for name in self._sources if sign.search(self._texts[name])]
        short = function.rpartition("::")[2]
        found = [name for name, text in self._texts.items() if _has_body(text, short)]
        # A template in a header is instantiated by a source that includes it.
        headers = [PurePath(name) for name in found if name not in self._sources]
        includers = [
            name
            for header in headers
            for name in self._sources
            if re.search(rf'[/"]{re.escape(header.name)}[>"]', self._texts[name])
            if PurePath(name).stem.startswith(header.stem)
        ]
        return list(dict.fromkeys([name for name in found if name in self._sources] + includers))
