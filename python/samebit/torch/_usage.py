"""Telling whether a module multiplies by its weights in a way that they can be packed for."""

from typing import Any

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten


def expert_names(module: nn.Module) -> tuple[str, ...]:
    """Return the names of `module`'s fused experts: the stacks of matrices among its parameters."""
    kind = type(module).__name__.lower()
    if "expert" not in kind and "moe" not in kind:
        return ()
    parameters = module.named_parameters(recurse=False)
    return tuple(
        name
        for name, p in parameters
        if not nn.parameter.is_lazy(p) and p.ndim == 3 and min(p.shape) > 0 and min(p.shape[1:]) > 1
    )


def experts_are_transposed(module: Any, names: tuple[str, ...]) -> bool | None:
    """Return whether each expert is `(k, n)` rather than `(n, k)`, or None if nothing says."""
    if isinstance(getattr(module, "is_transposed", None), bool):
        return bool(module.is_transposed)
    shapes = {name: tuple(module._parameters[name].shape[1:]) for name in names}
    if shapes.keys() == {"gate_up_proj", "down_proj"}:
        rows, cols = shapes["down_proj"]
        return {(2 * cols, rows): False, (cols, 2 * rows): True}.get(shapes["gate_up_proj"])
    for k, n in ("input_size", "output_size"), ("in_features", "out_features"):
        shape = getattr(module, n, None), getattr(module, k, None)
        if set(shapes.values()) in ({shape}, {shape[::-1]}):
            return shape not in shapes.values()
    return None


def only_multiplies(layer: nn.Module, transposed: bool) -> bool:
    """Return whether a subclass's own forward uses its weight as its base does, and in no other
    way. It is tried on the meta device, where it can change nothing."""
    twin = hollow(layer)
    weight: Any = twin.weight
    x = weight.new_empty(2, weight.shape[0 if transposed else 1])
    try:
        with torch.inference_mode(False), torch.no_grad(), _Uses(weight, transposed) as uses:
            twin.forward(x)
    except Exception:  # It takes other arguments, or needs values.
        return False
    return bool(uses.found == {"product"})


def hollow(module: nn.Module) -> nn.Module:
    """A copy with no values and no hooks."""
    twin: nn.Module = object.__new__(getattr(type(module), "_plain_class", type(module)))
    vars(twin).update(vars(module))
    nn.Module.__init__(twin)
    twin.training = module.training
    for name in "_parameters", "_buffers":
        for key, tensor in vars(module)[name].items():
            with torch.inference_mode(False):
                empty = (
                    None
                    if tensor is None
                    else torch.empty(tensor.shape, dtype=tensor.dtype, device="meta")
                )
            vars(twin)[name][key] = empty
    for key, child in module._modules.items():
        twin._modules[key] = None if child is None else hollow(child)
    return twin


class _Uses(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __init__(self, weight: torch.Tensor, transposed: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.found: set[str] = set()
        self._views = [weight]
        self._factor = weight if transposed else weight.T

    def __torch_dispatch__(
        self, func: Any, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        for leaf in tree_leaves((args, kwargs)):
            if not any(leaf is view for view in self._views):
                continue
            if func.is_view:
                self._views += tree_leaves(result)
            else:
                same = (leaf.shape, leaf.stride()) == (self._factor.shape, self._factor.stride())
                product = func in (aten.mm.default, aten.addmm.default) and leaf is args[-1]
                self.found.add("product" if same and product else "other")
        return result
