"""Converting a model."""

import copy
import warnings
from collections.abc import Iterable
from typing import TypeVar

from torch import nn

from .._core import Runtime
from ._exact import settle_buffers
from ._linear import cover, has_own_forward, install, layer_types
from ._module import Holder, LeftAloneWarning
from ._recipes import Choice, choose_formats, match
from ._report import REASON, by_reason
from ._report import Report as Report  # Pickles of the first version look for it here.
from ._store import FORMAT_OF, Packing, is_usable
from ._tensor import adopt, can_pack
from ._ties import find_sharing
from ._usage import expert_names, experts_are_transposed, only_multiplies

_Model = TypeVar("_Model", bound=nn.Module)

_SKIPPED = "skip names it"


def convert(
    model: _Model,
    format: Choice = None,
    *,
    skip: Iterable[str] = (),
    runtime: Runtime | None = None,
    strict: bool = False,
) -> _Model:
    """Make `model`'s forward pass run on samebit, with its weights packed, and return it.

    `format` is as for samebit.pack, or is "q4_k_m", or maps names or glob patterns of modules to
    such formats. Each module stays the same object, and each original weight is freed before the
    next is packed. `skip` has patterns of modules whose weights stay as they are. Any other layer
    that is left alone causes a LeftAloneWarning. `report` lists both kinds, and each operation that
    has run outside the promise of the same bits. With `strict`, such an operation raises
    RuntimeError. A model that is itself one layer is not changed: a converted copy is returned.
    With no `runtime`, each layer runs on the device that its weight is on.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model is of type {type(model).__name__}, but must be a torch.nn.Module")
    if type(model) in layer_types():
        model = copy.copy(model)
        model._parameters = dict(model._parameters)
    formats = choose_formats(model, format, runtime)
    skipped = match("skip", [skip] if isinstance(skip, str) else skip, model)
    tied, overlapping = find_sharing(model)
    left_alone = {}
    for name, module in model.named_modules():  # First, as a head may share what they become.
        chosen = None if id(module) in skipped else formats.get(id(module))
        if chosen and _can_quantize(module, overlapping):
            try:
                adopt(module.get_parameter("weight"), Packing(chosen, False, runtime))
            except ValueError as error:
                left_alone[name] = str(error)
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
                packing = Packing(formats.get(id(module)), bool(transposed), runtime)
                install(module, packing, names, tied)
            except ValueError as error:
                reason = str(error)
        earlier = vars(module).pop(REASON, None)
        if reason is not None:
            # A later round's skip does not hide why a layer cannot be converted.
            setattr(module, REASON, earlier if earlier and reason == _SKIPPED else reason)
            if reason not in (_SKIPPED, earlier):
                left_alone[name] = reason
    cover(model, (strict, settle_buffers(model)))
    if left_alone:
        message = f"samebit left these layers alone:{by_reason(left_alone)}"
        warnings.warn(message, LeftAloneWarning, stacklevel=2)
    return model


def _can_quantize(embedding: nn.Module, overlapping: set[int]) -> bool:
    weight = embedding._parameters.get("weight")
    if not isinstance(embedding, nn.Embedding) or type(weight) is not nn.Parameter:
        return False
    return can_pack(weight) and id(weight) not in overlapping and embedding.max_norm is None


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
