"""Finding the weights that something besides their layer can change."""

from collections import Counter
from collections.abc import Iterator

import torch
from torch import nn


def find_sharing(model: nn.Module) -> tuple[set[int], set[int]]:
    """Return the ids of the tensors that are held in several places, and of those whose memory
    overlaps another's."""
    holders: Counter[int] = Counter()
    spans = {}
    for module in model.modules():
        for tensor in _tensors(vars(module), depth=3):
            holders[id(tensor)] += 1
            if _has_memory(tensor):
                axes = zip(tensor.shape, tensor.stride(), strict=True)
                extent = 1 + sum((count - 1) * stride for count, stride in axes)
                spans[id(tensor)] = (tensor.data_ptr(), extent * tensor.element_size())

    overlapping: set[int] = set()
    reach, reacher = 0, 0
    for key, (start, size) in sorted(spans.items(), key=lambda item: item[1]):
        if start < reach:
            overlapping |= {key, reacher}
        if start + size > reach:
            reach, reacher = start + size, key
    return {key for key, count in holders.items() if count > 1}, overlapping


def _tensors(value: object, depth: int) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif depth > 0 and isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item, depth - 1)


def _has_memory(tensor: torch.Tensor) -> bool:
    plain = type(tensor) in (torch.Tensor, nn.Parameter) and tensor.layout == torch.strided
    return plain and not tensor.is_nested and not tensor.is_meta and tensor.numel() > 0
