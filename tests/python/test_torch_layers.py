"""Attention and the operations over the last axis, on PyTorch's tensors."""

import pytest
import samebit

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
F = torch.nn.functional


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def test_attention_agrees_with_pytorch():
    q, k, v = random(2, 5, 4, 32).transpose(1, 2), random(2, 2, 5, 32), random(2, 2, 5, 64)
    for mask in (None, random(2, 1, 5, 5), random(5, 5) > -1):
        expected = F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)
        torch.testing.assert_close(samebit.attention(q, k, v, mask=mask), expected)
    expected = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
    y = samebit.attention(q, k, v, causal=True, key_rows=torch.arange(5, dtype=torch.int32))
    torch.testing.assert_close(y, expected)
    assert samebit.attention(q.bfloat16(), k.half(), v).dtype == torch.bfloat16


def test_a_quantized_cache_is_a_tensor_of_bytes():
    q, kv = random(4, 3, 32), random(2, 5, 32)
    blocks = samebit.quantize(kv, "q8_0")
    assert (blocks.dtype, blocks.shape) == (torch.uint8, (2, 5, 34))
    assert torch.equal(samebit.quantize(kv, "q8_0", out=torch.empty_like(blocks)), blocks)
    y = samebit.attention(q, blocks, blocks, cache_format="q8_0")
    torch.testing.assert_close(y, samebit.attention(q, kv, kv), atol=0.03, rtol=0)


def test_rows_agree_with_pytorch():
    x, weight, bias = random(2, 3, 40), random(40), random(1, 40)[0]
    close = torch.testing.assert_close
    close(samebit.softmax(x), x.softmax(-1))
    close(samebit.row_sums(x), x.sum(-1))
    close(samebit.row_sums(weight), weight.sum())
    close(samebit.row_sums(torch.empty(3, 0)), torch.zeros(3))
    close(samebit.rms_norm(x, weight), F.rms_norm(x, [40], weight, 1e-6))
    close(samebit.layer_norm(x, weight, bias), F.layer_norm(x, [40], weight, bias))
    close(samebit.elementwise(x, "gelu", gate=weight), F.gelu(x) * weight)
    y = samebit.rope(x, torch.arange(3))
    assert torch.equal(y, torch.from_numpy(samebit.rope(x.numpy(), [0, 1, 2])))


def test_a_gradient_is_refused():
    x, weight = random(3, 8), torch.nn.Parameter(random(8))
    with pytest.raises(RuntimeError, match="weight requires a gradient"):
        samebit.rms_norm(x, weight)
    with pytest.raises(RuntimeError, match="v requires a gradient"):
        samebit.attention(x, x, x.clone().requires_grad_())
    with torch.no_grad():
        assert torch.equal(samebit.rms_norm(x, weight), samebit.rms_norm(x, weight.detach()))
