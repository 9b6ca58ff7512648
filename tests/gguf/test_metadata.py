"""The library reads back the metadata that the gguf package writes."""

import json
import os
import subprocess
from pathlib import Path

import gguf
import numpy as np
import pytest
from gguf import GGUFValueType as Type

PROGRAM = Path(os.environ["SAMEBIT_CLI"]).with_name("print_metadata")
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
SAMPLES = {
    **{name: [int(np.iinfo(name).min), 1, int(np.iinfo(name).max)] for name in INTEGERS},
    "f32": [-1.5, float(np.float32(1e-5)), float("inf"), 2.0**-149],
    "f64": [0.1, -1e300, 5e-324],
    "bool": [True, False],
    "string": [b"", "Ġcafé 日本".encode(), b"a\0b\n", b"\xff\xfe", b"long" * 20_000],
}


def stored_type(name):
    return Type[{"f32": "FLOAT32", "f64": "FLOAT64"}.get(name, name.upper())]


def decoded(name, contents):
    if name == "array":
        return name, [decoded(*item) for item in contents]
    decode = {"string": bytes.fromhex, "f32": float.fromhex, "f64": float.fromhex}.get(name, int)
    return name, decode(contents)


def read(path):
    output = subprocess.run([PROGRAM, path], stdout=subprocess.PIPE, check=True, timeout=60).stdout
    return {key: decoded(*value) for key, value in json.loads(output).items()}


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.mark.parametrize("order", gguf.GGUFEndian)
def test_every_type_is_read_alone_and_in_arrays(tmp_path, order):
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama", endianess=order)
    expected = {"general.architecture": ("string", b"llama")}
    for name, values in SAMPLES.items():
        for i, value in enumerate(values):
            writer.add_key_value(f"{name}.{i}", value, stored_type(name))
            expected[f"{name}.{i}"] = (name, value)
        writer.add_key_value(name, values, Type.ARRAY, stored_type(name))
        expected[name] = ("array", [(name, value) for value in values])
    writer.add_array("nested", [[1, -2], ["a", "bc"], [[0.5], [True]]])
    expected["nested"] = (
        "array",
        [
            ("array", [("int32", 1), ("int32", -2)]),
            ("array", [("string", b"a"), ("string", b"bc")]),
            ("array", [("array", [("f32", 0.5)]), ("array", [("bool", True)])]),
        ],
    )
    writer.add_custom_alignment(64)
    expected["general.alignment"] = ("uint32", 64)
    finish(writer)

    assert list(read(tmp_path / "model.gguf").items()) == list(expected.items())


def test_a_large_vocabulary_is_read_whole(tmp_path):
    tokens = [f"Ġ{i}" * (i % 4) for i in range(262_144)]
    writer = gguf.GGUFWriter(tmp_path / "vocabulary.gguf", "llama")
    writer.add_token_list(tokens)
    finish(writer)

    _, items = read(tmp_path / "vocabulary.gguf")["tokenizer.ggml.tokens"]
    assert [text.decode() for _, text in items] == tokens


@pytest.mark.parametrize("small_first_shard", [False, True])
def test_any_part_of_a_split_model_gives_the_first_ones_metadata(tmp_path, small_first_shard):
    writer = gguf.GGUFWriter(
        tmp_path / "model.gguf", "llama", split_max_tensors=1, small_first_shard=small_first_shard
    )
    writer.add_block_count(30)
    for name in "abc":
        writer.add_tensor(name, np.ones(4, np.float32))
    finish(writer)

    parts = sorted(tmp_path.iterdir())
    assert len(parts) == 3 + small_first_shard
    for path in [*parts, tmp_path]:
        metadata = read(path)
        assert metadata["llama.block_count"] == ("uint32", 30)
        assert metadata["split.no"] == ("uint16", 0)
