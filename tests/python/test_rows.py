"""The operations over an array's last axis."""

import math
import zlib

import gguf
import numpy as np
import pytest
import samebit
from arrays import assert_close, assert_same, pinned, random, swapped
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from test_attention import repeating
from test_matmul import examples, laid_out


def rms_norm(x, eps):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps)


# Each has a call, and what it gives in float64.
OPERATIONS = {
    "softmax": (
        lambda x, a, b, **kw: samebit.softmax(x, **kw),
        lambda x, a, b: np.exp(x) / np.exp(x).sum(-1, keepdims=True),
    ),
    "row_sums": (
        lambda x, a, b, **kw: samebit.row_sums(x, a, **kw),
        lambda x, a, b: (x * a).sum(-1),
    ),
    "rms_norm": (
        lambda x, a, b, **kw: samebit.rms_norm(x, a, **kw),
        lambda x, a, b: rms_norm(x, 1e-6) * a,
    ),
    "layer_norm": (
        lambda x, a, b, **kw: samebit.layer_norm(x, a, b, eps=0.1, **kw),
        lambda x, a, b: rms_norm(x - x.mean(-1, keepdims=True), 0.1) * a + b,
    ),
    "elementwise": (
        lambda x, a, b, **kw: samebit.elementwise(x, "silu", gate=a, **kw),
        lambda x, a, b: x / (1 + np.exp(-x)) * a,
    ),
}


@pytest.mark.parametrize("name", OPERATIONS)
@examples
@given(
    st.data(),
    array_shapes(max_dims=7, max_side=3)
    | array_shapes(min_dims=6, max_dims=6, min_side=2, max_side=2),
)
def test_any_layout_and_in_place(name, data, shape):
    call, exact = OPERATIONS[name]
    x = data.draw(laid_out(shape))
    a, b = (data.draw(repeating(shape).flatmap(laid_out)) for _ in range(2))
    y = np.asarray(call(x, a, b))
    assert y.dtype == x.dtype
    assert_close(y, np.asarray(exact(*(array.astype(np.float64) for array in (x, a, b)))))
    out = x if y.shape == x.shape else data.draw(laid_out(y.shape, [y.dtype]))
    assert call(x, a, b, out=out) is out
    assert_same(out, y)


@pytest.mark.parametrize("name", OPERATIONS)
def test_other_kinds_of_array(name):
    call, x, a = OPERATIONS[name][0], random(3, 40), random(40)
    y = call(x, a, a)
    assert_same(call(swapped(x), a, a, out=swapped(np.empty_like(y))).astype("f4"), y)
    assert_same(call(samebit.Runtime().tensor(x), a, a).read(), y)
    assert_same(
        call(x, a, a, out_dtype="f16", runtime=samebit.Runtime(lane="portable")), y.astype("f2")
    )
    assert call(x[:0], a, a).shape == y[:0].shape
    assert not call(x[:, :0], a[:0], a[:0]).any()


def test_check_values():
    x, weight, bias = pinned(1, 5, 1000), pinned(2, 1000), pinned(3, 1000)
    assert zlib.crc32(samebit.softmax(64 * x)) == 0x3374E28E
    assert zlib.crc32(samebit.rms_norm(x, weight, eps=1e-5)) == 0x4B221E4C
    assert zlib.crc32(samebit.layer_norm(x, weight, bias)) == 0x0F2DE84C


def test_functions():
    x = random(4, 9) + 1.5
    wide = x.astype(np.float64)
    for name in ("exp", "log", "tanh", "sin", "cos"):
        assert_close(samebit.elementwise(x, name), getattr(np, name)(wide))
    assert_close(samebit.elementwise(x, "pow", exponent=1.5), wide**1.5)
    assert_close(samebit.elementwise(x, "pow", exponent=x[0]), wide ** wide[0])
    assert samebit.elementwise(np.float32(-2), "relu") == 0
    gate = x[::-1].copy()
    assert_same(samebit.elementwise(x, "none", gate=gate, out=gate), x * x[::-1])


def rotated(x, positions, frequencies, pairing="halves", amplitude=1):
    y, pairs = x.astype(np.float64), np.arange(len(frequencies))
    i, j = (pairs, pairs + len(pairs)) if pairing == "halves" else (2 * pairs, 2 * pairs + 1)
    turned = (y[..., i] + 1j * y[..., j]) * np.exp(1j * positions[..., None] * frequencies)
    y[..., i], y[..., j] = amplitude * turned.real, amplitude * turned.imag
    return y


