"""The operators that work along an axis."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._core import layer_norm, rms_norm, row_sums, softmax
from .._store import FORMAT_OF

Tensor = torch.Tensor
Axes = Sequence[int] | None

_LONGEST_ROW = 1 << 16


def _axes(x: Tensor, dim: Axes) -> list[int]:
    axes = sorted(range(x.ndim)[axis] for axis in dim or range(x.ndim)) if x.ndim else []
    if len(set(axes)) < len(axes):
        raise ValueError("an axis is named twice")
    return axes


def _row_sums(x: Tensor) -> Tensor:
    while (length := x.shape[-1]) > _LONGEST_ROW:  # Its chains would gather too much error.
        half = 1 << (length - 1).bit_length() - 1
        x, rest = x[..., :half].to(torch.float32, copy=True), x[..., half:]
        x[..., : length - half] += rest
    return row_sums(x, out_dtype=torch.float32)


def _sums(x: Tensor, axes: list[int]) -> Tensor:
    """In float32, with every axis kept. Zeros at either end of any of the axes change no bit."""
    for axis in reversed(axes):
        x = _row_sums(x.movedim(axis, -1)).unsqueeze(axis)
    return x if axes else x.to(torch.float32, copy=True)


def _count(x: Tensor, axes: list[int]) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def _reduction(divides: bool) -> Callable[..., Tensor | None]:
    def handler(
        x: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
    ) -> Tensor | None:
        if (dtype or x.dtype) not in FORMAT_OF:
            return None
        if dtype:
            x = x.to(dtype)
        if (
            dim == [-1] and x.ndim
        ):  # A norm's. For one token, the rest would take longer than the sum.
            sums = _row_sums(x.unsqueeze(-2) if keepdim else x)
            sums = sums.div_(x.shape[-1]) if divides else sums
        else:
            axes = _axes(x, dim)
            sums = _sums(x, axes).div_(_count(x, axes)) if divides else _sums(x, axes)
            sums = sums if keepdim else sums.squeeze(axes)
        return sums if x.dtype is torch.float32 else sums.to(x.dtype)

    return handler


def _var_mean(
    x: Tensor, dim: Axes = None, *, correction: float | None = None, keepdim: bool = False
) -> tuple[Tensor, ...]:
    axes = _axes(x, dim)
    count = _count(x, axes)
    mean = _sums(x, axes) / count
    offsets = x - mean
    variance = _sums(offsets * offsets, axes) / max(
        count - (1 if correction is None else correction), 0
    )
    return tuple((y if keepdim else y.squeeze(axes)).to(x.dtype) for y in (variance, mean))


def _softmax(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    if dim in (-1, x.ndim - 1):
        return softmax(x, out_dtype=dtype)
    return softmax(x.movedim(dim, -1), out_dtype=dtype).movedim(-1, dim).contiguous()


def _norm(norm: Any, x: Tensor, shape: list[int], factors: list[Any], eps: float) -> Tensor | None:
    if list(x.shape[-len(shape) :]) != shape:
        return None
    if len(shape) == 1:
        y: Tensor = norm(x, *factors, eps=eps)
    else:
        rows = (None if each is None else each.flatten(-len(shape)) for each in (x, *factors))
        y = norm(*rows, eps=eps).view(x.shape)
    return y


def _layer_norm(
    x: Tensor, shape: list[int], weight: Any = None, bias: Any = None, eps: float = 1e-5, *_: bool
) -> Tensor | None:
    return _norm(layer_norm, x, shape, [weight, bias], eps)


def _rms_norm(
    x: Tensor, shape: list[int], weight: Any = None, eps: float | None = None
) -> Tensor | None:
    return _norm(rms_norm, x, shape, [weight], torch.finfo().eps if eps is None else eps)


def _topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, *_: bool) -> tuple[Tensor, ...]:
    """Of equal values it takes the first. PyTorch's choice is up to the C++ library."""
    ordered = x.sort(stable=True, dim=dim, descending=largest)
    return tuple(each.narrow(dim, 0, k).contiguous() for each in ordered)


HANDLERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("sum", "sum.dim_IntList"), _reduction(divides=False)),
    **dict.fromkeys(("mean", "mean.dim"), _reduction(divides=True)),
    "var_mean.correction": _var_mean,
    "var.correction": lambda *args, **kwargs: _var_mean(*args, **kwargs)[0],
    "_softmax": lambda x, dim, widens: _softmax(x, dim, torch.float32 if widens else None),
    "_safe_softmax": _softmax,
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "topk": _topk,
}
