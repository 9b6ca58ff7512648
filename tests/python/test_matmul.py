"""matmul's shapes and keywords, against NumPy."""

import math
import zlib

import numpy as np
import pytest
import samebit
from arrays import BF16, DTYPES, assert_product, assert_same, random
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import broadcastable_shapes, mutually_broadcastable_shapes

examples = settings(max_examples=200, deadline=None, derandomize=True, database=None)


@st.composite
def laid_out(draw, shape, dtypes=DTYPES):
    """An array of this shape, with its axes in any order, reversed or spaced out."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    whole = random(
        *(shape[axis] * abs(steps[axis]) for axis in order),
        dtype=draw(st.sampled_from(dtypes)),
        seed=draw(st.integers(0, 99)),
    )
    return whole.transpose(np.argsort(order))[(..., *(slice(None, None, s) for s in steps))]


def product_shapes(min_side):
    return mutually_broadcastable_shapes(
        signature=np.matmul.signature, max_dims=6, min_side=min_side, max_side=3
    )


@examples
@given(st.data(), product_shapes(0) | product_shapes(1) | product_shapes(2))
def test_follows_numpy_in_any_layout(data, shapes):
    a, b = (data.draw(laid_out(shape)) for shape in shapes.input_shapes)
    result = samebit.matmul(a, b)
    assert result.dtype == (a.dtype if a.dtype == b.dtype else np.float32)
    assert type(result) is type(a.astype("f4") @ b.astype("f4")) or result.shape == ()
    assert_product(result, a, b)
    assert_same(result, samebit.matmul(a.copy(), b.copy()))


@examples
@given(st.data(), product_shapes(1) | product_shapes(2))
def test_addends_and_out_in_any_layout(data, shapes):
    a, b = (data.draw(laid_out(shape)) for shape in shapes.input_shapes)
    shape = shapes.result_shape
    fitting = broadcastable_shapes(shape, max_dims=len(shape)).filter(
        lambda other: np.broadcast_shapes(shape, other) == shape
    )
    bias, c, gate = (data.draw(laid_out(data.draw(fitting))) for _ in range(3))
    out = data.draw(laid_out(shape, DTYPES[:1]))
    keywords = {"bias": bias, "c": c, "gate": gate, "activation": "relu", "alpha": 0.5}
    assert samebit.matmul(a, b, out=out, **keywords) is out
    sums = samebit.matmul(a, b, out_dtype="f32") * np.float32(0.5)
    steps = np.maximum(sums + bias.astype("f4") + c.astype("f4"), 0) * gate.astype("f4")
    assert_same(out, steps)


@examples
@given(st.data(), st.tuples(st.integers(1, 40), st.integers(0, 600), st.integers(1, 70)))
def test_a_row_has_the_same_bits_alone(data, sizes):
    m, k, n = sizes
    a, b = data.draw(laid_out((m, k))), data.draw(laid_out((k, n)))
    result = samebit.matmul(a, b)
    assert_product(result, a, b)
    assert_same(samebit.matmul(a[-1], b), result[-1])
    assert_same(samebit.matmul(a, b[:, 0]), result[:, 0])


def test_many_stack_axes_that_cannot_merge():
    a, b = random(*(2, 1) * 6, 2, 5), random(*(1, 2) * 6, 5, 3)
    assert_product(samebit.matmul(a, b), a, b)
    deep = random(*(1,) * 62, 2, 2)
    assert samebit.matmul(deep, deep).shape == deep.shape


def test_many_stack_axes_in_place():
    a, b = random(2, 1, 2, 1, 2, 4, 5), random(3, 1, 3, 1, 5, 4)
    c = random(2, 3, 2, 3, 2, 4, 4)
    expected = samebit.matmul(a, b, c=c[::-1, ::-1, ::-1].copy())
    assert_same(samebit.matmul(a, b, c=c[::-1, ::-1, ::-1], out=c), expected)


def test_two_vectors_give_a_scalar():
    result = samebit.matmul(np.float32([1, 2]), np.float32([3, 4]))
    assert type(result) is np.float32 and result == 11


def test_an_empty_sum_still_has_its_epilogue():
    a, b, bias = random(3, 0), random(0, 4), random(4)
    assert_same(samebit.matmul(a, b, bias=bias), np.tile(bias, (3, 1)))


def generated(seed, rows, cols):
    """The operands of `samebit check`."""
    multiplier, values = 6364136223846793005, []
    state = seed * multiplier + 1
    for _ in range(rows * cols):
        state = (state * multiplier + 1442695040888963407) % 2**64
        values.append((state >> 32) / (2**32 - 1) * 2 - 1)
    return np.float32(values).reshape(rows, cols)


@pytest.mark.parametrize("lane", samebit.lanes())
def test_the_pinned_bits(lane):
    a, b, c = generated(1, 5, 300), generated(2, 300, 7), generated(3, 5, 7)
    keywords = {"c": c, "bias": generated(4, 1, 7)[0], "gate": generated(5, 5, 7)}
    keywords |= {"alpha": 0.3, "beta": -1.7, "activation": "relu"}
    runtime = samebit.Runtime(lane=lane)
    assert zlib.crc32(samebit.matmul(a, b, runtime=runtime, **keywords)) == 0xC0CAAA58
    weights = samebit.pack(b.T, "q4_0", runtime=runtime)
    assert zlib.crc32(samebit.linear(a, weights, **keywords)) == 0x12F24ED6


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("ReLU", lambda v: max(v, 0)),
        ("gelu", lambda v: v / 2 * (1 + math.erf(v / math.sqrt(2)))),
        ("GELU_tanh", lambda v: v / 2 * (1 + math.tanh(0.7978845608 * (v + 0.044715 * v**3)))),
        ("silu", lambda v: v / (1 + math.exp(-v))),
    ],
)
def test_activations(name, function):
    values = np.linspace(-4, 4, 33, dtype=np.float32)
    result = samebit.matmul(values[:, None], np.float32([1]), activation=name)
    np.testing.assert_allclose(result, [function(float(v)) for v in values], atol=5e-6)


def test_beta():
    a, b, c = random(3, 4), random(4, 5), random(3, 5)
    assert_same(samebit.matmul(a, b, c=c), samebit.matmul(a, b) + c)
    assert_same(samebit.matmul(a, b, c=c * np.nan, beta=0), samebit.matmul(a, b))
    expected = samebit.matmul(a, b) + 2 * c
    assert_same(samebit.matmul(a, b, c=c, beta=np.float32(2), out=c), expected)


@pytest.mark.parametrize(
    ("given", "dtype"),
    [("f16", "f2"), ("float16", "f2"), (np.float16, "f2"), ("bf16", BF16), (BF16, BF16)],
)
def test_out_dtype(given, dtype):
    a, b = random(3, 4), random(4, 5)
    assert_same(samebit.matmul(a, b, out_dtype=given), samebit.matmul(a, b).astype(dtype))


def test_slices_of_one_buffer_are_not_an_overlap():
    whole = random(6, 12)
    expected = samebit.matmul(whole[:, :4], whole[:4, 4:8])
    assert_same(samebit.matmul(whole[:, :4], whole[:4, 4:8], out=whole[:, 8:]), expected)
