"""pack, from_gguf and linear."""

import copy
import gc
import pickle
import weakref

import gguf
import numpy as np
import pytest
import samebit
from arrays import DTYPES, assert_product, assert_same, random
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from test_matmul import examples, laid_out

FROM_FLOATS = [name for name, packs in samebit._core.formats().items() if packs]
ANY_K = [name for name in FROM_FLOATS if not name.endswith(("_k", "_xs"))]
BLOCKS = [name for name in samebit._core.formats() if name not in ("f32", "f16", "bf16", "i8")]


@pytest.mark.parametrize(("dtype", "format"), list(zip(DTYPES, FROM_FLOATS, strict=False)))
def test_floats_keep_their_dtype_and_matmuls_bits(dtype, format):
    w, x = random(37, 300, dtype=dtype), random(5, 300)
    expected, values = samebit.matmul(x, w.T), w.astype(np.float32)
    weights = samebit.pack(w)
    w[...] = 0
    assert (weights.shape, weights.format) == ((37, 300), format)
    assert w.nbytes <= weights.nbytes < 2 * w.nbytes
    assert_same(weights.dequantize(), values)
    assert_same(weights.dequantize(out=w), values.astype(dtype))
    assert_same(samebit.linear(x, weights), expected)
    assert repr(weights) == f"Weights(shape=(37, 300), format='{format}', nbytes={weights.nbytes})"


@examples
@given(st.data(), array_shapes(min_dims=0, max_dims=4, min_side=0), st.sampled_from(ANY_K))
def test_any_leading_axes(data, leading, format):
    weights = samebit.pack(random(5, 33), format)
    x, c = data.draw(laid_out((*leading, 33))), data.draw(laid_out((*leading[1:], 5)))
    rows = np.broadcast_to(c, (*leading, 5)).reshape(-1, 5)
    expected = samebit.linear(x.reshape(-1, 33), weights, c=rows).reshape(*leading, 5)
    assert_same(samebit.linear(x, weights, c=c), expected)
    out = data.draw(laid_out(expected.shape, [x.dtype]))
    out[...] = c
    assert_same(
        samebit.linear(x, weights, c=out, out=out), samebit.linear(x, weights, c=c.astype(x.dtype))
    )


@pytest.mark.parametrize("format", FROM_FLOATS)
@pytest.mark.parametrize(("n", "k"), [(0, 256), (3, 0), (0, 0)])
def test_empty_weights(format, n, k):
    weights = pickle.loads(pickle.dumps(samebit.pack(random(n, k), format)))
    assert weights.dequantize().shape == (n, k)
    assert_same(samebit.linear(random(2, k), weights), np.zeros((2, n), np.float32))


@pytest.mark.parametrize("format", ["Q8_0", "Q4_0"])
def test_quantizing_matches_the_gguf_package(format):
    w, kind = random(7, 96), gguf.GGMLQuantizationType[format]
    expected = gguf.dequantize(gguf.quantize(w, kind), kind)
    np.testing.assert_array_equal(samebit.pack(w, format).dequantize(), expected)


