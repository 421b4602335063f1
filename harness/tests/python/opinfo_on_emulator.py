"""Prints the entries of OpInfo whose results or gradients on an emulated device are not the CPU's.

Usage: opinfo_on_emulator.py BUILD [EVERY], where EVERY takes only each so-manieth entry.
"""

import itertools
import sys
import warnings
from pathlib import Path

from wavecheck import device, emulated

emulated.start(device.Device("emu", "gfx942", 0, 64, Path(sys.argv[1])))

import torch  # noqa: E402
from torch.nn.attention import SDPBackend, sdpa_kernel  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map  # noqa: E402

from wavecheck.opinfo.table import entries  # noqa: E402

SAMPLES = 3


class NoCpuResult(Exception):
    pass


def moved(value):
    """With its layout, and as a leaf."""
    if isinstance(value, str | torch.device) and str(value).startswith("cuda"):
        return "cpu"
    if not isinstance(value, torch.Tensor) or not value.is_cuda:
        return value
    storage = value.untyped_storage().cpu()
    twin = torch.empty(0, dtype=value.dtype)
    twin.set_(storage, value.storage_offset(), value.shape, value.stride())
    return twin.requires_grad_(value.requires_grad)


def outcome(entry, given):
    first, positional, options = given
    results = [r for r in tree_leaves(entry(first, *positional, **options)) if r is not None]
    tensors = [r for r in results if isinstance(r, torch.Tensor) and r.requires_grad]
    inputs = [t for t in tree_leaves(given) if isinstance(t, torch.Tensor) and t.requires_grad]
    if tensors and inputs:
        total = sum((r.abs() if r.is_complex() else r).sum() for r in tensors)
        results += [
            g for g in torch.autograd.grad(total, inputs, allow_unused=True) if g is not None
        ]
    return results


def compare(entry):
    dtypes = entry.supported_dtypes("cpu")
    dtype = torch.float32 if torch.float32 in dtypes else min(dtypes, key=str)
    gradients = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")
    samples = entry.sample_inputs("cuda", dtype, requires_grad=gradients)
    for sample in itertools.islice(samples, SAMPLES):
        given = sample.input, sample.args, sample.kwargs
        try:
            with sdpa_kernel(SDPBackend.MATH):  # The device has no other.
                expected = outcome(entry, tree_map(moved, given))
        except Exception as error:
            raise NoCpuResult(error) from None
        found = outcome(entry, given)
        if "empty" not in entry.name:
            torch.testing.assert_close(found, expected, check_device=False, equal_nan=True)


warnings.simplefilter("ignore")
chosen = [entry.info for entry in entries() if entry.info.supported_dtypes("cpu")]
chosen = chosen[:: int(sys.argv[2]) if sys.argv[2:] else 1]
for entry in chosen:
    try:
        compare(entry)
    except NoCpuResult:
        print("no-cpu-result", entry.full_name, flush=True)
    except Exception as error:
        kind = "differs" if isinstance(error, AssertionError) else "raises"
        print(kind, entry.full_name, str(error).strip().partition("\n")[0][:150], flush=True)
print(len(chosen), "entries")
