"""Writes small files of each kind, with their own libraries, for the fuzzer to start from."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors.numpy


def main(root):
    for kind in ("npy", "safetensors", "gguf", "index"):
        (root / kind).mkdir(parents=True, exist_ok=True)
    values = np.arange(12).reshape(2, 3, 2)
    arrays = {code: values.astype(code) for code in ("f4", "f2", "f8", "i1", "i4", "i8")}
    others = [values.astype(">f4"), values.astype("f4").T, np.float32(1), np.zeros((0, 3), "?")]
    for number, array in enumerate([*arrays.values(), *others]):
        np.save(root / f"npy/{number}.npy", array)
    safetensors.numpy.save_file(arrays, root / "safetensors/all", metadata={"format": "np"})
    safetensors.numpy.save_file({"é": arrays["f4"]}, root / "safetensors/one")
    index = {"metadata": {"total_size": 48}, "weight_map": {"a": "one", "b": "more/two"}}
    (root / "index/json").write_text(json.dumps(index))

    for order in gguf.GGUFEndian:
        writer = gguf.GGUFWriter(root / f"gguf/{order.name}", "llama", endianess=order)
        writer.add_custom_alignment(8)
        writer.add_uint16(gguf.Keys.Split.LLM_KV_SPLIT_COUNT, 1)
        for kind in gguf.GGUFValueType:
            if kind.name not in ("STRING", "ARRAY"):
                writer.add_key_value(kind.name, [1, 0], gguf.GGUFValueType.ARRAY, kind)
        writer.add_token_list(["a", "b"])
        writer.add_array("nested", [[1, 2], [3]])
        writer.add_tensor("floats", arrays["f2"])
        for name in ("Q4_0", "IQ4_XS", "Q2_K"):
            kind = gguf.GGMLQuantizationType[name]
            blocks = np.ones((2, 1, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
            writer.add_tensor(name, blocks, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
