"""Writes a GGUF model with random weights.

Usage: random_model.py 1b|8b|experts TYPE VOCABULARY.gguf OUTPUT.gguf

`1b` has the shapes of Llama 3.2 1B, and `8b` those of two layers of Llama 3 8B. `experts` has those
of eight layers of Qwen3-30B-A3B, with 32 of its 128 experts. All matrices are of the one TYPE.
"""

import sys
from functools import cache
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

HEADS = 32
USED_EXPERTS = 8
SIZE = 0.02
# The architecture, the layers, the width, a head's depth, the cache's heads, the MLP's width and
# the experts.
KINDS = {
    "1b": ("llama", 16, 2048, 64, 8, 8192, 0),
    "8b": ("llama", 2, 4096, 128, 8, 14336, 0),
    "experts": ("qwen3moe", 8, 2048, 128, 4, 768, 32),
}


@cache
def blocks(type: Type) -> NDArray[np.uint8]:
    """Random bytes, of which those blocks are kept whose weights have about the usual size."""
    weights, size = gguf.GGML_QUANT_SIZES[type]
    drawn = np.random.default_rng(1).integers(0, 256, (2**24 // weights, size), np.uint8)
    with np.errstate(all="ignore"):
        largest = np.abs(gguf.quants.dequantize(drawn, type)).max(axis=1)
    kept: NDArray[np.uint8] = drawn[(largest > SIZE / 8) & (largest < SIZE * 4)]
    return kept


@cache
def random(type: Type, *shape: int) -> NDArray[Any]:
    """Tensors of one shape have the same values, but each has its own place in the file."""
    generator = np.random.default_rng(shape)
    if type == Type.F16:
        values = generator.standard_normal(shape, np.float32)
        values *= SIZE
        return values.astype(np.float16)
    count = (*shape[:-1], shape[-1] // gguf.GGML_QUANT_SIZES[type][0])
    chosen = generator.integers(0, len(blocks(type)), count, np.int32)
    rows: NDArray[np.uint8] = blocks(type)[chosen].reshape(*shape[:-1], -1)
    return rows


def main(kind: str, type_name: str, vocabulary: str, output: str) -> None:
    architecture, layers, width, depth, kv_heads, hidden, experts = KINDS[kind]
    type = Type[type_name.upper()]
    writer = gguf.GGUFWriter(output, architecture)
    writer.add_block_count(layers)
    writer.add_context_length(16384)
    writer.add_embedding_length(width)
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

    norms = {"attn_norm": width, "ffn_norm": width}
    stack, suffix = ((experts,), "_exps") if experts else ((), "")
    matrices = {
        "attn_q": (HEADS * depth, width),
        "attn_k": (kv_heads * depth, width),
        "attn_v": (kv_heads * depth, width),
        "attn_output": (width, HEADS * depth),
        f"ffn_gate{suffix}": (*stack, hidden, width),
        f"ffn_up{suffix}": (*stack, hidden, width),
        f"ffn_down{suffix}": (*stack, width, hidden),
    }
    if experts:
        norms |= {"attn_q_norm": depth, "attn_k_norm": depth}

    # With no output matrix, the embeddings serve as that too. An 8B model has both.
    words = len(fields["tokenizer.ggml.tokens"].data)
    writer.add_tensor("token_embd.weight", random(type, words, width), raw_dtype=type)
    if kind == "8b":
        writer.add_tensor("output.weight", random(type, words, width), raw_dtype=type)
    writer.add_tensor("output_norm.weight", np.ones(width, np.float32))
    for layer in range(layers):
        for name, size in norms.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(size, np.float32))
        for name, shape in matrices.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", random(type, *shape), raw_dtype=type)
        if experts:
            router = random(Type.F16, experts, width).astype(np.float32)
            writer.add_tensor(f"blk.{layer}.ffn_gate_inp.weight", router)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) != 5 or sys.argv[1] not in KINDS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
