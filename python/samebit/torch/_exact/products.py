"""Attention, convolutions, and the products whose factors are not packed."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn.functional import pad

from ..._core import attention, matmul

Tensor = torch.Tensor

_CHUNK = 256
"""matmul sums this many products in one chain."""
_SEEDED_ROWS = 64
_MOST_UNFOLDED = 1 << 22


def _product(a: Tensor, b: Tensor, **epilogue: Any) -> Tensor | None:
    """With a stack of matrices, k may count keys, whose places must not change the sum."""
    if a.dtype != b.dtype:
        return None
    if b.ndim < 3 or a.shape[-1] <= _CHUNK:
        y: Tensor = matmul(a, b, **epilogue)
        return y
    sums = _one_chain(a, b) if a.ndim > 1 else _one_chain(a[None], b).squeeze(-2)
    if epilogue:
        sums = sums * epilogue["alpha"]
        sums = sums + epilogue["c"].float() * epilogue["beta"] if epilogue["beta"] else sums
    return sums.to(a.dtype).contiguous()


def _one_chain(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b` in float32, as one chain of fmas along all of k, which no zero changes.

    matmul starts each chain from zero. So a block of rows takes up its sums so far as the first
    rows of `b`, through an identity matrix that comes before its own columns.
    """
    (m, k), n = a.shape[-2:], b.shape[-1]
    if b.shape[-2] != k:
        raise ValueError("the factors do not fit")
    blocks = max(math.ceil(m / _SEEDED_ROWS), 1)
    rows = math.ceil(m / blocks)
    a = (pad(a, (0, 0, 0, blocks * rows - m)) if m % blocks else a).view(
        *a.shape[:-2], blocks, rows, k
    )
    b = b.unsqueeze(-3)
    sums = matmul(a[..., :_CHUNK], b[..., :_CHUNK, :], out_dtype=torch.float32)
    left = a.new_empty((*a.shape[:-1], _CHUNK))
    left[..., :rows] = torch.eye(rows, device=a.device)
    right, lost = sums.new_empty((*sums.shape[:-2], _CHUNK, n)), torch.zeros_like(sums)
    for first in range(_CHUNK, k, _CHUNK - rows):
        last = min(first + _CHUNK - rows, k)
        depth = rows + last - first
        # Times the identity's zeros, a sum that is not finite would spoil the other rows.
        right[..., :rows, :] = sums.nan_to_num(0, 0, 0)
        lost += sums - right[..., :rows, :]
        left[..., rows:depth], right[..., rows:depth, :] = a[..., first:last], b[..., first:last, :]
        matmul(left[..., :depth], right[..., :depth, :], out=sums)
    return (sums + lost).flatten(-3, -2)[..., :m, :]


def _shaped(left: int, right: int) -> Callable[..., Tensor | None]:
    """The handler of a product that takes so many axes, and broadcasts none."""

    def handler(a: Tensor, b: Tensor, **epilogue: Any) -> Tensor | None:
        fits = (a.ndim, b.ndim) == (left, right) and a.shape[:-2] == b.shape[:-2]
        return _product(a, b, **epilogue) if fits else None

    return handler


def _with_addend(product: Callable[..., Tensor | None]) -> Callable[..., Tensor | None]:
    return lambda c, a, b, *, beta=1, alpha=1: product(a, b, c=c, beta=beta, alpha=alpha)


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:
    return _product(x, weight.t(), bias=bias)


def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0,
    causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor | None:
    if dropout or (causal and mask is not None):
        return None
    if not enable_gqa and q.shape[:-2] != k.shape[:-2]:
        stack = np.broadcast_shapes(*(each.shape[:-2] for each in (q, k, v)))
        q, k, v = (each.expand(*stack, -1, -1) for each in (q, k, v))
    if causal and (queries := q.shape[-2]) != k.shape[-2]:  # PyTorch's are the first positions.
        k, v = k[..., :queries, :], v[..., :queries, :]
        mask, causal = (
            torch.ones(queries, k.shape[-2], dtype=torch.bool, device=q.device).tril(),
            False,
        )
    if q.is_contiguous() or q.shape[-1] != v.shape[-1]:
        return attention(q, k, v, mask=mask, causal=causal, scale=scale)
    return attention(q, k, v, mask=mask, causal=causal, scale=scale, out=torch.empty_like(q))


def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    extra: list[int],
    groups: int,
) -> Tensor | None:
    """A product of the weights with each window, whose k goes through a channel at a time."""
    axes = weight.ndim - 2
    if x.dtype != weight.dtype or x.ndim != weight.ndim:
        return None
    stride, padding, dilation, extra = (
        each * axes if len(each) == 1 else each for each in (stride, padding, dilation, extra)
    )
    spans = [step * (size - 1) + 1 for step, size in zip(dilation, weight.shape[2:], strict=True)]
    margins = [(each, each) for each in padding]
    layout = torch._prims_common.suggest_memory_format(x)
    if transposed:  # It is an ordinary one over spread-out inputs, with the weights reversed.
        sizes = [step * (size - 1) + 1 for step, size in zip(stride, x.shape[2:], strict=True)]
        spread = x.new_zeros((*x.shape[:2], *sizes))
        spread[tuple(slice(None, None, step) for step in (1, 1, *stride))] = x
        x, stride = spread, [1] * axes
        weight = torch.unflatten(weight.flip(list(range(2, weight.ndim))), 0, (groups, -1))
        weight = weight.transpose(1, 2).flatten(0, 1)
        margins = [
            (s - 1 - p, s - 1 - p + e) for s, p, e in zip(spans, padding, extra, strict=True)
        ]
    windows = (
        pad(x, [side for pair in reversed(margins) for side in pair])
        if any(map(any, margins))
        else x
    )
    for axis in range(axes):
        windows = windows.unfold(2 + axis, spans[axis], stride[axis])[..., :: dilation[axis]]
    y = x.new_empty((len(x), len(weight), *windows.shape[2 : 2 + axes]))
    windows = windows.movedim(list(range(-axes, 0)), list(range(2, 2 + axes)))
    rows = weight.reshape(groups, len(weight) // groups, -1)
    bias = None if bias is None else bias.view(groups, -1, 1)
    # The windows are copied a slab at a time, which bounds their memory.
    slabs = math.ceil(windows.numel() / _MOST_UNFOLDED)
    for slab, out in zip(windows.chunk(slabs, 2 + axes), y.chunk(slabs, 2), strict=True):
        columns = slab.reshape(len(x), groups, -1, math.prod(out.shape[2:]))
        matmul(rows, columns, bias=bias, out=out.view(*columns.shape[:2], rows.shape[1], -1))
    return y.contiguous(memory_format=layout)


HANDLERS: dict[str, Callable[..., Tensor | None]] = {
    "matmul": _product,
    "dot": _shaped(1, 1),
    "mv": _shaped(2, 1),
    "mm": _shaped(2, 2),
    "bmm": _shaped(3, 3),
    "addmv": _with_addend(_shaped(2, 1)),
    "addmm": _with_addend(_shaped(2, 2)),
    "baddbmm": _with_addend(_shaped(3, 3)),
    "linear": _linear,
    "scaled_dot_product_attention": _attention,
    "convolution": _convolution,
}
