"""Converted linear layers."""

import functools
import inspect
import sys
from typing import Any, cast

import torch
from torch import nn
from torch.fx import GraphModule
from torch.nn.utils.parametrize import is_parametrized

from .._core import Runtime, Weights, pack
from ._exact import Record, covered, find_idiom
from ._module import Holder
from ._products import linear
from ._store import FORMAT_OF, Packing, Store, find, is_usable
from ._tensor import PackedTensor, adopt, attributes_of, can_pack, packed_parameter

with torch.inference_mode(False):
    _ANCHOR = torch.empty(0, device="cpu", requires_grad=True)


class Linear(Holder):
    """`x @ weight.T + bias` through packed weights, for inference. Every converted layer is one.

    `weight` is `(n, k)`, which makes an nn.Linear, or `(k, n)` if `transposed`. With no `format` it
    keeps its dtype. The layer does not refer to it afterwards, unless it is `tied`: then it must be
    a Parameter, which is packed in place with its exact values, and which the layer follows.
    `weight` may also be a samebit.Weights, which the layer uses as it is.
    """

    __jit_unused_properties__ = ("weights",)

    weight: torch.Tensor
    bias: torch.Tensor | None
    _trainable = False
    """Whether a backward pass would have reached the weight, and so must be refused."""

    def __init__(
        self,
        weight: torch.Tensor | Weights,
        bias: torch.Tensor | None = None,
        format: str | None = None,
        *,
        transposed: bool = False,
        tied: bool = False,
        runtime: Runtime | None = None,
    ) -> None:
        nn.Module.__init__(self)
        if isinstance(weight, Weights):
            if transposed or tied or runtime or str(format).lower() not in ("none", weight.format):
                raise ValueError("a Weights takes no other format, transposed, tied or runtime")
            self._parameters["weight"] = cast(nn.Parameter, _over(weight))
            self._set_bias(bias)
            mark(self, Packing(weight.format, False, None), ("weight",))
            return
        if weight.ndim != 2:
            raise ValueError(f"weight has shape {tuple(weight.shape)}, but must be a matrix")
        if tied and not isinstance(weight, nn.Parameter):
            raise TypeError("a tied weight must be a Parameter")
        if not can_pack(weight):
            pack(weight)  # It says why.
            weight = weight.as_subclass(torch.Tensor)
        self._parameters["weight"] = cast(nn.Parameter, weight)
        self._set_bias(bias)
        packing = Packing(checked_format(format, runtime), transposed, runtime)
        install(self, packing, ("weight",), {id(weight)} if tied else set())

    def _set_bias(self, bias: torch.Tensor | None) -> None:
        if bias is not None and not isinstance(bias, nn.Parameter):
            bias = nn.Parameter(bias, requires_grad=False)
        self.register_parameter("bias", bias)

    @property
    def weights(self) -> Weights:
        """The packed matrix."""
        weight = self.weight
        if isinstance(weight, PackedTensor) and weight._whole:
            return weight._whole.matrix(self._format, self._transposed)
        return Packing(self._format, self._transposed, self._runtime).pack(weight, weight.dtype)

    def _bare_weights(self) -> Weights | None:
        """The packed matrix, if a call does nothing but multiply by it."""
        store = getattr(self._parameters.get("weight"), "_whole", None)
        if (
            store is None
            or self._parameters.get("bias", 0) is not None
            or type(self).forward is not Linear.forward
        ):
            return None
        return cast(Weights, store.matrix(self._format, self._transposed))

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not torch.jit.is_scripting():  # type: ignore[attr-defined]
            # nn.Module's own look-up is slow, and needed only for one that is computed.
            parameters = self._parameters
            weight: Any = parameters.get("weight")
            bias = parameters["bias"] if "bias" in parameters else self.bias  # noqa: SIM401
            if type(weight) is PackedTensor or is_usable(weight := self.weight):
                anchor = _ANCHOR if self.training and self._trainable else None
                return linear(input, weight, bias, anchor, self._format, self._transposed)
        rows = self.weight.t() if self._transposed else self.weight
        return nn.functional.linear(input, rows, self.bias)

    def extra_repr(self) -> str:
        n, k = self.weight.shape[:: -1 if self._transposed else 1]
        format = f", format={self.weights.format}" if is_usable(self.weight) else ""
        return f"in_features={k}, out_features={n}, bias={self.bias is not None}{format}"

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        if "_weights" in state:
            _migrate(self)


def _over(weights: Weights) -> PackedTensor:
    dtype = next((key for key in FORMAT_OF if FORMAT_OF[key] == weights.format), torch.float32)
    device = weights.device if weights.device.startswith("cuda") else "cpu"
    like = torch.empty(0, dtype=dtype, device=device)
    return packed_parameter(Store([weights], False, like, Packing(weights.format, False, None)))


def checked_format(format: str | None, runtime: Runtime | None) -> str | None:
    """Return the format's own name, or refuse one that cannot be packed, or a bad runtime."""
    empty = pack(torch.empty(0, 0, dtype=torch.float32, device="cpu"), format, runtime=runtime)
    return format and empty.format


