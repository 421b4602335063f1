"""Small Triton kernels of one shape. Those whose operator is named `right_*` have no fault."""

import torch

import wavecheck
from wavecheck.triton_faults import provide_triton

provide_triton()

import triton  # noqa: E402
import triton.language as tl  # noqa: E402
from triton.language.extra import libdevice  # noqa: E402


def declare(name, kernel, reference=lambda x: x + 1, blocks=1, **options):
    """The kernel gets a copy of 256 numbers to work on, and as many zeros."""

    @wavecheck.operator(
        "x[256]: const -> y[256]", reference=reference, name=name, dtypes=[torch.float32]
    )
    @wavecheck.supports(current_device_only=True, capturable=True)
    def run(x):
        y = x.clone(memory_format=torch.contiguous_format)
        kernel[(blocks,)](y, torch.zeros_like(y), **options)
        return y

    globals()[name] = run


@triton.jit
def in_place(y, _):
    places = tl.program_id(0) * 32 + tl.arange(0, 32)  # Four waves hold a copy each.
    values = tl.load(y + places)
    tl.store(y + places, values + 1)


@triton.jit
def scalar_read_then_written(y, zeros):
    places = tl.arange(0, 256)
    first = tl.load(zeros)  # line: scalar
    tl.store(y + places, tl.load(y + places) + first + 1)
    tl.store(zeros, 5.0)


@triton.jit
def paths_end_alike(y, zeros, EARLY: tl.constexpr, LATE: tl.constexpr):
    """Triton merges the stores that end the two paths. A tile of 128 is stored by two waves."""
    places = tl.arange(0, 32)
    start = zeros.to(tl.int64)  # Buffer instructions would have no branches to merge.
    early = (start + 4 * tl.arange(0, EARLY)).to(tl.pointer_type(tl.float32))
    late = (start + 4 * tl.arange(0, LATE)).to(tl.pointer_type(tl.float32))
    if tl.program_id(0) > 0:
        tl.store(early, -1.0)
        tl.store(early + 128, -2.0)
        return
    values = tl.load(y + places)  # line: merged
    most, least = tl.max(values), tl.min(values)
    tl.store(y + places, values + 1)
    tl.store(late, least)
    tl.store(late + 128, most)


@triton.jit
def read_across_waves(y, zeros):
    places = tl.arange(0, 256)
    tl.store(zeros + places, 1.0)
    tl.device_assert(places < 256, "its barrier is not in the build that ships")
    tl.store(y + places, tl.load(y + places) + tl.load(zeros + (places + 64) % 256))


@triton.jit
def read_across_lanes(y, zeros, ROTATES: tl.constexpr):
    lanes, places = tl.arange(0, 64), tl.arange(0, 256)
    tl.store(zeros + lanes, 1.0)
    step = tl.max(tl.load(zeros + (lanes + 1) % 64)) if ROTATES else tl.load(zeros + 7)
    tl.store(y + places, tl.load(y + places) + step)


@triton.jit
def shared_table(y, table, WRITERS: tl.constexpr, READS_FIRST: tl.constexpr):
    block, places = tl.program_id(0), tl.arange(0, 64)
    step = tl.zeros((64,), tl.float32)
    if READS_FIRST:
        step += tl.load(table + places, mask=block == 0, other=0)
    tl.store(table + places, 1.0, mask=block < WRITERS)
    step += tl.load(table + places)
    tl.store(y + block * 64 + places, tl.load(y + block * 64 + places) + step)


@triton.jit
def blocks_store_nans(y, zeros, BITS: tl.constexpr):
    places = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(y + places, tl.load(y + places) + 1)
    tl.store(zeros, (BITS + tl.program_id(0)).to(tl.float32, bitcast=True))


@triton.jit
def before_the_start(y, _):
    places = tl.arange(0, 256)
    tl.store(y + places, tl.sum(tl.load(y + (places - 1))))  # line: before


@triton.jit
def asserts(y, _):
    tl.device_assert(tl.arange(0, 256) < 200, 'a "place" is past 199')  # line: assert


@triton.jit
def adds_by_products(y, zeros):
    rows, columns = tl.arange(0, 32)[:, None], tl.arange(0, 32)[None, :]
    places = rows * 32 + columns
    total = tl.zeros((32, 32), tl.float32)
    for _ in range(tl.num_programs(0) + 1):
        digits = tl.load(zeros.to(tl.pointer_type(tl.float16)) + places % 512)
        total = tl.dot((rows == columns).to(tl.float16), digits + places.to(tl.float16), total)
    is_right = tl.where(total == 2 * places, 1.0, 0.0).to(tl.float8e5).to(tl.float32)
    all_places = tl.arange(0, 256)
    tl.store(y + all_places, tl.load(y + all_places) + tl.min(is_right))


