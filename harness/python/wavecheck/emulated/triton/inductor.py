"""`torch.compile` on an emulated device. Inductor writes Triton, and has its own autotuner."""

import os
from typing import Any

import torch
from torch._inductor import compile_fx
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

from wavecheck.emulated.triton.choices import choices, describe
from wavecheck.extension import cache

_run = CachingAutotuner.run

_SETTINGS = {
    # Its pool of compilers would lack the device, and its own launcher wants machine code.
    "compile_threads": 1,
    "use_static_cuda_launcher": False,
    # It would unpack them in the user's Triton cache.
    "bundle_triton_into_fx_graph_cache": False,
    # These choose by timing.
    "autotune_local_cache": False,
    "shape_padding": False,
}


def _run_chosen(tuner: Any, *arguments: Any, **options: Any) -> Any:
    if not tuner.launchers:
        tuner.precompile()
    launchers = tuner.launchers
    tuner.launchers = choices.in_order(launchers)[:1]
    if len(launchers) > 1:
        choices.configs[tuner.fn.__name__] = describe(tuner.launchers[0].config)
    try:
        return _run(tuner, *arguments, **options)
    finally:
        tuner.launchers = launchers


def _empty_strided(shape: Any, strides: Any, dtype: torch.dtype) -> torch.Tensor:
    """The native one knows a GPU only through the library that it was built with."""
    return torch.empty_strided(shape, strides, dtype=dtype, device="cuda")


def _compile_every_call() -> None:
    """After a few shapes Dynamo would generalise them, and then fall back on the eager code."""
    settings = torch._dynamo.config
    settings.automatic_dynamic_shapes = False
    settings.cache_size_limit = settings.accumulated_cache_size_limit


def _begin_case() -> None:
    """What a case runs must not depend on those before it."""
    _compile_every_call()
    if torch._dynamo.utils.counters["stats"]["unique_graphs"]:
        choices.admit_new_variant()
        torch.compiler.reset()


def install(chip: str) -> None:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache.home() / "inductor" / chip)
    for name, value in _SETTINGS.items():
        if hasattr(torch._inductor.config, name):
            setattr(torch._inductor.config, name, value)
    # Its graphs live in the pools of PyTorch's caching allocator, so their kernels just run.
    torch._inductor.config.triton.cudagraph_trees = False
    compile_fx.cudagraphify = lambda model, *_, **__: model
    CachingAutotuner.run = _run_chosen  # type: ignore[method-assign, assignment]
    torch._C._dynamo.guards._empty_strided_cuda = _empty_strided  # type: ignore[attr-defined]
    if choices.case is not None:
        _compile_every_call()
    choices.on_new_case = _begin_case
