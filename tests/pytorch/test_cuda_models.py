"""Converted layers on a real CUDA device, which must give the CPU's bits."""

import copy
import os

import pytest
import samebit
import torch
from samebit.torch import convert
from torch import nn

pytestmark = pytest.mark.skipif(
    not torch.cuda.is_available()
    or ("cuda:0" not in samebit.devices() and "SAMEBIT_NEEDS_GPU" not in os.environ),
    reason="no CUDA device",
)


def layers():
    return nn.Sequential(nn.Linear(64, 96), nn.ReLU(), nn.Linear(96, 10)).eval()


@pytest.mark.parametrize("format", [None, "bf16", "q4_0"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_model_converted_on_the_device(format, dtype):
    plain, x = layers().to(dtype), torch.randn(5, 64, dtype=dtype)
    host, model = convert(copy.deepcopy(plain), format), convert(plain.cuda(), format)
    assert (model[0].weights.device, model[0].weight.is_cuda) == ("cuda:0", True)
    assert torch.equal(model[0].weight.cpu(), host[0].weight)
    assert torch.equal(model(x.cuda()).cpu(), host(x))
    with torch.inference_mode():
        compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
        assert torch.equal(compiled(x.cuda()).cpu(), host(x))


def test_a_converted_model_moves_and_loads():
    model, other, x = convert(layers(), "q8_0"), convert(layers(), "q8_0"), torch.randn(5, 64)
    expected = model(x)
    assert torch.equal(model.cuda()(x.cuda()).cpu(), expected)
    other.load_state_dict(model.state_dict())
    assert torch.equal(other(x), expected)
    assert model.cpu()[0].weights.device == "cpu"
    assert torch.equal(model(x), expected)


def test_a_runtime_that_was_given_is_kept():
    plain, x = layers(), torch.randn(5, 64)
    host = convert(copy.deepcopy(plain), runtime=samebit.Runtime())
    assert torch.equal(convert(plain, runtime=samebit.Runtime("cuda"))(x), host(x))
    with pytest.raises(RuntimeError, match="cannot move to cuda:0"):
        host.cuda()


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(64), nn.Linear(64, 192), nn.Linear(64, 64)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 2, 32)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(nn.functional.gelu(mixed.transpose(1, 2).flatten(2)))
        return (x * (x.pow(2).mean(-1, keepdim=True) + 1e-5).rsqrt() / 3).softmax(-1)


def test_a_whole_block_has_the_cpus_bits_and_can_be_replayed():
    host = convert(Block().eval(), "q8_0", strict=True)
    model = copy.deepcopy(host).cuda()
    x, graph = torch.randn(2, 9, 64).cuda(), torch.cuda.CUDAGraph()
    with torch.no_grad():
        assert torch.equal(model(x).cpu(), host(x.cpu()))
        with torch.cuda.graph(graph):
            y = model(x)
        x.normal_()
        graph.replay()
        assert torch.equal(y.cpu(), host(x.cpu()))