@triton.jit
def adds_by_deep_products(y, _, SIZE: tl.constexpr, LEFT: tl.constexpr, RIGHT: tl.constexpr):
    """Each type holds these numbers exactly."""
    rows, inner = tl.arange(0, SIZE)[:, None], tl.arange(0, 128)[None, :]
    left = ((rows * 37 + inner * inner) % 251 % 15 - 7).to(tl.float32)
    right = ((rows * rows + inner * 11) % 241 % 13 - 6).to(tl.float32)
    product = tl.dot(left.to(LEFT), right.to(RIGHT).T)
    is_right = tl.sum(product, 1) == tl.sum(left * tl.sum(right, 0)[None, :], 1)
    places = tl.arange(0, 256)
    tl.store(y + places, tl.load(y + places) + tl.min(is_right.to(tl.float32)))


@triton.jit
def adds_by_library(y, zeros):
    """OCML's code for it has a variable in memory."""
    places = tl.arange(0, 256)
    logarithm = libdevice.lgamma(tl.load(zeros + places) + 5)
    tl.store(y + places, tl.load(y + places) + libdevice.round(tl.exp(logarithm)) / 24)


@triton.jit
def ping_pong(a, b, c, k):
    places = tl.arange(0, 128)
    rows, columns = places[:, None], places[None, :]
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, k, 128):
        left = tl.load(a + rows * k + start + columns)
        total = tl.dot(left, tl.load(b + columns * k + start + rows), total)
    tl.store(c + rows * 128 + columns, total)


@wavecheck.operator(
    "a[128, 384]: const, b[128, 384]: const -> c[128, 128]",
    reference=lambda a, b: a @ b.T,
    dtypes=[torch.float16],
)
@wavecheck.supports(current_device_only=True, capturable=True)
def right_ping_pong(a, b):
    """As on gfx942 by default, one half of the block runs a barrier behind the other."""
    a, b = (t.clone(memory_format=torch.contiguous_format) for t in (a, b))
    c = a.new_empty(128, 128)
    with triton.knobs.amd.scope():
        triton.knobs.amd.use_block_pingpong, triton.knobs.amd.use_async_copy = True, False
        kernel = ping_pong[(1,)](a, b, c, 384, num_warps=8, num_stages=2)
    assert "cond_barrier" in kernel.asm["ttgir"]
    return c


def first_tile_plus_one(x):
    return torch.cat([x[:32] + 1, x[32:]])


declare("right_in_place", in_place, blocks=8)
declare("right_table", shared_table, blocks=4, WRITERS=4, READS_FIRST=False, num_warps=1)
declare("right_nans", blocks_store_nans, blocks=2, BITS=0x7FC00000)
declare("right_products", adds_by_products)
for name, factors in {"int8": (tl.int8, tl.int8), "fp8": (tl.float8e4nv, tl.float8e5)}.items():
    for size in (16, 32):
        types = dict(zip(("LEFT", "RIGHT"), factors, strict=True))
        declare(f"right_{name}_{size}", adds_by_deep_products, SIZE=size, num_warps=1, **types)
declare("right_library", adds_by_library)
declare("right_lanes", read_across_lanes, ROTATES=False, num_warps=1)
declare("right_merged", paths_end_alike, first_tile_plus_one, EARLY=128, LATE=32)
declare("race_merged", paths_end_alike, first_tile_plus_one, EARLY=32, LATE=128)
declare("race_lanes", read_across_lanes, ROTATES=True, num_warps=1)
declare("race_scalar", scalar_read_then_written)
declare("race_waves", read_across_waves)
declare("race_table_unwritten", shared_table, blocks=4, WRITERS=3, READS_FIRST=False, num_warps=1)
declare("race_table_early", shared_table, blocks=4, WRITERS=4, READS_FIRST=True, num_warps=1)
declare("race_numbers", blocks_store_nans, blocks=2, BITS=0x3F800000)
declare("before", before_the_start)
declare("asserts_", asserts)


@triton.jit
def of_a_later_triton(y, _):
    tl.store(y, 1.0)


def spoil(_compiler, stages, *_):
    lower = stages["llir"]

    def with_new_syntax(module, metadata):
        text = lower(module, metadata)
        return text.replace("ret void", "depart void") if "@of_a_later_triton" in text else text

    stages["llir"] = with_new_syntax


# Newer releases also ask the hook for a cache key.
triton.knobs.runtime.add_stages_inspection_hook = lambda *given: (
    spoil(*given) if given else ("", "")
)
declare("unreadable", of_a_later_triton)
