"""Converted models under torch.compile and torch.export."""

import contextlib
import gc
import io

import networks
import pytest
import torch
from networks import TOKENS
from samebit.torch import convert, exact, report
from torch import nn

X = torch.randn(5, 64)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def test_the_default_compiler():
    model = convert(networks.mlp(), "q8_0")
    compiled = torch.compile(model, fullgraph=True)
    with torch.inference_mode():
        assert torch.equal(compiled(X), model(X))
        model.load_state_dict(networks.mlp().state_dict())
        assert torch.equal(compiled(X), model(X))
        assert torch.equal(compiled(X[:3]), model(X[:3]))


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.enable_grad])
def test_a_llama_with_a_tied_head(mode):
    model = convert(networks.llama(tie_word_embeddings=True), "q4_0")
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    with mode():
        torch.testing.assert_close(compiled(TOKENS).logits, model(TOKENS).logits, atol=0.01, rtol=0)
        assert "torch.compile" in report(compiled).outside
        model.model.embed_tokens.weight.data[98] = 0
        assert not compiled(TOKENS).logits[..., 98].any()


def test_training_is_refused_only_when_it_is_tried():
    loss = torch.compile(convert(networks.mlp(bias=False)), backend="aot_eager")(X).sum()
    with pytest.raises(RuntimeError, match="converted by samebit is for inference"):
        loss.backward()


@torch.no_grad()
def test_one_graph_serves_many_layers_and_reads_weights():
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    def block(layer, x):
        return layer(x.to(layer.weight.dtype)) + layer.weight[0]

    compiled = torch.compile(block, backend=backend, fullgraph=True)
    for _ in range(3):
        layer = convert(nn.Linear(64, 64, dtype=torch.bfloat16))
        assert torch.equal(compiled(layer, X), block(layer, X))
    assert len(graphs) == 1


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.enable_grad])
def test_an_exported_graph_has_its_own_hold_on_the_weights(strict, mode):
    model = convert(networks.mlp(), "q8_0")
    with mode():
        program, expected = torch.export.export(model, (X,), strict=strict), model(X * 2)
    assert torch.equal(program.run_decompositions().module()(X * 2), expected)
    del model
    torch.compiler.reset()
    gc.collect()
    assert torch.equal(program.module()(X * 2), expected)


@torch.no_grad()
def test_an_exported_graph_can_be_saved():
    model, file = convert(networks.mlp(), "q8_0"), io.BytesIO()
    torch.export.save(torch.export.export(model, (X,)), file)
    file.seek(0)
    assert torch.equal(torch.export.load(file).module()(X), model(X))


@torch.no_grad()
def test_a_write_inside_a_compiled_function():
    def halve_between(layer, x):
        before = layer(x)
        layer.weight.div_(2)
        layer.weight[3] = 1
        return before, layer(x)

    plain = nn.Linear(64, 8)
    layer, compiled = convert(plain), torch.compile(halve_between, fullgraph=True)
    for _ in range(2):
        torch.testing.assert_close(compiled(layer, X), halve_between(plain, X))
    assert torch.equal(layer.weight, plain.weight)


@pytest.mark.parametrize("make", [networks.gpt2, networks.experts])
@torch.no_grad()
def test_compiling_unpacks_nothing(make, monkeypatch):
    model = convert(make(), "q8_0")
    networks.forbid_unpacking(monkeypatch)
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    expected = compiled(TOKENS).logits
    torch.testing.assert_close(model(TOKENS).logits, expected, atol=0.01, rtol=0)
    model.to("cpu")
    assert torch.equal(compiled(TOKENS).logits, expected)


class Broken(nn.Module):
    """Its graph breaks, and one part is compiled by itself."""

    def __init__(self):
        super().__init__()
        self.mlp = networks.mlp()
        self.squash = torch.compile(lambda x: x.tanh().mean(-1), backend="aot_eager")

    def forward(self, x):
        x = self.mlp(x)
        return self.squash(x * 2 if x.sum() > 0 else x)


@pytest.mark.parametrize("whole", [False, True])
@torch.no_grad()
def test_compiling_any_part_is_reported_or_refused(whole):
    plain = Broken()
    expected = plain(X)
    for strict in False, True:
        torch.compiler.reset()
        model = convert(plain, strict=strict)
        run = torch.compile(model, backend="aot_eager") if whole else model
        with pytest.raises(Exception, match="is outside") if strict else contextlib.nullcontext():
            for _ in range(2):
                torch.testing.assert_close(run(X), expected)
        assert report(model).outside


@torch.no_grad()
def test_exact_may_be_inside_a_compiled_function():
    def function(x):
        with exact() as outside:
            return x.exp(), outside

    y, outside = torch.compile(function, backend="aot_eager")(X)
    torch.testing.assert_close(y, X.exp())
    assert list(outside) == ["torch.compile"]
