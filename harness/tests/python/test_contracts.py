"""The ready-made contracts: right and slipped versions of each, and how one is narrowed."""

import json
import re
from pathlib import Path

import pytest
import torch

import wavecheck
from wavecheck import contract, targets
from wavecheck.contracts import table
from wavecheck.errors import UsageError
from wavecheck.operators import operator_of

TARGET = Path(__file__).parent / "contracts/target.py"
USED = {
    op: which for which, op in re.findall(r'contract\("(\w+)".*\ndef (\w+)', TARGET.read_text())
}
KINDS = dict.fromkeys(USED, "mismatch") | dict.fromkeys(("topk_softmax", "moe_align"), "invalid")
FEW = "--max-extent", 70, "--property", "reference", "--property", "gradient"


@pytest.fixture(scope="module")
def sound(shared_shop):
    return shared_shop.run(TARGET, *FEW, cases=8, models=3)


@pytest.fixture(scope="module")
def slipped(shared_shop):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLIP", "1")
        return shared_shop.run(TARGET, *FEW, "--shrink-budget", 0, cases=8, models=3)


@pytest.mark.parametrize("op", USED)
def test_a_right_version_passes(sound, op):
    assert sound.findings_of(op) == []
    assert sound.result(op)["properties"]["reference"]["passed"] >= 5


@pytest.mark.parametrize("op", USED)
def test_a_slip_is_found(slipped, op):
    assert KINDS[op] in {finding["kind"] for finding in slipped.findings_of(op)}


def test_a_gradient_that_cancels_to_nothing_may_keep_its_rounding(shop):
    """Weights that sum to 1 have no gradient under a constant upstream one."""
    case = {
        "format": 1,
        "op": "topk_softmax",
        "dims": {"tokens": 40, "experts": 16, "k": 3},
        "attributes": {"renormalize": 1},
        "types": {"T": "fp32"},
        "tensors": {"grad_weights": {"axes": [{"expanded": True}] * 2}},
    }
    shop.write("constant.json", json.dumps(case))
    ran = shop.run(TARGET, "--op=topk_softmax", "--saved=.", "--shrink-budget=0", cases=0)
    assert ran.findings == []
    assert ran.result("topk_softmax")["properties"]["gradient"]["cases"] == 1


def test_each_contract_is_tried():
    assert set(USED.values()) == set(table())


def test_a_narrowed_contract_gives_only_what_the_kernel_takes(shop):
    target = shop.write(
        "narrow.py",
        """
        import torch, wavecheck

        @wavecheck.supports(layouts="contiguous")
        @wavecheck.contract(
            "causal_conv1d", dtypes=torch.half, forward_only=True, bias=False, silu=False,
            batch=range(1, 4), channels=range(16, 65, 8), width=[2, 4],
        )
        def mine(x, weight, channels):
            assert x.dtype == torch.half and x.is_contiguous() and not x.requires_grad
            assert 1 <= len(x) <= 3 and x.shape[1] == channels and channels in range(16, 65, 8)
            print(channels, weight.shape[1], file=open("seen", "a"))
            padded = torch.nn.functional.pad(x.float(), (weight.shape[1] - 1, 0))
            return torch.conv1d(padded, weight.float()[:, None], groups=channels).half()
        """,
    )
    ran = shop.run(target, cases=15)
    assert (ran.status, ran.findings) == (0, []), ran.out + ran.err
    lines = (shop.folder / "seen").read_text().splitlines()
    channels, widths = map(set, zip(*map(str.split, lines), strict=True))
    assert len(channels) > 2
    assert widths == {"2", "4"}


def test_a_resized_batch_stays_within_the_declared_extents(shop):
    target = shop.write(
        "few_rows.py",
        """
        import torch, wavecheck

        @wavecheck.contract("silu_and_mul", forward_only=True, rows=range(3, 5))
        def mine(x, n):
            assert len(x) in (3, 4)
            return torch.nn.functional.silu(x[:, :n]) * x[:, n:]
        """,
    )
    ran = shop.run(target, "--property", "batch", "--max-extent", 20, cases=20)
    assert ran.findings == []
    assert ran.result("mine")["properties"]["batch"]["passed"] >= 10


