"""Tests for a process of their own, which test_emulated_device.py starts."""

import copy
import io
from pathlib import Path

import pytest
from conftest import PROGRAM

from wavecheck import device, emulated

emulated.start(device.Device("emu", "gfx1100", 0, 32, Path(PROGRAM).resolve().parents[1]))

import torch  # noqa: E402


def test_the_device_is_described():
    assert torch.cuda.is_available()
    assert torch.cuda.device_count() == 2
    assert torch.version.hip >= "6.4"
    assert torch.version.cuda is None
    properties = torch.cuda.get_device_properties(0)
    assert (properties.gcnArchName, properties.warp_size) == ("gfx1100", 32)
    assert torch.cuda.get_device_capability() == (11, 0)
    free, total = torch.cuda.mem_get_info()
    assert 0 < free <= total


def test_devices_do_not_mix():
    x = torch.ones(3, device="cuda")
    assert (x * torch.tensor(2.0)).tolist() == [2, 2, 2]
    assert x[torch.tensor([0, 1])].is_cuda
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(3)
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.ones(1, device="cuda:2")
    with pytest.raises(TypeError, match="numpy"):
        x.numpy()


def test_the_second_device_has_its_own_tensors_streams_and_generator():
    x = torch.arange(3.0, device="cuda:1")
    assert ((x + x).device.index, torch.cuda.current_device()) == (1, 0)
    with pytest.raises(RuntimeError, match="same device"):
        x + x.to("cuda:0")
    assert (x.to("cuda:0") * 2).to(x.device).tolist() == [0, 2, 4]
    side, state = torch.cuda.Stream(1), torch.cuda.get_rng_state(0)
    with torch.cuda.stream(side):
        assert torch.rand(1, device="cuda").device == side.device == x.device
        assert torch.cuda.current_stream(0).cuda_stream == 0
    assert (torch.cuda.current_device(), torch.cuda.current_stream(1).cuda_stream) == (0, 0)
    assert torch.equal(torch.cuda.get_rng_state(0), state)


