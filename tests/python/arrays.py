"""Test data, and the references that results are held to."""

import ml_dtypes
import numpy as np

BF16 = np.dtype(ml_dtypes.bfloat16)
DTYPES = [np.dtype(np.float32), np.dtype(np.float16), BF16]


def random(*shape, dtype=np.float32, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).uniform(-1, 1, shape)).astype(dtype)


def assert_same(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


def assert_product(actual, a, b):
    """Within the rounding of k float32 steps and of the output's type."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    exact = a @ b
    assert actual.shape == exact.shape
    bound = (a.shape[-1] + 2) * 2.0**-24 * (abs(a) @ abs(b))
    bound = bound + float(ml_dtypes.finfo(actual.dtype).eps) * abs(exact) + 2.0**-24
    assert np.all(abs(actual.astype(np.float64) - exact) <= bound)


def unaligned(array):
    copy = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), offset=1)
    copy[...] = array
    assert not copy.flags.aligned
    return copy


def field(array):
    """A field of a packed record, whose strides are not multiples of its size."""
    records = np.zeros(array.shape, [("value", array.dtype), ("flag", np.uint8)])
    records["value"] = array
    return records["value"]


def swapped(array):
    integers = array.view(f"u{array.itemsize}")
    return integers.byteswap().view(array.dtype.newbyteorder())


def pinned(seed, *shape):
    """The values of docs/numerics.md's generator."""
    multiplier, values = 6364136223846793005, []
    state = seed * multiplier + 1
    for _ in range(np.prod(shape)):
        state = (state * multiplier + 1442695040888963407) % 2**64
        values.append((state >> 32) / (2**32 - 1) * 2 - 1)
    return np.float32(values).reshape(shape)


def assert_close(actual, exact):
    """Within a few float32 steps of values near 1, and the rounding of the output's type."""
    assert actual.shape == exact.shape
    eps = float(ml_dtypes.finfo(actual.dtype).eps)
    np.testing.assert_allclose(actual.astype(np.float64), exact, rtol=eps + 1e-6, atol=4e-6)
