"""Compresses a text with a language model, which works only if the model's bits never change.

Usage: compress.py compress|decompress INPUT OUTPUT

Compressing takes the probabilities of all the tokens from one batched pass. Decompressing needs
them a token at a time, perhaps on another machine, and one different bit can derail it. The model
comes from huggingface.co.
"""

import struct
import sys
import zlib
from pathlib import Path
from typing import Any

import samebit.torch
import torch
import transformers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = 256  # Each run of this many tokens is one row of the batch.
MOST_TOKENS = 16 * WINDOW  # Their logits take 0.8 GB.
HEADER = struct.Struct("<II")  # The number of tokens, and the text's CRC-32.


def edges_of(logits: torch.Tensor) -> torch.Tensor:
    """Token t owns the integers from edges[t] up to edges[t + 1], as many as it is probable."""
    with samebit.torch.exact(strict=True):
        counts = (logits.softmax(-1) * 2**30).long() + 1
    return torch.cat([counts.new_zeros(1), counts.cumsum(0)])


def compress(model: Any, tokenizer: Any, data: bytes) -> bytes:
    text = data.decode()
    tokens = tokenizer.encode(text)
    if len(tokens) > MOST_TOKENS:
        raise ValueError(f"it has {len(tokens)} tokens, and this example takes {MOST_TOKENS}")
    if tokenizer.decode(tokens) != text:
        raise ValueError("it has characters that the model's tokenizer loses")
    # The code is one integer, as in asymmetric numeral systems. It is read last in, first out.
    code = 0
    if tokens:
        rows = torch.nn.utils.rnn.pad_sequence(
            list(torch.split(torch.tensor(tokens), WINDOW)), True
        )
        inputs = torch.nn.functional.pad(rows[:, :-1], (1, 0), value=tokenizer.bos_token_id)
        logits = model(inputs, use_cache=False).logits.flatten(0, 1)
        for place, token in reversed(list(enumerate(tokens))):
            low, high, total = edges_of(logits[place])[[token, token + 1, -1]].tolist()
            rounds, rest = divmod(code, high - low)
            code = rounds * total + low + rest
    digits = code.to_bytes((code.bit_length() + 7) // 8, "little")
    return HEADER.pack(len(tokens), zlib.crc32(data)) + digits


def decompress(model: Any, tokenizer: Any, data: bytes) -> bytes:
    if len(data) < HEADER.size or HEADER.unpack_from(data)[0] > MOST_TOKENS:
        raise ValueError("this program did not write it")
    count, crc = HEADER.unpack_from(data)
    code, tokens = int.from_bytes(data[HEADER.size :], "little"), []
    for place in range(count):
        if place % WINDOW == 0:
            token, cache = tokenizer.bos_token_id, transformers.DynamicCache()
        edges = edges_of(model(torch.tensor([[token]]), past_key_values=cache).logits[0, 0])
        rounds, slot = divmod(code, int(edges[-1]))
        token = int(torch.searchsorted(edges, slot, right=True)) - 1
        low, high = edges[token : token + 2].tolist()
        code = rounds * (high - low) + slot - low
        tokens.append(token)
    text: bytes = tokenizer.decode(tokens).encode()
    if zlib.crc32(text) != crc:
        raise ValueError("it is damaged")
    return text


def main(verb: str, source: Path, target: Path) -> None:
    data = source.read_bytes()
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    samebit.torch.convert(model, "q4_k_m", strict=True)
    with torch.inference_mode():
        result = (compress if verb == "compress" else decompress)(model, tokenizer, data)
    target.write_bytes(result)
    where = f"lane {samebit.Runtime().lane}, {torch.get_num_threads()} threads"
    print(f"{source}, {len(data)} bytes -> {target}, {len(result)} bytes ({where})")


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("compress", "decompress"):
        sys.exit(__doc__)
    try:
        main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    except (OSError, ValueError) as error:
        sys.exit(f"{sys.argv[2]}: {error}")
