"""save and load."""

import os
from pathlib import Path

import networks
import pytest
import safetensors.torch
import torch
from architectures import KIND_OF, build, inputs
from networks import TOKENS
from samebit.torch import convert, load, report, save
from torch import nn

SAMPLE = Path(__file__).parent / "stored/version-1"
X = torch.randn(3, 64)


@pytest.fixture
def file(tmp_path):
    save(convert(networks.mlp(), "q5_0"), tmp_path)
    return tmp_path / "samebit.safetensors"


@pytest.mark.parametrize("name", KIND_OF)
@torch.no_grad()
def test_an_architecture_comes_back_with_its_bits_and_is_never_dense(name, tmp_path, monkeypatch):
    model, given = convert(build(name), "q4_k_m"), inputs(name)
    networks.forbid_unpacking(monkeypatch)
    save(model, tmp_path)
    monkeypatch.delattr(torch, "load")
    loaded = load(tmp_path)
    monkeypatch.undo()
    assert type(loaded) is type(model) and report(loaded) == report(model)
    assert torch.equal(loaded(**given).logits, model(**given).logits)
    assert report(loaded).outside == {}


@pytest.mark.parametrize("format", [None, "q8_0"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@torch.no_grad()
def test_ties_dtypes_and_options_are_kept(tmp_path, dtype, format):
    plain = networks.llama(tie_word_embeddings=True, attn_implementation="eager").to(dtype)
    nn.init.normal_(plain.model.layers[0].input_layernorm.weight)
    plain.generation_config.max_new_tokens = 3
    model = convert(plain, format, skip="*.layers.0", strict=True)
    save(model, tmp_path / "new é/folder")
    loaded = load(str(tmp_path / "new é/folder"))
    assert torch.equal(loaded(TOKENS).logits, model(TOKENS).logits)
    assert torch.equal(loaded.float()(TOKENS).logits, model.float()(TOKENS).logits)
    assert report(loaded).left_alone == report(model).left_alone
    assert loaded.lm_head.weight is loaded.model.embed_tokens.weight
    assert loaded.generate(TOKENS).shape == (2, 10)
    with pytest.raises(RuntimeError, match="is outside"), torch.enable_grad():
        loaded(inputs_embeds=X[None].clone().requires_grad_())


@pytest.mark.parametrize("name", ["llama", "rwkv"])
@torch.no_grad()
def test_a_model_that_changed_its_own_tensors_knows_that_it_has(tmp_path, name):
    rope = {"rope_type": "dynamic", "factor": 9.0, "rope_theta": 100.0}
    plain = networks.llama(rope_parameters=rope, max_position_embeddings=8)
    model = convert(build(name) if name == "rwkv" else plain)
    model(TOKENS.repeat(1, 4))
    save(model, tmp_path)
    assert torch.equal(load(tmp_path)(TOKENS).logits, model(TOKENS).logits)


def test_a_tensor_that_no_file_holds_is_still_reported(file):
    model = networks.mlp()
    model.table = X.sin()
    assert list(report(load(file, model)).outside) == ["table"]


@pytest.mark.parametrize("device", ["cpu", "meta"])
@torch.no_grad()
def test_any_other_model_is_filled(tmp_path, device):
    model = convert(networks.mlp(), "iq4_nl")
    save(model, tmp_path)
    with pytest.raises(ValueError, match="needs a model to fill"):
        load(tmp_path)
    with torch.device(device):
        empty = networks.mlp()
    assert load(tmp_path, empty) is empty and torch.equal(empty(X), model(X))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: networks.mlp(bias=False), "no place for its 0.bias and 1 more"),
        (lambda: networks.mlp().append(nn.LayerNorm(40, bias=False)), "lacks the model's 3.weight"),
        (lambda: networks.mlp()[:2].append(nn.Linear(96, 7)), r"2.weight has shape \(40, 96\)"),
    ],
)
def test_a_model_that_does_not_fit_is_left_as_it_was(file, other, message):
    model = other()
    before = list(map(id, model.parameters()))
    with pytest.raises(ValueError, match=message):
        load(file, model)
    assert list(map(id, model.parameters())) == before and type(model) is nn.Sequential


def test_every_damaged_byte_and_every_cut_is_noticed(file):
    whole = file.read_bytes()
    header = 8 + len(whole[8 : 8 + int.from_bytes(whole[:8], "little")].rstrip())
    for at in [*range(header), *range(header + 8, len(whole), 97)]:
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            file.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"samebit\.safetensors: "):
                load(file, networks.mlp())


def test_a_newer_file_and_a_plain_one_are_named(file):
    file.write_bytes(file.read_bytes().replace(b'"samebit_version":"1"', b'"samebit_version":"2"'))
    with pytest.raises(ValueError, match="version 2, and needs a newer samebit"):
        load(file)
    safetensors.torch.save_file({"x": X}, file)
    with pytest.raises(ValueError, match="save did not write it"):
        load(file.parent)


def test_the_file_has_the_usual_permissions(file):
    file.with_name("other").touch()
    assert file.stat().st_mode == file.with_name("other").stat().st_mode


def test_a_save_that_fails_leaves_the_earlier_file(file, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    before = file.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        save(convert(networks.mlp()), file.parent)
    assert list(file.parent.iterdir()) == [file] and file.read_bytes() == before


@torch.no_grad()
def test_a_file_of_the_first_version_keeps_its_bits():
    expected = safetensors.torch.load_file(SAMPLE / "logits.safetensors")["logits"]
    assert torch.equal(load(SAMPLE)(TOKENS[:1, :3]).logits, expected)
