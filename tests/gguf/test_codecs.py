"""Decoding and quantizing agree exactly with the gguf package."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, quants

DRIVER = Path(os.environ["SAMEBIT_CLI"]).with_name("gguf_driver")
LISTED = subprocess.run([DRIVER], stdout=subprocess.PIPE, check=True, text=True).stdout
FORMATS = {name: flags for name, *flags in map(str.split, LISTED.splitlines())}
WITH_MULTIPLIERS = [name for name, flags in FORMATS.items() if flags[0] == "1"]
# The others search for their scales, which the package cannot.
FROM_FLOATS = [name for name, flags in FORMATS.items() if flags[1] == "1" and name[-1] in "01"]


def kind(name):
    return GGMLQuantizationType[name.upper()]


def drive(verb, name, shape, data, dtype):
    command = [DRIVER, verb, name, *map(str, shape)]
    output = subprocess.run(command, input=data.tobytes(), stdout=subprocess.PIPE, check=True)
    return np.frombuffer(output.stdout, dtype).reshape(shape[0], -1)


def test_the_driver_lists_some_of_each_kind():
    assert WITH_MULTIPLIERS and FROM_FLOATS


def test_the_codebooks_are_those_that_the_script_writes():
    root = Path(__file__).resolve().parents[2]
    written = subprocess.check_output([sys.executable, root / "scripts/write-grids.py"], text=True)
    assert written == (root / "src/formats/grids.hpp").read_text()


@pytest.mark.parametrize("name", FORMATS)
def test_random_bytes_decode_to_the_same_bits(name):
    n, k = 500, 1024
    weights, size = GGML_QUANT_SIZES[kind(name)]
    blocks = np.random.default_rng(1).integers(0, 256, (n, k // weights * size), np.uint8)
    with np.errstate(all="ignore"):
        expected = quants.dequantize(blocks, kind(name))
    values = drive("dequantize", name, (n, k), blocks, np.float32)

    assert np.isfinite(expected).mean() > 0.9
    expected[np.isnan(expected)] = np.nan  # The library stores only one NaN.
    if name in WITH_MULTIPLIERS:
        # The package multiplies three floats where the library has an integer code, which is
        # never -0. Adding 0 clears the sign of a zero and changes nothing else.
        values, expected = values + 0, expected + 0
    np.testing.assert_array_equal(values.view(np.uint32), expected.view(np.uint32))


def samples():
    random = np.random.default_rng(2)
    shape = (200, 256)
    # With these at the front of a block its scale is 1, and halves are ties.
    ties = random.integers(-15, 16, shape) / 2
    ties[:100, ::32] = 127
    ties[100:, ::32] = -8
    return {
        "normal": random.normal(size=shape),
        "every size": random.uniform(-1, 1, shape) * np.logspace(-35, 5.7, shape[0])[:, None],
        "ties": ties,
        "beside ties": np.where(
            np.arange(shape[1]) % 32 == 0,
            ties,
            np.nextafter(np.float32(ties), np.float32(random.choice([-9, 9], shape))),
        ),
        "equal peaks": random.choice([-1.0, 1.0, 0.3], shape),
        "zeros": random.choice([-0.0, 0.0], shape),
        "a short last block": random.normal(size=(33, 77)),
    }


@pytest.mark.parametrize("sample", samples())
@pytest.mark.parametrize("name", FROM_FLOATS)
def test_floats_quantize_to_the_same_bytes(name, sample):
    values = samples()[sample].astype(np.float32)
    if name[-1] == "1":  # The offset is an f16, and either zero may be a block's least value.
        values = np.clip(values, -6e4, 6e4) + np.float32(0)
    padded = np.pad(values, [(0, 0), (0, -values.shape[1] % 32)])
    blocks = drive("quantize", name, values.shape, values, np.uint8)
    np.testing.assert_array_equal(blocks, quants.quantize(padded, kind(name)))
