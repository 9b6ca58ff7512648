"""attention, and the quantized caches that it reads."""

import sys
import zlib

import gguf
import numpy as np
import pytest
import samebit
from arrays import assert_close, assert_same, pinned, random, swapped, unaligned
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from processes import run_python
from test_arrays import Foreign, Standard
from test_matmul import examples, laid_out


def reference(
    q, k, v, mask=None, causal=False, window=None, scale=None, softcap=None, sinks=None, slopes=None
):
    q = q.astype(np.float64)
    k, v = (np.repeat(a.astype(np.float64), q.shape[-3] // a.shape[-3], -3) for a in (k, v))
    scores = q @ k.swapaxes(-1, -2) * (scale or q.shape[-1] ** -0.5)
    queries, keys = scores.shape[-2:]
    distance = np.arange(keys - queries, keys)[:, None] - np.arange(keys)
    if softcap:
        scores = softcap * np.tanh(scores / softcap)
    if slopes is not None:
        scores = scores - slopes.astype(np.float64)[..., None, None] * abs(distance)
    weights = (
        np.exp(scores) * (distance >= 0 if causal else 1) * (abs(distance) < (window or np.inf))
    )
    if mask is not None:
        weights = weights * (mask if mask.dtype == bool else np.exp(mask.astype(np.float64)))
    total = weights.sum(-1, keepdims=True)
    if sinks is not None:
        total = total + np.exp(sinks.astype(np.float64))[..., None, None]
    return weights @ v / np.where(total == 0, 1, total)


def repeating(shape):
    """Shapes that broadcast to this one."""
    sides = st.tuples(*(st.sampled_from([side, 1]) for side in shape))
    return st.builds(lambda whole, first: whole[first:], sides, st.integers(0, len(shape)))


@pytest.mark.parametrize(
    ("keys", "keywords", "crc"),
    [(300, {}, 0xE26C3FEA), (300, {"causal": True}, 0xD9ACC7C9), (5000, {"scale": 1}, 0x1078983B)],
)
def test_check_values(keys, keywords, crc):
    y = samebit.attention(pinned(1, 5, 64), pinned(2, keys, 64), pinned(3, keys, 48), **keywords)
    assert (y.shape, zlib.crc32(y)) == ((5, 48), crc)


@examples
@given(st.data(), array_shapes(min_dims=0, max_dims=4, min_side=1, max_side=2))
def test_any_layout_and_options(data, leading):
    shared, group, queries, keys, depth, width = (
        data.draw(st.integers(1, most)) for most in (3, 3, 4, 9, 9, 9)
    )
    heads = (*leading, shared * group)
    q = data.draw(laid_out((*heads, queries, depth)))
    k, v = (
        data.draw(laid_out((*data.draw(repeating(leading)), shared, keys, side)))
        for side in (depth, width)
    )
    added = repeating((*heads, queries, keys)).flatmap(laid_out)
    optional = {
        "mask": added | added.map(lambda mask: np.asarray(mask > -0.5)),
        "causal": st.booleans(),
        "window": st.integers(1, 5),
        "scale": st.just(0.7),
        "softcap": st.just(0.5),
        "sinks": repeating(heads).flatmap(laid_out),
        "slopes": repeating(heads).flatmap(laid_out).map(lambda slopes: np.asarray(abs(slopes))),
    }
    keywords = data.draw(st.fixed_dictionaries({}, optional=optional))
    y = samebit.attention(q, k, v, **keywords)
    assert y.dtype == q.dtype
    assert_close(y, reference(q, k, v, **keywords))
    out = data.draw(laid_out(y.shape, [y.dtype]))
    assert samebit.attention(q, k, v, out=out, **keywords) is out
    assert_same(out, y)


def test_shuffling_the_keys_and_copying_the_arrays_keep_the_bits():
    q, k, v = random(4, 3, 16), random(2, 200, 16), random(2, 200, 8)
    mask, order = random(3, 200) > 0, np.random.default_rng(0).permutation(200)
    y = samebit.attention(q, k, v, mask=mask)
    assert_same(samebit.attention(q, k[:, order], v[:, order], mask=mask[:, order]), y)
    assert_same(samebit.attention(q, k, v, mask=mask[:, order], key_rows=order), y)
    assert_same(samebit.attention(unaligned(q), swapped(k), v, mask=mask), y)
    portable = samebit.Runtime(lane="portable")
    assert_same(
        samebit.attention(q, k, v, mask=mask, runtime=portable, out_dtype="f16"), y.astype("f2")
    )


@pytest.mark.parametrize(
    "convert", [list, np.int32, np.int64, lambda rows: np.array(rows, ">i2", order="F")]
)
def test_sequences_share_a_paged_cache(convert):
    q, k, v = random(2, 4, 2, 8), random(2, 9, 8), random(2, 9, 5)
    lists = [[7, 2, 5, 0], [3, 8, -1, -1]]
    y = samebit.attention(q, k, v, causal=True, key_rows=convert(lists))
    for i, rows in enumerate([lists[0], lists[1][:2]]):
        assert_same(y[i], samebit.attention(q[i], k[:, rows], v[:, rows], causal=True))


@pytest.mark.parametrize("format", ["q8_0", "q4_0"])
def test_a_quantized_cache(format):
    kind = gguf.GGMLQuantizationType[format.upper()]
    q, k, v = random(3, 4, 2, 64), random(3, 2, 7, 64), random(3, 2, 7, 96)
    k_blocks, v_blocks = samebit.quantize(k, format), samebit.quantize(v, format)
    k, v = gguf.dequantize(k_blocks, kind), gguf.dequantize(v_blocks, kind)
    y = samebit.attention(q, k, v)
    assert_same(samebit.attention(q, k, v_blocks, cache_format=[None, format]), y)
    # Quantized keys round the queries to int8, as quantized weights do.
    rounded = samebit.attention(q, k_blocks, v_blocks, cache_format=format)
    np.testing.assert_allclose(rounded, y, atol=0.01)
    assert_same(
        samebit.attention(q, np.asfortranarray(k_blocks), v, cache_format=(format, None)), rounded
    )


def test_a_cache_whose_last_block_is_part_full():
    q, kv = random(2, 80), random(7, 80)
    blocks = samebit.quantize(kv, "q8_0")
    values = samebit.pack(kv, "q8_0").dequantize()
    y = samebit.attention(q, values, values)
    assert_same(samebit.attention(q, values, blocks, cache_format=(None, "q8_0")), y)
    np.testing.assert_allclose(
        samebit.attention(q, blocks, blocks, cache_format="q8_0"), y, atol=0.01
    )


def test_arrays_of_another_library():
    q, blocks = random(2, 3, 32), samebit.quantize(Standard(random(2, 4, 32)), "q4_0")
    mask, rows = random(3, 2) > -0.5, np.int32([3, 1])
    y = samebit.attention(
        Standard(q), blocks, blocks, mask=Foreign(mask), key_rows=Foreign(rows), cache_format="q4_0"
    )
    listed = blocks.array[:, rows]
    assert_same(y.array, samebit.attention(q, listed, listed, mask=mask, cache_format="q4_0"))


def test_empty_shapes():
    for q in (random(0, 2, 3, 8), random(2, 0, 8), random(0, 3, 8)):
        assert samebit.attention(q, random(1, 4, 8), random(1, 4, 8)).shape == q.shape
    assert_same(samebit.attention(random(3, 8), random(0, 8), random(0, 5)), np.zeros((3, 5), "f4"))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"q": random(8)}, ValueError, r"q has shape \(8,\), but must be \(..., heads"),
        ({"k": random(2, 5, 7)}, ValueError, r"k has shape \(2, 5, 7\), but their depths"),
        ({"v": random(2, 6, 8)}, ValueError, "heads and tokens must match"),
        ({"k": random(3, 5, 8), "v": random(3, 5, 8)}, ValueError, "multiple of k's"),
        ({"v": random(3, 2, 5, 8)}, ValueError, "must broadcast to q's"),
        ({"mask": np.ones((3, 4), bool)}, ValueError, r"mask has shape \(3, 4\).*\(2, 4, 3, 5\)"),
        ({"mask": np.ones((3, 5), int)}, TypeError, "mask has dtype int64, but must be bool"),
        ({"sinks": random(2)}, ValueError, r"sinks has shape \(2,\).*heads'"),
        ({"slopes": np.ones(4, bool)}, TypeError, "slopes has dtype bool"),
        ({"key_rows": [0, 5]}, ValueError, r"key_rows\[1\] is 5"),
        ({"key_rows": [[0, 1], [-1, 1]]}, ValueError, "follows a -1"),
        ({"key_rows": [[0]] * 3}, ValueError, r"key_rows has shape \(3, 1\)"),
        ({"key_rows": [0.0]}, TypeError, "key_rows has dtype float64, but must hold integers"),
        ({"key_rows": np.uint64([0, 2**64 - 1])}, ValueError, "int64 cannot hold"),
        ({"window": 0}, ValueError, "window is 0"),
        ({"softcap": -1}, ValueError, "softcap is -1"),
        ({"scale": "big"}, TypeError, "scale is 'big'"),
        ({"cache_format": "q8_0"}, TypeError, "k has dtype float32, but blocks are uint8"),
        ({"cache_format": 8}, TypeError, "cache_format is 8"),
        ({"k": np.zeros((2, 5, 34), np.uint8)}, TypeError, "k has dtype uint8.*cache_format"),
        (
            {"k": np.zeros((2, 5, 35), np.uint8), "cache_format": ("q8_0", None)},
            ValueError,
            "k has rows of 35 bytes",
        ),
        ({"out_dtype": "f16"}, ValueError, "out has dtype float32"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_written(change, error, message):
    out = np.zeros((2, 4, 3, 8), np.float32)
    good = {"q": random(2, 4, 3, 8), "k": random(2, 5, 8), "v": random(2, 5, 8)}
    with pytest.raises(error, match=message):
        samebit.attention(**good | change, out=out)
    assert not out.any()


def test_a_bad_list_in_a_deep_stack_writes_nothing():
    q, kv = random(2, 2, 2, 1, 1, 8).swapaxes(0, 2), random(3, 8)
    rows, out = np.zeros((2, 2, 2, 1), int), np.zeros(q.shape, np.float32)
    rows[-1, -1, -1] = 3
    with pytest.raises(ValueError, match="is 3"):
        samebit.attention(q, kv, kv, key_rows=rows, out=out)
    assert not out.any()


def test_out_may_not_be_q():
    q, kv = random(3, 8), random(5, 8)
    with pytest.raises(ValueError, match="out overlaps q"):
        samebit.attention(q, kv, kv, out=q)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_a_context_of_over_a_million_keys_under_a_cap_on_memory():
    """With ever more room, it first says that there is too little, and then has the same bits."""
    code = """
        import resource, numpy as np, samebit
        random = np.random.default_rng(0)
        q = random.standard_normal((4, 24, 32), np.float32)
        cache = random.standard_normal((1, 1_310_720, 32), np.float32)
        alone, runtime = samebit.Runtime(threads=1), samebit.Runtime(threads=2)
        expected = samebit.attention(q, cache, cache, causal=True, runtime=alone)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        for megabytes in (2, 16, 64, 256):
            resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), -1))
            try:
                found = samebit.attention(q, cache, cache, causal=True, runtime=runtime)
                print("same" if found.tobytes() == expected.tobytes() else "different")
            except MemoryError as error:
                print("refused" if "out of memory" in str(error) else error)
    """
    outcomes = run_python(code).splitlines()
    assert (outcomes[0], outcomes[-1]) == ("refused", "same")
    assert set(outcomes) == {"refused", "same"}