def test_a_graph_replays_atens_operators_on_new_values():
    def step(x, index):
        x.add_(1)
        picked = x[index // (index[:1] + 1)] * torch.arange(2, device="cuda")
        return picked, torch.rand(1, device="cuda")

    x, index = torch.zeros(4, device="cuda"), torch.tensor([0, 1], device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        assert torch.cuda.is_current_stream_capturing()
        picked, drawn = step(x, index)
    assert x.tolist() == [0, 0, 0, 0]
    x.copy_(torch.tensor([0.0, 10, 20, 30]))
    index.copy_(torch.tensor([0, 3]))
    graph.replay()
    first = drawn.item()
    assert picked.tolist() == [0, 31]
    graph.replay()
    assert (picked.tolist(), drawn.item() != first) == ([0, 32], True)


@pytest.mark.parametrize(
    "read",
    [
        lambda x: x[0].item(),
        lambda x: x.cpu(),
        lambda x: x[x > 0],
        lambda x: x.new_tensor([1]),
        lambda x: torch.cuda.synchronize(),
    ],
)
def test_a_graph_cannot_wait(read):
    x = torch.ones(2, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        with pytest.raises(RuntimeError, match="not permitted when stream is capturing"):
            read(x)
        with pytest.raises(RuntimeError, match="previous error during capture"):
            graph.capture_end()


def test_a_graphed_module_gives_the_plain_ones_gradients():
    module = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.LayerNorm(4)).cuda()
    sample, x = (torch.randn(3, 4, device="cuda", requires_grad=True) for _ in range(2))
    graphed = torch.cuda.make_graphed_callables(copy.deepcopy(module), (sample,))
    gradients = [torch.autograd.grad((f(x) ** 3).sum(), x) for f in (graphed, module)]
    torch.testing.assert_close(*gradients)


def test_an_operator_for_the_cpu_alone_is_refused():
    @torch.library.custom_op("tests::host_only", mutates_args=(), device_types="cpu")
    def host_only(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    with pytest.raises(NotImplementedError, match="CUDA"):
        host_only(torch.ones(1, device="cuda"))


def test_results_grow_and_alias_as_on_the_cpu():
    out = torch.empty(0, device="cuda")
    view = out.view(-1)
    x = torch.tensor([0.0, 1, 2], device="cuda")
    assert torch.cat([x, x], out=out) is out
    assert out.tolist() == [0, 1, 2, 0, 1, 2]
    assert view.untyped_storage().data_ptr() == out.data_ptr()
    assert out.resize_(9)[:6].tolist() == [0, 1, 2, 0, 1, 2]
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].add_(x[:-1])


def test_streams_and_events():
    side = torch.cuda.Stream()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() == side != torch.cuda.default_stream()
        start.record()
        x = torch.zeros(4, device="cuda")
        x.record_stream(side)
        end.record()
    assert torch.cuda.current_stream().cuda_stream == 0
    end.synchronize()
    assert start.elapsed_time(end) >= 0
    assert x.tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("draw", [torch.rand_like, torch.nn.functional.dropout])
def test_the_generator_is_the_devices_own(draw):
    x = torch.ones(64, device="cuda")
    before = torch.get_rng_state()
    torch.cuda.manual_seed(3)
    first, state, second = draw(x), torch.cuda.get_rng_state(), draw(x)
    assert not torch.equal(first, second)
    torch.cuda.set_rng_state(state)
    assert torch.equal(draw(x), second)
    assert torch.equal(torch.get_rng_state(), before)


def test_tensors_are_copied_saved_and_pinned():
    x = torch.arange(6.0, device="cuda").view(2, 3).t()
    torch.save(x, file := io.BytesIO())
    file.seek(0)
    for same in (copy.deepcopy(x), torch.load(file), x.cpu().pin_memory().cuda(non_blocking=True)):
        assert same.is_cuda
        assert torch.equal(same, x)
    assert x.cpu().pin_memory().is_pinned()
    before = torch.cuda.memory_allocated()
    kept = torch.empty(100, device="cuda")
    assert torch.cuda.memory_allocated() - before == kept.nbytes


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.nn.LSTM(4, 4),
        lambda: torch.nn.GRU(4, 4),
        lambda: torch.nn.Conv1d(3, 3, 2, groups=3),
        lambda: torch.nn.TransformerEncoderLayer(4, 2, 8, dropout=0),
        lambda: torch.nn.RMSNorm(4),
    ],
)
def test_modules_that_choose_gpu_kernels_give_the_cpus_gradients(make):
    torch.manual_seed(0)
    module, x = make(), torch.randn(2, 3, 4, requires_grad=True)
    gradients = []
    for where in ("cpu", "cuda"):
        y = module.to(where)(x.to(where))
        gradients += torch.autograd.grad((y[0] ** 3).sum(), x)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_softmax_widens_halves_as_on_a_gpu():
    x = torch.tensor([[0.0, 1]], dtype=torch.half, device="cuda", requires_grad=True)
    y = torch.softmax(x, 1, dtype=torch.float)
    torch.testing.assert_close(y.cpu(), torch.tensor([[0.0, 1]]).softmax(1))
    assert torch.autograd.grad(y[0, 0], x)[0].dtype == torch.half


def test_layer_norm_sums_halves_in_fp32_as_on_a_gpu():
    torch.manual_seed(0)
    x, upstream = torch.randn(2, 64, 128).bfloat16()
    gradients = []
    for where, dtype in (("cpu", torch.double), ("cuda", torch.bfloat16)):
        norm = torch.nn.LayerNorm(128).to(where, dtype)
        norm(x.to(where, dtype)).backward(upstream.to(where, dtype))
        gradients.append(norm.weight.grad.cpu().double())
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=2**-7)