def layer_types() -> tuple[type[nn.Module], ...]:
    # A model cannot have a Conv1D unless transformers has been imported.
    utilities = sys.modules.get("transformers.pytorch_utils")
    return (nn.Linear, utilities.Conv1D) if utilities else (nn.Linear,)


def has_own_forward(original: type[nn.Module]) -> bool:
    plain: tuple[type[nn.Module], ...] = (Linear, *layer_types())
    return all(original.forward is not each.forward for each in plain)


def install(module: Any, packing: Packing, names: tuple[str, ...], tied: set[int]) -> None:
    """Pack the named weights of `module`, which stays the same object, or raise and leave it be."""
    own = {}
    for name in names:
        weight = module._parameters[name]
        if id(weight) not in tied:
            own[name] = PackedTensor(weight, **packing._asdict())
            vars(own[name]).update(attributes_of(weight))
            continue
        stored = find(weight._handle).packing.format if isinstance(weight, PackedTensor) else None
        if packing.format not in (None, stored) and weight.ndim == 2:
            packing.pack(weight, weight.dtype)  # The format may not hold these values.
        if not isinstance(weight, PackedTensor):
            adopt(weight, packing._replace(format=None))

    module._trainable = any(module._parameters[name].requires_grad for name in own)
    module._parameters.update(own)
    mark(module, packing, names)


def cover(model: nn.Module, record: Record) -> None:
    """Make a call of the model, or of any part that has parts, run as in exact(). Also let each
    module that shares a layer's weight keep it packed."""
    module: Any
    for module in model.modules():
        holds = any(isinstance(weight, PackedTensor) for weight in module._parameters.values())
        original: Any = getattr(type(module), "_plain_class", type(module))
        # PyTorch gives each of these a class of its own, which it goes on changing.
        unique = isinstance(module, torch.jit.ScriptModule | GraphModule) or is_parametrized(module)
        if idiom := find_idiom(module):
            vars(module)["_samebit_idiom"] = idiom
        is_whole = module is model or module._modules or idiom
        if holds and not isinstance(module, Holder):
            module.__class__ = _subclass(original, False)
        elif is_whole and not unique and not isinstance(module, Holder) and _has_forward(original):
            module.__class__ = _subclass(original, None)
        if module is model or hasattr(type(module), "_samebit_record"):
            vars(module)["_samebit_record"] = record


def _has_forward(kind: type[nn.Module]) -> bool:
    return inspect.isfunction(kind.forward) and kind.forward is not nn.Module.forward


def unpickle_module(original: Any, is_layer: bool | None) -> Any:
    """Return an empty converted module of this class. Only pickles need to call this."""
    return object.__new__(_subclass(original, is_layer))


def mark(module: Any, packing: Packing, names: tuple[str, ...]) -> None:
    if type(module) is Linear and not packing.transposed:
        module.__class__ = _subclass(nn.Linear, True)
    elif not isinstance(module, Linear):
        original: Any = getattr(type(module), "_plain_class", type(module))
        module.__class__ = _subclass(original, issubclass(original, layer_types()))
    module._format, module._transposed, module._runtime = packing
    module._packs = names
    if isinstance(module, Linear) and "weight" in module._parameters:
        # This also gives a tied weight its format now, rather than in the first call.
        n, k = module.weights.shape
        vars(module).setdefault("out_features", n)
        vars(module).setdefault("in_features", k)


@functools.cache
def _subclass(original: Any, is_layer: bool | None) -> Any:
    """Return a subclass of `original` that passes for it, and whose forward pass is exact. It also
    keeps its weights packed, unless `is_layer` is None."""

    def reduce(module: nn.Module, protocol: int) -> Any:
        _, _, *state = original.__reduce_ex__(module, max(protocol, 2))
        return unpickle_module, (original, is_layer), *state

    members: dict[str, Any] = {"__reduce_ex__": reduce, "_plain_class": original}
    for name in "__module__", "__qualname__", "__doc__", "__init__":
        members[name] = getattr(original, name)
    if has_own_forward(original) and _has_forward(original):
        members |= {
            "forward": covered(original),
            "_samebit_record": (False, {}),
            "_samebit_idiom": None,
        }
    bases = () if is_layer is None else (Linear,) if is_layer else (Holder,)
    return type(original.__name__, (*bases, original), members)


def _migrate(layer: Any) -> None:
    """Read a layer of the first stored version, which had Weights beside its parameters."""
    old = {name: vars(layer).pop(name) for name in ("_weights", "_dtype", "_device")}
    for name in "_handle", "_shape", "_source":
        del vars(layer)[name]
    packing = Packing(layer._format and old["_weights"].format, layer._transposed, layer._runtime)
    mark(layer, packing, ("weight",))
    if "weight" in layer._parameters:
        layer._trainable = False
        layer._adopt(layer.weight)
    else:
        like = torch.empty(0, dtype=old["_dtype"], device=old["_device"])
        weight = packed_parameter(Store([old["_weights"]], False, like, packing))
        layer._parameters = {"weight": weight, **layer._parameters}
