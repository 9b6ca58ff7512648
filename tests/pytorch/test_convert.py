"""Which layers convert replaces, and what they then compute."""

import copy
import weakref

import networks
import pytest
import samebit
import torch
import transformers
from networks import TOKENS
from processes import run_python
from samebit.torch import LeftAloneWarning, Linear, convert, report
from torch import nn

pytestmark = pytest.mark.filterwarnings("error::samebit.torch.LeftAloneWarning")
X = torch.randn(3, 5, 64)


@pytest.mark.parametrize("format", [None, "f16", "BF16", "i8", "q8_0", "q4_0"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad, torch.enable_grad])
def test_a_layer_has_the_bits_of_linear(format, dtype, mode):
    layer, x = nn.Linear(64, 37, dtype=dtype), X.to(dtype)
    expected = samebit.linear(x, samebit.pack(layer.weight, format), bias=layer.bias.detach())
    with mode():
        converted = convert(layer, format)
        assert torch.equal(converted(x), expected)
        assert torch.equal(converted(x[1, 2]), expected[1, 2])
    assert (converted.weight.dtype, converted.weight.shape) == (dtype, (37, 64))
    assert (converted.in_features, converted.out_features) == (64, 37)


@pytest.mark.parametrize(("make", "layers"), [(networks.llama, 15), (networks.gpt2, 9)])
@torch.inference_mode()
def test_language_models(make, layers):
    original = make()
    expected = original(TOKENS).logits
    model = copy.deepcopy(original)
    assert convert(model) is model
    assert (len(report(model).converted), report(model).left_alone) == (layers, {})
    torch.testing.assert_close(model(TOKENS).logits, expected, atol=1e-5, rtol=0)
    options = {"max_new_tokens": 8, "do_sample": False, "pad_token_id": 0}
    assert torch.equal(
        model.generate(TOKENS[1:], **options), original.generate(TOKENS[1:], **options)
    )
    for dtype, format, least in [
        ("bfloat16", None, 0.999),
        ("float", "q8_0", 0.999),
        ("float", "q4_0", 0.95),
    ]:
        logits = convert(getattr(copy.deepcopy(original), dtype)(), format)(TOKENS).logits
        assert least < torch.cosine_similarity(logits.float(), expected, dim=-1).min() < 1


@torch.no_grad()
def test_model_code_that_looks_at_a_weight():
    config = transformers.T5Config(vocab_size=99, d_model=32, d_ff=64, d_kv=8, num_layers=1)
    original = transformers.T5EncoderModel(config).eval()  # It reads wo.weight.dtype.
    model = convert(copy.deepcopy(original))
    torch.testing.assert_close(model(TOKENS)[0], original(TOKENS)[0])


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_a_weights_values_can_be_read(mode):
    layer = nn.Linear(64, 8)
    weight = convert(layer).weight
    with mode():
        assert torch.equal(nn.functional.linear(X, weight, layer.bias), convert(layer)(X))
        assert torch.equal(weight.T[3:].float() * 2, layer.weight.T[3:] * 2)
        assert torch.equal(weight.to(torch.float16), layer.weight.half())
        assert torch.equal(copy.deepcopy(weight), layer.weight)
        assert weight.tolist() == weight.data.numpy().tolist() == layer.weight.tolist()
        assert torch.equal(samebit.matmul(X, weight.clone().T), samebit.matmul(X, layer.weight.T))
    assert torch.equal(torch.from_numpy(samebit.pack(weight).dequantize()), layer.weight)
    # This one function cannot be told of a subclass.
    with pytest.raises(RuntimeError, match=r"use weight\.data"):
        torch.utils.dlpack.to_dlpack(weight)
    assert torch.equal(torch.from_dlpack(torch.utils.dlpack.to_dlpack(weight.data)), layer.weight)


@torch.no_grad()
def test_pytorchs_own_transformer_layer(monkeypatch):
    original = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True).eval()
    model = convert(copy.deepcopy(original))
    assert list(report(model).converted) == ["self_attn.out_proj", "linear1", "linear2"]
    networks.forbid_unpacking(monkeypatch)  # As its fused path would.
    torch.testing.assert_close(model(X), original(X))


def test_originals_are_freed_unless_tied():
    model = nn.Sequential(networks.tied(), nn.Linear(80, 8))
    shared, own = weakref.ref(model[0][0].weight), weakref.ref(model[1].weight)
    convert(model, "q8_0")
    assert own() is None
    assert model[0][1].weight is model[0][0].weight is shared()
    assert report(model).converted == {"0.1": "q8_0", "1": "q8_0"}


def test_peak_memory_is_about_one_layer():
    grown = run_python("""
        import torch, samebit.torch
        from processes import peak_bytes
        model = torch.nn.Sequential(*(torch.nn.Linear(2048, 2048) for _ in range(16)))
        before = peak_bytes()
        assert len(samebit.torch.report(samebit.torch.convert(model)).converted) == 16
        print((peak_bytes() - before) / (2048 * 2048 * 4))
    """)
    assert float(grown) < 3


