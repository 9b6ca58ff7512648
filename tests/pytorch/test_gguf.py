"""GGUF files as transformers models."""

import gguf
import numpy as np
import pytest
import samebit
import torch
import transformers
from architectures import SIZES
from gguf import GGMLQuantizationType as Type
from networks import TOKENS, forbid_unpacking
from samebit.torch import convert, load, report, save

ROPE = {"rope_type": "default", "rope_theta": 500.0}
YARN = ROPE | {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 80}
LLAMA3 = YARN | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
GEMMA = {"query_pre_attn_scalar": 16, "sliding_window": 4}
GEMMA3_ROPE = {
    "full_attention": ROPE | {"rope_type": "linear", "factor": 8.0},
    "sliding_attention": ROPE | {"rope_theta": 10000.0},
}
# Each with its architecture in GGUF, and its options.
MODELS = {
    "llama": ("llama", {"rope_parameters": LLAMA3, "attention_bias": True, "mlp_bias": True}),
    "mixtral": ("llama", {}),
    "qwen2": ("qwen2", {"rope_parameters": YARN, "tie_word_embeddings": True}),
    "qwen3": ("qwen3", {"head_dim": 32}),
    "qwen3_moe": ("qwen3moe", {"norm_topk_prob": True, "moe_intermediate_size": 32}),
    "gemma": ("gemma", {}),
    "gemma2": ("gemma2", GEMMA | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0}),
    "gemma3_text": ("gemma3", GEMMA | {"rope_parameters": GEMMA3_ROPE, "num_hidden_layers": 6}),
}


def build(name):
    known = vars(transformers.AutoConfig.for_model(name))
    sizes = {key: n for key, n in SIZES.items() if key in known} | {"num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(
        name, **sizes | {"rope_parameters": dict(ROPE)} | MODELS[name][1]
    )
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    for parameter in model.parameters():
        parameter.data += torch.randn(parameter.shape) / 10
    return model.eval()


