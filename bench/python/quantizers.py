"""Compares samebit's quantizers with ggml's on a real model's weights, each on one thread.

Usage: quantizers.py LIBGGML-BASE. That library has the function that llama-quantize calls.
"""

import ctypes
import statistics
import sys
import time

import gguf
import numpy as np
import samebit
import transformers
from numpy.typing import NDArray

FORMATS = ["q4_1", "q5_0", "q5_1", "q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs"]
MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2"]
ROUNDS = 3


def matrices() -> list[NDArray[np.float32]]:
    """The first, a middle and the last of each model's matrices that every format can hold."""
    chosen = []
    for name in MODELS:
        weights = transformers.AutoModel.from_pretrained(name).float().state_dict().values()
        fitting = [w.numpy() for w in weights if w.ndim == 2 and w.shape[1] % 256 == 0]
        chosen += [fitting[0], fitting[len(fitting) // 2], fitting[-1]]
    return chosen


def compare(ggml: ctypes.CDLL, format: str, w: NDArray[np.float32]) -> tuple[float, float]:
    """samebit's error and speed, over ggml's."""
    kind, runtime = gguf.GGMLQuantizationType[format.upper()], samebit.Runtime(threads=1)
    blocks = np.zeros(gguf.quant_shape_to_byte_shape(w.shape, kind), np.uint8)
    sizes = [ctypes.c_int64(size) for size in (0, *w.shape)]
    speeds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        ggml.ggml_quantize_chunk(int(kind), w.ctypes, blocks.ctypes, *sizes, None)
        middle = time.perf_counter()
        ours = samebit.pack(w, format, runtime=runtime)
        speeds.append((middle - start) / (time.perf_counter() - middle))
    errors = [
        np.linalg.norm(each.dequantize() - w) for each in (ours, samebit.from_gguf(blocks, kind))
    ]
    return float(errors[0] / errors[1]), statistics.median(speeds)


def main(library: str) -> None:
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    ggml, weights = ctypes.CDLL(library), matrices()
    print("| Format | Error over ggml's | Speed over ggml's |\n|---|---|---|")
    for format in FORMATS:
        errors, speeds = zip(*(compare(ggml, format, w) for w in weights), strict=True)
        cells = f"{min(errors):.3f} to {max(errors):.3f} | {min(speeds):.1f} to {max(speeds):.1f}"
        print(f"| {format} | {cells} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
