"""Catching operators in PyTorch's dispatcher.

They are caught at a dispatch key that a thread turns on. Unlike a mode, that costs nothing for the
operators whose bits are fixed already, which fall through it without a call into Python.
"""

import functools
import re
import sys
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet, is_grad_enabled
from torch._decomp import decomposition_table
from torch.autograd import forward_ad
from torch.utils._pytree import tree_leaves

from .._view import View
from . import fixed, functions, products, reductions
from .record import KEY, KEY_NAME, OutsideError, natively, note, thread

Tensor = torch.Tensor
Handler = Callable[..., Any]
"""It takes an operator's arguments, and returns None for those that it leaves to PyTorch."""

_HANDLERS: dict[str, Handler] = {**functions.HANDLERS, **products.HANDLERS, **reductions.HANDLERS}


def _bits(*keys: Any) -> int:
    return int(functools.reduce(DispatchKeySet.add, keys, DispatchKeySet(KEY)).raw_repr())


_ORDINARY = _bits(
    DispatchKey.CPU,
    DispatchKey.AutogradCPU,
    DispatchKey.CUDA,
    DispatchKey.AutogradCUDA,
    DispatchKey.AutogradOther,  # An absent tensor may have it.
    DispatchKey.ADInplaceOrView,
    DispatchKey.BackendSelect,
)
_SUBCLASS = _bits(DispatchKey.Python, DispatchKey.PythonTLSSnapshot) | _ORDINARY
_AUTOCASTS = DispatchKey.AutocastCPU, DispatchKey.AutocastCUDA
_lock = threading.Lock()
_libraries: dict[str, Any] = {}
_known: set[str] = set()
_seen_after: list[tuple[int, ...]] = []


def install() -> None:
    """Give each new operator a kernel, which does nothing until a thread turns the key on.

    One fallback for all of them would be simpler, but PyTorch cannot call a fallback that is
    written in Python under a mode, or with a tensor's subclass.
    """
    # Listing the operators is slow, and there are new ones only after one of these has grown.
    sources = len(sys.modules), len(torch.library._defs), len(torch.ops.loaded_libraries)
    if _seen_after == [sources]:
        return
    with _lock:
        if not _libraries:
            _libraries["_"] = torch.library.Library("_", "IMPL")  # type: ignore[no-untyped-call]
            _libraries["_"].fallback(torch.library.fallthrough_kernel, KEY_NAME)
        for name in set(torch._C._dispatch_get_all_op_names()) - _known:
            _known.add(name)
            if kernel := _kernel(name):
                _register(name, kernel)
        _seen_after[:] = [sources]


def _kernel(name: str) -> Handler | None:
    own = name.removeprefix("aten::")
    if own in _HANDLERS:
        return functools.partial(_route, _operator(name), _HANDLERS[own])
    if own in fixed.ARITHMETIC:
        return _arithmetic_kernel(_operator(name), fixed.ARITHMETIC[own])
    return None if fixed.falls_through(name) else functools.partial(_other_kernel, name)


def _register(name: str, kernel: Handler) -> None:
    space, _, own = name.partition("::")
    if space not in _libraries:
        _libraries[space] = torch.library.Library(space, "IMPL")  # type: ignore[no-untyped-call]
    _libraries[space].impl(own, kernel, KEY_NAME, with_keyset=True)


@functools.cache
def _operator(name: str) -> Any:
    space, packet, overload = re.split(r"::|\.", f"{name}.default")[:3]
    return getattr(getattr(getattr(torch.ops, space), packet), overload)


