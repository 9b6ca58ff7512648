"""The tensor that a converted layer has as its weight."""

import copy
from typing import Any, cast

import torch
from torch import nn
from torch._C import _len_torch_dispatch_stack

from .._core import Runtime, restore
from ._dispatch import dispatch
from ._products import ABOVE_AUTOGRAD
from ._store import Packing, Store, find, is_usable, release_mirrors
from ._view import View

Tensor = torch.Tensor

# Each with whether it gives a bare address, which does not keep the memory alive.
_NEED_MEMORY = {
    Tensor.numpy: False,
    Tensor.__array__: False,
    Tensor.__dlpack__: False,
    Tensor.__cuda_array_interface__.__get__: True,
    Tensor.data_ptr: True,
    Tensor.storage: True,
    Tensor.untyped_storage: True,
}
_GET_DATA = Tensor.data.__get__  # type: ignore[attr-defined]
_OWN_STATE = {"_handle", "_layout", "_whole", "_memory", "_pinned", "_is_param"}


class _Absent:
    def __get__(self, *_: object) -> None:
        raise AttributeError


class PackedTensor(View):
    """A tensor whose values are packed for samebit, as `format` says. It is used like any other.

    A product with it runs on samebit, a write to it or to a view of it packs it again, and any
    other operator gets its dense values.
    """

    # DLPack's C table would find no memory, where __dlpack__ can lend some.
    __dlpack_c_exchange_api__ = _Absent()

    @staticmethod
    def __new__(
        cls: type["PackedTensor"],
        data: Tensor,
        requires_grad: bool = False,
        *,
        format: str | None = None,
        transposed: bool = False,
        runtime: Runtime | None = None,
    ) -> "PackedTensor":
        """Return a parameter with `data`'s values: a matrix, or a stack of them."""
        if not can_pack(data):
            return cast("PackedTensor", nn.Parameter(_plain(data), requires_grad))
        return packed_parameter(
            Store.of(_plain(data), Packing(format, transposed, runtime)), requires_grad
        )

    def __init__(self, *_: object, **__: object) -> None:
        pass

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Any, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        return dispatch(func, args, kwargs or {})

    # Having this method also keeps nn.TransformerEncoderLayer from bypassing its linear layers.
    @classmethod
    def __torch_function__(
        cls, func: Any, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        with torch._C.DisableTorchFunctionSubclass():
            if func in ABOVE_AUTOGRAD:
                if (result := ABOVE_AUTOGRAD[func](*args, **kwargs)) is not None:
                    return result
            elif torch.compiler.is_compiling():
                pass
            elif func == _GET_DATA and args[0]._is_real() and not _len_torch_dispatch_stack():
                return args[0]._alias(args[0].dtype, with_memory=True)
            elif func in _NEED_MEMORY and args[0]._is_real():
                return func(args[0]._lend(pin=_NEED_MEMORY[func]), *args[1:], **kwargs)
            return func(*args, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "data":
            super().__setattr__(name, value)
        elif not isinstance(value, Tensor):
            raise TypeError(f"data must be a tensor, but is of type {type(value).__name__}")
        elif isinstance(value, View) and value._whole and value.dtype == value._whole.dtype:
            self._rebind(value._alias(value.dtype, with_memory=False))
        elif can_pack(value):
            store = Store.of(_plain(value), find(self._handle).packing)
            if not isinstance(value, View):
                store.follow(value)
            self._rebind(self._over(store))
        else:
            _become(self, nn.Parameter(_plain(value), self.requires_grad))

    def _rebind(self, other: View) -> None:
        with torch._C.DisableTorchFunctionSubclass():
            Tensor.data.__set__(self, other)  # type: ignore[attr-defined]
        vars(self).update(vars(other))

    def tolist(self) -> Any:
        return self._read().tolist()

    def __format__(self, spec: str) -> str:
        return format(self._read() if self.ndim == 0 and self._is_real() else repr(self), spec)

    def share_memory_(self) -> "PackedTensor":
        if self.is_cpu:
            find(self._handle).share()
        return self

    def is_shared(self) -> bool:
        return self.is_cuda or bool(find(self._handle).shared)

    def __repr__(self) -> str:  # type: ignore[override]
        if not self._is_real():
            return f"PackedTensor(size={tuple(self.shape)})"
        name = find(self._handle).matrices()[0].format
        return f"PackedTensor({self._read()!r}, format={name!r})"

    def __deepcopy__(self, memo: dict[Any, Any]) -> Tensor:
        if not isinstance(self, nn.Parameter) and self._is_real():
            return self._read()
        # Packed matrices never change, so the copy can share them.
        key = id(self._handle)
        if key not in memo:
            store = vars(self._handle).get("store")
            memo[key] = (
                store.converted(store).new_handle() if store else copy.deepcopy(self._handle)
            )
        context = self.__tensor_flatten__()[1]
        twin = self.__tensor_unflatten__({"_handle": memo[key]}, context, self.shape, self.stride())
        twin._is_param = isinstance(self, nn.Parameter)
        vars(twin).update(copy.deepcopy(attributes_of(self), memo))
        return twin.requires_grad_(self.requires_grad)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A parameter keeps its packed bits. A state dict's tensor loads without samebit."""
        store = self._whole
        if store is None or not isinstance(self, nn.Parameter):
            dense = self._read().requires_grad_(self.requires_grad)
            plain = (
                nn.Parameter(dense, self.requires_grad) if isinstance(self, nn.Parameter) else dense
            )
            return plain.__reduce_ex__(protocol)  # type: ignore[no-untyped-call]
        first = store.matrices()[0]
        state = {
            "blocks": store.shared[1:] or store.blocks(),
            "count": store.shared[0] if store.shared else None,
            "stored_format": first.format,
            "k": first.shape[1],
            "stacked": self.ndim == 3,
            # torch.load moves this to its map_location.
            "like": torch.empty(0, dtype=self.dtype, device=self.device),
            **store.packing._asdict(),
            "requires_grad": self.requires_grad,
            "attributes": attributes_of(self),
        }
        return unpickle_tensor, (_VERSION, state)


_VERSION = 2


def unpickle_tensor(version: int, state: dict[str, Any]) -> Tensor:
    """Return the PackedTensor that a pickle describes. Only pickles need to call this."""
    if version != _VERSION:
        raise ValueError(f"this weight was saved in version {version} by a newer samebit")
    like, packing = state["like"], Packing(state["format"], state["transposed"], state["runtime"])
    runtime = packing.runtime_on(like.device)
    matrices = [
        restore(b.cpu().numpy(), state["stored_format"], state["k"], runtime)
        for b in state["blocks"]
    ]
    store = Store(matrices, state["stacked"], like, packing)
    if state["count"] is not None and state["count"].is_cpu and state["count"].is_shared():
        store.share([state["count"], *state["blocks"]])
    tensor = packed_parameter(store, state["requires_grad"])
    vars(tensor).update(state["attributes"])
    return tensor


def can_pack(tensor: Tensor) -> bool:
    """Whether `tensor` is an ordinary matrix, or stack of them, that samebit can use."""
    plain = type(tensor) in (Tensor, nn.Parameter, PackedTensor) and tensor.layout == torch.strided
    if not plain or tensor.is_nested or not is_usable(tensor):
        return False
    return tensor.ndim == 2 or (tensor.ndim == 3 and len(tensor) > 0)


def adopt(weight: Tensor, packing: Packing) -> None:
    """Pack a Parameter in place, so that all who hold it go on sharing it."""
    store = Store.of(weight, packing)
    store.follow(weight)
    _become(weight, packed_parameter(store, weight.requires_grad and not packing.format))
    release_mirrors()


def packed_parameter(store: Store, requires_grad: bool = False) -> PackedTensor:
    tensor = PackedTensor._over(store)
    tensor._is_param = True
    tensor.requires_grad = requires_grad
    return tensor


def _plain(tensor: Tensor) -> Tensor:
    return tensor._read() if isinstance(tensor, View) else tensor


def attributes_of(tensor: Tensor) -> dict[str, Any]:
    """What others have attached to it."""
    return {name: value for name, value in vars(tensor).items() if name not in _OWN_STATE}


def _become(tensor: Tensor, other: Tensor) -> None:
    """As torch.utils.swap_tensors, which refuses a tensor that a view or a graph still holds."""
    attributes = attributes_of(tensor)
    tensor.__class__, other.__class__ = other.__class__, tensor.__class__
    tensor.__dict__, other.__dict__ = vars(other) | attributes, vars(tensor)
    torch._C._swap_tensor_impl(tensor, other)
