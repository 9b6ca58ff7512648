"""The kinds of array that samebit takes, and that it takes them where they lie."""

import gc
import sys
import tracemalloc
import types

import numpy as np
import pytest
import samebit
from arrays import DTYPES, assert_same, field, random, swapped, unaligned
from processes import run_python

A, B = random(9, 40), random(40, 11)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("odd", [unaligned, field, swapped])
def test_odd_memory_gives_the_plain_result(odd, dtype):
    a, b, c = A.astype(dtype), B.astype(dtype), random(9, 11, dtype=dtype)
    expected = samebit.matmul(a, b, c=c)
    assert_same(samebit.matmul(odd(a), odd(b), c=odd(c)), expected)
    stack = np.broadcast_to(odd(b), (2, 40, 11))
    assert_same(samebit.matmul(odd(a)[::-1], stack, c=c[::-1])[1], expected[::-1])
    assert_same(samebit.linear(odd(a), samebit.pack(odd(b).T), c=c), expected)
    out = odd(c)
    assert samebit.matmul(a, b, c=out, out=out) is out
    assert_same(out, odd(expected))


def test_read_only_and_mapped_arrays(tmp_path):
    np.save(tmp_path / "a.npy", A)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    frozen = np.frombuffer(B.tobytes(), np.float32).reshape(B.shape)
    result = samebit.matmul(mapped, frozen)
    assert type(result) is np.ndarray and result.flags.writeable
    assert_same(result, samebit.matmul(A, B))
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", np.float32, result.shape)
    samebit.matmul(mapped, frozen, out=out).flush()
    assert_same(np.load(tmp_path / "out.npy"), result)


def test_buffers():
    assert_same(samebit.matmul(memoryview(A), memoryview(B)), samebit.matmul(A, B))


class Foreign:
    """An array of some other library, which offers only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Standard(Foreign):
    """One whose library follows the array API."""

    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=lambda lent: Standard(np.from_dlpack(lent)))


def test_dlpack():
    expected = samebit.matmul(A[::-1], B)
    frozen = B.copy()
    frozen.flags.writeable = False
    assert_same(samebit.matmul(Foreign(A[::-1]), Foreign(frozen)), expected)
    assert_same(samebit.matmul(Foreign(unaligned(A[::-1])), B), expected)
    result = samebit.matmul(Standard(A[::-1]), B)
    assert type(result) is Standard
    assert_same(result.array, expected)
    out = Foreign(np.empty_like(expected))
    assert samebit.matmul(A[::-1], B, out=out) is out
    assert_same(out.array, expected)


def test_dlpack_refusals():
    with pytest.raises(TypeError, match="a has dtype float64"):
        samebit.matmul(Foreign(np.ones((1, 40))), B)
    with pytest.raises(ValueError, match="out is read-only"):
        samebit.matmul(A, B, out=Foreign(np.broadcast_to(random(9, 11), (9, 11))))
    with pytest.raises(BufferError, match="byte order"):
        samebit.matmul(Foreign(swapped(A)), B)


def test_operands_are_not_copied():
    grown = run_python("""
        import ml_dtypes, numpy as np, samebit
        from processes import peak_bytes
        from test_arrays import Foreign
        big = np.ones((4096, 4096), np.float32)
        big.flags.writeable = False
        vector, out = np.ones(4096, np.float32), np.ones((4096, 4096), np.float32)
        narrow = samebit.pack(vector[None, :64])
        before = peak_bytes()
        halves = big.view(ml_dtypes.bfloat16)[:, ::2]
        for matrix in big, big.T, big[::-1, ::-1], halves, Foreign(big):
            samebit.matmul(vector, matrix)
            samebit.matmul(matrix, vector)
        samebit.linear(big.reshape(64, 4096, 64).transpose(1, 0, 2), narrow)
        samebit.matmul(vector[:, None], vector[None], c=big, out=out)
        print(peak_bytes() - before)
    """)
    assert int(grown) < 24 << 20  # The smallest matrix has 32 MB, and scratch takes up to 16.


def test_calls_leak_nothing():
    foreign, weights = Standard(A), samebit.pack(B.T)

    def calls():
        for _ in range(500):
            samebit.matmul(foreign, swapped(B), out_dtype=np.float16)
            samebit.linear(A, weights, out_dtype="bf16")
            with pytest.raises(ValueError):
                samebit.matmul(A, foreign)

    calls()
    gc.collect()
    counts = [sys.getrefcount(value) for value in (A, foreign, weights)]
    tracemalloc.start()
    calls()
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [sys.getrefcount(value) for value in (A, foreign, weights)] == counts
    assert held < 100_000


def test_a_million_calls_keep_memory_flat():
    grown = run_python("""
        import numpy as np, samebit
        from processes import peak_bytes
        x, runtime = np.ones((2, 32), np.float32), samebit.Runtime()
        def calls(count):
            for _ in range(count // 10):
                weights = samebit.pack(x, "q8_0", runtime=runtime)
                samebit.linear(x, samebit.from_gguf(x, "f32", borrow=True))
                y = samebit.linear(runtime.tensor(x), weights)
                out = samebit.matmul(x, x.T, c=np.from_dlpack(y))
                samebit.linear(weights.dequantize(), weights, out=out, gate=y.read())
        calls(10_000)
        before = peak_bytes()
        calls(1_000_000)
        print(peak_bytes() - before)
    """)
    assert int(grown) < 1 << 20  # The smallest block, left by any one of those calls, makes 3 MB.


def test_bfloat16_without_ml_dtypes():
    message = run_python("""
        import sys
        sys.modules["ml_dtypes"] = None
        import numpy as np, samebit
        one = np.ones((1, 1), np.float32)
        assert samebit.linear(one, samebit.pack(one, "bf16")) == 1
        assert "torch" not in sys.modules
        try:
            samebit.matmul(one, one, out_dtype="bf16")
        except TypeError as error:
            print(error)
    """)
    assert "ml_dtypes package; install it" in message
