"""Writes an f16 GGUF model with random weights.

Usage: random_model.py 1b|experts VOCABULARY.gguf OUTPUT.gguf

`1b` has the shapes of Llama 3.2 1B. `experts` has those of eight layers of Qwen3-30B-A3B, with 32
of its 128 experts.
"""

import sys
from functools import cache

import gguf
import numpy as np
from numpy.typing import NDArray

WIDTH, HEADS = 2048, 32
USED_EXPERTS = 8
# The architecture, the layers, a head's depth, the cache's heads, the MLP's width and the experts.
KINDS = {"1b": ("llama", 16, 64, 8, 8192, 0), "experts": ("qwen3moe", 8, 128, 4, 768, 32)}


@cache
def random(*shape: int) -> NDArray[np.float16]:
    """Tensors of one shape have the same values, but each has its own place in the file."""
    values = np.random.default_rng(shape).standard_normal(shape, np.float32)
    values *= 0.02
    return values.astype(np.float16)


def main(kind: str, vocabulary: str, output: str) -> None:
    architecture, layers, depth, kv_heads, hidden, experts = KINDS[kind]
    writer = gguf.GGUFWriter(output, architecture)
    writer.add_block_count(layers)
    writer.add_context_length(16384)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(kv_heads)
    writer.add_key_length(depth)
    writer.add_value_length(depth)
    writer.add_layer_norm_rms_eps(1e-5)
    if experts:
        writer.add_expert_count(experts)
        writer.add_expert_used_count(USED_EXPERTS)
        writer.add_expert_feed_forward_length(hidden)
    fields = gguf.GGUFReader(vocabulary).fields
    for name, field in fields.items():
        if name.startswith("tokenizer."):
            writer.add_key_value(name, field.contents(), *field.types)

    norms = {"attn_norm": WIDTH, "ffn_norm": WIDTH}
    stack, suffix = ((experts,), "_exps") if experts else ((), "")
    matrices = {
        "attn_q": (HEADS * depth, WIDTH),
        "attn_k": (kv_heads * depth, WIDTH),
        "attn_v": (kv_heads * depth, WIDTH),
        "attn_output": (WIDTH, HEADS * depth),
        f"ffn_gate{suffix}": (*stack, hidden, WIDTH),
        f"ffn_up{suffix}": (*stack, hidden, WIDTH),
        f"ffn_down{suffix}": (*stack, WIDTH, hidden),
    }
    if experts:
        norms |= {"attn_q_norm": depth, "attn_k_norm": depth}

    # With no output matrix, the embeddings serve as that too.
    writer.add_tensor("token_embd.weight", random(len(fields["tokenizer.ggml.tokens"].data), WIDTH))
    writer.add_tensor("output_norm.weight", np.ones(WIDTH, np.float32))
    for layer in range(layers):
        for name, size in norms.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(size, np.float32))
        for name, shape in matrices.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", random(*shape))
        if experts:
            router = random(experts, WIDTH).astype(np.float32)
            writer.add_tensor(f"blk.{layer}.ffn_gate_inp.weight", router)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in KINDS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
