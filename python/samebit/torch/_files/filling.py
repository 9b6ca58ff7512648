"""Giving a model the tensors that a file held."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from .._exact import loose_tensors
from .._linear import cover, mark
from .._module import Holder
from .._store import Packing

Layers = dict[str, tuple[Packing, tuple[str, ...]]]
"""For each module that multiplies by packed weights: how it packs them, and their names."""


def slots(model: nn.Module) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each parameter's and buffer's name, with the dict that holds it and its key there."""
    for path, module in model.named_modules(remove_duplicate=False):
        for table in module._parameters, module._buffers:
            for key, tensor in table.items():
                if tensor is not None:
                    yield f"{path}.{key}".removeprefix("."), table, key


def fill(model: nn.Module, tensors: dict[str, torch.Tensor], layers: Layers, strict: bool) -> None:
    """Put every tensor in its place, or raise and change nothing. A tensor may have many names."""
    places = {name: (table, key) for name, table, key in slots(model)}
    for names, fault in (
        (places.keys() - tensors.keys(), "it lacks the model's {}"),
        (tensors.keys() - places.keys(), "the model has no place for its {}"),
    ):
        if names:
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            raise ValueError(fault.format(min(names)) + more)
    for name, (table, key) in places.items():
        if not nn.parameter.is_lazy(table[key]) and table[key].shape != tensors[name].shape:
            raise ValueError(
                f"its {name} has shape {tuple(tensors[name].shape)}, but the model's has "
                f"{tuple(table[key].shape)}"
            )
    for name, module in model.named_modules():
        if isinstance(module, Holder) and module._packs and name not in layers:
            raise ValueError(f"the model's {name} is converted, and the file's is not")

    parameters: dict[int, torch.Tensor] = {}
    for name, (table, key) in places.items():
        tensor = tensors[name]
        if isinstance(table[key], nn.Parameter) and not isinstance(tensor, nn.Parameter):
            tensor = parameters.setdefault(id(tensor), nn.Parameter(tensor, requires_grad=False))
        table[key] = tensor
    for name, (packing, packs) in layers.items():
        mark(model.get_submodule(name), packing, packs)
    cover(model, (strict, loose_tensors(model)))
