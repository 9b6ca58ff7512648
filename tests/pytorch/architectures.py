"""Tiny random transformers models."""

import torch
import transformers
from networks import TOKENS

# Each config takes those that it has.
SIZES = {
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "embedding_size", "dim"], 64),
    **dict.fromkeys(["word_embed_proj_dim", "attention_hidden_size", "pooler_hidden_size"], 64),
    **dict.fromkeys(["intermediate_size", "ffn_dim", "d_ff", "hidden_dim", "n_inner"], 96),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "intermediate_size_mlp"], 96),
    **dict.fromkeys(["moe_intermediate_size", "shared_expert_intermediate_size"], 48),
    **dict.fromkeys(["num_hidden_layers", "encoder_layers", "decoder_layers"], 2),
    **dict.fromkeys(["num_decoder_layers", "num_experts_per_tok"], 2),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads"], 4),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 4),
    **dict.fromkeys(["num_experts", "num_local_experts", "n_routed_experts"], 4),
    **dict.fromkeys(["head_dim", "d_kv", "kv_channels", "rotary_dim", "patch_size"], 16),
    **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"], 1),
    "vocab_size": 99,
    "max_position_embeddings": 320,
    "max_seq_len": 320,
    "max_target_positions": 320,
    "image_size": 32,
}
SPECIAL = {
    "deepseek_v3": {
        "first_k_dense_replace": 1,
        "n_group": 1,
        "topk_group": 1,
        "kv_lora_rank": 32,
        "q_lora_rank": 32,
        "qk_rope_head_dim": 16,
        "qk_nope_head_dim": 16,
        "v_head_dim": 16,
    },
    "gpt_neo": {"attention_types": [[["global", "local"], 1]]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "rwkv": {"rescale_every": 1},
    "whisper": {"max_source_positions": 8, "num_mel_bins": 8},
}
KINDS = {
    "AutoModelForCausalLM": """bloom codegen cohere deepseek_v3 falcon gemma gemma2 gemma3_text
        glm4 gpt2 gpt_bigcode gpt_neo gpt_neox gpt_oss gptj granite granitemoe jamba jetmoe llama
        llama4_text mamba mistral mixtral mpt olmo2 olmoe opt phi phi3 qwen2 qwen2_moe qwen3
        qwen3_moe rwkv stablelm starcoder2""",
    "AutoModelForMaskedLM": "albert bert deberta-v2 distilbert electra modernbert mpnet roberta",
    "AutoModelForSeq2SeqLM": "bart t5",
    "AutoModelForSpeechSeq2Seq": "whisper",
    "AutoModelForImageClassification": "dinov2 vit",
}
KIND_OF = {name: kind for kind, names in KINDS.items() for name in names.split()}


def build(name, **options):
    default = transformers.AutoConfig.for_model(name)
    known = {*vars(default), *default.attribute_map}
    sizes = {default.attribute_map.get(key, key): n for key, n in SIZES.items() if key in known}
    config = type(default)(**sizes | SPECIAL.get(name, {}))
    model = getattr(transformers, KIND_OF[name]).from_config(config, **options).eval()
    for parameter in model.parameters():  # Biases start as zeros, which would hide their loss.
        parameter.data += torch.randn(parameter.shape) / 50
    return model


def inputs(name):
    if name == "whisper":
        return {"input_features": torch.randn(2, 8, 16), "decoder_input_ids": TOKENS}
    if "Image" in KIND_OF[name]:
        return {"pixel_values": torch.randn(2, 3, 32, 32)}
    return {"input_ids": TOKENS} | ({"decoder_input_ids": TOKENS} if "Seq" in KIND_OF[name] else {})
