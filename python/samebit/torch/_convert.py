"""Converting a model's linear layers and experts."""

import copy
import warnings
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TypeVar

from torch import nn

from .._core import Runtime
from ._linear import checked_format, has_own_forward, hold, install, layer_types
from ._module import Holder, LeftAloneWarning
from ._report import REASON, by_reason
from ._report import Report as Report  # Pickles of the first version look for it here.
from ._store import FORMAT_OF, Packing, is_usable
from ._tensor import PackedTensor, can_pack
from ._ties import find_sharing
from ._usage import expert_names, experts_are_transposed, only_multiplies

_Model = TypeVar("_Model", bound=nn.Module)

_SKIPPED = "skip names it"


def convert(
    model: _Model,
    format: str | None = None,
    *,
    skip: Iterable[str] = (),
    runtime: Runtime | None = None,
) -> _Model:
    """Pack the weights of `model`'s nn.Linear and Conv1D layers and fused experts, and return it.

    `format` is as for samebit.pack. Each module stays the same object, and each original weight is
    freed before the next is packed. `skip` has names or glob patterns of modules to leave alone,
    with all that is in them. Any other layer that is left alone causes a LeftAloneWarning; `report`
    lists both kinds. A model that is itself one layer is not changed: a converted copy is returned.
    With no `runtime`, each layer runs on the device that its weight is on.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model is of type {type(model).__name__}, but must be a torch.nn.Module")
    format = checked_format(format, runtime)
    if type(model) in layer_types():
        model = copy.copy(model)
        model._parameters = dict(model._parameters)
    skipped = _match([skip] if isinstance(skip, str) else skip, model)
    tied, overlapping = find_sharing(model)
    left_alone = {}
    for name, module in model.named_modules():
        is_layer = isinstance(module, layer_types())
        names = ("weight",) if is_layer else expert_names(module)
        if not names or (isinstance(module, Holder) and module._packs):
            continue
        transposed = (
            not isinstance(module, nn.Linear) if is_layer else experts_are_transposed(module, names)
        )
        reason = (
            _SKIPPED if id(module) in skipped else _obstacle(module, names, transposed, overlapping)
        )
        if reason is None:
            try:
                install(module, Packing(format, bool(transposed), runtime), names, tied)
            except ValueError as error:
                reason = str(error)
        earlier = vars(module).pop(REASON, None)
        if reason is not None:
            # A later round's skip does not hide why a layer cannot be converted.
            setattr(module, REASON, earlier if earlier and reason == _SKIPPED else reason)
            if reason not in (_SKIPPED, earlier):
                left_alone[name] = reason
    for module in model.modules():
        if any(isinstance(weight, PackedTensor) for weight in module._parameters.values()):
            hold(module)
    if left_alone:
        message = f"samebit left these layers alone:{by_reason(left_alone)}"
        warnings.warn(message, LeftAloneWarning, stacklevel=2)
    return model


def _match(patterns: Iterable[str], model: nn.Module) -> set[int]:
    """Return the ids of the modules that have a name which a pattern covers."""
    names = dict(model.named_modules(remove_duplicate=False))
    matched = set()
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise TypeError(f"skip has a {type(pattern).__name__}, but takes the names of modules")
        found = {
            id(module)
            for n, module in names.items()
            if fnmatchcase(n, pattern) or fnmatchcase(n, f"{pattern}.*")
        }
        if not found:
            raise ValueError(
                f"skip has {pattern!r}, which matches no module; give a whole name from "
                f"named_modules(), or a pattern such as {'*.' + pattern!r}"
            )
        matched |= found
    return matched


def _obstacle(
    module: nn.Module, names: tuple[str, ...], transposed: bool | None, overlapping: set[int]
) -> str | None:
    """Return why the named weights of `module` cannot be packed, if they cannot."""
    if "forward" in vars(module):
        return "its forward method has been replaced"
    if transposed is None:
        return "nothing says which axis of its experts is the input"
    is_layer = isinstance(module, layer_types())
    for name in (*names, "bias") if is_layer else names:
        if name not in module._parameters:
            return "its weight or bias is computed, not a parameter"
        tensor = module._parameters[name]
        if tensor is None and name not in names:
            continue
        if tensor is None or nn.parameter.is_lazy(tensor):
            return f"its {name} has no values yet"
        if tensor.dtype not in FORMAT_OF:
            return f"its {name} is {tensor.dtype}, not float32, float16 or bfloat16"
        if not is_usable(tensor):
            return f"its {name} is on {tensor.device}, not the CPU or CUDA"
        if name in names and (not can_pack(tensor) or (is_layer and tensor.ndim != 2)):
            return f"its {name} is not a plain dense matrix"
        if name in names and id(tensor) in overlapping:
            return "its weight shares memory with another tensor, whose changes could not be seen"
    if is_layer and has_own_forward(type(module)) and not only_multiplies(module, transposed):
        return f"it is a {type(module).__name__}, which does more than multiply by its weight"
    return None
