"""Saving, loading, training or editing a converted model works or says why not."""

import copy
import io

import networks
import pytest
import samebit
import torch
import transformers
from networks import TOKENS
from samebit.torch import LeftAloneWarning, Linear, convert, report
from torch import nn

X = torch.randn(5, 64)
FORMATS = [None, "bf16", "i8", "q8_0", "q4_0"]


def through_a_file(value, **options):
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, **options)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("make", [networks.llama, networks.gpt2])
def test_state_dicts_go_both_ways(make, dtype, format):
    plain = make().to(dtype)
    model, other = convert(copy.deepcopy(plain), format), convert(make().to(dtype), format)
    expected = model(TOKENS).logits
    other.load_state_dict(plain.state_dict())
    assert torch.equal(other(TOKENS).logits, expected)

    saved = through_a_file(model.state_dict())
    assert list(saved) == list(plain.state_dict())
    other = convert(make().to(dtype), format)
    other.load_state_dict(saved)
    assert torch.equal(other(TOKENS).logits, expected)
    make().load_state_dict(saved)


def test_state_dicts_that_do_not_fit():
    model = convert(networks.mlp(), "q8_0")
    state = model.state_dict()
    with pytest.raises(RuntimeError, match=r"size mismatch for 0\.weight"):
        model.load_state_dict(state | {"0.weight": state["0.weight"].T})
    with pytest.raises(RuntimeError, match=r"0\.weight.*finite"):
        model.load_state_dict(state | {"0.weight": state["0.weight"] / 0})
    del state["2.weight"]
    assert model.load_state_dict(state, strict=False) == (["2.weight"], [])


@pytest.mark.parametrize("make", [networks.llama, networks.gpt2])
def test_save_pretrained(make, tmp_path):
    plain = make()
    convert(copy.deepcopy(plain)).save_pretrained(tmp_path)
    loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    torch.testing.assert_close(loaded.state_dict(), plain.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda m: through_a_file(m, weights_only=False)]
)
def test_a_copy_is_its_own_model(duplicate):
    model = convert(networks.gpt2(), "q4_0")
    expected = model(TOKENS).logits
    other = duplicate(model)
    model.load_state_dict(networks.gpt2().state_dict())
    assert torch.equal(other(TOKENS).logits, expected)
    other.transformer.wte.weight.data.zero_()
    assert not other(TOKENS).logits.any()


@pytest.mark.parametrize("bias", [True, False])
def test_training_is_refused(bias):
    loss = convert(networks.mlp(bias))(X).sum()
    with pytest.raises(RuntimeError, match="converted by samebit is for inference"):
        loss.backward()


def test_later_layers_can_be_trained():
    model = convert(networks.mlp().requires_grad_(False), skip=["2"])
    model[2].requires_grad_()
    model(X).sum().backward()
    assert model[2].weight.grad.any()


def test_an_assigned_weight_is_followed():
    layer, weight = convert(nn.Linear(64, 3, bias=False)), nn.Parameter(torch.randn(7, 64))
    layer.weight = weight
    torch.testing.assert_close(layer(X), X @ weight.T)
    weight.data *= 2
    torch.testing.assert_close(layer(X), X @ weight.T)
    with pytest.raises(TypeError, match="Parameter"):
        layer.weight = torch.ones(7, 64)


def step(model):
    model[0].weight.grad = torch.ones(80, 64)
    torch.optim.SGD(model.parameters(), lr=0.5).step()
    torch.optim.AdamW(model.parameters(), lr=0.1, fused=True).step()


@pytest.mark.parametrize(
    "edit",
    [
        step,
        lambda model: model[0].weight.mul_(2),
        lambda model: model[0].weight.data[70].zero_(),
        lambda model: setattr(model[0].weight, "data", torch.randn(80, 64)),
        lambda model: model[0].load_state_dict({"weight": torch.randn(80, 64)}),
        lambda model: model[0].weight.detach().numpy().__imul__(2),
        lambda model: model[0].half(),
        lambda model: model.bfloat16(),
    ],
)
@pytest.mark.parametrize("format", [None, "q8_0"])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_tied_weight_is_never_stale(edit, format, mode):
    with mode():
        plain = networks.tied()
        model = convert(copy.deepcopy(plain), format)
        before = model(TOKENS)
        for each in model, plain:
            torch.manual_seed(1)
            edit(each)
        assert torch.equal(model(TOKENS), convert(plain, format)(TOKENS))
        assert not torch.equal(model(TOKENS), before)


