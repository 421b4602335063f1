"""What the current case chooses: each autotuner's config, and whether anything may be compiled."""

import zlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from wavecheck.errors import Unavailable

Config = TypeVar("Config")


def describe(config: Any) -> str:
    launch = {"num_warps": config.num_warps, "num_stages": config.num_stages}
    return ", ".join(f"{name}={value}" for name, value in (config.kwargs | launch).items())


@dataclass
class Choices:
    seed: int = 0
    """The case's schedule seed. Outside a case, and in a shrunk one, 0 takes the first config."""
    goes_by_key: bool = False
    """Under `exec` there is no seed. As on a GPU, calls with one tuning key get one config."""
    configs: dict[str, str] = field(default_factory=dict)
    """By kernel: those that the latest call took."""
    variants: set[Hashable] = field(default_factory=set)
    """The compiled kernels that have been launched since shrinking began."""
    keeps_to_variants: bool = False
    needed_variant: bool = False
    on_new_case: Callable[[], None] | None = None
    case: object = None
    """What tells the case from others. None outside a worker."""

    def begin_call(self, seed: int, case: object) -> None:
        self.seed = seed
        self.configs.clear()
        if case != self.case and self.on_new_case is not None:
            self.on_new_case()
        self.case = case

    def in_order(self, configs: Sequence[Config], key: object = None) -> list[Config]:
        """The case's own first, and then those to fall back on if it does not fit the chip."""
        seed = zlib.crc32(repr(key).encode()) if self.goes_by_key and key else self.seed
        first = seed % max(len(configs), 1)
        return [*configs[first:], *configs[:first]]

    def notes(self) -> dict[str, str]:
        return {name: f"the config of {name} is {config}" for name, config in self.configs.items()}

    def limit_variants(self, forgets: bool, keeps_to_known: bool) -> bool:
        """Returns whether a call has been cut short since the last time."""
        if forgets:
            self.variants.clear()
        needed, self.needed_variant = self.needed_variant, False
        self.keeps_to_variants = keeps_to_known
        return needed

    def admit_new_variant(self) -> None:
        if self.keeps_to_variants:
            self.needed_variant = True  # The target may make anything of the exception.
            raise Unavailable("the case needs another variant of a kernel")

    def use(self, variant: Hashable) -> None:
        if variant not in self.variants:
            self.admit_new_variant()
            self.variants.add(variant)


choices = Choices()
