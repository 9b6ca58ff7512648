"""Models of several files, and files of other kinds that hold models."""

import gzip
import json
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import save_file

INDEX = "model.safetensors.index.json"
SHARDS = [f"model-0000{i}-of-00003.safetensors" for i in (1, 2, 3)]
PARTS = [f"m-0000{i}-of-00003.gguf" for i in (1, 2, 3)]
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


@pytest.fixture
def tensors(samebit, random):
    np.save("eye", np.eye(32, dtype=np.float32))
    return {name: random((3, 32)) for name in ["a", "b:0", "é"]}


@pytest.fixture
def expect_model(samebit, tensors):
    def expect(path, kind):
        listed = samebit.json("info", path)
        assert (listed["kind"], [t["name"] for t in listed["tensors"]]) == (kind, list(tensors))
        for name, array in tensors.items():
            assert_array_equal(samebit.result("matmul", f"{path}:{name}", "eye.npy"), array)

    return expect


def save_index(weight_map):
    index = {"metadata": {"total_size": 1, "weight_map": [{}]}, "weight_map": weight_map}
    Path("st", INDEX).write_text(json.dumps(index, indent=2))


@pytest.fixture
def sharded(tensors):
    """The folder `st`, as transformers saves a model."""
    Path("st").mkdir()
    for shard, (name, array) in zip(SHARDS, tensors.items(), strict=True):
        save_file({name: array}, f"st/{shard}")
    save_index(dict(zip(tensors, SHARDS, strict=True)))
    Path("st/config.json").write_text('{"model_type": "llama"}')


@pytest.fixture
def split(tensors, save_gguf):
    """The folder `gg`, with a part for each tensor."""
    Path("gg").mkdir()
    save_gguf("gg/m.gguf", tensors, split_max_tensors=1)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"small_first_shard": True},
        {"endianess": gguf.GGUFEndian.BIG},
        {"alignment": 4},
        {"alignment": 4096},
    ],
)
def test_any_part_of_a_split_gguf_opens_all(tensors, save_gguf, expect_model, options):
    Path("gg").mkdir()
    save_gguf("gg/m.gguf", tensors, split_max_tensors=1, **options)
    parts = list(Path("gg").iterdir())
    assert len(parts) >= 3
    for path in [*parts, "gg"]:
        expect_model(path, "gguf")


def test_an_index_or_a_folder_opens_all_shards(samebit, sharded, expect_model):
    Path("st/._model.safetensors").write_bytes(b"\0\5\x16\7")
    Path("st/pytorch_model.bin").write_bytes(LFS_POINTER)
    for path in [f"st/{INDEX}", "st", "st/"]:
        expect_model(path, "safetensors")
    assert [t["name"] for t in samebit.json("info", f"st/{SHARDS[1]}")["tensors"]] == ["b:0"]

    text = Path("st", INDEX).read_text()
    Path("st", INDEX).write_text(f"\n{text}", encoding="utf-8-sig", newline="\r\n")
    Path("st", INDEX).rename("st/model.safetensors.index.fp16.json")
    expect_model("st", "safetensors")
    Path("st/model.safetensors.index.fp16.json").unlink()
    expect_model("st", "safetensors")


def test_a_folder_with_one_file(tensors, expect_model):
    Path("st").mkdir()
    save_file(tensors, "st/model.safetensors")
    expect_model("st", "safetensors")
    save_index(dict.fromkeys(tensors, "model.safetensors"))
    expect_model("st", "safetensors")


@pytest.mark.parametrize(
    ("path", "kind"), [(f"st/{INDEX}", "safetensors"), (f"gg/{PARTS[1]}", "gguf")]
)
def test_links_as_in_the_hugging_face_cache(sharded, split, expect_model, path, kind):
    snapshot = Path("cache/snapshots/0a1b")
    for folder in [snapshot, Path("cache/blobs"), Path("cache/refs")]:
        folder.mkdir(parents=True)
    Path("cache/refs/main").write_text(snapshot.name)
    for number, file in enumerate(Path(path).parent.iterdir()):
        file.rename(f"cache/blobs/{number}")
        (snapshot / file.name).symlink_to(f"../../blobs/{number}")
    entry = snapshot / Path(path).name
    Path("current").symlink_to(entry)
    for way in [entry, snapshot, "cache", "current"]:
        expect_model(way, kind)


