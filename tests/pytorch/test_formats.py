"""A format for each layer: maps, the recipe, and weights that a search has quantized."""

import copy

import networks
import pytest
import samebit
import torch
import transformers
from samebit.torch import Linear, convert, report
from torch import nn


def wide_llama(**options):
    sizes = {"vocab_size": 99, "hidden_size": 256, "intermediate_size": 288}
    config = transformers.LlamaConfig(
        **sizes, num_hidden_layers=8, num_attention_heads=4, **options
    )
    return transformers.LlamaForCausalLM(config).eval()


@pytest.mark.parametrize("tied", [False, True])
def test_the_recipe(tied):
    model = convert(wide_llama(tie_word_embeddings=tied), "Q4_K_M")
    formats = report(model).converted
    assert formats.pop("lm_head") == "q6_k"
    assert model.model.embed_tokens.weight._whole.matrices()[0].format == (
        "q6_k" if tied else "q4_k"
    )
    for i in range(8):
        more = i in (0, 3, 6, 7)
        assert formats.pop(f"model.layers.{i}.self_attn.v_proj") == ("q6_k" if more else "q4_k")
        assert formats.pop(f"model.layers.{i}.mlp.down_proj") == ("q8_0" if more else "q5_0")
    assert set(formats.values()) == {"q4_k"}
    assert (model.lm_head.weight is model.model.embed_tokens.weight) == tied


def test_the_recipe_leaves_positions_and_respects_skip():
    model = convert(networks.gpt2(), "q4_k_m", skip="*.mlp")
    assert (
        type(model.transformer.wpe.weight)
        is type(model.transformer.h[0].mlp.c_fc.weight)
        is nn.Parameter
    )
    assert report(model).converted["transformer.h.0.attn.c_attn"] == "q5_1"


def test_the_first_pattern_of_a_map_decides():
    choice = {"*.0.mlp": None, "*.mlp": "q5_1", "*.embed_tokens": "q8_0", "model.layers": "iq4_nl"}
    formats = report(convert(networks.llama(), choice)).converted
    assert formats["model.layers.0.mlp.up_proj"] == formats["lm_head"] == "f32"
    assert formats["model.layers.1.mlp.up_proj"] == "q5_1"
    assert formats["model.layers.1.self_attn.q_proj"] == "iq4_nl"
    assert formats["model.embed_tokens"] == "q8_0"
    assert report(convert(networks.llama(), {"*": "q4_0"})) == report(
        convert(networks.llama(), "q4_0")
    )


@pytest.mark.parametrize(
    ("choice", "message"),
    [({"0": "q8_0", "mlp": "q8_0"}, "format has 'mlp', which"), ({"0": "q8_0", "2": "q9"}, "q9")],
)
def test_a_bad_map_changes_nothing(choice, message):
    model = networks.mlp()
    with pytest.raises(ValueError, match=message):
        convert(model, choice)
    assert not report(model).converted


@torch.no_grad()
def test_a_write_leaves_the_other_rows_blocks_alone():
    layer = convert(nn.Linear(256, 40), "q4_k")
    expected, row = layer.weights.read_rows(), torch.randn(1, 256)
    layer.load_state_dict(copy.deepcopy(layer.state_dict()))
    layer.weight[3:4] = row
    expected[3:4] = samebit.pack(row, "q4_k").read_rows()
    assert (layer.weights.read_rows() == expected).all()


@torch.no_grad()
def test_a_layer_takes_weights_in_any_format():
    blocks = torch.randint(64, (9, 84), dtype=torch.uint8).numpy()
    weights, bias, x = samebit.from_gguf(blocks, "q2_k"), torch.randn(9), torch.randn(3, 256)
    layer = Linear(weights, bias)
    assert isinstance(layer, nn.Linear) and layer.weights is weights and layer.in_features == 256
    for same in layer, copy.deepcopy(layer).bfloat16().float():
        assert torch.equal(same(x), samebit.linear(x, weights, bias=same.bias))
    with pytest.raises(ValueError, match="cannot be quantized to q2_k"):
        layer.weight[0] = 1
    with pytest.raises(ValueError, match="takes no other format"):
        Linear(weights, format="q8_0")
