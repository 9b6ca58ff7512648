"""Whole models in llama.cpp, whose logits must not depend on how they are computed."""

import json
import re
import sys

import numpy as np
import pytest
from programs import LLAMA, PLAIN, ROOT, assert_alike, checksums, run


def test_the_logits_are_near_ggmls(model, tmp_path):
    for name, changes in {"ours": {}, "theirs": PLAIN}.items():
        checksums(model, "--ways", 1, "--cache", "f32", "--save", tmp_path / name, **changes)
    ours, theirs = (np.fromfile(tmp_path / name, np.float32) for name in ("ours", "theirs"))
    assert 0 < np.linalg.norm(ours - theirs) < 2e-3 * np.linalg.norm(theirs)


def test_every_way_gives_the_same_logits_with_and_without_flash_attention(model):
    flash, plain = checksums(model), checksums(model, "--no-flash")
    assert_alike(flash)
    assert_alike(plain)
    # An encoder has no cache, and llama.cpp rounds its keys and values to f16 only for flash.
    assert (flash == plain) == (model.stem != "bert")


def test_so_do_quantized_weights_and_a_quantized_cache(quantized):
    assert_alike(checksums(quantized, "--cache", "q8_0"))


@pytest.mark.parametrize("name", ["gemma3-dense", "gemma4-dense", "gpt-oss-moe"])
def test_so_does_a_sliding_window_that_wraps(tiny, name):
    # A window's cache has 256 cells or more.
    assert_alike(checksums(tiny / f"{name}.gguf", "--tokens", 600))


def test_so_does_every_lane(quantized):
    lanes = json.loads(run(ROOT / "build/release/bin/samebit", "info", "--json"))["lanes"]
    usable = [lane["name"] for lane in lanes if lane["available"] and lane["device"] == "cpu"]
    options = ("--ways", 1, "--tokens", 40, "--cache", "q8_0")
    assert_alike(
        {lane: checksums(quantized, *options, SAMEBIT_LANE=lane)["one prompt"] for lane in usable}
    )


def test_so_does_a_real_model_but_only_with_the_plugin():
    model = LLAMA / "model-q4_k_m.gguf"
    assert_alike(checksums(model, "--tokens", 64))
    assert len(set(checksums(model, "--tokens", 64, "--ways", 3, **PLAIN).values())) > 1


@pytest.mark.parametrize("recipe", ["q2_k", "q3_k_m", "iq3_xxs", "iq2_m", "iq1_m"])
def test_a_real_model_in_the_smallest_types_is_alike_and_as_near_to_f16(recipe):
    model = LLAMA / f"gpt2-{recipe}.gguf"
    assert_alike(checksums(model, "--tokens", 64))
    table = run(sys.executable, ROOT / "bench/llama/compare.py", model, "--measure", "divergence")
    (ours_over_theirs,) = re.findall(r": ([\d.]+) \|", table)
    assert float(ours_over_theirs) <= 1


def test_the_docs_list_the_architectures_that_are_wholly_covered(tiny):
    sound_ways = {"plamo2": 5, "kimi-linear": 7}  # The page says what llama.cpp does in the next.
    covered, outside = set(), set()
    for path in sorted(tiny.glob("*.gguf")):
        name = re.sub("-(dense|moe)$", "", path.stem)
        try:
            sums = checksums(path, "--tokens", 48, "--ways", sound_ways.get(name, 11))
        except AssertionError as error:
            assert "is outside the promise" in str(error), path
            outside.add(name)
            continue
        assert len(set(sums.values())) == 1, (path, sums)
        covered.add(name)
    page = (ROOT / "docs/llama-models.md").read_text()
    lists = [set(re.findall(r"`([a-z][^`]*)`", part)) for part in page.split("\n## ")[1:3]]
    assert lists == [covered - outside, outside]
