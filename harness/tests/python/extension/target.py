from pathlib import Path

import torch

import wavecheck

HERE = Path(__file__).parent
sample = wavecheck.load(
    name="sample",
    sources=[HERE / "module.cc", HERE / "kernels.cu"],
    extra_cflags=["-O3"],
    extra_cuda_cflags=["-gencode arch=compute_90,code=sm_90", "-Xptxas", "-v", "-DFACTOR=2"],
)
SOME = wavecheck.Dim(least=2)
WORKSPACE = []


@wavecheck.operator(
    "x[rows, n]: const -> y[rows]", reference=lambda x: x.sum(1), dims={"rows": SOME}
)
def row_sums(x):
    return torch.ops.sample.row_sums(x)


def doubles(name):
    return wavecheck.operator(
        "x[n] -> y[n]", reference=lambda x: 2 * x, name=name, dims={"n": SOME}
    )


@doubles("added")
def added(x):
    assert x.is_cuda and torch.cuda.is_available()
    with torch.cuda.device(x.device):
        y = torch.zeros(len(x), dtype=x.dtype, device="cuda")
        sample.add_into(x.contiguous(), y)
        sample.add_into(x.to("cuda:0").clone().cuda(), y)
    torch.cuda.synchronize()
    return y


@doubles("read_back")
def read_back(x):
    return x.new_tensor(sample.twice(x, "").cpu().tolist())


@doubles("padded")
def padded(x):
    """Garbage is legal where it is no result."""
    longer = x.new_empty(len(x) + 2048)
    WORKSPACE[:] = [sample.twice(longer, "")]
    longer[: len(x)] = x
    return sample.twice(longer, "")[: len(x)]


def slipping(name, slip):
    return doubles(name)(lambda x: sample.twice(x, slip))


absent = doubles("absent")(lambda x: sample.elsewhere(x))
capturable = wavecheck.supports(capturable=True)
twice = capturable(slipping("twice", ""))
waits = capturable(slipping("waits", "wait"))
unguarded = slipping("unguarded", "no guard")
overrun = slipping("overrun", "overrun")
freed = slipping("freed", "freed")
unset = slipping("unset", "unset")
short = slipping("short", "short")
null_stream = slipping("null_stream", "null stream")
declared = wavecheck.supports(default_stream=True)(slipping("declared", "null stream"))


@wavecheck.supports(layouts="contiguous")
def roll(x, shifts, dims):
    if not dims or x.numel() == 0:
        raise NotImplementedError
    for shift, dim in zip(shifts, dims, strict=True):
        x = sample.roll(x, shift % x.shape[dim], dim)
    return x


TABLES = {}


@wavecheck.operator("x[n]: const -> y[n]", reference=lambda x: 2 * x, dims={"n": SOME})
def in_two_parts(x):
    """It loses one element at its threshold. A probe that runs no kernel would spoil its table."""
    if len(TABLES.get(x.device, ())) < len(x):
        TABLES[x.device] = sample.twice(torch.full((2 * len(x),), 0.5, device=x.device), "")
    y = sample.twice(x, "short" if len(x) == 7000 else "")
    if len(x) >= 7000:
        with torch.cuda.device(x.device):
            sample.add_into(torch.zeros_like(y), y)
    return y * TABLES[x.device][: len(x)].to(x.dtype)
