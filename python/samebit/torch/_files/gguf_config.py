"""A transformers config from a GGUF file's metadata."""

import re
from collections.abc import Callable, Mapping
from typing import Any

MODEL_TYPES = {
    "llama": "llama",
    "qwen2": "qwen2",
    "qwen3": "qwen3",
    "qwen3moe": "qwen3_moe",
    "gemma": "gemma",
    "gemma2": "gemma2",
    "gemma3": "gemma3_text",
}
# Another setting of attention or RoPE would change the logits unseen.
_KNOWN = """attention.causal attention.head_count attention.head_count_kv attention.key_length
    attention.value_length attention.layer_norm_rms_epsilon attention.sliding_window
    rope.dimension_count rope.freq_base rope.freq_base_swa rope.scale_linear rope.scaling.type
    rope.scaling.factor rope.scaling.finetuned rope.scaling.original_context_length
    rope.scaling.yarn_beta_fast rope.scaling.yarn_beta_slow"""
_NEEDED: Any = object()


def config_of(fields: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]]) -> Any:
    """`fields` are the gguf package's, and `shapes` has the tensors' by their names in the file."""
    import transformers

    def value(key: str, default: Any = _NEEDED) -> Any:
        if key not in fields and default is _NEEDED:
            raise ValueError(f"its metadata lacks {key}")
        return fields[key].contents() if key in fields else default

    family = value("general.architecture")
    if family not in MODEL_TYPES:
        raise ValueError(f"its architecture is {family}, and load knows {', '.join(MODEL_TYPES)}")
    if "token_embd.weight" not in shapes:
        raise ValueError("it lacks the tensor token_embd.weight")

    def own(key: str, default: Any = _NEEDED) -> Any:
        return value(f"{family}.{key}", default)

    width, heads = own("embedding_length"), own("attention.head_count")
    depth = own("attention.key_length", width // heads)
    if own("rope.dimension_count", depth) != depth:
        raise ValueError(
            "it rotates only a part of each head, which its family in transformers cannot"
        )
    for key in fields:
        if (
            re.match(rf"{family}\.(rope|attention)\.", key)
            and key.split(".", 1)[1] not in _KNOWN.split()
        ):
            raise ValueError(f"it has the setting {key}, which load does not know")
    if not own("attention.causal", True):
        raise ValueError("its attention is not causal")
    ends = (value(f"tokenizer.ggml.{end}_token_id", None) for end in ("eos", "eot", "eom"))
    eos = list(dict.fromkeys(end for end in ends if end is not None))
    options = {
        "vocab_size": shapes["token_embd.weight"][0],
        "hidden_size": width,
        "intermediate_size": own("feed_forward_length"),
        "num_hidden_layers": own("block_count"),
        "num_attention_heads": heads,
        "num_key_value_heads": own("attention.head_count_kv", heads),
        "head_dim": depth,
        "max_position_embeddings": own("context_length"),
        "rms_norm_eps": own("attention.layer_norm_rms_epsilon"),
        "rope_parameters": _rope(own),
        "tie_word_embeddings": "output.weight" not in shapes,
        "bos_token_id": value("tokenizer.ggml.bos_token_id", None),
        "eos_token_id": eos if len(eos) > 1 else next(iter(eos), None),
        "pad_token_id": value("tokenizer.ggml.padding_token_id", None),
    }
    if family != "qwen2":
        options["attention_bias"] = "blk.0.attn_q.bias" in shapes
    if "blk.0.ffn_up.bias" in shapes:
        options["mlp_bias"] = True
    if family in ("gemma2", "gemma3"):
        options |= _gemma(own, family, options)
    experts = own("expert_count", 0)
    if experts:
        options |= {"num_local_experts": experts, "num_experts_per_tok": own("expert_used_count")}
    if family == "qwen3moe":
        options |= {
            "moe_intermediate_size": own("expert_feed_forward_length"),
            "norm_topk_prob": True,
        }
    kind = "mixtral" if family == "llama" and experts else MODEL_TYPES[family]
    return transformers.AutoConfig.for_model(kind, **options)


def _rope(own: Callable[..., Any]) -> dict[str, Any]:
    kind, factor = (
        own("rope.scaling.type", "linear"),
        own("rope.scaling.factor", own("rope.scale_linear", 1.0)),
    )
    rope = {"rope_type": "default", "rope_theta": own("rope.freq_base", 10000.0)}
    if kind == "none" or factor in (0, 1):
        return rope
    if kind not in ("linear", "yarn"):
        raise ValueError(f"its rotary scaling is {kind}, and load knows linear and yarn")
    rope |= {"rope_type": kind, "factor": factor}
    if kind == "yarn":
        original = own("rope.scaling.original_context_length", own("context_length"))
        rope["original_max_position_embeddings"] = original
        rope["beta_fast"] = own("rope.scaling.yarn_beta_fast", 32.0)
        rope["beta_slow"] = own("rope.scaling.yarn_beta_slow", 1.0)
    return rope


def _gemma(own: Callable[..., Any], family: str, common: dict[str, Any]) -> dict[str, Any]:
    second = family == "gemma2"
    # The files do not say so, but the 27B models scale their scores by another length.
    largest = common["num_hidden_layers"] == (46 if second else 62)
    split = common["hidden_size"] // common["num_attention_heads"]
    options = {
        "query_pre_attn_scalar": split if largest else common["head_dim"],
        "sliding_window": own("attention.sliding_window", 4096 if second else None),
        "attn_logit_softcapping": own("attn_logit_softcapping", 50.0 if second else None),
        "final_logit_softcapping": own("final_logit_softcapping", 30.0 if second else None),
    }
    if not second:
        near = {"rope_type": "default", "rope_theta": own("rope.freq_base_swa", 10000.0)}
        options["rope_parameters"] = {
            "full_attention": common["rope_parameters"],
            "sliding_attention": near,
        }
        if not options["sliding_window"]:
            options["layer_types"] = ["full_attention"] * common["num_hidden_layers"]
    return options
