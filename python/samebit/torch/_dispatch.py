"""Every other operator on a packed weight: a view stays packed, and the rest get dense values."""

from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

from ._exact import resumed
from ._products import BELOW_AUTOGRAD
from ._store import FORMAT_OF
from ._view import View

aten = torch.ops.aten


def dispatch(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    with resumed():
        return _dispatch(func, args, kwargs)


def _dispatch(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    product = BELOW_AUTOGRAD.get(func.name())
    if product and (result := product(*args, **kwargs)) is not None:
        return result
    # Inference mode skips the step that would have turned these into simpler operators.
    if (
        func.namespace == "aten"
        and (result := func.decompose(*args, **kwargs)) is not NotImplemented
    ):
        return result
    if func.namespace == "c10d":  # A collective goes on writing after it returns.
        args, kwargs = tree_map_only(View, View._lend, (args, kwargs))
        return func(*args, **kwargs)
    if args and isinstance(args[0], View):
        if func.is_view:
            return _view(func, args, kwargs)
        if torch.Tag.inplace_view in func.tags:
            rest = tree_map_only(View, View._read, args[1:])
            args[0].data = func(args[0]._read(), *rest, **kwargs)
            return args[0]
        if func is aten.copy_.default:
            return _copy(*args[:2])
    return _on_values(func, args, kwargs)


def _view(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    base, *rest = args
    forms = func(base._form(), *rest, **kwargs)
    if any(form.dtype != base.dtype or form.is_neg() for form in tree_leaves(forms)):
        return func(base._lend() if base._is_real() else base._read(), *rest, **kwargs)
    views = tree_map_only(torch.Tensor, base._like, forms)
    if base._is_real():
        return views
    return return_and_correct_aliasing(func, args, kwargs, views)  # type: ignore[no-untyped-call]


def _copy(to: View, source: torch.Tensor) -> View:
    """The source is packed as it is, without being rounded to the view's dtype first."""
    if isinstance(source, View):
        # torch.compile ends a graph that wrote to a weight by copying the result into the original.
        compiling = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FUNCTIONAL)
        if compiling and not isinstance(to._handle, FunctionalTensor):
            to._handle.copy_(source._handle)
            return to
        if to._whole and to._whole is source._whole:
            return to
    values = source._read() if isinstance(source, View) else source
    dtype = values.dtype if values.dtype in FORMAT_OF else torch.float32
    to._write(values.to(to.device, dtype).expand(to.shape))
    return to


def _on_values(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    views = {id(leaf): leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, View)}
    values = {key: view._read() for key, view in views.items()}
    dense_args, dense_kwargs = tree_map_only(View, lambda view: values[id(view)], (args, kwargs))
    result = func(*dense_args, **dense_kwargs)

    written: dict[int, View] = {}
    for position, argument in enumerate(func._schema.arguments):
        if argument.alias_info is not None and argument.alias_info.is_write:
            given = args[position] if position < len(args) else kwargs.get(argument.name)
            written |= {id(values[id(v)]): v for v in tree_leaves(given) if isinstance(v, View)}
    for view in written.values():
        if values[id(view)].shape == view.shape:
            view._write(values[id(view)])
        else:  # It was an `out` of another size.
            view.data = values[id(view)]
    return tree_map_only(torch.Tensor, lambda tensor: written.get(id(tensor), tensor), result)
