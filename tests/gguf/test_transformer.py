"""examples/transformer.cpp is right, and has the same bits however and wherever it runs.

SAMEBIT_EMULATOR, if set, is the command that runs the programs of a cross build.
"""

import json
import os
import shlex
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import tiny_llama

CLI = Path(os.environ["SAMEBIT_CLI"])
EMULATOR = shlex.split(os.environ.get("SAMEBIT_EMULATOR", ""))
INFO = json.loads(subprocess.check_output([*EMULATOR, CLI, "info", "--json"]))
LANES = [lane for lane in INFO["lanes"] if lane["device"] == "cpu"]
PROMPT = (tiny_llama.codes("prompt", 70).astype(int) % tiny_llama.VOCABULARY).tolist()
PREDICT = 6
# Threads, and tokens in a step. An emulator takes seconds for each.
SCHEDULES = [(3, len(PROMPT)), (1, 1)] + ([] if EMULATOR else [(1, len(PROMPT)), (2, 1), (8, 17)])

# By the weights' format and the cache's: the CRC, and the error allowed in the logits, relative to
# their norm.
CASES = {
    ("f16", "f32"): ("b513853c", 2e-5),
    ("f16", "f16"): ("1b72ef59", 1e-3),
    ("f16", "bf16"): ("b6102603", 1e-2),
    ("q8_0", "q8_0"): ("e6fc2c69", 0.04),
    ("q8_0", "q4_0"): ("e1f62b86", 0.2),
}
every_case = pytest.mark.parametrize(("kind", "cache"), CASES)


def weights(kind):
    return tiny_llama.weights(like_llama_3=kind == "q8_0")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {kind: tiny_llama.write(folder / kind, weights(kind), kind) for kind in ("f16", "q8_0")}


def start(*args, program="example_transformer", lane=INFO["lane"], threads=2):
    return subprocess.run(
        [*EMULATOR, CLI.with_stem(program), *map(str, args)],
        env={**os.environ, "SAMEBIT_LANE": lane, "SAMEBIT_NUM_THREADS": str(threads)},
        capture_output=True,
        text=True,
        timeout=300,
    )


def run(model, cache, *args, **how):
    done = start(model, "--cache", cache, "--predict", PREDICT, *PROMPT, *args, **how)
    assert done.returncode == 0, done.stderr
    return dict(line.split(": ", 1) for line in done.stdout.splitlines())


@every_case
def test_the_logits_are_near_those_in_f64(models, tmp_path, kind, cache):
    crc, allowed = CASES[kind, cache]
    printed = run(models[kind], cache, "--logits", tmp_path / "logits.npy")
    logits = np.load(tmp_path / "logits.npy")
    tokens = [int(token) for token in printed["tokens"].split()]
    expected = tiny_llama.logits(weights(kind), PROMPT + tokens[:-1])

    assert np.linalg.norm(logits - expected) / np.linalg.norm(expected) < allowed
    assert tokens == logits[-PREDICT:].argmax(axis=1).tolist()
    assert printed["pieces"] == "".join(f"<{token}>" for token in tokens)
    assert printed["crc"] == f"{zlib.crc32(logits):08x}" == crc


@every_case
@pytest.mark.parametrize("lane", LANES, ids=lambda lane: lane["name"])
def test_the_crc_is_the_same_for_any_lane_threads_and_steps(models, kind, cache, lane):
    if not lane["available"]:
        pytest.skip(lane["reason"])
    for threads, step in SCHEDULES:
        printed = run(models[kind], cache, "--step", step, lane=lane["name"], threads=threads)
        assert (printed["lane"], printed["threads"]) == (lane["name"], str(threads))
        assert printed["crc"] == CASES[kind, cache][0], (threads, step)


@every_case
@pytest.mark.skipif(bool(EMULATOR), reason="a cross compiler has no -march=native")
def test_the_crc_is_the_same_with_march_native(models, kind, cache):
    printed = run(models[kind], cache, program="example_transformer_native")
    assert printed["crc"] == CASES[kind, cache][0]


def refusal(*args):
    done = start(*args)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ([], "usage"),
        (["hello"], "'hello'"),
        (["1,2"], "'1,2'"),
        ([tiny_llama.VOCABULARY], f"{tiny_llama.VOCABULARY} rows"),
        ([1, "--step", 0], "from 1 up"),
        ([1, "--step"], "needs a value"),
        ([1, "--steps", 1], "no option --steps"),
        ([1, "--cache", "q4_1"], "q4_1"),
        ([1, "--predict", tiny_llama.CONTEXT + 1], "context"),
    ],
)
def test_bad_arguments_are_refused(models, args, reason):
    assert reason in refusal(models["f16"], *args)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda writer: writer.add_string("general.architecture", "gpt2"), "gpt2"),
        (lambda writer: writer.add_head_count(0), "head_count cannot be 0"),
        (lambda writer: writer.add_head_count(5), "384"),
        (lambda writer: writer.add_head_count_kv([2, 2]), "head_count_kv' has the type array"),
        (lambda writer: writer.add_block_count(3), "no tensor 'blk.2."),
        (lambda writer: writer.add_rope_scaling_factor(4), "rope.scaling.factor"),
        (lambda writer: writer.add_tensor("blk.0.attn_q.bias", np.ones(384, "f4")), "attn_q.bias"),
    ],
)
def test_a_model_that_it_would_get_wrong_is_refused(tmp_path, change, reason):
    assert reason in refusal(tiny_llama.write(tmp_path / "model", weights("f16"), "f16", change), 1)
