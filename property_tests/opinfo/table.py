"""The installed PyTorch's OpInfo table, which is a part of its test suite."""

import importlib
import importlib.util
import random
import re
import sys
import types
import unittest
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from wavecheck.errors import Unavailable, describe

_MODULE = "torch.testing._internal.common_methods_invocations"


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    """With its variant, as in div.floor_rounding."""
    function: str
    """As in div."""
    info: Any

    def samples(self, dtype: torch.dtype, *, with_gradients: bool) -> Iterator[Any]:
        """On the CPU, and the same each time."""
        with _seeded():
            yield from self.info.sample_inputs_func(self.info, "cpu", dtype, with_gradients)


@contextmanager
def _seeded() -> Iterator[None]:
    numpy = importlib.import_module("numpy")  # The table has imported it.
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(numpy.random.set_state, numpy.random.get_state())
        restore.callback(torch.set_rng_state, torch.get_rng_state())
        for seed in (random.seed, numpy.random.seed, torch.default_generator.manual_seed):
            seed(0)
        yield


@contextmanager
def _contained() -> Iterator[None]:
    """The test suite reads the command line, seeds generators and freezes the back ends' flags."""
    with ExitStack() as restore:
        restore.enter_context(warnings.catch_warnings())
        restore.enter_context(getattr(torch.backends, "__allow_nonbracketed_mutation")())
        restore.callback(torch.set_rng_state, torch.get_rng_state())
        restore.callback(setattr, sys, "argv", sys.argv)
        sys.argv = ["wavecheck"]
        if importlib.util.find_spec("expecttest") is None:
            # PyTorch does not install it, and the table needs it only as a base class of tests.
            stand_in = sys.modules["expecttest"] = types.ModuleType("expecttest")
            vars(stand_in).update(TestCase=unittest.TestCase, ACCEPT=False)
            restore.callback(sys.modules.pop, "expecttest")
        yield


@cache
def entries() -> list[Entry]:
    """It takes seconds, and on a GPU it initialises PyTorch's use of the device."""
    try:
        with _contained():
            infos = importlib.import_module(_MODULE).op_db
    except Exception as error:
        raise Unavailable(
            f"cannot import the OpInfo table of PyTorch {torch.__version__}: "
            + describe(error, first_line=True)
        ) from None
    found = {}
    for info in infos:
        function = re.sub(r"^torch\.(ops\.)?|\.default$", "", info.name)
        name = re.sub(r"[^\w.]", "_", ".".join(filter(None, (function, info.variant_test_name))))
        found[name] = Entry(name, function, info)
    return list(found.values())
