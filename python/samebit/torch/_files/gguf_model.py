"""A GGUF file as a transformers model, with its blocks as they are."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from ..._core import Weights, from_gguf
from .._exact import fresh_buffers
from .._store import Packing, Store
from .._tensor import PackedTensor, packed_parameter
from .._usage import expert_names
from .filling import Layers, fill
from .gguf_config import config_of

# The file's names for each of a layer's modules or stacks. Two are joined by their rows.
_IN_A_LAYER = {
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "self_attn.q_norm": "attn_q_norm",
    "self_attn.k_norm": "attn_k_norm",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
    "mlp.gate": "ffn_gate_inp",
    "mlp.experts.gate_up_proj": "ffn_gate_exps ffn_up_exps",
    "mlp.experts.down_proj": "ffn_down_exps",
}
_WITH_FOUR_NORMS = {
    "post_attention_layernorm": "post_attention_norm",
    "pre_feedforward_layernorm": "ffn_norm",
    "post_feedforward_layernorm": "post_ffw_norm",
}
_OUTSIDE = {"model.embed_tokens": "token_embd", "model.norm": "output_norm", "lm_head": "output"}
_ROPE_FACTORS = "rope_freqs.weight"


def load(path: Path, model: Any) -> nn.Module:
    import transformers

    fields, stored = _read(path)
    config = config_of(fields, {name: tuple(map(int, t.shape[::-1])) for name, t in stored.items()})
    with torch.inference_mode(False):
        if model is None:
            # transformers' SDPA has no soft cap.
            way = "eager" if getattr(config, "attn_logit_softcapping", None) else "sdpa"
            with torch.device("meta"):
                model = transformers.AutoModelForCausalLM.from_config(  # type: ignore[no-untyped-call]
                    config, attn_implementation=way, dtype=torch.float32
                )
        tensors, layers = _parameters(model, config, stored)
        tensors |= fresh_buffers(model)
        if (factors := stored.pop(_ROPE_FACTORS, None)) is not None:
            for name in [name for name in tensors if name.endswith("inv_freq")]:
                tensors[name] = tensors[name] / torch.from_numpy(np.array(factors.data))
    if stored:
        raise ValueError(f"the model has no place for its tensor {min(stored)}")
    fill(model, tensors, layers, strict=False)
    return model.eval()  # type: ignore[no-any-return]


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The metadata and the tensors of a model, which may be split over several files."""
    import gguf

    paths = [path]
    if split := re.fullmatch(r"(.*)-\d{5}-of-(\d{5})\.gguf", path.name):
        numbers = range(1, int(split[2]) + 1)
        paths = [path.with_name(f"{split[1]}-{i:05}-of-{split[2]}.gguf") for i in numbers]
    try:
        readers = [gguf.GGUFReader(each) for each in paths]
    except (ValueError, IndexError, KeyError, OverflowError) as error:
        raise ValueError(f"it is damaged, or too new for the gguf package: {error}") from error
    if any(reader.byte_order != "I" for reader in readers):
        raise ValueError("it is big-endian; gguf-convert-endian can change that")
    return readers[0].fields, {t.name: t for reader in readers for t in reader.tensors}


def _names_in_file(name: str, config: Any) -> list[str]:
    module, _, kind = name.rpartition(".")
    if kind not in ("weight", "bias"):
        module, kind = name, "weight"
    if layer := re.fullmatch(r"model\.layers\.(\d+)\.(.*)", module):
        four = config.model_type in ("gemma2", "gemma3_text")
        parts = (_IN_A_LAYER | _WITH_FOUR_NORMS if four else _IN_A_LAYER).get(layer[2], layer[2])
        return [f"blk.{layer[1]}.{part}.{kind}" for part in parts.split()]
    return [f"{_OUTSIDE.get(module, module)}.{kind}"]


def _parameters(
    model: Any, config: Any, stored: dict[str, Any]
) -> tuple[dict[str, torch.Tensor], Layers]:
    """It takes the tensors that it uses out of `stored`."""
    tensors: dict[str, torch.Tensor] = {}
    layers: Layers = {}
    for name, like in model.named_parameters(remove_duplicate=False):
        path, _, key = name.rpartition(".")
        module, names = model.get_submodule(path), _names_in_file(name, config)
        packs = ("weight",) if isinstance(module, nn.Linear) else expert_names(module)
        if names == ["output.weight"] and config.tie_word_embeddings:
            tensor = tensors["model.embed_tokens.weight"]
        elif missing := [each for each in names if each not in stored]:
            raise ValueError(f"it lacks the tensor {missing[0]}")
        else:
            matrices = _matrices([stored.pop(each) for each in names], config)
            if key in packs or isinstance(module, nn.Embedding):
                empty = torch.empty(0, dtype=like.dtype, device="cpu")
                packing = Packing(matrices[0].format, False, None)
                tensor = packed_parameter(Store(matrices, like.ndim == 3, empty, packing))
            else:
                tensor = torch.from_numpy(matrices[0].dequantize())
                if config.model_type.startswith("gemma") and "norm" in names[0]:
                    tensor -= 1  # The model adds this again.
                tensor = (tensor.flatten() if like.ndim == 1 else tensor).to(like.dtype)
        if key in packs and isinstance(tensor, PackedTensor) and tensor._whole:
            layers[path] = tensor._whole.packing, packs
        tensors[name] = tensor
    return tensors, layers


def _matrices(parts: list[Any], config: Any) -> list[Weights]:
    """One for each expert, or just one. A vector is a matrix of one column."""
    first = parts[0]
    if any(part.tensor_type != first.tensor_type for part in parts):
        raise ValueError(f"{first.name} and {parts[1].name} must be joined, but their types differ")
    rows = np.concatenate([part.data for part in parts], -2) if parts[1:] else first.data
    if len(first.shape) == 1:
        rows = rows.reshape(int(first.shape[0]), -1)
    if config.model_type in ("llama", "mixtral") and re.search(r"attn_[qk]\.", first.name):
        # The file has each rotated pair of a head's rows side by side, and transformers in halves.
        rows = (
            rows.reshape(-1, config.head_dim // 2, 2, rows.shape[-1])
            .swapaxes(1, 2)
            .reshape(rows.shape)
        )
    try:
        return [from_gguf(each, first.tensor_type) for each in rows.reshape(-1, *rows.shape[-2:])]
    except (TypeError, ValueError) as error:
        raise ValueError(f"its tensor {first.name} cannot be used: {error}") from error
