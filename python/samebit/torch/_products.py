"""The operators that use a weight as it is packed, with no dense copy."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch._C import (
    _are_functorch_transforms_active,
    _is_torch_function_mode_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
    is_grad_enabled,
)
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from .. import _core
from ._operators import ops, refuse_derivative
from ._store import Store, is_usable
from ._view import View

Tensor = torch.Tensor
_PLAIN = (Tensor, torch.nn.Parameter, type(None))


def needs_no_dispatcher(x: object) -> bool:
    """The dispatcher takes longer than a small call, so it is left out where it has no work."""
    return (
        type(x) is Tensor
        and not _len_torch_dispatch_stack()
        and not _is_torch_function_mode_enabled()
        and not _are_functorch_transforms_active()
        and not _is_tracing()
        and forward_ad._current_level < 0
    )


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    anchor: Tensor | None = None,
    format: str | None = None,
    transposed: bool = False,
) -> Tensor:
    """A layer's product, whose result has `x`'s dtype. `weight` is packed or dense."""
    store = None if is_compiling() or _is_tracing() else getattr(weight, "_whole", None)
    if (
        store is not None
        and needs_no_dispatcher(x)
        and type(bias) in _PLAIN
        and not (is_grad_enabled() and _needs_gradient(x, weight, bias, anchor))
    ):
        try:
            return _core.linear(x, store.matrix(format, transposed), bias=bias)
        except TypeError:
            if x.layout == torch.strided and not x.is_nested:
                raise

    rest = bias, anchor, format, transposed
    if isinstance(x, Tensor):  # Rather than torch.fx's proxy.
        if x.is_nested:
            return _nested_linear(x, weight, *rest)
        x = x if x.layout == torch.strided else x.to_dense()
    if not is_compiling():
        # PyTorch's own message would ask for changes to an autograd.Function.
        transforms = torch._C._functorch.get_interpreter_stack() or ()
        if any(each.key() == torch._C._functorch.TransformType.Grad for each in transforms):
            refuse_derivative()
    if store is None or type(x) is not Tensor or _needs_gradient(weight):
        return cast(Tensor, ops.linear(x, weight, *rest))
    n = store.shape[int(transposed)]
    return cast(Tensor, ops.packed_linear(x, cast(View, weight)._handle, *rest, n, None))


def _nested_linear(x: Any, *rest: Any) -> Tensor:
    if x.layout != torch.jagged:
        return torch.nested.as_nested_tensor([linear(part, *rest) for part in x.unbind()])
    place = x.offsets(), x.lengths(), x._ragged_idx
    return torch.nested.nested_tensor_from_jagged(linear(x.values(), *rest), *place)


def _needs_gradient(*tensors: Tensor | None) -> bool:
    return bool(torch._C._any_requires_grad(*tensors))


def _is_packed_as(weight: object, transposed: bool, axes: int) -> bool:
    """Whether `weight` is a packed `(..., n, k)`, or `(..., k, n)` if `transposed`."""
    return (
        isinstance(weight, View)
        and weight.ndim == axes
        and weight._covers(transposed != weight._layout.transposed, axes)
    )


def _fits(x: object, weight: Tensor) -> bool:
    """Whether samebit can do `x @ weight`. If not, PyTorch does it or says what is wrong."""
    return isinstance(x, Tensor) and is_usable(x) and x.shape[-1:] == weight.shape[-2:-1]


# What follows returns None for arguments that need the weight's dense values.


def _functional_linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:
    packed = _is_packed_as(weight, False, 2) and isinstance(input, Tensor) and is_usable(input)
    return linear(input, weight, bias) if packed else None


def _matmul(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor | None:
    if out is not None or not isinstance(other, Tensor) or type(input) is type(other):
        return None
    if _is_packed_as(other, True, 2) and _fits(input, other):
        return linear(input, other, transposed=True)
    if _is_packed_as(input, False, 2) and other.ndim > 1 and _fits(other.mT, input.mT):
        return linear(other.mT, input).mT.contiguous()
    return None


ABOVE_AUTOGRAD: dict[object, Callable[..., Tensor | None]] = {
    torch.nn.functional.linear: _functional_linear,
    torch.matmul: _matmul,
    Tensor.matmul: _matmul,
    Tensor.__matmul__: _matmul,
}
"""Calls that are caught whole, before PyTorch splits them or autocast copies the weight."""


def _dense(tensor: Any) -> Any:
    return tensor._read() if isinstance(tensor, View) else tensor


def _linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, _: object, format: str | None, transposed: bool
) -> Tensor | None:
    if not isinstance(weight, View) or weight.ndim != 2:
        return None
    n, k = weight.shape[:: -1 if transposed else 1]
    if len(weight._layout.shape) == 3:
        if not _is_packed_as(weight, transposed, 2):
            return None
        expert = weight.storage_offset() // max(n * k, 1)
    else:
        expert = None
        # The operator takes the store's own matrix, of which this may be the transpose.
        if not weight._covers(False):
            if not weight._covers(True):
                return None
            transposed = not transposed
    y: Tensor = ops.packed_linear(
        _dense(x), weight._handle, _dense(bias), None, format, transposed, n, expert
    )
    return y


def _addmm(
    bias: Tensor | None, x: Tensor, weight: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor | None:
    if not _is_packed_as(weight, True, 2) or not _fits(x, weight) or (alpha, beta) != (1, 1):
        return None
    return (
        _linear(x, weight, bias, None, None, True)
        if x.ndim == 2 and x.layout == torch.strided
        else None
    )


def _grouped_mm(
    x: Tensor,
    weight: Any,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor | None:
    if not _is_packed_as(weight, True, 3) or not _fits(x, weight):
        return None
    if bias is not None or out_dtype not in (None, x.dtype):
        return None
    experts, _, n = weight.shape
    if offs is None and x.ndim == 3 and x.shape[0] == experts:
        offs = torch.arange(1, experts + 1, device="cpu") * x.shape[1]
    elif offs is None or x.ndim != 2:
        return None
    y: Tensor = ops.experts(_dense(x).flatten(0, -2), weight._handle, n, offs)
    return y.view(*x.shape[:-1], n)


def _bmm(left: Any, right: Tensor) -> Tensor | None:
    if _is_packed_as(left, False, 3) and not isinstance(right, View):
        y = _grouped_mm(right.mT, left._like(left._form().mT))
        return None if y is None else y.mT.contiguous()
    return _grouped_mm(left, right)


def _embedding(weight: Any, indices: Tensor, *_: object) -> Tensor | None:
    if not _is_packed_as(weight, False, 2) or len(weight._layout.shape) != 2:
        return None
    if indices.dtype not in (torch.int32, torch.int64):
        return None
    size = (*indices.shape, weight.shape[1])
    rows: Tensor = ops.rows(weight._handle, size, weight.dtype, weight.device, indices)
    return rows


def _index(weight: Any, indices: list[Tensor | None]) -> Tensor | None:
    """Choose experts. Packed matrices never change, so the copy can share them."""
    store, chosen = getattr(weight, "_whole", None), indices[0]
    if store is None or weight.ndim != 3 or len(indices) != 1 or type(chosen) is not Tensor:
        return None
    if chosen.dtype != torch.int64 or chosen.ndim != 1 or len(chosen) == 0 or is_compiling():
        return None
    matrices = store.matrices()
    picked = [matrices[expert] for expert in chosen.tolist()]
    copy: Tensor = weight._over(Store(picked, True, weight, store.packing))
    return copy


BELOW_AUTOGRAD: dict[str, Callable[..., Tensor | None]] = {
    "samebit::linear": _linear,
    "aten::addmm": _addmm,
    "aten::mm": lambda x, weight: _addmm(None, x, weight),
    "aten::bmm": _bmm,
    "aten::_grouped_mm": _grouped_mm,
    "transformers::grouped_mm_fallback": _grouped_mm,
    "aten::embedding": _embedding,
    "aten::index.Tensor": _index,
}
"""By the operator's name, since transformers need not have been imported."""