@pytest.mark.parametrize("path", ["st", f"gg/{PARTS[2]}"])
def test_linear_and_bench_take_a_whole_model(samebit, sharded, split, tensors, path):
    assert_array_equal(samebit.result("linear", "eye.npy", f"{path}:a"), tensors["a"].T)
    timed = samebit.json("bench", "--model", path, "--format", "f32", "-m", 1, "--reps", 1)
    assert [matrix["name"] for matrix in timed["matrices"]] == list(tensors)


def test_a_shard_that_is_missing_or_damaged_is_named(samebit, sharded, split):
    for entry, shard in [
        (f"st/{INDEX}", Path("st", SHARDS[1])),
        (f"gg/{PARTS[0]}", Path("gg", PARTS[1])),
    ]:
        for contents, cause in [
            (shard.read_bytes()[:-40], "the file is cut off"),
            (LFS_POINTER, "this is a Git LFS pointer"),
            (Path("eye.npy").read_bytes(), "this should be a"),
        ]:
            shard.write_bytes(contents)
            for path in [entry, shard.parent]:
                assert f"{shard.name}: {cause}" in samebit.refusal("info", path)
        shard.unlink()
        assert f"{shard.name}: cannot open: No such file" in samebit.refusal("info", entry)
    Path("st", INDEX).unlink()
    for folder in ["st", "gg"]:
        assert "one of 3 shards, and shard 2 is missing" in samebit.refusal("info", folder)


def test_parts_that_do_not_belong_together(samebit, split, tensors, save_gguf):
    def refusal_with(second_part):
        shutil.copy(second_part, f"gg/{PARTS[1]}")
        return samebit.refusal("info", "gg")

    a = tensors["a"]
    save_gguf("whole.gguf", tensors)
    save_gguf("same.gguf", {"x": a, "a": a, "y": a}, split_max_tensors=1)
    save_gguf("more.gguf", dict.fromkeys("uvwxy", a), split_max_tensors=2)
    save_gguf("uneven.gguf", {"x": a, "y": a, "z": a}, split_max_tensors=2, small_first_shard=True)
    assert "but it is part 1 of 3" in refusal_with(f"gg/{PARTS[0]}")
    assert "but it is a whole model" in refusal_with("whole.gguf")
    assert "of a split model with 5 tensors" in refusal_with("more-00002-of-00003.gguf")
    assert "they hold 4 tensors, and should hold 3" in refusal_with("uneven-00002-of-00003.gguf")
    assert f"called 'a', in {PARTS[0]} and {PARTS[1]}" in refusal_with("same-00002-of-00003.gguf")

    shutil.copy(f"gg/{PARTS[2]}", "renamed.gguf")
    assert "must end in -00003-of-00003.gguf" in samebit.refusal("info", "renamed.gguf")
    shutil.copy("whole.gguf", f"gg/{PARTS[0]}")
    assert "its header does not say so" in samebit.refusal("info", "gg")


@pytest.mark.parametrize(
    ("weight_map", "cause"),
    [
        ({"a": SHARDS[1]}, f"puts tensor 'a' in {SHARDS[1]}, which does not hold it"),
        ({"a": SHARDS[0], "b:0": "both"}, f"two tensors are called 'a', in both and {SHARDS[0]}"),
        ({"a": f"x/../../st/{SHARDS[0]}"}, "not a file in its folder"),
        ({"a": "/absent"}, "not a file in its folder"),
        ({"a": ""}, "not a file in its folder"),
        ({"a": f"{SHARDS[0]}\0"}, "a null"),
        ({"a": INDEX}, "should be a safetensors file"),
        ({"a": None}, "no shard's name for tensor 'a'"),
        ({"a": {"a": SHARDS[0]}}, "no shard's name for tensor 'a'"),
        ([SHARDS[0]], "not an object"),
        ({}, "no weight_map"),
    ],
)
def test_an_index_that_is_wrong(samebit, sharded, tensors, weight_map, cause):
    save_file(tensors, "st/both")
    save_index(weight_map)
    assert cause in samebit.refusal("info", f"st/{INDEX}")


