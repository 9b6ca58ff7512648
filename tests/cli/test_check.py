import re
import zlib

import numpy as np
import pytest
from program import ANY_K, ROOT, WHOLE_CHUNKS


def generated(seed, shape):
    multiplier = 6364136223846793005
    state = seed * multiplier + 1
    values = []
    for _ in range(shape[0] * shape[1]):
        state = (state * multiplier + 1442695040888963407) % 2**64
        values.append((state >> 32) / (2**32 - 1) * 2 - 1)
    return np.array(values, np.float32).reshape(shape)


def test_every_format_and_lane_has_its_pinned_crc(samebit):
    report = samebit.json("check", "--device", "cpu")
    rows = report["results"]
    formats = samebit.json("info")["formats"]
    assert report["ok"]
    assert {(row["format"], row["lane"]) for row in rows} == {
        (name, lane) for name in formats for lane in samebit.lanes()
    }
    for row in rows:
        assert (row["differing"], row["crc32"]) == (0, row["pinned_crc32"])
        assert 0 < row["relative_error"] < (0.1 if row["format"] == "q4_0" else 0.01)

    by_format = {row["format"]: row for row in rows}
    # Users store these bits, so the page's values may never change.
    published = re.findall(r"(\w+) \| ([0-9a-f]{8}) ", (ROOT / "docs/numerics.md").read_text())
    assert {name: row["crc32"] for name, row in by_format.items()} == dict(published)
    assert by_format["f32"]["first"] == pytest.approx([-6.3212018, 2.0476594, 19.5156593], 1e-7)
    errors = {"f32": 2.090e-5, "f16": 1.307e-2, "bf16": 0.1060, "i8": 0.2916, "q4_0": 2.917}
    for name, error in errors.items():
        assert by_format[name]["max_error"] == pytest.approx(error, 1e-3)


def test_the_formats_have_the_names_of_their_pinned_constants(samebit):
    pins = re.findall(r"VALUE\(FORMAT_(\w+), (\d+)\)", (ROOT / "tests/c/abi.c").read_text())
    listed = enumerate(samebit.json("info")["formats"])
    assert [(name.upper(), str(number)) for number, name in listed] == pins


def test_figures_at_other_sizes_agree_with_numpy(samebit):
    a, b = generated(1, (5, 300)), generated(2, (300, 7))
    np.save("a", a)
    np.save("b", b)
    d = samebit.result("matmul", "a.npy", "b.npy")
    exact = a.astype(float) @ b

    sizes = ("-m", 5, "-n", 7, "-k", 300)
    row = samebit.json("check", *sizes, "--format", "f32", "--device", "cpu")["results"][-1]
    assert (row["crc32"], row["pinned_crc32"]) == (f"{zlib.crc32(d):08x}", None)
    assert row["first"] == d[0, :3].tolist()
    assert row["max_error"] == pytest.approx(abs(d - exact).max())
    assert row["relative_error"] == pytest.approx(np.linalg.norm(d - exact) / np.linalg.norm(exact))


def test_says_which_formats_it_skips(samebit):
    text = samebit.succeed("check", "-m", 1, "-n", 1, "-k", 96).stdout
    assert f"Skipped {WHOLE_CHUNKS}: {WHOLE_CHUNKS} needs k to be a multiple of 256" in text
    assert f"Skipped {ANY_K}" not in text
    assert text.splitlines()[-1].startswith("Passed")


def test_one_lane_is_compared_with_portable(samebit):
    for lane in samebit.lanes():
        rows = samebit.json("check", "-m", 2, "-n", 2, "--lane", lane, "--format", "i8,Q8_0")
        assert [(row["format"], row["lane"]) for row in rows["results"]] == [
            (name, each) for name in ["i8", "q8_0"] for each in dict.fromkeys(["portable", lane])
        ]
