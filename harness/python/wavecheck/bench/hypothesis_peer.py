"""The reference property of roll, as a Hypothesis user would write it."""

import time

import torch
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

_MOST_EXAMPLES = 2000


def cases_a_second(device: str, cases: int) -> float:
    """At ranks 1 to 4 and extents 1 to 9, with permuted layouts. Its imports are not counted."""
    checked = 0

    @settings(  # type: ignore[untyped-decorator]
        max_examples=min(cases, _MOST_EXAMPLES),
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())  # type: ignore[untyped-decorator]
    def rolls_like_the_reference(data: st.DataObject) -> None:
        nonlocal checked
        shape = data.draw(st.lists(st.integers(1, 9), min_size=1, max_size=4))
        order = data.draw(st.permutations(range(len(shape))))
        dtype = data.draw(st.sampled_from([torch.float32, torch.float16, torch.bfloat16]))
        dims = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, max_size=4))
        shifts = [data.draw(st.integers(-20, 20)) for _ in dims]
        x = torch.randn(shape).to(dtype).permute(order)
        expected = x
        for shift, dim in zip(shifts, dims, strict=True):
            expected = expected.index_select(dim, (torch.arange(x.size(dim)) - shift) % x.size(dim))
        assert torch.equal(torch.roll(x.to(device), shifts, dims).cpu(), expected)
        checked += 1

    torch.set_num_threads(1)
    torch.zeros(1, device=device).roll(1)
    start = time.perf_counter()
    rolls_like_the_reference()
    return checked / (time.perf_counter() - start)
