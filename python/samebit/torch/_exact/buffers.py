"""The tensors that a model computed when it was built, such as rotary frequencies."""

import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from .._usage import hollow
from .scope import exact

_REASON = "it may have been computed by PyTorch when the model was built"


def settle_buffers(model: nn.Module) -> dict[str, str]:
    """Compute them again on samebit where that is possible, and return a reason for each other."""
    fresh, unsettled = fresh_buffers(model), {}
    for path, module, _ in _with_owners(model, "", None):
        for name, old in _computed_buffers(module).items():
            if path + name in fresh and not old.is_meta and _is_near(fresh[path + name], old):
                module._buffers[name] = fresh[path + name].to(old.device)
            elif _could_vary(old):
                unsettled[path + name] = _REASON
    return unsettled | loose_tensors(model)


def loose_tensors(model: nn.Module) -> dict[str, str]:
    """A reason for each that is a plain attribute, which no checkpoint holds."""
    return {
        path + name: _REASON
        for path, module, _ in _with_owners(model, "", None)
        for name, value in vars(module).items()
        if _could_vary(value)
    }


def fresh_buffers(model: nn.Module) -> dict[str, torch.Tensor]:
    """Those that transformers can compute, by their names. They are on the CPU."""
    return {
        path + name: buffer
        for path, module, owner in _with_owners(model, "", None)
        if owner is not None and (buffers := _computed_buffers(module))
        for name, buffer in _computed_again(module, owner, buffers).items()
    }


def _computed_buffers(module: nn.Module) -> dict[str, torch.Tensor]:
    """The others come from a checkpoint."""
    return {
        name: buffer
        for name, buffer in module._buffers.items()
        if name in module._non_persistent_buffers_set
        and type(buffer) is torch.Tensor
        and (buffer.is_floating_point() or buffer.is_complex())
    }


def _with_owners(module: nn.Module, path: str, owner: Any) -> Iterator[tuple[str, nn.Module, Any]]:
    """Each module, with the transformers model that knows how to fill its buffers, if any does."""
    models = sys.modules.get("transformers.modeling_utils")
    if models and isinstance(module, models.PreTrainedModel):
        owner = module
    yield path, module, owner
    for name, child in module.named_children():
        yield from _with_owners(child, f"{path}{name}.", owner)


def _could_vary(value: Any) -> bool:
    """Masks, counts and single numbers are taken to come from no function."""
    if type(value) is not torch.Tensor or value.layout != torch.strided or value.is_nested:
        return False
    if value.is_complex() or not value.is_floating_point():
        return value.is_complex()
    return not value.is_meta and value.numel() > 1 and bool((value != value.trunc()).any())


def _computed_again(module: nn.Module, owner: Any, buffers: dict[str, Any]) -> dict[str, Any]:
    twin = hollow(module)
    with torch.inference_mode(False), torch.no_grad(), torch.device("cpu"), exact() as outside:
        fresh = {
            name: torch.full_like(old, torch.nan, device="cpu") for name, old in buffers.items()
        }
        twin._buffers.update(fresh)
        try:
            owner._init_weights(twin)
        except Exception:  # It needs the module's other values.
            return {}
    return {} if outside else {name: new for name, new in fresh.items() if not new.isnan().any()}


def _is_near(fresh: torch.Tensor, old: torch.Tensor) -> bool:
    """Whether only rounding parts them. If not, the program has changed its buffer on purpose."""
    relative = max(torch.finfo(old.dtype).eps, 2e-6)
    # A table of sines has a row for each position, and an error that grows with it.
    absolute = 2e-7 * len(old) if old.ndim > 1 else 0
    return torch.allclose(fresh, old.cpu(), relative, absolute)
