"""llama-cpp-python as pip installs it, which opens ggml through ctypes."""

from programs import LLAMA, PLAIN, run

PROGRAM = """
import sys, zlib
from llama_cpp import Llama
if sys.argv[2] == "samebit":
    import samebit_llama
for batch, flash in ((512, True), (1, True), (512, False)):
    model = Llama(sys.argv[1], n_batch=batch, flash_attn=flash, logits_all=True, verbose=False)
    model.eval(model.tokenize(b"The quick brown fox jumps over the lazy dog, and then it " * 8))
    print(zlib.crc32(model.scores[: model.n_tokens]))
"""


def test_a_prompt_has_the_logits_of_its_tokens_one_by_one_only_with_the_plugin():
    python = LLAMA.with_name("llama-python") / "bin/python"
    ours, plain = (
        run(python, "-c", PROGRAM, LLAMA / "model-q4_0.gguf", engine, **PLAIN).split()
        for engine in ("samebit", "plain")
    )
    assert ours == [ours[0]] * 3
    assert plain[0] != plain[1]
