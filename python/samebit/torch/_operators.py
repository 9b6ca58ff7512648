"""samebit's operators, which keep converted layers in view of PyTorch's dispatcher.

`linear` takes a weight, packed or dense. A packed weight lowers it, and all else that is done to
it, to operators on its store's handle. Those are what a compiler sees, so one graph serves every
layer of the same shape.
"""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch.autograd import forward_ad

from .._core import dequantize_rows, grouped_linear, linear, matmul
from ._store import FORMAT_OF, Packing, find

Tensor = torch.Tensor
ops = torch.ops.samebit


def refuse_derivative(*_: object) -> NoReturn:
    raise RuntimeError(
        "a layer converted by samebit is for inference and has no gradients; train the original "
        "model and convert it afterwards, or leave this layer out with convert's skip"
    )


def _define(
    name: str, signature: str, fake: Callable[..., Any]
) -> Callable[[Callable[..., Any]], None]:
    def register(kernel: Callable[..., Any]) -> None:
        def run(*arguments: Any) -> Any:
            with torch.no_grad():
                return kernel(*arguments)

        # torch.compile's graphs would go on using weights that have since been replaced.
        tags = [torch.Tag.cudagraph_unsafe]
        torch.library.define(f"samebit::{name}", signature, tags=tags)
        torch.library.impl(f"samebit::{name}", ("cpu", "cuda"), run)
        torch.library.register_fake(f"samebit::{name}", fake)

    return register


def _refuse_tangents() -> None:
    # PyTorch would take an operator that has no rule for them to give zeros.
    if forward_ad._current_level >= 0:
        refuse_derivative()


def _fake_product(x: Tensor, handle: Tensor, n: int, *_: object) -> Tensor:
    return x.new_empty((*x.shape[:-1], n))


def _fake_tensor(
    like: Tensor, size: list[int], dtype: torch.dtype, device: torch.device, *_: object
) -> Tensor:
    return like.new_empty(size, dtype=dtype, device=device)


_FORM = "SymInt[] size, ScalarType dtype, Device device"
# `anchor` only puts the result in autograd's graph, as a trainable weight would have.
_LAYER = "Tensor? bias, Tensor? anchor, str? format, bool transposed"


@_define(
    "linear",
    f"(Tensor x, Tensor weight, {_LAYER}) -> Tensor",
    lambda x, weight, bias, anchor, format, transposed: _fake_product(
        x, weight, weight.shape[int(transposed)]
    ),
)
def _linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, _: object, format: str | None, transposed: bool
) -> Tensor:
    """A dense weight, as functional_call or pruning gives a layer, has a packed one's bits."""
    _refuse_tangents()
    if format in (None, FORMAT_OF.get(weight.dtype)):
        return matmul(x, weight if transposed else weight.T, bias=bias, out_dtype=x.dtype)
    return linear(x, Packing(format, transposed, None).pack(weight, weight.dtype), bias=bias)


@_define(
    "packed_linear",
    f"(Tensor x, Tensor handle, {_LAYER}, SymInt n, SymInt? expert) -> Tensor",
    lambda x, handle, *rest: _fake_product(x, handle, rest[-2]),
)
def _packed_linear(
    x: Tensor,
    handle: Tensor,
    bias: Tensor | None,
    _: object,
    format: str | None,
    transposed: bool,
    n: int,
    expert: int | None,
) -> Tensor:
    _refuse_tangents()
    store = find(handle)
    if expert is None:
        return linear(x, store.matrix(format, transposed), bias=bias)
    return linear(x, store.matrices(for_product=True)[expert], bias=bias)


@_define("experts", "(Tensor x, Tensor handle, SymInt n, Tensor ends) -> Tensor", _fake_product)
def _experts(x: Tensor, handle: Tensor, n: int, ends: Tensor) -> Tensor:
    _refuse_tangents()
    listed = ends.tolist()
    y = grouped_linear(x, find(handle).matrices(for_product=True), listed)
    if listed[-1] < len(y):
        y[listed[-1] :] = 0
    return y


@_define("rows", f"(Tensor handle, {_FORM}, Tensor indices) -> Tensor", _fake_tensor)
def _rows(
    handle: Tensor, size: list[int], dtype: torch.dtype, device: torch.device, indices: Tensor
) -> Tensor:
    matrix, listed = find(handle).matrices()[0], indices.flatten().tolist()
    if listed and not 0 <= min(listed) <= max(listed) < matrix.shape[0]:
        raise IndexError(f"an index is out of range for an embedding of {matrix.shape[0]} rows")
    values = torch.empty(size, dtype=dtype, device=device)
    dequantize_rows(matrix, listed, values.view(len(listed), size[-1]))
    return values


@_define(
    "read", f"(Tensor handle, {_FORM}, SymInt[] stride, SymInt offset) -> Tensor", _fake_tensor
)
def _read(
    handle: Tensor, size: list[int], dtype: torch.dtype, _: object, stride: list[int], offset: int
) -> Tensor:
    return find(handle).read(size, stride, offset, dtype)


@_define(
    "write",
    "(Tensor(a!) handle, Tensor values, SymInt[] stride, SymInt offset) -> ()",
    lambda *_: None,
)
def _write(handle: Tensor, values: Tensor, stride: list[int], offset: int) -> None:
    find(handle).write(values, stride, offset)


# The refusal is an operator because torch.compile traces a backward pass that may never run.
_define("gradient", f"(Tensor grad, {_FORM}) -> Tensor", _fake_tensor)(refuse_derivative)


def _save_forms(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.forms = [(x.shape, x.dtype, x.device) if isinstance(x, Tensor) else None for x in inputs]


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return tuple(
        ops.gradient(grad, *form) if needed else None
        for form, needed in zip(ctx.forms, ctx.needs_input_grad, strict=True)
    )


def _map(
    op: Any,
    info: Any,
    axes: tuple[int | None, ...],
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    *rest: object,
) -> tuple[Tensor, int]:
    if axes[0] is not None and axes[1] is None and axes[2] is None:
        return op(x.movedim(axes[0], 0), weight, bias, *rest), 0
    mapped: list[Any] = [x, weight, bias]
    members = (
        [
            each if axis is None else each.select(axis, i)
            for each, axis in zip(mapped, axes, strict=False)
        ]
        for i in range(info.batch_size)
    )
    return torch.stack([op(*member, *rest) for member in members]), 0


for _op in ops.linear.default, ops.packed_linear.default:
    torch.library.register_autograd(_op, _backward, setup_context=_save_forms)
    torch.library.register_vmap(_op, functools.partial(_map, _op))
