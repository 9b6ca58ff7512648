"""A tensor that is a view of a store, as far as its shape and strides go."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch._subclasses.fake_tensor import is_fake

from ._operators import ops
from ._store import Store, find

_View = TypeVar("_View", bound="View")


_Place = tuple[Sequence[int], Sequence[int], Any]
_NO_MEMORY = "a weight that samebit packed has no dense memory; use weight.data or weight.clone()"


class Layout(NamedTuple):
    """What a graph may assume of a store."""

    shape: tuple[int, ...]
    transposed: bool


def _strides(shape: Sequence[int]) -> list[int]:
    return [shape[-2] * shape[-1], shape[-1], 1][-len(shape) :]


def _place(tensor: torch.Tensor) -> _Place:
    return tensor.shape, tensor.stride(), tensor.storage_offset()


class View(torch.Tensor):
    """Its strides are those that it would have in the store's dense values."""

    _handle: torch.Tensor
    _layout: Layout
    _whole: Store | None
    """The store, if this is all of it and is not being traced."""
    _memory: torch.Tensor | None
    """Most views have none. Operators never use it: it serves what cannot be told of a subclass."""

    @classmethod
    def _make(
        cls: type[_View],
        handle: torch.Tensor,
        layout: Layout,
        place: _Place,
        dtype: torch.dtype,
        device: torch.device,
        memory: torch.Tensor | None = None,
    ) -> _View:
        store = vars(handle).get("store")
        # PyTorch rejects an inference tensor as the view of an ordinary one.
        with torch.inference_mode(False), torch._C.DisableTorchFunctionSubclass():
            if memory is not None:
                view = torch.Tensor._make_subclass(cls, memory.as_strided(*place))
            else:
                view = torch.Tensor._make_wrapper_subclass(cls, *place, dtype=dtype, device=device)
                if store:
                    storage = view.untyped_storage()._cdata
                    torch._C._set_storage_data_ptr_access_error_msg(storage, _NO_MEMORY)
            view._handle, view._layout, view._memory = handle, layout, memory
            view._whole = store if store and view._covers(False) else None
        return view

    @classmethod
    def _over(cls: type[_View], store: Store) -> _View:
        layout = Layout(store.shape, store.packing.transposed)
        place = store.shape, _strides(store.shape), 0
        return cls._make(store.new_handle(), layout, place, store.dtype, store.device)

    def _like(self: _View, form: torch.Tensor) -> _View:
        """The view of the same store that has `form`'s shape and strides."""
        return self._make(
            self._handle, self._layout, _place(form), self.dtype, self.device, self._memory
        )

    def _alias(self: _View, dtype: torch.dtype, with_memory: bool) -> _View:
        """The same view. With memory, an ordinary tensor can take it as its `data`."""
        memory = find(self._handle).dense(dtype) if with_memory else None
        return self._make(self._handle, self._layout, _place(self), dtype, self.device, memory)

    def _form(self) -> torch.Tensor:
        """This view on the meta device, where an operator can work out another."""
        return self._within(torch.empty(self._layout.shape, dtype=self.dtype, device="meta"))

    def _within(self, dense: torch.Tensor) -> torch.Tensor:
        return dense.as_strided(*_place(self))

    def _covers(self, transposed: bool, axes: int | None = None) -> bool:
        """Whether it is the whole of one of the store's parts of so many axes, or its transpose."""
        shape = list(self._layout.shape[-axes:] if axes else self._layout.shape)
        stride = _strides(shape)
        if self.ndim != len(shape) or self.storage_offset() % max(stride[0] * shape[0], 1) != 0:
            return False
        if transposed:
            shape[-2:], stride[-2:] = shape[:-3:-1], stride[:-3:-1]
        return all(
            count == wanted and (count <= 1 or step == wanted_step)
            for count, wanted, step, wanted_step in zip(
                self.shape, shape, self.stride(), stride, strict=True
            )
        )

    def _is_real(self) -> bool:
        """Whether it has a store, and is not a tracer's stand-in."""
        return "store" in vars(self._handle)

    def _read(self) -> torch.Tensor:
        place = self.stride(), self.storage_offset()
        values: torch.Tensor = ops.read(self._handle, self.shape, self.dtype, self.device, *place)
        return values

    def _write(self, values: torch.Tensor) -> None:
        ops.write(self._handle, values, self.stride(), self.storage_offset())

    def _lend(self, pin: bool = False) -> torch.Tensor:
        """A plain tensor with its values, whose writes reach the store."""
        dense = find(self._handle).lend(self.dtype, pin, self._memory if pin else None)
        if pin and self._memory is not None:
            vars(self)["_pinned"] = dense  # Another thread's product must not free it.
        return self._within(dense.data)

    def __tensor_flatten__(self) -> tuple[list[str], Any]:
        return ["_handle"], (self._layout, self.storage_offset(), self.dtype, self.device)

    @classmethod
    def __tensor_unflatten__(
        cls: type[_View],
        inner: dict[str, torch.Tensor],
        context: Any,
        size: Sequence[int],
        stride: Sequence[int],
    ) -> _View:
        layout, offset, dtype, device = context
        handle = inner["_handle"]
        if type(handle) is torch.Tensor and not is_fake(handle):
            vars(handle)["store"] = find(handle)  # A graph may have copied it.
        return cls._make(handle, layout, (size, stride, offset), dtype, device)
