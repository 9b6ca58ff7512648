"""The promise on pretrained models, which come from huggingface.co."""

import copy
import functools
import os
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from another_cpu import ENVIRONMENT, on_another_cpu
from samebit.torch import convert, load, report, save
from sentence_transformers import SentenceTransformer

ROOT = Path(__file__).parents[2]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
LOADERS = {
    SMOLLM: transformers.AutoModelForCausalLM,
    "distilbert/distilgpt2": transformers.AutoModelForCausalLM,
    "google-t5/t5-small": transformers.AutoModelForSeq2SeqLM,
    "openai/whisper-tiny": transformers.AutoModelForSpeechSeq2Seq,
    "google/vit-base-patch16-224": transformers.AutoModelForImageClassification,
}
DECODERS = list(LOADERS)[:2]
KINDS = [(torch.float32, None), (torch.bfloat16, None), (torch.float32, "q8_0")]
TEXT = (ROOT / "LICENSE").read_text()
IDS = torch.arange(12)[None] * 811 % 9000 + 300


def pretrained(name, dtype=torch.float32, **options):
    return LOADERS[name].from_pretrained(name, dtype=dtype, **options)


def inputs(name, dtype):
    """A batch of two."""

    def noise(*shape):
        return torch.from_numpy(np.random.default_rng(1).normal(size=(2, *shape))).to(dtype)

    ids = torch.cat([IDS, IDS.flip(1)])
    if "vit" in name:
        return {"pixel_values": noise(3, 224, 224)}
    if "whisper" in name:
        return {"input_features": noise(80, 3000), "decoder_input_ids": ids}
    return {"input_ids": ids} | ({"decoder_input_ids": ids} if "t5" in name else {})


@pytest.mark.parametrize(("dtype", "format"), KINDS)
@pytest.mark.parametrize("name", LOADERS)
@torch.inference_mode()
def test_neither_the_batch_nor_the_cache_changes_a_bit(name, dtype, format):
    model, given = pretrained(name, dtype), inputs(name, dtype)
    alone = {key: x[1:] for key, x in given.items()}
    expected = model(**alone).logits if (dtype, format) == KINDS[0] else None
    output = convert(model, format, strict=True)(**alone)
    assert torch.equal(model(**given).logits[1:], output.logits)
    if expected is not None:
        assert (output.logits - expected).norm() < 1e-4 * expected.norm()
    if "vit" not in name:
        key, cache = list(alone)[-1], None
        encoded = (
            {} if name in DECODERS else {"encoder_outputs": [output.encoder_last_hidden_state]}
        )
        for part in slice(9), slice(9, 10), slice(10, 12):
            step = model(**{key: alone[key][:, part]}, **encoded, past_key_values=cache)
            assert torch.equal(step.logits, output.logits[:, part])
            cache = step.past_key_values
    assert report(model).outside == {}


@pytest.mark.parametrize("way", ["sdpa", "eager"])
@pytest.mark.parametrize("name", [*DECODERS, "google-t5/t5-small"])
@torch.inference_mode()
def test_nor_does_padding_on_either_side(name, way):
    model = convert(pretrained(name, attn_implementation=way), "q8_0", strict=True).base_model
    model = model if name in DECODERS else model.encoder
    for before, after in (250, 0), (0, 250):
        mask = torch.nn.functional.pad(torch.ones_like(IDS), (before, after))
        given = {"position_ids": (mask.cumsum(1) - 1).clamp(min=0)} if name in DECODERS else {}
        states = model(torch.nn.functional.pad(IDS, (before, after)), attention_mask=mask, **given)[
            0
        ]
        assert torch.equal(states[:, before : before + 12], model(IDS)[0])


def embeddings(dtype, format, texts):
    model = SentenceTransformer(MINILM, device="cpu").to(dtype)
    model.max_seq_length = 512
    found = convert(model, format, strict=True).encode(texts, convert_to_tensor=True)
    assert report(model).outside == {}
    return found


@pytest.mark.parametrize(("dtype", "format"), KINDS)
def test_a_sentence_has_one_embedding(dtype, format):
    alone = embeddings(dtype, format, [TEXT[:80]])
    assert torch.equal(embeddings(dtype, format, [TEXT * 2, TEXT[:80], "Yes."])[1:2], alone)


@torch.inference_mode()
def shallow_outputs():
    """One layer of each stack is all that the portable lane has time for."""
    found = {MINILM: embeddings(torch.float32, "q8_0", [TEXT[:80]])}
    for name in LOADERS:
        model = pretrained(name)
        for module in model.modules():
            if isinstance(module, torch.nn.ModuleList) and not isinstance(module[0], T5_PARTS):
                del module[1:]
        given = {
            key: x[:1, :4] if x.ndim == 2 else x[:1]
            for key, x in inputs(name, torch.float32).items()
        }
        found[name] = convert(model, strict=True)(**given).logits
    return found


T5_PARTS = transformers.models.t5.modeling_t5.T5LayerSelfAttention


def test_nor_does_the_cpu():
    here, there = shallow_outputs(), on_another_cpu(shallow_outputs)
    assert [name for name in here if not torch.equal(here[name], there[name])] == []


@torch.inference_mode()
def test_four_bits_cost_little_and_are_saved_as_they_are(tmp_path):
    plain = pretrained(SMOLLM)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM)
    ids = tokenizer((ROOT / "docs/numerics.md").read_text(), return_tensors="pt").input_ids[:, :512]
    model = convert(copy.deepcopy(plain), "q4_k_m")
    logits = model(ids).logits
    divergence = functools.partial(
        torch.nn.functional.kl_div, reduction="batchmean", log_target=True
    )
    assert divergence(logits[0].log_softmax(-1), plain(ids).logits[0].log_softmax(-1)) < 0.07
    save(model, tmp_path)
    assert (
        sum(file.stat().st_size for file in tmp_path.iterdir())
        < 1.01 * report(model).nbytes
        < 115e6
    )
    loaded = load(tmp_path)
    assert torch.equal(loaded(ids).logits, logits)
    assert torch.equal(*(each.generate(IDS, max_new_tokens=3) for each in (model, loaded)))


def test_a_text_is_compressed_at_once_and_decompressed_by_steps_on_another_cpu(tmp_path):
    def run(*words, **variables):
        command = [sys.executable, ROOT / "examples/python/compress.py", *words]
        subprocess.run(command, cwd=tmp_path, env=os.environ | variables, check=True)

    text = "The ferry leaves the harbour at six,\r\nunless the café is open.".encode()
    (tmp_path / "text").write_bytes(text)
    run("compress", "text", "small", OMP_NUM_THREADS="2")
    run("decompress", "small", "again", **ENVIRONMENT)
    assert (tmp_path / "again").read_bytes() == text
    assert (tmp_path / "small").stat().st_size < len(zlib.compress(text)) / 2