@pytest.mark.parametrize("format", [None, "f16", "q4_0"])
@torch.no_grad()
def test_a_tied_embedding_keeps_its_exact_values(format):
    plain = networks.tied()
    model = convert(copy.deepcopy(plain), format)
    assert model[0].weight is model[1].weight
    assert torch.equal(model[0](TOKENS), plain[0](TOKENS))
    assert torch.equal(model.state_dict()["1.weight"], plain[1].weight)
    expected = samebit.linear(plain[0](TOKENS), samebit.pack(plain[1].weight, format))
    assert torch.equal(model(TOKENS), expected)
    with pytest.raises(IndexError):
        model[0](torch.tensor([80]))


@torch.no_grad()
def test_layers_that_share_a_weight_each_have_their_own_way():
    plain = nn.Linear(64, 32, bias=False)
    values = plain.weight.detach()
    layers = [
        Linear(plain.weight, None, "q4_0", tied=True),
        Linear(plain.weight, None, "q8_0", tied=True),
        Linear(plain.weight, None, "q8_0", tied=True, transposed=True),
    ]
    for _ in range(2):
        torch.testing.assert_close(plain(X), X @ values.T)
        assert torch.equal(layers[0](X), samebit.linear(X, samebit.pack(values, "q4_0")))
        assert torch.equal(layers[1](X), samebit.linear(X, samebit.pack(values, "q8_0")))
        assert torch.equal(
            layers[2](X[:, :32]), samebit.linear(X[:, :32], samebit.pack(values.T, "q8_0"))
        )
        values.normal_()


def test_resizing_a_tied_vocabulary():
    model = convert(networks.gpt2())
    model.resize_token_embeddings(120, mean_resizing=False)
    hidden = model.transformer(TOKENS)[0]
    torch.testing.assert_close(model(TOKENS).logits, hidden @ model.transformer.wte.weight.T)


def test_changing_the_dtype_or_device():
    plain = networks.mlp()
    model = convert(copy.deepcopy(plain)).bfloat16()
    assert (model[0].weight.dtype, model[0].weights.format) == (torch.bfloat16, "bf16")
    assert torch.equal(model(X.bfloat16()), convert(plain.bfloat16())(X.bfloat16()))
    assert convert(networks.mlp(), "q8_0").half().cpu()[0].weights.format == "q8_0"


@pytest.mark.parametrize("make", [networks.mlp, networks.tied])
@pytest.mark.parametrize("format", ["q8_0", "f32"])
def test_a_format_that_was_given_outlasts_the_dtype(make, format):
    model = convert(make(), format)
    x = X if make is networks.mlp else TOKENS
    kept = model(x)  # Its graph holds the weights.
    before = model[-1].weights.dequantize()
    assert model.to("cpu").float()(x).equal(kept)
    model.bfloat16()
    assert (model[-1].weight.dtype, model[-1].weights.format) == (torch.bfloat16, format)
    # A tied weight is the embedding's too, so it is rounded.
    assert (model[-1].weights.dequantize() == before).all() == (make is networks.mlp)


@pytest.mark.parametrize("make", [networks.mlp, networks.tied])
def test_pytorch_runs_what_samebit_cannot(make):
    plain, x = make(), X if make is networks.mlp else TOKENS
    model = convert(copy.deepcopy(plain))
    expected = model(x)
    with pytest.warns(LeftAloneWarning, match="float64"):
        model.double()
    wide = x.double() if x is X else x
    assert torch.equal(model(wide), plain.double()(wide))
    assert not report(model).converted and "float64" in str(report(model))
    assert torch.equal(model.float()(x), expected) and not report(model).left_alone
    with pytest.warns(LeftAloneWarning, match="meta"):
        assert model.to("meta")(x.to("meta")).shape == expected.shape
