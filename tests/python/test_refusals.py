"""Bad arguments get one clear error, and nothing is written."""

import numpy as np
import pytest
import samebit
from arrays import assert_same, random

A, B = random(3, 4), random(4, 5)


@pytest.mark.parametrize("dtype", ["float64", "int32", "int64", "uint8", "bool", "complex64"])
def test_other_dtypes_say_what_to_do(dtype):
    with pytest.raises(TypeError, match=rf"b has dtype {dtype}.*b\.astype\(numpy\.float32\)"):
        samebit.matmul(A, B.astype(dtype))
    with pytest.raises(TypeError, match=rf"w has dtype {dtype}.*astype"):
        samebit.pack(B.astype(dtype))
    with pytest.raises(TypeError, match=rf"x has dtype {dtype}.*astype"):
        samebit.linear(A.astype(dtype), samebit.pack(B.T))


@pytest.mark.parametrize("value", [None, [[1.0]], 2.0, "text"])
def test_what_is_not_an_array(value):
    with pytest.raises(TypeError, match=r"a is of type .*numpy\.asarray\(a, numpy\.float32\)"):
        samebit.matmul(value, B)


@pytest.mark.parametrize(
    ("a", "b", "keywords", "error", "message"),
    [
        (A, A, {}, ValueError, r"a has shape \(3, 4\) and b has shape \(3, 4\).*4 columns.*3 rows"),
        (A, B[0], {}, ValueError, r"b has shape \(5,\)"),
        (random(2, 3, 4), random(3, 4, 5), {}, ValueError, "stacks of 2 and 3"),
        (np.float32(1), B, {}, ValueError, "a is a scalar"),
        (A, B, {"bias": random(3)}, ValueError, r"bias has shape \(3,\).*\(3, 5\)"),
        (A, B, {"gate": random(1, 3, 5)}, ValueError, "gate has shape"),
        (A, B, {"c": np.zeros((3, 5))}, TypeError, "c has dtype float64"),
        (A, B, {"beta": 2}, ValueError, "beta is 2, but there is no c"),
        (A, B, {"activation": "tanh"}, ValueError, "tanh.*relu"),
        (A, B, {"out_dtype": np.float64}, TypeError, "out_dtype.*float64"),
        (A, B, {"out_dtype": "f16"}, ValueError, "out has dtype float32, but out_dtype is float16"),
        (A[:2], B, {}, ValueError, r"out has shape \(3, 5\), but the result's is \(2, 5\)"),
    ],
)
def test_nothing_is_written(a, b, keywords, error, message):
    out = random(3, 5)
    with pytest.raises(error, match=message):
        samebit.matmul(a, b, out=out, **keywords)
    assert_same(out, random(3, 5))


def test_an_empty_result_still_checks_its_keywords():
    with pytest.raises(ValueError, match="there is no c"):
        samebit.matmul(random(0, 3, 4), B, beta=2)


def test_outputs_that_cannot_be_written():
    square = random(4, 4)
    with pytest.raises(ValueError, match=r"^out overlaps a"):
        samebit.matmul(square, random(4, 4), out=square)
    assert_same(square, random(4, 4))
    with pytest.raises(ValueError, match="out is read-only"):
        samebit.matmul(A, B, out=np.broadcast_to(random(3, 5), (3, 5)))
    with pytest.raises(ValueError, match="out repeats one element along axis 0"):
        samebit.matmul(A, B, out=np.lib.stride_tricks.as_strided(random(5), (3, 5), (0, 4)))


def test_a_result_too_large_for_memory():
    tall = np.broadcast_to(np.float32(1), (2**28, 1))
    with pytest.raises(MemoryError):
        samebit.matmul(tall, tall.T)
    with pytest.raises(MemoryError, match="packed weights"):
        samebit.pack(np.broadcast_to(np.float32(1), (2**26, 2**26)))


def test_weights_that_do_not_fit():
    with pytest.raises(TypeError, match=r"weights is of type .*ndarray.*samebit\.pack"):
        samebit.linear(A, B)
    with pytest.raises(ValueError, match=r"x has shape \(3, 4\) and weights has shape \(4, 5\)"):
        samebit.linear(A, samebit.pack(B))
    with pytest.raises(ValueError, match=r"w has shape \(5,\), but must be a matrix"):
        samebit.pack(B[0])
    with pytest.raises(ValueError, match=r"q9.*q8_0"):
        samebit.pack(B, "q9")
    with pytest.raises(ValueError, match="cannot be quantized to q3_k"):
        samebit.pack(random(2, 256), "q3_k")
    with pytest.raises(ValueError, match="finite"):
        samebit.pack(B * np.inf, "q8_0")


def test_blocks_that_do_not_fit():
    with pytest.raises(ValueError, match=r"rows of 35 bytes.*q8_0"):
        samebit.from_gguf(np.zeros((2, 35), np.uint8), "q8_0")
    with pytest.raises(ValueError, match=r"rows of 72 bytes.*q5_k"):
        samebit.from_gguf(np.zeros((2, 72), np.uint8), "q5_k")
    with pytest.raises(ValueError, match=r"blocks has shape \(34,\)"):
        samebit.from_gguf(np.zeros(34, np.uint8), "q8_0")
    with pytest.raises(TypeError, match=r"blocks has dtype float32.*samebit\.pack"):
        samebit.from_gguf(B, "q8_0")
    with pytest.raises(ValueError, match="must be contiguous"):
        samebit.from_gguf(np.zeros((4, 34), np.uint8)[::2], "q8_0", borrow=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"device": "tpu"}, RuntimeError, "no device 'tpu'"),
        ({"lane": "mmx"}, RuntimeError, "no lane 'mmx'"),
        ({"threads": -1}, ValueError, "threads is -1"),
        ({"math": "sloppy"}, ValueError, "sloppy.*exact"),
    ],
)
def test_runtimes_that_cannot_open(options, error, message):
    with pytest.raises(error, match=message):
        samebit.Runtime(**options)


def test_a_masked_array_is_refused_wherever_an_array_is_taken():
    square, runtime = random(4, 4), samebit.Runtime()
    masked, weights, tensor = (
        np.ma.masked_less(square, 0),
        samebit.pack(square),
        runtime.tensor(square),
    )
    calls = [
        lambda: samebit.matmul(masked, square),
        lambda: samebit.matmul(square, masked),
        lambda: samebit.linear(masked, weights),
        lambda: samebit.pack(masked),
        lambda: samebit.from_gguf(masked, "f32"),
        lambda: weights.dequantize(out=masked),
        lambda: runtime.tensor(masked),
        lambda: runtime.wrap(masked),
        lambda: tensor.write(masked),
        lambda: tensor.read(out=masked),
    ]
    for name in "bias", "c", "gate", "out":
        calls.append(lambda name=name: samebit.matmul(square, square, **{name: masked}))
    for call in calls:
        with pytest.raises(TypeError, match="is a masked array"):
            call()


def test_alpha_and_beta_must_be_numbers():
    for name in "alpha", "beta":
        with pytest.raises(TypeError, match=f"{name} is '2', but must be a float"):
            samebit.matmul(A, B, c=random(3, 5), **{name: "2"})
