"""An emulator has no time to tune by, and any config may win on a GPU. So the case chooses."""

from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner, OutOfResources

from wavecheck.emulated.triton.choices import choices, describe

_run = Autotuner.run


def _key(tuner: Any, options: dict[str, Any]) -> list[Any]:
    """What Triton tunes anew for. It is the same in every process."""
    given = tuner.nargs | options
    values = [given[name] for name in tuner.keys if isinstance(given.get(name), int | float | str)]
    return values + [str(value.dtype) for value in given.values() if hasattr(value, "dtype")]


def _run_chosen(tuner: Any, *arguments: Any, **options: Any) -> Any:
    configs = tuner.configs
    if len(configs) == 1:
        return _run(tuner, *arguments, **options)
    tuner.nargs = dict(zip(tuner.arg_names, arguments, strict=False))
    candidates = choices.in_order(tuner.prune_configs(options), _key(tuner, options))
    while True:
        tuner.configs = [candidates.pop(0)]
        choices.configs[tuner.base_fn.__name__] = describe(tuner.configs[0])
        try:
            return _run(tuner, *arguments, **options)
        except (OutOfResources, CompileTimeAssertionFailure):  # Triton's own passes over these.
            if not candidates:
                raise
        finally:
            tuner.configs = configs


def install() -> None:
    Autotuner.run = _run_chosen