@examples
@given(
    st.data(),
    array_shapes(min_dims=0, max_dims=6, max_side=3),
    st.sampled_from(["halves", "neighbours"]),
)
def test_rope_in_any_layout(data, leading, pairing):
    x = data.draw(laid_out((*leading, 10)))
    shape = data.draw(
        st.just(leading[-1:]) | st.tuples(*(st.sampled_from([side, 1]) for side in leading))
    )
    positions = np.asarray(random(*shape) * 9).astype(np.int32)
    factors = random(4) + 2
    keywords = {
        "pairing": pairing,
        "dims": 8,
        "base": 50,
        "scale": 0.5,
        "amplitude": 1.5,
        "factors": factors,
    }
    y = samebit.rope(x, positions, **keywords)
    assert_close(y, rotated(x, positions, 0.5 * 50 ** (-np.arange(4) / 4) / factors, pairing, 1.5))
    assert_same(samebit.rope(x, positions.tolist(), out=x, **keywords), y)


@pytest.mark.parametrize("more", [{}, {"beta_fast": 8, "beta_slow": 2, "truncate": False}])
def test_yarn(more):
    x, positions = random(9, 32), np.arange(9)
    low, high = (
        16 * math.log(512 / (2 * math.pi * turns), 10000)
        for turns in (more.get("beta_fast", 32), more.get("beta_slow", 1))
    )
    if not more:
        low, high = math.floor(low), math.ceil(high)
    ramp = np.clip((np.arange(16) - low) / (high - low), 0, 1)
    frequencies = 10000 ** (-np.arange(16) / 16) * (1 - 0.75 * ramp)
    y = samebit.rope(x, range(9), scale=0.25, yarn={"original_context": 512, **more})
    assert_close(y, rotated(x, positions, frequencies, amplitude=1 + 0.1 * math.log(4)))


@pytest.mark.parametrize("format", ["q8_0", "q4_0"])
def test_quantize_fills_a_slice_of_a_cache(format):
    x = random(2, 3, 4, 64)
    expected = gguf.quantize(x, gguf.GGMLQuantizationType[format.upper()])
    assert_same(samebit.quantize(x, format), expected)
    assert_same(samebit.quantize(samebit.Runtime().tensor(x), format), expected)
    for order in "CF":
        cache = np.zeros((2, 3, 9, expected.shape[-1]), np.uint8, order)
        samebit.quantize(x, format, out=cache[:, :, 5:])
        assert_same(cache[:, :, 5:], expected)
        assert not cache[:, :, :5].any()


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("softmax", {"x": np.float32(1)}, ValueError, "x is a scalar"),
        ("softmax", {"x": np.ones((2, 2, 3, 8), int)}, TypeError, "x has dtype int64"),
        ("softmax", {"x": random(3, 8)}, ValueError, r"out has shape \(2, 2, 3, 8\)"),
        ("rms_norm", {"weight": random(7)}, ValueError, r"weight has shape \(7,\).* x's"),
        ("layer_norm", {"eps": -1}, ValueError, "eps is -1"),
        ("rope", {"positions": [1, 2]}, ValueError, r"positions has shape \(2,\)"),
        ("rope", {"positions": np.ones((2, 3), int)}, ValueError, r"all the axes of \(2, 2, 3\)"),
        ("rope", {"positions": random(3)}, TypeError, "must hold integers"),
        ("rope", {"positions": 1, "dims": 0}, ValueError, "dims is 0"),
        ("rope", {"positions": 1, "dims": 3}, ValueError, "even"),
        ("rope", {"positions": 1, "factors": random(3)}, ValueError, r"must be \(4,\)"),
        ("rope", {"positions": 1, "pairing": "odd"}, ValueError, "odd.*halves"),
        ("rope", {"positions": 1, "yarn": {"beta_fast": 3}}, TypeError, "original_context"),
        (
            "rope",
            {"positions": 1, "yarn": {"original_context": 9, "factor": 2}},
            TypeError,
            "yarn is",
        ),
        ("elementwise", {"function": "cosh"}, ValueError, "cosh.*sigmoid"),
        ("elementwise", {"function": "pow"}, ValueError, "needs an exponent"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_written(name, arguments, error, message):
    out = np.zeros((2, 2, 3, 8), np.float32)
    with pytest.raises(error, match=message):
        getattr(samebit, name)(**{"x": random(2, 2, 3, 8)} | arguments, out=out)
    assert not out.any()


def test_other_refusals():
    x = random(4, 256)
    with pytest.raises(ValueError, match="out overlaps x"):
        samebit.softmax(x[:3], out=x[1:])
    with pytest.raises(ValueError, match="must be q8_0 or q4_0"):
        samebit.quantize(x, "mxfp4")
    with pytest.raises(TypeError, match="out has dtype float32, but blocks are uint8"):
        samebit.quantize(x, "q8_0", out=random(4, 272))