def random_blocks(format, n, k):
    """Random bytes, less the blocks whose scales are huge or not finite."""
    kind = gguf.GGMLQuantizationType[format.upper()]
    length, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = np.random.default_rng(0).integers(0, 256, (20 * n * k // length, size), np.uint8)
    with np.errstate(all="ignore"):
        largest = abs(gguf.dequantize(blocks, kind)).max(axis=1)
    return blocks[largest < 100][: n * k // length].reshape(n, -1), kind


@pytest.mark.parametrize("format", BLOCKS)
def test_blocks_as_the_gguf_package_gives_them(format):
    blocks, kind = random_blocks(format, 19, 512)
    weights, values = samebit.from_gguf(blocks, format), gguf.dequantize(blocks, kind)
    assert (weights.shape, weights.format) == ((19, 512), format)
    np.testing.assert_allclose(weights.dequantize(), values, rtol=1e-6, atol=1e-5)
    x = random(3, 512)
    result = samebit.linear(x, weights)
    assert np.all(abs(result - x @ values.T) <= abs(values).sum(axis=1) / 250)
    for same in (
        samebit.from_gguf(np.asfortranarray(blocks), kind),
        samebit.from_gguf(blocks, format, borrow=True),
        pickle.loads(pickle.dumps(weights)),
    ):
        assert_same(samebit.linear(x, same), result)


def test_stored_rows_come_back():
    blocks, kind = random_blocks("q2_k", 19, 512)
    weights = samebit.from_gguf(blocks, kind)
    assert_same(weights.read_rows(), blocks)
    assert_same(weights.read_rows(15, 3), blocks[15:18])
    assert_same(weights.read_rows(19), blocks[19:])
    for rows, message in ((-1,), "first is -1"), ((20,), "has 19 rows"), ((17, 3), "count is 3"):
        with pytest.raises(ValueError, match=message):
            weights.read_rows(*rows)


def test_the_tensors_of_a_file(tmp_path):
    w, x = random(6, 64), random(2, 64)
    writer = gguf.GGUFWriter(tmp_path / "w.gguf", "test")
    for kind in map(gguf.GGMLQuantizationType.__getitem__, ["F32", "F16", "BF16", "Q8_0"]):
        writer.add_tensor(kind.name, gguf.quantize(w, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    tensors = gguf.GGUFReader(tmp_path / "w.gguf").tensors
    assert len(tensors) == 4
    for tensor in tensors:
        weights = samebit.from_gguf(tensor.data, tensor.tensor_type)
        assert_same(samebit.linear(x, weights), samebit.linear(x, samebit.pack(w, tensor.name)))


def test_borrowed_blocks_live_as_long_as_their_weights():
    w, x = random(4, 8), random(8)
    weights, source = samebit.from_gguf(w, "f32", borrow=True), weakref.ref(w)
    del w
    gc.collect()
    assert_product(samebit.linear(x, weights), x, source().T)
    del weights
    assert source() is None


@pytest.mark.parametrize("format", ANY_K)
def test_copies_of_ragged_weights(format):
    weights, x = samebit.pack(random(5, 45), format), random(45)
    for same in pickle.loads(pickle.dumps(weights)), copy.copy(weights), copy.deepcopy(weights):
        assert_same(samebit.linear(x, same), samebit.linear(x, weights))


@pytest.mark.parametrize("borrow", [False, True])
def test_a_scale_that_is_not_finite_is_refused(borrow):
    blocks = samebit.quantize(random(3, 32), "q8_0")
    blocks[1, :2] = np.float16([np.inf]).view(np.uint8)
    with pytest.raises(ValueError, match=r"row 1 .* not finite"):
        samebit.from_gguf(blocks, "q8_0", borrow=borrow)


@examples
@given(st.data(), array_shapes(min_dims=0, max_dims=4, min_side=0), st.sampled_from(ANY_K))
def test_a_gated_mlp_has_the_bits_of_two_calls(data, leading, format):
    up, gate = samebit.pack(random(5, 33), format), samebit.pack(random(5, 33, seed=1), "q8_0")
    x = data.draw(laid_out((*leading, 33)))
    expected = samebit.linear(x, gate, activation="silu", gate=samebit.linear(x, up))
    assert_same(samebit.linear(x, up, gate=gate, activation="silu"), expected)
    out = data.draw(laid_out(expected.shape, [x.dtype]))
    assert_same(samebit.linear(x, up, gate=gate, activation="silu", out=out), expected)


def test_a_gated_mlp_refuses_what_could_be_for_either_product():
    x, up = random(2, 8), samebit.pack(random(5, 8))
    for keywords in ({"alpha": 2}, {"beta": 0}, {"bias": random(5)}, {"c": random(5)}):
        with pytest.raises(ValueError, match="either product"):
            samebit.linear(x, up, gate=up, **keywords)
    with pytest.raises(ValueError, match=r"gate has shape \(4, 8\) and weights has shape \(5, 8\)"):
        samebit.linear(x, up, gate=samebit.pack(random(4, 8)))