def test_json_that_is_no_index(samebit, sharded):
    assert "name the model's folder" in samebit.refusal("info", "st/config.json")
    text = Path("st", INDEX).read_text()
    Path("st", INDEX).write_text(text, encoding="utf-16")
    assert "save it as UTF-8" in samebit.refusal("info", "st")
    Path("st", INDEX).write_text(text[:-1])
    assert f"{INDEX}: the index is not valid JSON" in samebit.refusal("info", "st")
    Path("st", INDEX).write_text(f"// A comment\n{text}")
    assert "not valid JSON: parse error at line 1" in samebit.refusal("info", f"st/{INDEX}")
    os.truncate(f"st/{INDEX}", 100_000_001)
    assert "the limit is 100000000" in samebit.run("info", "st").stderr


def test_a_folder_with_several_models_or_none(samebit, sharded, split, tensors):
    save_file(tensors, "st/consolidated.safetensors")
    for part in PARTS:
        Path("gg", part).rename(f"st/{part}")
    choices = f"3 models, so name one of them: {INDEX}, consolidated.safetensors, {PARTS[0]}"
    assert samebit.refusal("info", "st").endswith(choices)
    assert "holds no .safetensors or .gguf file" in samebit.refusal("info", "gg")
    save_pytorch_zip("gg/pytorch_model.bin")
    assert "pytorch_model.bin: this is a PyTorch checkpoint" in samebit.refusal("info", "gg")


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_a_bf16_npy_from_ml_dtypes(samebit, tensors, byte_order, order):
    array = tensors["a"].astype(ml_dtypes.bfloat16)
    bits = array.view("u2").astype(f"{byte_order}u2", order=order)
    np.save("a", bits.view(array.dtype.newbyteorder(byte_order)))
    assert samebit.json("info", "a.npy")["tensors"][0]["type"] == "bf16"
    assert_array_equal(samebit.result("matmul", "a.npy", "eye.npy"), array.astype(np.float32))


@pytest.mark.parametrize(
    ("dtype", "advice"),
    [
        ("V2", "view(ml_dtypes.bfloat16)"),
        (ml_dtypes.float8_e4m3fn, "astype(numpy.float32)"),
        (ml_dtypes.float8_e5m2, "astype(numpy.float32)"),
    ],
)
def test_a_npy_that_has_lost_its_type(samebit, dtype, advice):
    np.save("a", np.zeros((2, 2), dtype))
    assert advice in samebit.refusal("matmul", "a.npy", "a.npy", "-o", "d.npy")


def save_zip(path, member):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, pickle.dumps({}))


def save_pytorch_zip(path):
    save_zip(path, "pytorch_model/data.pkl")


def save_with(save):
    def write(path):
        with open(path, "wb") as file:
            save(file, w=np.ones(2))

    return write


def holding(contents):
    return lambda path: Path(path).write_bytes(contents)


PYTORCH_MAGIC = 0x1950A86A20F9469CFC6C


@pytest.mark.parametrize(
    ("save", "what", "advice"),
    [
        (save_with(np.savez), "a NumPy .npz archive", "numpy.save"),
        (save_with(np.savez_compressed), "a NumPy .npz archive", "numpy.save"),
        (save_pytorch_zip, "a PyTorch checkpoint", "safetensors.torch"),
        (holding(pickle.dumps(PYTORCH_MAGIC, 2)), "a PyTorch checkpoint", "safetensors.torch"),
        (holding(pickle.dumps(PYTORCH_MAGIC, 4)), "a PyTorch checkpoint", "safetensors.torch"),
        (holding(pickle.dumps(np.ones(2))), "a Python pickle", "safetensors"),
        (lambda path: save_zip(path, "model.gguf"), "a zip archive", "unpack"),
        (holding(gzip.compress(b"GGUF")), "a compressed file", "unpack"),
        (holding(b"\x89HDF\r\n\x1a\n"), "an HDF5 file", "safetensors"),
        (holding(b"\x08\x08\x12\x07pytorch"), "an ONNX model", "safetensors"),
        (holding(b"tjgg\3\0\0\0"), "a GGML model", "GGUF"),
        (holding(LFS_POINTER), "a Git LFS pointer", "git lfs pull"),
    ],
)
def test_another_kind_of_file_is_named_and_never_replaced(samebit, tensors, save, what, advice):
    save("file")
    reason, remedy = samebit.refusal("linear", "eye.npy", "file:w", "-o", "y.npy").split("; ")
    assert f"file: this is {what}" in reason
    assert advice in remedy
    assert f"write over {what}" in samebit.refusal("linear", "eye.npy", "eye.npy", "-o", "file")
