"""The programs that `make test-llama` builds."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LLAMA = ROOT / "build/llama"
PLUGIN = LLAMA / "bin/libggml-samebit.so"
LOGITS = ROOT / "build/release/bin/llama_logits"
PLAIN = {"GGML_BACKEND_PATH": None}


def environment(**changes):
    """With the plug-in, which must take every node, unless `changes` say otherwise."""
    # Spinning threads would take minutes on a busy machine.
    changes["OMP_WAIT_POLICY"] = "passive"
    names = {**os.environ, "GGML_BACKEND_PATH": str(PLUGIN), "SAMEBIT_STRICT": "1", **changes}
    return {name: text for name, text in names.items() if text is not None}


def run(*words, **changes):
    command = [str(word) for word in words]
    done = subprocess.run(
        command, env=environment(**changes), capture_output=True, text=True, timeout=1200
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def checksums(model, *options, program=(LOGITS,), **changes):
    """For each way of computing a sequence."""
    lines = run(*program, model, *options, **changes).splitlines()
    return {line[10:30].strip(): line[:8] for line in lines}


def assert_alike(sums):
    assert len(sums) > 1
    assert len(set(sums.values())) == 1, sums