def test_a_binding_gets_only_the_contracts_own_arguments(shop):
    target = shop.write(
        "binding.py",
        """
        import wavecheck

        @wavecheck.contract("layer_norm", bias=False, n=range(8, 99, 8), name="norm")
        @wavecheck.supports(bit_exact=True)
        def hidden(*arguments):
            return arguments
        """,
    )
    norm = targets.load(target, {}).implementations["norm"]
    values = {"x": "x", "weight": "w", "eps": 1e-5, "has_bias": 0, "n": 8, "n_by_8": 1, "rows": 1}
    assert norm.call(values) == ("x", "w", 1e-5)
    assert norm.support.bit_exact


def test_typical_extents_stay_inside_a_narrowing():
    def typical(choice):
        dims = operator_of(contract("silu_and_mul", n=choice)(lambda x: x)).all_dims
        return next(dim.typical for name, dim in dims.items() if name != "rows")

    assert typical(range(8, 4097, 8)) == (128, 512)
    assert typical(wavecheck.Dim(least=3000)) == (4096, 16384)
    assert typical(range(1, 100)) is None


def norm(x, weight, eps):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("which", "keywords", "function", "said"),
    [
        ("rmsnorm", {}, norm, "no contract 'rmsnorm'; did you mean 'rms_norm'?"),
        (norm, {}, norm, "a contract needs its name"),
        ("rms_norm", {"row": 1}, norm, "no keyword 'row'; did you mean 'rows'?"),
        ("rms_norm", {}, lambda x, w, eps: x, "takes 'w', but the call of rms_norm is (x, weight,"),
        ("rms_norm", {}, lambda x, weight, epsilon=0: x, "or fix it with eps=1e-05"),
        ("layer_norm", {}, norm, "or leave it out with bias=False"),
        ("layer_norm", {"bias": None}, norm, "give True or False"),
        ("rms_norm", {"dtypes": [torch.int8]}, norm, "are among fp32, fp16, bf16"),
        ("rms_norm", {"eps": "small"}, norm, "'eps' of rms_norm takes numbers"),
        ("rms_norm", {"n": range(64)}, norm, "'n' of rms_norm is at least 1, and not 0"),
        ("rms_norm", {"n": range(1, 64, 8)}, norm, "must rise from a multiple of its step"),
        ("rms_norm", {"n": []}, norm, "takes an integer, a list of them, a range"),
        ("gelu_and_mul", {"approximate": "erf"}, norm, "takes some of ['none', 'tanh']"),
        ("topk_softmax", {"experts": [4, 8]}, norm, "may not pass 'experts', which may be 4"),
        ("adam_step", {"sizes": [8]}, norm, "is a list of extents"),
        ("static_fp8_quant", {"per": "token"}, norm, 'per is "tensor", "row" or the size'),
        ("static_fp8_quant", {"dtype": torch.int8}, norm, "must be one of fp8"),
    ],
)
def test_a_wrong_use_names_its_cause(which, keywords, function, said):
    with pytest.raises(UsageError, match=re.escape(said)):
        contract(which, **keywords)(function)


def test_the_gradient_of_a_loss_in_fp32_may_pass_through_the_half_type(shop):
    target = """
        import torch, wavecheck

        @wavecheck.contract("cross_entropy", dtypes=[torch.bfloat16], classes=range(2, 64))
        def widened(logits, labels, smoothing):
            loss = torch.nn.functional.cross_entropy(
                logits.float(), labels, reduction="none", label_smoothing=smoothing
            )
            return loss.to(logits.dtype).float()
    """
    ran = shop.run(shop.write("widened.py", target), "--property", "gradient", cases=40)
    assert ran.findings == []
    assert ran.result("widened")["passed"] >= 20
