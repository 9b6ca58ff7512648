"""A tiny Llama with random weights: as a GGUF file, and as a model in f64."""

import hashlib

import gguf
import numpy as np

LAYERS, WIDTH, HIDDEN, VOCABULARY, CONTEXT = 2, 160, 224, 101, 512
HEADS, KV_HEADS, DEPTH = 6, 2, 64
EPS, BASE = 2.0**-10, 500.0
MATRICES = {
    "attn_q": (HEADS * DEPTH, WIDTH),
    "attn_k": (KV_HEADS * DEPTH, WIDTH),
    "attn_v": (KV_HEADS * DEPTH, WIDTH),
    "attn_output": (WIDTH, HEADS * DEPTH),
    "ffn_gate": (HIDDEN, WIDTH),
    "ffn_up": (HIDDEN, WIDTH),
    "ffn_down": (WIDTH, HIDDEN),
}
SCALE = 2.0**-10  # Any int8 times this is exact in f16 and in q8_0.


def codes(seed, *shape):
    """Random int8, which no version of NumPy can change."""
    data = hashlib.shake_256(seed.encode()).digest(int(np.prod(shape)))
    return np.frombuffer(data, np.int8).reshape(shape)


def weights(like_llama_3):
    """SmolLM2 uses its embeddings as the output. Llama 3 has its own, and factors for RoPE."""
    matrices = {"token_embd": (VOCABULARY, WIDTH)}
    vectors = {"output_norm": WIDTH}
    for i in range(LAYERS):
        matrices |= {f"blk.{i}.{name}": shape for name, shape in MATRICES.items()}
        vectors |= {f"blk.{i}.attn_norm": WIDTH, f"blk.{i}.ffn_norm": WIDTH}
    if like_llama_3:
        matrices["output"] = (VOCABULARY, WIDTH)
        vectors["rope_freqs"] = DEPTH // 2
    return {
        **{name: codes(name, *shape) * SCALE for name, shape in matrices.items()},
        **{name: 1 + codes(name, size) / 256 for name, size in vectors.items()},
    }


def write(path, tensors, kind, change=lambda writer: None):
    """`kind` is "f16" or "q8_0"."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(CONTEXT)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(EPS)
    writer.add_rope_freq_base(BASE)
    writer.add_token_list([f"<{i}>" for i in range(VOCABULARY)])
    for name, values in tensors.items():
        if values.ndim == 1 or kind == "f16":
            writer.add_tensor(f"{name}.weight", values.astype("f4" if values.ndim == 1 else "f2"))
            continue
        blocks = np.empty((len(values), values.shape[1] // 32), [("d", "<f2"), ("q", "i1", 32)])
        blocks["d"], blocks["q"] = SCALE, (values / SCALE).reshape(len(values), -1, 32)
        writer.add_tensor(
            f"{name}.weight", blocks.view(np.uint8), raw_dtype=gguf.GGMLQuantizationType.Q8_0
        )
    change(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def logits(tensors, tokens):
    n = len(tokens)
    frequencies = BASE ** (-np.arange(0, DEPTH, 2) / DEPTH) / tensors.get("rope_freqs", 1)
    turns = np.exp(1j * np.outer(np.arange(n), frequencies))

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPS) * tensors[name]

    def heads(x, name, rotated):
        y = (x @ tensors[name].T).reshape(n, -1, DEPTH)
        if rotated:
            y = (y.view(complex) * turns[:, None]).view(float)
        return y.repeat(HEADS // y.shape[1], axis=1).transpose(1, 0, 2)

    x = tensors["token_embd"][tokens]
    for i in range(LAYERS):
        layer = f"blk.{i}."
        normed = norm(x, layer + "attn_norm")
        q, k, v = (heads(normed, layer + "attn_" + name, name != "v") for name in "qkv")
        scores = np.exp(q @ k.transpose(0, 2, 1) / np.sqrt(DEPTH)) * np.tri(n)
        mixed = scores / scores.sum(-1, keepdims=True) @ v
        x = x + mixed.transpose(1, 0, 2).reshape(n, -1) @ tensors[layer + "attn_output"].T
        normed = norm(x, layer + "ffn_norm")
        gate, up = (normed @ tensors[layer + name].T for name in ("ffn_gate", "ffn_up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ tensors[layer + "ffn_down"].T
    return norm(x, "output_norm") @ tensors.get("output", tensors["token_embd"]).T
