"""An `out` that meets an input is refused or right, however many calls a stack takes."""

import contextlib

import numpy as np
import pytest
import samebit
from arrays import assert_same, random, unaligned
from numpy.lib.stride_tricks import as_strided

# No two of these axes merge once they are cut from a larger array, so the library sees parts.
STACK = (2, 2, 2, 2, 2)
CUT = (slice(2),) * len(STACK)


def roomy():
    return random(*(count + 1 for count in STACK), 4, 4)


@pytest.mark.parametrize("operand", ["a", "b", "c", "bias", "gate"])
@pytest.mark.parametrize("axis", range(len(STACK)))
@pytest.mark.parametrize("lay_out", [np.array, unaligned])
def test_out_over_another_part_of_a_stack(operand, axis, lay_out):
    out = lay_out(roomy())[CUT]
    arguments = {"a": roomy()[CUT], "b": roomy()[CUT], operand: np.flip(out, axis)}
    before = out.copy()
    expected = samebit.matmul(**{name: value.copy() for name, value in arguments.items()})
    try:
        samebit.matmul(**arguments, out=out)
    except ValueError:
        expected = before
    assert_same(out, expected)


@pytest.mark.parametrize("axis", range(len(STACK)))
def test_out_over_other_rows_of_x(axis):
    out, weights = roomy()[CUT], samebit.pack(random(4, 4))
    expected = samebit.linear(np.flip(out, axis), weights)
    assert_same(samebit.linear(np.flip(out, axis), weights, out=out), expected)


def test_out_over_borrowed_weights():
    whole, x = roomy(), roomy()[CUT]
    weights, out = samebit.from_gguf(whole[1, 1, 1, 1, 1], "f32", borrow=True), whole[CUT]
    expected = samebit.linear(x, weights)
    assert_same(samebit.linear(x, weights, out=out), expected)


def test_an_out_is_refused_just_when_two_elements_meet():
    generator, memory = np.random.default_rng(0), np.zeros(4000, np.float32)
    x, weights = random(2, 3, 2, 2, 4), samebit.pack(random(2, 4))
    expected, outcomes = samebit.linear(x, weights), set()
    for _ in range(400):
        steps = generator.integers(-60, 60, 5) * generator.choice([2, 4])
        offsets = np.sort(np.tensordot(steps, np.indices(expected.shape), 1), None)
        meet = bool(np.diff(offsets).min() < 4)
        memory[:] = 0
        out = as_strided(memory[2000:], expected.shape, steps)
        with pytest.raises(ValueError, match="out") if meet else contextlib.nullcontext():
            assert_same(samebit.linear(x, weights, out=out), expected)
        assert memory.any() != meet
        outcomes.add(meet)
    assert outcomes == {False, True}
