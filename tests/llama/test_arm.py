"""llama.cpp and the plug-in for Arm, under qemu, against those for this machine."""

import pytest
from programs import ROOT, checksums

ARM = ROOT / "build/aarch64"
QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "max,sve=off")


@pytest.mark.parametrize("cache", ["f16", "q8_0"])
def test_arm_gives_the_same_logits(quantized, cache):
    options = ("--ways", 2, "--tokens", 16, "--cache", cache)
    arm = checksums(
        quantized,
        *options,
        program=(*QEMU, ARM / "bin/llama_logits"),
        GGML_BACKEND_PATH=str(ARM / "lib/libggml-samebit.so"),
    )
    assert arm and arm == checksums(quantized, *options)
