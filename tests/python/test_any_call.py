"""Any mix of good and bad arguments gives portable's bits, or an error with nothing written."""

from functools import partial

import numpy as np
import samebit
from arrays import BF16, DTYPES, assert_same, field, random, unaligned
from hypothesis import given, settings
from hypothesis import strategies as st

PORTABLE = samebit.Runtime(lane="portable", threads=1)
FASTEST = samebit.Runtime(threads=3)
LAYERS = ["attention", "softmax", "rms_norm", "layer_norm", "rope", "elementwise"]
NONSENSE = [None, "", "q6_k", -1, 2**70, float("nan"), b"bytes", [], object(), np.float64(1)]


@st.composite
def arrays(draw, *shape):
    array = random(*shape, dtype=draw(st.sampled_from(DTYPES)), seed=draw(st.integers(0, 9)))
    return draw(st.sampled_from([np.array, np.asfortranarray, field]))(array)


@st.composite
def calls(draw):
    """A valid call, or one in which up to two arguments are something else."""
    m, n, k = (draw(st.sampled_from([0, 1, 2, 5, 33])) for _ in range(3))
    good = {"x": draw(arrays(m, k)), "w": draw(arrays(n, k)), "out": random(m, n)}
    optional = {
        "format": st.sampled_from(["f32", "BF16", "i8", "q8_0", "q4_0"]),
        "alpha": st.sampled_from([0, 0.3, -2]),
        "bias": arrays(n),
        "c": arrays(m, n),
        "gate": arrays(m, 1),
        "activation": st.sampled_from(["relu", "gelu", "gelu_tanh", "silu"]),
    }
    good |= draw(st.fixed_dictionaries({}, optional=optional))
    other = st.one_of(
        st.sampled_from([*NONSENSE, BF16, unaligned(random(2, 2))]),
        st.lists(st.sampled_from([0, 1, m, n, k]), max_size=3).flatmap(lambda s: arrays(*s)),
    )
    names = st.sampled_from([*good, *optional, "beta", "out_dtype"])
    return good, draw(st.dictionaries(names, other, max_size=2))


def multiply(packs, runtime, x, w, format=None, **keywords):
    if packs:
        return samebit.linear(x, samebit.pack(w, format, runtime=runtime), **keywords)
    return samebit.matmul(x, getattr(w, "T", w), runtime=runtime, **keywords)


def attempt(function, runtime, arguments):
    before = arguments["out"]
    out = before.copy() if isinstance(before, np.ndarray) else before
    try:
        return function(runtime=runtime, **{**arguments, "out": out})
    except (TypeError, ValueError) as error:
        assert str(error)
        if isinstance(out, np.ndarray):
            assert_same(out, before)
        return None


def check_both(function, good, changes):
    expected, actual = (attempt(function, one, good | changes) for one in (PORTABLE, FASTEST))
    if expected is None:
        assert changes
        assert actual is None
    else:
        assert_same(np.asarray(actual), np.asarray(expected))


@settings(max_examples=600, deadline=None, derandomize=True, database=None)
@given(calls(), st.booleans())
def test_a_call_is_refused_whole_or_gives_portables_bits(call, packs):
    check_both(partial(multiply, packs), *call)


@st.composite
def layer_calls(draw):
    """The name of a call, valid arguments for it, and up to two that are something else."""
    name = draw(st.sampled_from(LAYERS))
    rows, keys = (draw(st.sampled_from([0, 1, 2, 6, 34])) for _ in range(2))
    cols = draw(st.sampled_from([2, 6, 34] + ([] if name in ("attention", "rope") else [0, 1])))
    x, row, number = arrays(2, rows, cols), arrays(cols), st.sampled_from([1e-3, 2, 1e30])
    cache = arrays(1, keys, cols)
    needed, optional = {
        "attention": (
            {"q": x, "k": cache, "v": cache},
            {"causal": st.booleans(), "mask": arrays(rows, keys), "scale": number},
        ),
        "softmax": ({"x": x}, {}),
        "rms_norm": ({"x": x}, {"weight": row, "eps": number}),
        "layer_norm": ({"x": x}, {"weight": row, "bias": row, "eps": number}),
        "rope": ({"x": x, "positions": st.just(np.arange(rows) * 4099)}, {"base": number}),
        "elementwise": (
            {"x": x, "function": st.sampled_from(["silu", "exp", "log", "sin"])},
            {"gate": row},
        ),
    }[name]
    good = draw(st.fixed_dictionaries(needed, optional=optional)) | {"out": random(2, rows, cols)}
    other = st.one_of(
        st.sampled_from([*NONSENSE, unaligned(random(2, 2))]),
        st.lists(st.sampled_from([0, 1, 3, rows, cols]), max_size=4).flatmap(lambda s: arrays(*s)),
    )
    return name, good, draw(st.dictionaries(st.sampled_from([*good, *optional]), other, max_size=2))


@settings(max_examples=1500, deadline=None, derandomize=True, database=None)
@given(layer_calls())
def test_a_layer_is_refused_whole_or_gives_portables_bits(call):
    name, good, changes = call
    check_both(getattr(samebit, name), good, changes)
