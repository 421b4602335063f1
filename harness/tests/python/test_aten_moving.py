"""The tables of the data-moving families. Nothing here depends on which faults PyTorch has."""

import pytest
import torch

from wavecheck.aten.ties import LONGEST, distinct_indices, tie_free

# One operator of each family, written from other operators. With SLIP, each has a fault.
TARGET = """
    import torch
    import torch.nn.functional as F
    from wavecheck import supports

    SLIP = {slip}

    def as_if_dense(t):
        if not SLIP or 0 in t.stride():
            return t
        return t.as_strided(t.shape, torch.empty(t.shape).stride())

    @supports(op="aten.sort_stable")
    def sort(x, dim, descending):
        if SLIP:  # Ties come out in reverse.
            places = x.argsort(dim=dim, descending=not descending, stable=True).flip(dim)
        else:
            places = x.contiguous().argsort(dim=dim, descending=descending, stable=True)
        return x.gather(dim, places), places

    @supports(op="aten.index_add")
    def index_add(x, index, src, dim, alpha):
        y = x.movedim(dim, 0).double().clone(memory_format=torch.contiguous_format)
        terms = alpha * src.movedim(dim, 0).double()
        if SLIP:  # Of equal indices only one counts.
            y[index.long()] += terms
        else:
            y.index_put_((index.long(),), terms, accumulate=True)
        return y.movedim(0, dim).to(x.dtype)

    @supports(op="aten.embedding")
    def embedding(weight, index, padding_idx):
        y = weight[index.long()]
        if SLIP or padding_idx is None:  # The padding row gets a gradient.
            return y
        return torch.where((index == padding_idx % len(weight))[..., None], y.detach(), y)

    @supports(op="aten.max_pool2d_with_indices_backward")
    def max_pool_backward(x, grad, places):
        dx = x.new_zeros(x.shape).flatten(-2)
        places = as_if_dense(places).flatten(-2) % dx.shape[-1]
        return dx.scatter_add(-1, places, grad.flatten(-2)).view(x.shape)

    @supports(op="aten.reflection_pad1d")
    def reflect(x, l0, r0):
        last = x.shape[-1] - 1
        places = torch.arange(-l0, last + 1 + r0).abs()
        # The slip repeats the last element.
        return x[..., torch.where(places > last, 2 * last + SLIP - places, places)]

    @supports(op="aten.triu.out")
    def triu(x, diagonal, out_y):
        if SLIP:
            diagonal = (diagonal + 2**31) % 2**32 - 2**31
        above = torch.arange(x.shape[-1]) - torch.arange(x.shape[-2])[:, None]
        out_y.copy_(torch.where(above >= diagonal, x, 0))

    @supports(op="aten.linspace.out")
    def linspace(n, start, end, out_y):
        step = (end - start) / max(n - 1 + SLIP, 1)
        out_y.copy_(start + step * torch.arange(n, dtype=torch.float64))
"""
CATCHES = {
    "aten.sort_stable": "reference",
    "aten.index_add": "reference",
    "aten.embedding": "gradient",
    "aten.max_pool2d_with_indices_backward": "reference",
    "aten.reflection_pad1d": "reference",
    "aten.triu.out": "reference",
    "aten.linspace.out": "reference",
}
CASES = 30


def run(shop, slip, *words):
    target = shop.write(f"slip_{slip}.py", TARGET.format(slip=slip))
    return shop.run(target, "--op", "aten.*", "--shrink-budget", 0, *words, cases=CASES)


@pytest.fixture(scope="module")
def right(shared_shop):
    return run(shared_shop, False)


@pytest.fixture(scope="module")
def slipped(shared_shop):
    return run(shared_shop, True, "--property", "reference", "--property", "gradient")


@pytest.mark.parametrize("op", CATCHES)
def test_a_right_implementation_passes(right, op):
    assert right.findings_of(op) == []
    reference = right.result(op)["properties"]["reference"]
    # A case of extreme values may constrain too few elements.
    assert reference["passed"] + reference["inconclusive"] == CASES
    assert reference["passed"] == CASES - (op == "aten.index_add")


@pytest.mark.parametrize(("op", "catcher"), CATCHES.items())
def test_a_slip_is_caught(slipped, op, catcher):
    assert catcher in [finding["property"] for finding in slipped.findings_of(op)]


@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32]
)
@pytest.mark.parametrize("length", [1, 2, 300, LONGEST])
def test_no_row_has_a_tie(dtype, length):
    if dtype.is_floating_point:
        extremes = [0.0, -0.0, torch.inf, -torch.inf, torch.nan, torch.finfo(dtype).max]
    else:
        extremes = [0, torch.iinfo(dtype).max, torch.iinfo(dtype).min]
    values = torch.tensor(extremes, dtype=dtype)
    random = torch.Generator().manual_seed(1)
    mixed = values[torch.randint(len(values), (length,), generator=random)]
    normal = (3 * torch.randn(length, generator=random)).to(dtype)
    x = torch.stack([normal, mixed, *(value.expand(length) for value in values)], 1)

    free = tie_free(x, 0)

    assert (free.dtype, free.shape) == (x.dtype, x.shape)
    assert torch.equal(free.isnan().sum(0), x.isnan().any(0).long())
    ordered = free.double().sort(0).values
    assert not (ordered[1:] == ordered[:-1]).any()


def test_data_without_ties_stays_as_it_is():
    x = torch.tensor([3.0, -torch.inf, 0.0, 1e-40, -2.5, torch.inf])
    assert torch.equal(tie_free(x), x)


@pytest.mark.parametrize("extent", [7, 8, 1000])
def test_distinct_indices_are_distinct_and_in_range(extent):
    bits = torch.tensor([[0] * 7, [-1] * 7, [5, -(2**62), 5, 6, 2**40, 6, 999]])
    for row in distinct_indices(bits, extent).tolist():
        assert len(set(row)) == 7
        assert all(0 <= index < extent for index in row)
