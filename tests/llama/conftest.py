import gguf
import numpy as np
import pytest
from programs import LLAMA, PLAIN, run

NAMED = [
    "llama-dense",
    "qwen3-dense",
    "qwen3moe-moe",
    "qwen35-dense",
    "gemma3-dense",
    "gemma4-dense",
    "gpt-oss-moe",
    "deepseek2-moe",
    "phi3-dense",
    "bert",
]


def write_bert(path):
    """llama.cpp's own test writes no encoder."""
    width, hidden, words = 128, 256, 100
    writer = gguf.GGUFWriter(path, "bert")
    writer.add_block_count(2)
    writer.add_context_length(1024)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(4)
    writer.add_layer_norm_eps(1e-12)
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_vocab_size(words)
    writer.add_token_type_count(2)
    writer.add_tokenizer_model("no_vocab")
    shapes = {"token_embd_norm": (width,)}
    for layer in ("blk.0.", "blk.1."):
        shapes |= {layer + f"attn_{name}": (width, width) for name in ("q", "k", "v", "output")}
        shapes |= {layer + f"{name}_output_norm": (width,) for name in ("attn", "layer")}
        shapes |= {layer + "ffn_up": (hidden, width), layer + "ffn_down": (width, hidden)}
    random = np.random.default_rng(1)

    def add(name, *shape):
        writer.add_tensor(name, random.standard_normal(shape, np.float32) / 10 + (len(shape) == 1))

    for name, rows in {"token_embd": words, "token_types": 2, "position_embd": 1024}.items():
        add(f"{name}.weight", rows, width)
    for name, shape in shapes.items():
        add(f"{name}.weight", *shape)
        add(f"{name}.bias", shape[0])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="session")
def tiny():
    """A folder with a tiny random model of each architecture."""
    folder = LLAMA / "tiny"
    if not (folder / "bert.gguf").exists():
        folder.mkdir(exist_ok=True)
        run(LLAMA / "bin/test-llama-archs", "--seed", 1, "--out", folder, **PLAIN)
        write_bert(folder / "bert.gguf")
    return folder


@pytest.fixture(params=NAMED)
def model(request, tiny):
    return tiny / f"{request.param}.gguf"


@pytest.fixture
def quantized(model, tmp_path):
    path = tmp_path / "q4_0.gguf"
    run(LLAMA / "bin/llama-quantize", model, path, "q4_0", **PLAIN)
    return path