def test_one_layer_in_two_places_with_its_hooks():
    layer = nn.Linear(64, 64)
    hook = layer.register_forward_hook(lambda *call: call[2] * 0)
    layer.note = "kept"
    model = convert(nn.Sequential(layer, nn.ReLU(), layer).eval())
    assert isinstance(layer, Linear) and model[0] is model[2] is layer
    assert model[0].note == "kept" and not model[0].training and not model(X).any()
    hook.remove()
    assert model(X).any()


def test_skip():
    model = convert(networks.llama(), "q4_0", skip=["lm_head", "*.mlp", "model.layers.0"])
    assert list(report(model).converted) == [f"model.layers.1.self_attn.{x}_proj" for x in "qkvo"]
    assert set(report(model).left_alone.values()) == {"skip names it"}
    assert "4 layers converted to q4_0" in str(report(model))
    convert(model, "q8_0", skip="lm_head")
    assert list(report(model).converted.values()).count("q4_0") == 4
    assert list(report(model).left_alone) == ["lm_head"]


def test_what_is_left_alone_is_reported():
    class Scaled(nn.Linear):
        def forward(self, x):
            return nn.functional.linear(x, 2 * self.weight)

    layers = {name: nn.Linear(32, 32) for name in ("plain", "patched", "infinite", "one", "other")}
    layers["patched"].forward = torch.relu
    layers["infinite"].weight.data[3, 3] = torch.inf
    layers["other"].weight = nn.Parameter(layers["one"].weight.data.T)
    layers["subclass"] = Scaled(32, 32)
    layers["wide"] = nn.Linear(32, 32, dtype=torch.float64)
    layers["elsewhere"] = nn.Linear(32, 32, device="meta")
    layers["normed"] = nn.utils.spectral_norm(nn.Linear(32, 32))
    with pytest.warns(LeftAloneWarning, match="subclass: it is a Scaled") as caught:
        model = convert(nn.ModuleDict(layers), "q8_0")
    assert len(caught) == 1 and caught[0].filename == __file__
    reasons = report(model).left_alone
    words = {"patched": "forward", "infinite": "finite", "one": "shares", "other": "shares"}
    words |= {"subclass": "Scaled", "wide": "float64", "elsewhere": "meta", "normed": "computed"}
    assert reasons.keys() == words.keys()
    assert all(words[name] in reasons[name] and model[name] is layers[name] for name in words)
    assert report(convert(model, "q8_0")).left_alone == reasons  # With no second warning.


def test_a_subclass_that_only_multiplies_is_converted(monkeypatch):
    class Doubled(nn.Linear):
        def forward(self, x):
            self.calls += 1
            return 2 * (x @ self.weight.T + self.bias)

    layer = Doubled(64, 8)
    layer.calls = 0
    expected = 2 * (samebit.linear(X, samebit.pack(layer.weight, "q8_0")) + layer.bias)
    assert report(convert(nn.Sequential(layer), "q8_0")).converted == {"0": "q8_0"}
    networks.forbid_unpacking(monkeypatch)
    assert torch.equal(layer(X), expected) and layer.calls == 1


def test_every_large_weight_is_named():
    model = nn.Sequential(nn.Embedding(300, 256), nn.Conv1d(256, 256, 3), nn.Embedding(9, 9))
    model.table = nn.Parameter(torch.zeros(300, 300))
    assert report(convert(model)).left_alone.keys() == {"table", "0.weight", "1.weight"}


@torch.no_grad()
def test_a_layer_or_weight_that_is_also_held_in_a_list():
    model, new = networks.mlp(), networks.mlp()
    model.steps, model.matrices = list(model), {"last": [model[2].weight]}
    convert(model).load_state_dict(new.state_dict())
    assert torch.equal(model.steps[0](X), convert(new[0])(X))
    assert torch.equal(model.matrices["last"][0], new[2].weight)


def test_a_tied_weight_is_one_copy():
    grown = run_python("""
        import torch, samebit.torch
        from processes import resident_bytes
        model = torch.nn.Sequential(torch.nn.Embedding(16384, 1024), torch.nn.Linear(1, 1, False))
        model[1].weight = model[0].weight
        before = resident_bytes()
        samebit.torch.convert(model)
        print((resident_bytes() - before) / (16384 * 1024 * 4))
    """)
    assert float(grown) < 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "q9"}, "q9"),
        ({"format": "q3_k"}, "cannot be quantized to q3_k"),
        ({"skip": ["0", "head"]}, "'head', which matches no module"),
    ],
)
def test_a_refusal_leaves_the_model_whole(options, message):
    model = networks.mlp()
    with pytest.raises(ValueError, match=message):
        convert(model, **options)
    assert not report(model).converted


def test_the_runtime_is_used():
    model = convert(networks.mlp(), runtime=samebit.Runtime(lane="portable"))
    assert model[0].weights.runtime.lane == "portable"
