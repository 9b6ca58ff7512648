import math
from pathlib import Path

import gguf
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from program import ANY_K, block_formats
from safetensors.numpy import save_file

Type = gguf.GGMLQuantizationType
ACTIVATIONS = {
    "relu": lambda v: np.maximum(v, 0),
    "gelu": lambda v: v / 2 * (1 + np.vectorize(math.erf)(v / math.sqrt(2))),
    "gelu_tanh": lambda v: v / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (v + 0.044715 * v**3))),
    "SiLU": lambda v: v / (1 + np.exp(-v)),
}


def relative_error(result, exact):
    assert result.shape == exact.shape
    return np.linalg.norm(result - exact) / np.linalg.norm(exact)


def random_blocks(kind, rows, k):
    """Random bytes, but only blocks whose scales make weights of a moderate size."""
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = np.random.default_rng(2).integers(0, 256, (20000, size), dtype=np.uint8)
    with np.errstate(all="ignore"):
        top = abs(gguf.dequantize(blocks, kind)).max(axis=1)
    return np.resize(blocks[(top > 0.01) & (top < 100)], (rows, k // weights * size))


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((37, 300), (300, 19)),
        ((300,), (300, 19)),
        ((37, 300), (300,)),
        ((300,), (300,)),
        ((4, 5, 6), (6, 7)),
        ((6,), (4, 6, 7)),
        ((2, 1, 5, 6), (3, 6, 7)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
        ((0, 2, 3), (3, 4)),
    ],
)
def test_matmul_agrees_with_numpy(samebit, random, a_shape, b_shape):
    exact = random(a_shape, "a").astype(float) @ random(b_shape, "b")
    d = samebit.result("matmul", "a.npy", "b.npy")
    assert (d.dtype, d.shape) == (np.float32, exact.shape)
    assert_allclose(d, exact, rtol=0, atol=1e-4)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_linear_agrees_with_numpy(samebit, random, activation):
    x, w, bias = random((2, 9, 300), "x"), random((41, 300)) / 8, random(41)
    save_file({"w": w, "b": bias}, "m.safetensors")
    y = samebit.result(
        "linear",
        "x.npy",
        "m.safetensors:w",
        "--bias",
        "m.safetensors:b",
        "--activation",
        activation,
    )
    assert relative_error(y, ACTIVATIONS[activation](x.astype(float) @ w.T + bias)) < 1e-6


@pytest.mark.parametrize("shape", [(), (4,), (1, 4), (3, 1), (3, 4)])
def test_a_bias_repeats_as_in_numpy(samebit, random, shape):
    exact = random((3, 5), "x").astype(float) @ random((4, 5), "w").T + random(shape, "bias")
    y = samebit.result("linear", "x.npy", "w.npy", "--bias", "bias.npy")
    assert relative_error(y, exact) < 1e-6


@pytest.mark.parametrize(
    ("name", "error"),
    [("f32", 1e-7), ("f16", 2e-4), ("bf16", 2e-3), ("i8", 1e-2), ("q8_0", 8e-3), ("q4_0", 9e-2)],
)
def test_each_format_has_its_error_and_one_file_everywhere(samebit, random, name, error):
    exact = random((67, 300), "x").astype(float) @ random((130, 300), "w").T
    outputs = set()
    for lane in samebit.lanes():
        for threads in [1, 2, 7]:
            options = ["--format", name, "--lane", lane, "--threads", threads, "-o", "y.npy"]
            report = samebit.json("linear", "x.npy", "w.npy", *options)
            assert (report["format"], report["lane"], report["threads"]) == (name, lane, threads)
            outputs.add(Path("y.npy").read_bytes())
    assert len(outputs) == 1
    assert error / 3 < relative_error(np.load("y.npy"), exact) < error * 5


def test_matmul_and_linear_give_the_same_bits(samebit, random):
    random((33, 700), "x")
    np.save("w", random((700, 50), "wt").T)
    assert_array_equal(
        samebit.result("matmul", "x.npy", "wt.npy"), samebit.result("linear", "x.npy", "w.npy")
    )


def test_f16_output_is_the_f32_one_rounded(samebit, random):
    random((3, 5, 5), "a")
    half = samebit.result("matmul", "a.npy", "a.npy", "--out-dtype", "f16")
    assert half.tobytes() == samebit.result("matmul", "a.npy", "a.npy").astype("f2").tobytes()


@pytest.mark.parametrize("name", [name.upper() for name in block_formats()])
def test_a_quantized_expert_agrees_with_the_gguf_package(samebit, random, save_gguf, name):
    x = random((5, 512), "x")
    experts = random_blocks(Type[name], 3 * 21, 512).reshape(3, 21, -1)
    save_gguf("m.gguf", {"first": random(3), "experts": (experts, Type[name])})
    exact = x.astype(float) @ gguf.dequantize(experts[2], Type[name]).T

    report = samebit.json("linear", "x.npy", "m.gguf:experts[2]", "-o", "y.npy")
    assert (report["format"], report["shape"]) == (name.lower(), [5, 21])
    assert relative_error(np.load("y.npy"), exact) < 0.02
    # As floats, no error is left from rounding x to int8.
    y = samebit.result("linear", "x.npy", "m.gguf:experts[2]", "--format", "f32")
    assert relative_error(y, exact) < 1e-6


@pytest.mark.parametrize("name", ["Q8_0", "Q4_0"])
def test_quantizing_gives_the_gguf_packages_result(samebit, random, save_gguf, name):
    random((4, 96), "x")
    save_gguf("m.gguf", {"w": (gguf.quantize(random((9, 96), "w"), Type[name]), Type[name])})
    assert_array_equal(
        samebit.result("linear", "x.npy", "w.npy", "--format", name),
        samebit.result("linear", "x.npy", "m.gguf", "--format", name),
    )


def test_a_product_of_several_slabs(samebit, random):
    x, w, bias = random((1100, 2000), "x"), random((2000, 2000), "w"), random((1100, 1), "bias")
    y = samebit.result("linear", "x.npy", "w.npy", "--bias", "bias.npy")
    assert relative_error(y[:, :8], x.astype(float) @ w[:8].T + bias) < 1e-6


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("matmul x.npy w.npy", "x.npy is [3, 32] and w.npy is [4, 32]"),
        ("linear x.npy cube.npy[0]", "X needs as many columns as W"),
        ("matmul cube.npy cubes.npy", "leading axes"),
        ("matmul scalar.npy x.npy", "scalar"),
        ("linear cube.npy cube.npy", "'cube.npy[0]'"),
        ("matmul cube.npy[2] cube.npy", "no slice 2"),
        ("matmul cube.npy[-1] cube.npy", "no slice -1"),
        ("linear x.npy w.npy[0]", "three or more axes"),
        ("linear x.npy w.npy --bias x.npy", "each of W's 4 rows"),
        ("linear x.npy w.npy --bias cube.npy[0]", "as many as X"),
        ("linear x.npy w.npy --activation tanh", "tanh"),
        (f"linear x.npy w.npy --format {ANY_K}", ANY_K),
        ("linear x.npy infinite.npy --format q8_0", "finite"),
        ("linear x.npy w.npy --out-dtype bf16", "bf16"),
        ("linear m.gguf:q w.npy", "quantized"),
        ("matmul tall.npy wide.npy", "memory"),
    ],
)
def test_a_refused_product_leaves_the_old_output(samebit, random, save_gguf, args, cause):
    shapes = {"x": (3, 32), "w": (4, 32), "cube": (2, 4, 4), "cubes": (3, 4, 4), "scalar": ()}
    shapes |= {"tall": (2**40, 0), "wide": (0, 2**40), "out": (1,)}
    for name, shape in shapes.items():
        random(shape, name)
    np.save("infinite", np.full((4, 32), np.inf))
    save_gguf("m.gguf", {"q": (gguf.quantize(random((3, 32)), Type.Q8_0), Type.Q8_0)})
    assert cause in samebit.refusal(*args.split(), "-o", "out.npy")
