"""examples/transformer.cpp gives the CPU's CRC on each emulated GPU, beside SAMEBIT_CLI."""

import os
import subprocess
from pathlib import Path

import pytest
import tiny_llama

PROGRAM = Path(os.environ["SAMEBIT_CLI"]).with_name("example_transformer_emulated")


@pytest.mark.skipif(not PROGRAM.exists(), reason="`make test-emulated` builds it")
@pytest.mark.parametrize("device", ["cuda", "metal"])
@pytest.mark.parametrize(("kind", "cache"), [("f16", "f16"), ("q8_0", "q4_0")])
def test_a_whole_model_has_the_cpus_crc(tmp_path, device, kind, cache):
    model = tiny_llama.write(tmp_path / kind, tiny_llama.weights(kind == "q8_0"), kind)

    def run(where):
        command = [PROGRAM, model, "--device", where, "--cache", cache, "--predict", "2", *"31415"]
        lines = subprocess.check_output(command, text=True, timeout=600).splitlines()
        return dict(line.split(": ", 1) for line in lines)

    on_gpu = run(device)
    assert on_gpu["lane"].startswith(device)
    assert on_gpu["crc"] == run("cpu")["crc"]
