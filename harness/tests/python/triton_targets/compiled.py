"""Functions under `torch.compile`."""

import torch

import wavecheck
from wavecheck.triton_faults import provide_triton

provide_triton()


@wavecheck.operator("x[rows, n], weight[n] -> y[rows, n]", dims={"n": wavecheck.Dim(least=1)})
@torch.compile
def gated_softmax(x, weight):
    return x.softmax(-1) * weight.sigmoid()


@wavecheck.operator("x[n] -> y[n]", dims={"n": wavecheck.Dim(least=1)})
@torch.compile(mode="reduce-overhead")
def asks_for_graphs(x):
    return x.sin() * 2


@wavecheck.operator("x[n]: const -> y[n]", dims={"n": wavecheck.Dim(least=1)})
@torch.compile
def differs_when_compiled(x):
    return x * (3 if torch.compiler.is_compiling() else 2)


# No property, and no number of cases, may make Dynamo fall back on the eager code.
@wavecheck.operator("x[n]: const -> y[n]", reference=lambda x: x * 3)
@torch.compile
def right_only_when_compiled(x):
    return x * (3 if torch.compiler.is_compiling() else 2)
