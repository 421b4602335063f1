"""A call in plain PyTorch, kept as text so that a script can repeat it word for word."""

from collections.abc import Sequence
from typing import Any

import torch

IMPORTS = "import torch\nimport torch.nn.functional as F\n\naten = torch.ops.aten"
_NAMESPACE = {"torch": torch, "F": torch.nn.functional, "aten": torch.ops.aten}
STATED_LIMITS = (
    "must fit into 32-bit index math",
    "expected both outputs to have same strides",
    "should be less than maximum CUDA grid size",
)
"""With these words, a GPU kernel of PyTorch's declines a layout on purpose."""


class Name(str):
    """Stands for a variable in a call that is being written out."""

    def __repr__(self) -> str:
        return str(self)


class Plain:
    """An expression over tensors, dimensions and attributes. It never comes from a stored case."""

    def __init__(
        self, source: str, *, written: Sequence[str] = (), refusals: Sequence[str] = ()
    ) -> None:
        """It may refuse any layout but a dense one of the tensors that are `written`.

        So is an error a refusal, and no finding, if it says one of `refusals`, in either pass.
        """
        self.source = source
        self._written = written
        self.refusals = ("not implemented for '", *STATED_LIMITS, *refusals)
        self._code = compile(source, "<plain>", "eval")

    def __call__(self, **values: Any) -> Any:
        try:
            return eval(self._code, _NAMESPACE | values)
        except RuntimeError as error:
            # Older releases raise no NotImplementedError for a dtype.
            if any(words in str(error) for words in self.refusals):
                raise NotImplementedError(str(error)) from None
            if not all(values[name].is_contiguous() for name in self._written):
                raise NotImplementedError("PyTorch refuses to write to this layout") from None
            raise
