"""Adapters, against stand-ins that have the real packages' names and argument orders."""

import sys
import types

import pytest
import torch

from wavecheck import targets
from wavecheck.adapters import _torch_flash
from wavecheck.errors import Unavailable, UsageError

T = torch.ones(2, 1, 1, 4)
TABLE = torch.ones(3, 1, 1, 4)
OPTIONS = {"style": 1, "reuse_freqs": 0, "nope_first": 1, "transpose_output_memory": 0}


@pytest.fixture
def install(monkeypatch):
    for variable in ("USE_ROCM_AITER_ROPE_BACKEND", "FLASH_ATTENTION_TRITON_AMD_ENABLE"):
        monkeypatch.setenv(variable, "")

    def module(name, **contents):
        made = types.ModuleType(name)
        vars(made).update(contents)
        monkeypatch.setitem(sys.modules, name, made)
        return made

    return module


def call(target, op, **values):
    return targets.load(target, {}).implementations[op].call(values)


def attention_values(d):
    tensors = dict.fromkeys(("q", "k", "v", "cu_q", "cu_k", "max_q", "max_k"), torch.ones(1, 1, d))
    return tensors | {"scale": 0.0, "d": d, "window_left": -1, "window_right": 0}


def install_apex(install, *, has_aiter, uses):
    native = install("fused_rotary_positional_embedding", forward=lambda t, freqs: "native")
    aiter = install("aiter", forward=lambda t, freqs: f"aiter with {len(freqs)} rows")
    apex = install(
        "apex.transformer.functional.fused_rope",
        AITER_ROPE_BACKEND=has_aiter,
        aiter=aiter,
        fused_rotary_positional_embedding=native,
    )
    apex.fused_apply_rotary_pos_emb = lambda t, freqs, _: getattr(apex, uses).forward(t, freqs)


@pytest.mark.parametrize(
    "target", ["apex-native", "apex-aiter", "aiter", "curope", "curope-module", "flash-attn"]
)
def test_a_missing_package_is_named(monkeypatch, target):
    for package in ("apex", "aiter", "models", "curope", "curope2d", "flash_attn"):
        monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(
        UsageError, match=f"{target.removesuffix('-module')[:4]}.* is not installed"
    ):
        targets.load(target, {})


def test_apex_has_all_four_variants_on_the_chosen_back_end(install):
    install_apex(install, has_aiter=True, uses="aiter")
    assert len(targets.load("apex-aiter", {}).implementations) == 4
    assert call("apex-aiter", "rope", t=T, freqs=TABLE, **OPTIONS) == "aiter with 2 rows"


def test_apex_falling_back_at_import_is_an_error(install):
    install_apex(install, has_aiter=False, uses="fused_rotary_positional_embedding")
    with pytest.raises(UsageError, match="apex chose its own kernels"):
        targets.load("apex-aiter", {})
    assert call("apex-native", "rope", t=T, freqs=TABLE, **OPTIONS) == "native"


def test_a_fallback_in_a_call_ends_the_run(shop, monkeypatch):
    package = shop.folder / "apex/transformer/functional"
    package.mkdir(parents=True)
    (package / "fused_rope.py").write_text(
        "import aiter\nAITER_ROPE_BACKEND = True\n"
        "def fused_apply_rotary_pos_emb(t, freqs, transposed): return t.clone()\n"
    )
    shop.write("aiter.py", "")
    monkeypatch.setenv("PYTHONPATH", str(shop.folder))
    ran = shop.run("apex-aiter", "--op", "rope")
    assert ran.status == 2
    assert "for the back end aiter, but rope ran without it" in ran.err


def test_aiter_gets_every_option_in_both_passes(install):
    seen = []

    def kernel(t, freqs, *options):
        seen.append(options)
        return t * 2

    install("aiter", rope_fwd=kernel, rope_bwd=kernel)
    t = T.clone().requires_grad_()
    call("aiter", "rope", t=t, freqs=TABLE, **OPTIONS).backward(T)
    assert seen == [(1, False, True, False)] * 2
    assert t.grad.equal(T * 2)


def test_curopes_module_gets_heads_before_tokens(install):
    seen = []

    def module(base, f0):
        return lambda tokens, positions: seen.append((tokens.shape, base, f0)) or tokens

    install("models.curope.curope2d", cuRoPE2D=module)
    tokens = torch.ones(1, 3, 2, 4)
    result = call("curope-module", "curope", tokens=tokens, positions=None, base=9.0, f0=-1.0)
    assert seen == [((1, 2, 3, 4), 9.0, -1.0)]
    assert result.shape == tokens.shape
    assert result.data_ptr() == tokens.data_ptr()


def test_flash_attn_falling_back_on_triton_is_an_error(install):
    install("flash_attn")
    install(
        "flash_attn.flash_attn_interface",
        USE_TRITON_ROCM=True,
        flash_attn_varlen_func=lambda *arguments, **options: (options, None, None),
    )
    with pytest.raises(UsageError, match="chose its Triton kernels"):
        targets.load("flash-attn", {})
    options, _ = call("flash-attn-triton", "varlen_attention", **attention_values(d=8))
    asked = {"softmax_scale": None, "causal": True, "window_size": (-1, -1)}
    assert options == asked | {"return_attn_probs": True}


@pytest.mark.parametrize(
    ("version", "form"), [("2.5.9.post1", "batched"), ("2.6.0", "packed"), ("2.10.1", "packed")]
)
def test_flash_attn_gets_any_head_and_stride_and_gives_its_lse(install, version, form):
    def attend(*_arguments, return_attn_probs=False, **_options):
        return ("out", "lse", "probabilities") if return_attn_probs else "out"

    install("flash_attn", __version__=version)
    install("flash_attn.flash_attn_interface", flash_attn_varlen_func=attend)
    support = targets.load("flash-attn", {}).implementations["varlen_attention"].support
    assert support.forms == {"lse": form}
    assert not any("unit-last-stride" in demands for demands in support.layouts.values())
    assert call("flash-attn", "varlen_attention", **attention_values(d=5)) == ("out", "lse")


def test_pytorchs_flash_attention_keeps_its_limits():
    implementation = targets.load("torch-varlen", {}).implementations["varlen_attention"]
    assert "unit-last-stride" in implementation.support.layouts["q"]
    with pytest.raises(NotImplementedError, match="multiple of 8"):
        implementation.call(attention_values(d=5))


def test_the_other_back_ends_kernel_is_an_error():
    _torch_flash.check_kernels("CK", ["fill_kernel", "ck_tile::kentry<FmhaFwdKernel>"])
    with pytest.raises(UsageError, match="for the back end CK, but AOTriton ran"):
        _torch_flash.check_kernels("CK", ["fill_kernel", "attn_fwd"])


@pytest.mark.parametrize("wanted", ["CK", "AOTriton"])
@pytest.mark.parametrize("trace", [[], ["hipLaunchKernel", "fill_kernel"]])
def test_a_trace_without_the_back_ends_kernel_verifies_nothing(wanted, trace):
    with pytest.raises(Unavailable, match=f"cannot verify that {wanted} runs"):
        _torch_flash.check_kernels(wanted, trace)
