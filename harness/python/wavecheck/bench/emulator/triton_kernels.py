# mypy: ignore-errors
"""The same operators in Triton, whose kernels take no annotations but its own."""

import triton
import triton.language as tl

from wavecheck.bench.emulator.workloads import COLUMNS, HEAD_SIZE, HEADS, ROWS, SIDE, TOKENS

_TILE = 64


@triton.jit
def rms_norm(y, x, weight, columns, width: tl.constexpr):
    i = tl.arange(0, width)
    at, inside = tl.program_id(0) * columns + i, i < columns
    row = tl.load(x + at, inside, 0)
    scale = tl.rsqrt(tl.sum(row * row) / columns + 1e-6)
    tl.store(y + at, row * scale * tl.load(weight + i, inside), inside)


@triton.jit
def layer_norm(y, x, weight, columns, width: tl.constexpr):
    i = tl.arange(0, width)
    at, inside = tl.program_id(0) * columns + i, i < columns
    row = tl.load(x + at, inside, 0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / columns, 0)
    scale = tl.rsqrt(tl.sum(centred * centred) / columns + 1e-5)
    tl.store(y + at, centred * scale * tl.load(weight + i, inside), inside)


@triton.jit
def softmax(y, x, columns, width: tl.constexpr):
    i = tl.arange(0, width)
    at, inside = tl.program_id(0) * columns + i, i < columns
    row = tl.load(x + at, inside, -float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + at, powers / tl.sum(powers), inside)


@triton.jit
def scan(y, x, columns, width: tl.constexpr):
    i = tl.arange(0, width)
    at, inside = tl.program_id(0) * columns + i, i < columns
    tl.store(y + at, tl.cumsum(tl.load(x + at, inside, 0)), inside)


@triton.jit
def gather(y, table, rows, columns: tl.constexpr):
    i = tl.arange(0, columns)
    row = tl.load(table + tl.load(rows + tl.program_id(0)) * columns + i)
    tl.store(y + tl.program_id(0) * columns + i, row)


@triton.jit
def gemm(c, a, b, side, tile: tl.constexpr):
    i = tl.arange(0, tile)
    rows, columns = tl.program_id(0) * tile + i[:, None], tl.program_id(1) * tile + i[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, side, tile):
        left = tl.load(a + rows * side + start + i[None, :])
        right = tl.load(b + (start + i[:, None]) * side + columns)
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + rows * side + columns, total)


@triton.jit
def attention(out, lse, q, k, v, offsets, heads, size: tl.constexpr, tile: tl.constexpr):
    queries = tl.program_id(0) * tile + tl.arange(0, tile)
    head = tl.program_id(1) * size + tl.arange(0, size)[None, :]
    query = tl.load(q + queries[:, None] * heads * size + head)
    top = tl.full([tile], -float("inf"), tl.float32)
    weights = tl.zeros([tile], tl.float32)
    total = tl.zeros([tile, size], tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * tile, tile):
        keys = start + tl.arange(0, tile)
        at = keys[:, None] * heads * size + head
        scores = tl.dot(query, tl.trans(tl.load(k + at))) * size**-0.5
        scores = tl.where(keys[None, :] <= queries[:, None], scores, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        powers, decay = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        weights = weights * decay + tl.sum(powers, 1)
        total = tl.dot(powers.to(tl.float16), tl.load(v + at), total * decay[:, None])
        top = new_top
    tl.store(out + queries[:, None] * heads * size + head, total / weights[:, None])
    tl.store(lse + tl.program_id(1) * tl.load(offsets + 1) + queries, top + tl.log(weights))


def _launch(kernel, grid, *numbers):
    return lambda *buffers: kernel[grid](*buffers, *numbers)


CALLS = {
    "RMS norm": _launch(rms_norm, [ROWS], COLUMNS, COLUMNS),
    "layer norm": _launch(layer_norm, [ROWS], COLUMNS, COLUMNS),
    "softmax": _launch(softmax, [ROWS], COLUMNS, COLUMNS),
    "GEMM": _launch(gemm, [SIDE // _TILE] * 2, SIDE, _TILE),
    "attention": _launch(attention, [TOKENS // _TILE, HEADS], HEADS, HEAD_SIZE, _TILE),
    "scan": _launch(scan, [ROWS], COLUMNS, COLUMNS),
    "gather": _launch(gather, [COLUMNS], SIDE),
}
