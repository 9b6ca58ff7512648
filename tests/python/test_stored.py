"""Pickles: those of every earlier version open with their bits, and new ones will too."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
import samebit
from arrays import assert_same, random
from processes import run_python


def test_weights_of_the_first_version():
    """The file was pickled by the package as released at b78c141, in each of its formats."""
    stored = pickle.loads((Path(__file__).parent / "stored/weights-b78c141.pickle").read_bytes())
    x, packed, results = stored["x"], stored["weights"], stored["results"]
    assert len(packed) == 15
    for format, weights in packed.items():
        assert weights.format == format
        assert_same(samebit.linear(x, weights), results[format])


def test_a_pickle_names_only_public_things():
    pickled = pickle.dumps(samebit.pack(random(2, 32)), protocol=2)
    names = {name for op, name, _ in pickletools.genops(pickled) if op.name == "GLOBAL"}
    assert {name for name in names if "samebit" in name} == {"samebit Weights", "samebit Runtime"}


def test_a_pickle_with_a_scale_that_is_not_finite_opens():
    blocks = np.ones((2, 34), np.uint8)
    blocks[:, :2] = np.float16([[np.inf], [2]]).view(np.uint8)
    weights = samebit.Weights.__new__(samebit.Weights)
    weights.__setstate__((blocks, "q8_0", 32, samebit.Runtime()))
    assert pickle.loads(pickle.dumps(weights)).dequantize()[:, 0].tolist() == [np.inf, 2]
    with pytest.raises(ValueError, match="bytes"):
        samebit.Weights.__new__(samebit.Weights).__setstate__(
            (blocks, "q8_0", 64, samebit.Runtime())
        )


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="counting threads needs /proc")
def test_unpickled_weights_share_a_runtime():
    started = run_python("""
        import os, pickle, numpy as np, samebit
        x = np.ones((512, 512), np.float32)
        pickled = pickle.dumps(samebit.pack(x, runtime=samebit.Runtime(threads=3)))
        before = len(os.listdir("/proc/self/task"))
        copies = [pickle.loads(pickled) for _ in range(20)]
        assert all(samebit.linear(x, w)[0, 0] == 512 and w.runtime.threads == 3 for w in copies)
        print(len(os.listdir("/proc/self/task")) - before)
    """)
    assert int(started) <= 2
