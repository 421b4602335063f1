"""Compilers' flags."""

import re
from collections.abc import Callable, Iterable, Iterator

FOLDER_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter")
GPU_LIBRARY = re.compile(
    r"-l(cuda|cudart(_static)?|amdhip64|(c10|torch)_(cuda|hip)|(cu|hip|roc)(blas|sparse|solver|rand)\w*)"
)
_HOST_FLAGS = ("-Xcompiler", "--compiler-options")
_SYNONYMS = {
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--include-path": "-I",
    "--pre-include": "-include",
    "--std": "-std=",
    "-std": "-std=",
}
# Their value is a flag for a tool that does not run here.
_TOOL_FLAGS = re.compile(r"-X[a-z]+|-mllvm|--(ptxas|nvlink|linker|archive)-options")
# The flags that can change what source means. The rest choose chips, optimise or report.
_MEANINGFUL = re.compile(
    r"-[DUI].|-i(system|quote|dirafter|nclude).|-std=|-Wno-|-w$"
    r"|-m(arch=|avx|sse|fma|f16c|(no-)?unsafe-fp-atomics)"
    r"|-f(?!tz|mad|atbin|orward-unknown|openmp|gpu-rdc|lto|diagnostics)"
)


def joined(flags: Iterable[str]) -> Iterator[str]:
    """With each macro or path in one word with its option."""
    words = iter(flags)
    for word in words:
        yield word + next(words, "") if word in ("-D", "-U", "-include", *FOLDER_FLAGS) else word


def with_paths(
    flags: Iterable[str], change: Callable[[str], str], options: Iterable[str] = FOLDER_FLAGS
) -> list[str]:
    changed = []
    for word in joined(flags):
        option = next((each for each in options if word.startswith(each)), None)
        path = word.removeprefix(option or "").removeprefix("=")
        changed.append(word if option is None else option + change(path))
    return changed


def for_clang(flags: Iterable[str]) -> list[str]:
    """hipcc's or nvcc's flags, as clang takes them for the emulator."""
    kept = []
    words = joined(flags)
    for word in words:
        option, _, value = word.partition("=")
        if option in _HOST_FLAGS:
            kept += for_clang(re.split(r"[,\s]+", value or next(words, "")))
            continue
        if _TOOL_FLAGS.fullmatch(word):
            next(words, None)
            continue
        if option in _SYNONYMS:
            word = _SYNONYMS[option] + (value or next(words, ""))
        if _MEANINGFUL.match(word):
            kept.append(word.replace("__CUDA_NO_HALF", "__HIP_NO_HALF"))
    return kept
