"""Tiny random transformers models, converted, against the plain ones."""

import copy

import networks
import peft
import pytest
import samebit.torch._operators
import torch
from architectures import KIND_OF, build, inputs
from networks import TOKENS
from samebit.torch import LeftAloneWarning, convert, report
from torch import nn

pytestmark = pytest.mark.filterwarnings("error::samebit.torch.LeftAloneWarning")


@pytest.mark.parametrize("name", KIND_OF)
@torch.no_grad()
def test_an_architecture(name, monkeypatch):
    plain, given = build(name), inputs(name)
    exact, quantized = convert(copy.deepcopy(plain)), convert(copy.deepcopy(plain), "q8_0")
    expected = plain(**given).logits
    torch.testing.assert_close(exact(**given).logits, expected, atol=2e-5, rtol=1e-4)
    # The median, since a router that is nudged to another expert changes a token altogether.
    assert torch.cosine_similarity(quantized(**given).logits, expected, dim=-1).median() > 0.99

    stacks = [key for key, p in plain.named_parameters() if p.ndim == 3 and "xpert" in key]
    layers = [key for key, module in plain.named_modules() if isinstance(module, nn.Linear)]
    assert report(quantized).converted.keys() >= {*stacks, *layers}
    assert not report(quantized).left_alone
    networks.forbid_unpacking(monkeypatch)
    with torch.inference_mode():
        quantized(**given)


@pytest.mark.parametrize("way", ["eager", "grouped_mm", "batched_mm"])
@pytest.mark.parametrize("name", ["qwen3_moe", "gpt_oss"])
@pytest.mark.parametrize("mode", [torch.inference_mode, torch.enable_grad])
def test_each_way_to_run_experts(name, way, mode, monkeypatch):
    plain = build(name)
    plain.set_experts_implementation(way)
    model = convert(copy.deepcopy(plain))
    networks.forbid_unpacking(monkeypatch)
    calls, call = [], samebit.torch._operators.grouped_linear
    monkeypatch.setattr(
        samebit.torch._operators, "grouped_linear", lambda *a: calls.append(1) or call(*a)
    )
    with mode():
        torch.testing.assert_close(model(TOKENS).logits, plain(TOKENS).logits)
    assert len(calls) == (0 if way == "eager" else 4)  # Two stacks in each of two layers.


@torch.no_grad()
def test_experts_have_the_bits_of_their_own_layers():
    plain = networks.experts()
    stack = plain.model.layers[0].mlp.experts.down_proj
    packed = convert(copy.deepcopy(plain), "q4_0").model.layers[0].mlp.experts.down_proj
    x, ends = torch.randn(9, 48), torch.tensor([2, 2, 3, 7, 7, 8], dtype=torch.int32)
    for _ in range(2):
        y = nn.functional.grouped_mm(x, packed.mT, offs=ends)
        for row, expert in enumerate([0, 0, 2, 3, 3, 3, 3, 5]):
            assert torch.equal(y[row], samebit.linear(x[row], samebit.pack(stack[expert], "q4_0")))
        assert not y[8].any()
        packed[3] = stack[3].normal_()
    with pytest.raises(ValueError, match="rising order"):
        nn.functional.grouped_mm(x, packed.mT, offs=ends.flip(0))


def test_experts_of_an_unknown_layout_are_named():
    class Experts(nn.Module):
        def __init__(self):
            super().__init__()
            self.w = nn.Parameter(torch.randn(4, 8, 16))

    with pytest.warns(LeftAloneWarning, match="which axis"):
        assert list(report(convert(nn.Sequential(Experts()))).left_alone) == ["0.w"]


def test_lora_finds_converted_experts():
    # peft looks for them among the parameters, and only warns if they are not there.
    def adapted(model):
        torch.manual_seed(1)
        targets = {"target_modules": ["q_proj"], "target_parameters": ["experts.down_proj"]}
        config = peft.LoraConfig(r=4, lora_alpha=64, init_lora_weights=False, **targets)
        with torch.no_grad():
            return peft.get_peft_model(model, config).eval()(TOKENS).logits

    plain = networks.experts()
    converted = convert(copy.deepcopy(plain))
    torch.testing.assert_close(adapted(converted), adapted(plain), rtol=1e-4, atol=1e-5)
