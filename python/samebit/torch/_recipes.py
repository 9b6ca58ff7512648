"""Choosing a format for each layer, from what convert was given."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from torch import nn

from .._core import Runtime
from ._linear import checked_format, layer_types
from ._usage import expert_names, experts_are_transposed

Choice = str | Mapping[str, str | None] | None
Formats = dict[int, str | None]
"""By the module's id. An embedding that it lacks is not packed."""

_RECIPE = "q4_k_m"
_ROLES = {
    "values": re.compile(r"(^|\.)(v_proj|v_lin|value|value_proj|wv|v)$"),
    "down": re.compile(
        r"(^|\.)(down_proj|dense_4h_to_h|fc2|lin2|w2|mlp\.c_proj|\d+\.output\.dense)$"
    ),
    "fused": re.compile(r"(^|\.)(qkv|qkv_proj|query_key_value|c_attn|Wqkv)$"),
    "router": re.compile(r"(^|\.)(gate|router|router\.\w+|shared_expert_gate)$"),
}
_NOT_WORDS = re.compile("pos|wpe|type|rel", re.IGNORECASE)
_FOR_SHORT_ROWS = {"q4_k": "q5_0", "q5_k": "q5_1", "q6_k": "q8_0"}


def choose_formats(model: nn.Module, choice: Choice, runtime: Runtime | None) -> Formats:
    modules = list(model.modules())
    if not isinstance(choice, Mapping):
        if isinstance(choice, str) and choice.lower() == _RECIPE:
            checked_format(None, runtime)
            return _follow_recipe(model)
        format = checked_format(choice, runtime)
        return {id(each): format for each in modules if not isinstance(each, nn.Embedding)}

    checked_format(None, runtime)
    chosen: Formats = {}
    for pattern, format in choice.items():
        named = match("format", [pattern], model)
        formats = choose_formats(model, format, runtime)
        if not any(id(each) in named and isinstance(each, layer_types()) for each in modules):
            own = "q4_k" if str(format).lower() == _RECIPE else checked_format(format, runtime)
            formats = dict.fromkeys(named, own) | formats  # It can only mean the embeddings.
        chosen = {key: formats[key] for key in named & formats.keys()} | chosen
    return chosen


def match(argument: str, patterns: Iterable[str], model: nn.Module) -> set[int]:
    """Return the ids of the modules that have a name which a pattern covers."""
    names = dict(model.named_modules(remove_duplicate=False))
    matched = set()
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise TypeError(
                f"{argument} has a {type(pattern).__name__}, but takes the names of modules"
            )
        found = {
            id(module)
            for n, module in names.items()
            if fnmatchcase(n, pattern) or fnmatchcase(n, f"{pattern}.*")
        }
        if not found:
            raise ValueError(
                f"{argument} has {pattern!r}, which matches no module; give a whole name from "
                f"named_modules(), or a pattern such as {'*.' + pattern!r}"
            )
        matched |= found
    return matched


def _follow_recipe(model: nn.Module) -> Formats:
    """As in GGUF files of that name: 4 bits, but more where an error costs the most."""
    roles: dict[str, list[Any]] = defaultdict(list)
    embeddings = []
    for name, module in model.named_modules():
        if isinstance(module, layer_types()) or expert_names(module):
            roles[next((role for role in _ROLES if _ROLES[role].search(name)), "")].append(module)
        elif isinstance(module, nn.Embedding) and not _NOT_WORDS.search(name.rpartition(".")[2]):
            embeddings.append(module)

    wanted = dict.fromkeys([*embeddings, *roles[""]], "q4_k") | dict.fromkeys(
        roles["fused"], "q5_k"
    )
    for layers in roles["values"], roles["down"]:
        eighth, last_eighth = len(layers) // 8, 7 * len(layers) // 8
        for i, layer in enumerate(layers):
            more = i < eighth or i >= last_eighth or (i - eighth) % 3 == 2
            wanted[layer] = "q6_k" if more else "q4_k"
    for name, head in model.named_modules():
        if head in wanted and head not in embeddings:
            tied = [each for each in embeddings if each.weight is getattr(head, "weight", None)]
            if tied or name.rpartition(".")[2] in ("lm_head", "embed_out", "proj_out"):
                wanted |= dict.fromkeys([head, *tied], "q6_k")
    return {
        id(module): _FOR_SHORT_ROWS[format]
        if any(k % 256 for k in _row_lengths(module))
        else format
        for module, format in wanted.items()
    }


def _row_lengths(module: Any) -> list[int]:
    if names := expert_names(module):
        axis = 1 if experts_are_transposed(module, names) else 2
        return [module._parameters[name].shape[axis] for name in names]
    if nn.parameter.is_lazy(module.weight):
        return []
    return [module.weight.shape[-1 if isinstance(module, nn.Linear | nn.Embedding) else 0]]
