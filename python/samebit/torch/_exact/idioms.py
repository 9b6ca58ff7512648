"""Modules whose whole forward pass is one call of samebit. For a token, routing would cost more."""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as modules
from torch.utils._python_dispatch import TorchDispatchMode

from ..._core import layer_norm, linear, rms_norm
from .._products import needs_no_dispatcher
from .._store import is_usable
from .._usage import hollow
from .functions import apply

Tensor = torch.Tensor
Idiom = tuple[str, ...]
"""Its name, and then the module's attributes that it reads."""

_NORMED = r"mul\(rsqrt\(add\((?P<eps>[-.\de]+),mean\(pow\(x,2\),\[-1\],True\)\)\),x\)"
_GELU = "mul(add(1.0,tanh(mul(0.7978845608028654,add(mul(0.044715,pow(x,3.0)),x)))),mul(0.5,x))"
_GATED = "mm(mul(mm(x,t(up_proj.weight)),silu(mm(x,t(gate_proj.weight)))),t(down_proj.weight))"
_SPELLINGS = {
    "rms_norm": rf"mul\({_NORMED},weight\)",
    "rms_norm_from_one": rf"mul\(add\(1\.0,weight\),{_NORMED}\)",
    "gelu_tanh": re.escape(_GELU),
    "gelu": r"gelu\(x\)",
    "gated": re.escape(_GATED),
}


def _weight(module: nn.Module, x: Tensor) -> Tensor | None:
    """A norm's, unless the module might broadcast `x`, give another dtype, or need a gradient."""
    weight = module._parameters.get("weight")
    if type(weight) is not nn.Parameter or weight.dtype != x.dtype or weight.shape != x.shape[-1:]:
        return None
    return None if weight.requires_grad and torch.is_grad_enabled() else weight


def _rms_norm(module: nn.Module, x: Tensor, eps: str, from_one: bool = False) -> Tensor | None:
    if (weight := _weight(module, x)) is None:
        return None
    return rms_norm(x, weight.float() + 1 if from_one else weight, eps=getattr(module, eps))


def _layer_norm(module: Any, x: Tensor) -> Tensor | None:
    if torch.is_grad_enabled() or (weight := _weight(module, x)) is None:
        return None
    return layer_norm(x, weight, module.bias, eps=module.eps)


def _gated(module: Any, x: Tensor, activation: str) -> Tensor | None:
    """In float32 it has the bits of the separate calls, which anything unusual gets."""
    parts = module._modules
    if (
        x.dtype is not torch.float32
        or torch.is_grad_enabled()
        or torch._C._is_any_autocast_enabled()
    ):
        return None
    if modules._global_forward_hooks or modules._global_forward_pre_hooks:
        return None
    gate, up, act = parts["gate_proj"], parts["up_proj"], parts["act_fn"]
    for part in gate, up, act:
        if part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part):
            return None
    gate, up = (getattr(type(p), "_bare_weights", lambda _: None)(p) for p in (gate, up))
    if gate is None or up is None or type(act).__name__ != activation:
        return None
    y: Tensor = parts["down_proj"](linear(x, up, gate=gate, activation="silu"))
    return y


_CALLS: dict[str, Callable[..., Tensor | None]] = {
    "rms_norm": _rms_norm,
    "rms_norm_from_one": lambda module, x, eps: _rms_norm(module, x, eps, from_one=True),
    "layer_norm": _layer_norm,
    "gelu": lambda module, x: apply("gelu", x),
    "gelu_tanh": lambda module, x: apply("gelu_tanh", x),
    "gated": _gated,
}


def run_idiom(module: nn.Module, idiom: Idiom, x: Any) -> Tensor | None:
    """Return None if the module's own code must run."""
    if not needs_no_dispatcher(x) or not is_usable(x):
        return None
    if (
        x.is_nested
        or x.layout is not torch.strided
        or (x.requires_grad and torch.is_grad_enabled())
    ):
        return None
    return _CALLS[idiom[0]](module, x, *idiom[1:])


def find_idiom(module: nn.Module) -> Idiom | None:
    """It is tried on the meta device, where it can change nothing."""
    if type(module) is nn.LayerNorm:
        return ("layer_norm",)
    if module._modules.keys() - {"gate_proj", "up_proj", "down_proj", "act_fn"} or module._buffers:
        return None
    if type(module).__module__.startswith("torch.") or "forward" in vars(module):
        return None
    try:
        with torch.inference_mode(False), torch.no_grad():
            twin = hollow(module).float()
            named: dict[str, Tensor] = dict(twin.named_parameters())
            width = named.get("weight", named.get("up_proj.weight", torch.empty(4))).shape[-1]
            named["x"] = torch.empty(2, width, dtype=torch.float32, device="meta")
            with _Speller(named) as speller:
                spelling = speller.spell(twin.forward(named["x"]))
    except Exception:  # It takes other arguments, or needs values.
        return None
    for name, pattern in _SPELLINGS.items():
        if not speller.writes and (found := re.fullmatch(pattern, spelling)):
            if name == "gated":
                return (name, type(module.act_fn).__name__) if "act_fn" in module._modules else None
            if "eps" not in found.groupdict():
                return (name,)
            keys = [
                key
                for key, x in vars(module).items()
                if type(x) is float and repr(x) == found["eps"]
            ]
            return (name, *keys) if len(keys) == 1 else None
    return None


class _Speller(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Writes each result as a formula, with the operands of sums and products in sorted order."""

    def __init__(self, named: dict[str, Tensor]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._formulas = [(tensor, name) for name, tensor in named.items()]
        self.writes = False

    def spell(self, value: object) -> str:
        return next((text for tensor, text in self._formulas if tensor is value), repr(value))

    def __torch_dispatch__(
        self, func: Any, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        result, name = func(*args, **(kwargs or {})), func.overloadpacket.__name__
        operands = [self.spell(each) for each in (*args, *(kwargs or {}).items())]
        operands = sorted(operands) if name in ("add", "mul") else operands
        self._formulas.append((result, f"{name}({','.join(operands)})"))
        self.writes |= func._schema.is_mutable
        return result
