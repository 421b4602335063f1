"""The harness's names for dtypes, and PyTorch's."""

from wavecheck.errors import UsageError

TORCH_NAMES = {
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp64": "float64",
    "uint8": "uint8",
    "int32": "int32",
    "int64": "int64",
    "complex128": "complex128",
    "bool": "bool",
    "int8": "int8",
    "int16": "int16",
    "uint16": "uint16",
    "uint32": "uint32",
    "uint64": "uint64",
    "fp8_e4m3fn": "float8_e4m3fn",
    "fp8_e4m3fnuz": "float8_e4m3fnuz",
    "fp8_e5m2": "float8_e5m2",
    "fp8_e5m2fnuz": "float8_e5m2fnuz",
}
FLOATING = ("fp32", "fp16", "bf16", "fp64")
"""Those that have gradients."""
PACKED = "fp4"
"""Not a dtype of the harness, which holds two such values in a uint8."""


def dtype_name(dtype: object) -> str:
    """The harness's name for a torch.dtype, or for either spelling of one."""
    text = str(dtype).removeprefix("torch.")
    for name, torch_name in TORCH_NAMES.items():
        if text in (name, torch_name):
            return name
    raise UsageError(f"'{dtype}' is not one of the dtypes {', '.join(TORCH_NAMES)}")
