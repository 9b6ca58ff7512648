"""The operators whose bits PyTorch already keeps, on any CPU and at any place in a tensor."""

from collections.abc import Callable
from typing import Any

import torch

Tensor = torch.Tensor

_VIEWS = """_conj _fw_primal _indices _make_dual _neg_view _reshape_alias _unsafe_view _values alias
    as_strided detach diagonal expand lift lift_fresh permute select slice split split_with_sizes
    squeeze t transpose unbind unfold unsafe_split unsafe_split_with_sizes unsqueeze view
    view_as_complex view_as_real"""
_MOVES = """_lazy_clone _reshape_copy _stack _to_copy _unsafe_index _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d as_strided_scatter block_diag cat
    channel_shuffle clone complex conj_physical constant_pad_nd copy diag_embed diagonal_scatter
    embedding fill flip gather im2col index index_copy index_fill index_select masked_fill
    masked_scatter masked_select narrow pixel_shuffle pixel_unshuffle reflection_pad1d
    reflection_pad2d reflection_pad3d repeat repeat_interleave replication_pad1d replication_pad2d
    replication_pad3d resize resize_as roll rot90 select_scatter set slice_scatter stack take tril
    triu upsample_nearest1d upsample_nearest2d upsample_nearest3d where zero"""
_MAKERS = """empty empty_like empty_permuted empty_strided eye full full_like new_empty
    new_empty_strided new_full new_ones new_zeros ones ones_like scalar_tensor tril_indices
    triu_indices zeros zeros_like"""
_QUESTIONS = """_assert_async _assert_scalar _assert_tensor_metadata _is_all_true _is_any_true
    _local_scalar_dense _nested_tensor_from_mask_left_aligned all allclose any bucketize
    count_nonzero eq equal ge gt histc is_pinned is_same_size is_set_to isin isinf isnan isneginf
    isposinf le logical_and logical_not logical_or logical_xor lt ne nonzero searchsorted signbit"""
_CHOICES = """_unique _unique2 adaptive_max_pool2d amax amin aminmax argmax argmin clamp clamp_max
    clamp_min cummax cummin fmax fmin hardtanh max max_pool2d_with_indices max_pool3d_with_indices
    maximum min minimum nan_to_num relu sort threshold unique_consecutive"""
_BITS = """__lshift__ __rshift__ bitwise_and bitwise_left_shift bitwise_not bitwise_or
    bitwise_right_shift bitwise_xor"""
# Each rounds once, as IEEE 754 says.
_STEPS = "abs ceil copysign floor frac frexp neg round sign trunc"
# Their overloads that ARITHMETIC lacks only call others, or round once.
_WRAPPERS = "_grouped_mm add div mul rsub sub"

_FIXED = {
    name
    for names in (_VIEWS, _MOVES, _MAKERS, _QUESTIONS, _CHOICES, _BITS, _STEPS, _WRAPPERS)
    for name in names.split()
}

ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{f"{name}.Tensor": getattr(torch, name) for name in ("add", "sub", "mul", "div")},
    **{f"{name}.out": getattr(torch, name) for name in ("add", "sub", "mul", "div")},
    **{f"{name}.Tensor": getattr(Tensor, name) for name in ("add_", "sub_", "mul_", "div_")},
    "reciprocal": torch.reciprocal,
    "reciprocal.out": torch.reciprocal,
    "reciprocal_": Tensor.reciprocal_,
}
"""These are exact for real numbers with no `alpha`. Each has the quickest way to call it."""


def _only_assigns(x: Tensor, indices: Any, values: Any, accumulate: bool = False, *_: Any) -> bool:
    return not accumulate


def _on_cpu(x: Tensor, *_: Any, **__: Any) -> bool:
    return x.is_cpu


IN_ORDER: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(("index_put", "_index_put_impl"), _only_assigns),
    **dict.fromkeys(("avg_pool2d", "avg_pool3d", "cumprod", "cumsum", "scatter_add"), _on_cpu),
    "index_add": lambda x, *_, alpha=1, **__: x.is_cpu and alpha == 1,
    "scatter": lambda x, *_, reduce=None, **__: x.is_cpu or reduce is None,
}
"""Each with whether it takes its values in order, and with one rounding, given its arguments."""


def falls_through(name: str) -> bool:
    """Whether an overload's bits are fixed, or it only calls other operators."""
    space, _, own = name.partition("::")
    if space in ("samebit", "prims", "profiler") or ("c10d" in space and "reduce" not in own):
        return True
    packet = own.partition(".")[0]
    if space == "aten" and _FIXED & {
        packet,
        packet.removesuffix("_"),
        packet.removesuffix("_copy"),
    }:
        return True
    has = torch._C._dispatch_has_kernel_for_dispatch_key
    return has(name, "CompositeImplicitAutograd") and not has(name, "CPU")