def write(model, path, kind=Type.F32, without=None, **options):
    """As llama.cpp's converter would, with the gguf package's own names for the tensors."""
    config = model.config
    family = MODELS[config.model_type][0]
    writer = gguf.GGUFWriter(path, family, **options)
    depth = model.model.layers[0].self_attn.head_dim
    rope = config.rope_parameters.get("full_attention", config.rope_parameters)
    for add, value in {
        writer.add_block_count: config.num_hidden_layers,
        writer.add_context_length: config.max_position_embeddings,
        writer.add_embedding_length: config.hidden_size,
        writer.add_feed_forward_length: config.intermediate_size,
        writer.add_head_count: config.num_attention_heads,
        writer.add_head_count_kv: config.num_key_value_heads,
        writer.add_key_length: depth,
        writer.add_layer_norm_rms_eps: config.rms_norm_eps,
        writer.add_rope_freq_base: rope["rope_theta"],
        writer.add_sliding_window: getattr(config, "sliding_window", None),
        writer.add_attn_logit_softcapping: getattr(config, "attn_logit_softcapping", None),
        writer.add_final_logit_softcapping: getattr(config, "final_logit_softcapping", None),
        writer.add_expert_count: getattr(config, "num_local_experts", None),
        writer.add_expert_used_count: getattr(config, "num_experts_per_tok", None),
        writer.add_expert_feed_forward_length: getattr(config, "moe_intermediate_size", None),
    }.items():
        if value:
            add(value)
    if rope["rope_type"] in ("linear", "yarn"):
        writer.add_rope_scaling_type(gguf.RopeScalingType(rope["rope_type"]))
        writer.add_rope_scaling_factor(rope["factor"])
        writer.add_rope_scaling_orig_ctx_len(80)
    elif rope["rope_type"] == "llama3":
        plain = rope["rope_theta"] ** -(torch.arange(0, depth, 2) / depth)
        writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq).numpy())

    arch = next(key for key, text in gguf.MODEL_ARCH_NAMES.items() if text == family)
    names = gguf.get_tensor_name_map(arch, config.num_hidden_layers)
    for name, tensor in model.named_parameters():
        values = tensor.detach().numpy()
        if family == "llama" and ("q_proj" in name or "k_proj" in name):
            values = (
                values.reshape(-1, 2, depth // 2, *values.shape[1:])
                .swapaxes(1, 2)
                .reshape(values.shape)
            )
        if "gemma" in family and "norm" in name:
            values = values + 1
        parts = {name if values.ndim < 3 else f"{name}.weight": values}
        if "gate_up" in name:
            halves = zip(("gate", "up"), np.split(values, 2, 1), strict=True)
            parts = {name.replace("gate_up", part) + ".weight": half for part, half in halves}
        for key, part in parts.items():
            own = kind if part.ndim > 1 and "gate.weight" not in key else Type.F32
            if key != without:
                writer.add_tensor(
                    names.get_name(key, (".weight", ".bias")),
                    gguf.quantize(part.copy(), own),
                    raw_dtype=own,
                )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_a_family_gives_the_original_models_logits(name, tmp_path):
    plain = build(name)
    model = load(write(plain, tmp_path / "model.gguf"))
    assert isinstance(model, type(plain))
    torch.testing.assert_close(model(TOKENS).logits, plain(TOKENS).logits, atol=2e-4, rtol=1e-4)
    assert report(model).outside == {} and not report(model).left_alone


@pytest.mark.parametrize("name", ["mixtral", "qwen3"])
@torch.no_grad()
def test_blocks_stay_as_they_are(name, tmp_path, monkeypatch):
    plain = build(name)
    path = write(plain, tmp_path / "model.gguf", Type.Q5_1)
    expected = convert(plain, {"*.embed_tokens": "q5_1", "*": "q5_1"})(TOKENS).logits
    forbid_unpacking(monkeypatch)
    model = load(path)
    model.set_attn_implementation("eager")
    assert torch.equal(model(TOKENS).logits, expected)
    save(model, tmp_path)
    assert torch.equal(load(tmp_path)(TOKENS).logits, expected)


def test_a_format_that_samebit_cannot_make(tmp_path):
    plain = build("qwen3")
    layer = load(write(plain, tmp_path / "model.gguf", Type.MXFP4)).lm_head
    blocks = gguf.quantize(plain.lm_head.weight.detach().numpy(), Type.MXFP4)
    assert (
        isinstance(layer.weights, samebit.Weights) and (layer.weights.read_rows() == blocks).all()
    )


@torch.no_grad()
def test_any_part_of_a_split_file_opens_the_whole(tmp_path):
    plain = build("llama")
    whole = load(write(plain, tmp_path / "whole.gguf", Type.BF16))
    write(plain, tmp_path / "model.gguf", Type.BF16, split_max_tensors=9)
    parts = sorted(tmp_path.glob("model-*"))
    assert torch.equal(load(parts[1])(TOKENS).logits, whole(TOKENS).logits)
    parts[2].unlink()
    with pytest.raises(FileNotFoundError, match=parts[2].name):
        load(parts[0])


def test_a_file_that_cannot_be_used_says_why(tmp_path):
    plain, path = build("qwen3"), tmp_path / "model.gguf"
    with pytest.raises(ValueError, match=r"model\.gguf: it lacks the tensor output_norm\.weight"):
        load(write(plain, path, without="model.norm.weight"))
    with pytest.raises(ValueError, match="big-endian"):
        load(write(plain, path, endianess=gguf.GGUFEndian.BIG))
    whole = write(plain, path).read_bytes()
    path.write_bytes(whole.replace(b"qwen3", b"rwkv9"))
    with pytest.raises(ValueError, match="architecture is rwkv9, and load knows llama"):
        load(path)
    path.write_bytes(whole.replace(b"rope.freq_base", b"rope.new_thing"))
    with pytest.raises(ValueError, match=r"the setting qwen3\.rope\.new_thing"):
        load(path)
    for length in 0, 3, 30, 300, 2000, len(whole) - 99:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="it is damaged"):
            load(path)