def _route(op: Any, handler: Handler, keys: Any, /, *args: Any, **kwargs: Any) -> Any:
    bits = keys.raw_repr()
    if bits & ~_ORDINARY and any(map(keys.has, _AUTOCASTS)):  # It casts, and calls again.
        return op.redispatch(keys.remove(KEY), *args, **kwargs)
    if forward_ad._current_level >= 0 or (
        is_grad_enabled() and torch._C._any_requires_grad(*args, **kwargs)
    ):
        reason = "a tensor needs a gradient; run the model under torch.inference_mode()"
    elif bits & ~_ORDINARY:
        if not bits & ~_SUBCLASS and _has_only_packed_subclasses(args):
            return natively(op, *args, **kwargs)  # Their own dispatch turns the routing on again.
        reason = "it ran on another device, on a special tensor, or under a mode or a transform"
    else:
        try:
            if (result := handler(*args, **kwargs)) is not None:
                return result
        except OutsideError:
            raise
        except (TypeError, ValueError, IndexError, RuntimeError):
            pass  # PyTorch either takes these arguments, or says what is wrong with them.
        reason = "samebit does not compute it, or not with such arguments"
    result = natively(op, *args, **kwargs)
    if any(map(_is_inexact, tree_leaves((args, result)))):
        note(thread.records, op.name(), reason)
    return result


def _has_only_packed_subclasses(args: Any) -> bool:
    return not torch._C._len_torch_dispatch_stack() and all(
        isinstance(leaf, View) or not torch._C._dispatch_keys(leaf).has(DispatchKey.Python)
        for leaf in tree_leaves(args)
        if isinstance(leaf, Tensor)
    )


def _is_inexact(value: object) -> bool:
    floats = isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex())
    return floats and not value.is_meta  # type: ignore[attr-defined]


def _other_kernel(name: str, keys: Any, /, *args: Any, **kwargs: Any) -> Any:
    op = _operator(name)
    return _route(op, functools.partial(_indirectly, op), keys, *args, **kwargs)


def _indirectly(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Compute an operator that has no handler from others, which are then routed in their turn."""
    if op.namespace != "aten" or torch.Tag.nondeterministic_seeded in op.tags:
        return None
    name = op.overloadpacket.__name__
    if in_order := fixed.IN_ORDER.get(name.removesuffix("_")):
        return natively(op, *args, **kwargs) if in_order(*args, **kwargs) else None
    if op in thread.decomposing:  # It is its own decomposition.
        return None
    outer, thread.decomposing = thread.decomposing, (*thread.decomposing, op)
    try:
        if name.endswith("_") or "out" in kwargs:
            to = args[0] if name.endswith("_") else kwargs.pop("out")
            values = getattr(torch.ops.aten, name.removesuffix("_"), None)
            return values and _store(values(*args, **kwargs), to, may_resize=to is not args[0])
        tensors = [leaf for leaf in tree_leaves(args) if isinstance(leaf, Tensor)]
        if op in decomposition_table and (not tensors or any(map(_is_inexact, tensors))):
            result = decomposition_table[op](*args, **kwargs)
            return None if result is NotImplemented else result
        return None
    finally:
        thread.decomposing = outer


def _store(values: Tensor, to: Tensor, may_resize: bool) -> Tensor | None:
    if may_resize and to.numel() == 0:
        to.resize_(values.shape)
    return to.copy_(values) if (values.shape, values.dtype) == (to.shape, to.dtype) else None


def _arithmetic_kernel(op: Any, plain: Handler) -> Handler:
    """One real step is exact. With `alpha`, or with complex numbers, some CPUs fuse two."""
    handler = functions.ARITHMETIC.get(op.name()) or functools.partial(_indirectly, op)
    divides = op.name().startswith("aten::div")

    def kernel(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        last = args[-1]
        if "alpha" in kwargs or (
            last.dtype.is_complex if isinstance(last, Tensor) else type(last) is complex
        ):
            return _route(op, handler, keys, *args, **kwargs)
        if divides and functions.takes_reciprocal(*args):
            return _route(op, functools.partial(functions.divide, plain), keys, *args, **kwargs)
        return natively(plain if isinstance(args[0], Tensor) else op, *args, **kwargs)

    return kernel
