"""A tensor that is a view of a store, as far as its shape and strides go."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch._subclasses.fake_tensor import is_fake

from ._operators import ops
from ._store import Store, find

_View = TypeVar("_View", bound="View")


class Layout(NamedTuple):
    """What a graph may assume of a store."""

    shape: tuple[int, ...]
    transposed: bool


def _strides(shape: Sequence[int]) -> list[int]:
    return [shape[-2] * shape[-1], shape[-1], 1][-len(shape) :]


class View(torch.Tensor):
    """It has no memory. Its strides are those that it would have in the store's dense values."""

    _handle: torch.Tensor
    _layout: Layout
    _whole: Store | None
    """The store, if this is all of it and is not being traced."""

    @classmethod
    def _make(
        cls: type[_View],
        handle: torch.Tensor,
        layout: Layout,
        size: Sequence[int],
        stride: Sequence[int],
        offset: int,
        dtype: torch.dtype,
        device: torch.device,
    ) -> _View:
        # PyTorch rejects an inference tensor as the view of an ordinary one.
        with torch.inference_mode(False), torch._C.DisableTorchFunctionSubclass():
            view = torch.Tensor._make_wrapper_subclass(
                cls, size, stride, offset, dtype=dtype, device=device
            )
            store = vars(handle).get("store")
            if store:
                message = "a packed weight has no dense memory; pass weight.clone()"
                torch._C._set_storage_data_ptr_access_error_msg(
                    view.untyped_storage()._cdata, message
                )
            view._handle, view._layout = handle, layout
            view._whole = store if store and view._covers(False) else None
        return view  # type: ignore[return-value]

    @classmethod
    def _over(cls: type[_View], store: Store) -> _View:
        layout = Layout(store.shape, store.packing.transposed)
        stride = _strides(store.shape)
        return cls._make(
            store.new_handle(), layout, store.shape, stride, 0, store.dtype, store.device
        )

    def _like(self: _View, form: torch.Tensor) -> _View:
        """The view of the same store that has `form`'s shape, strides and dtype."""
        place = form.shape, form.stride(), form.storage_offset()
        return self._make(self._handle, self._layout, *place, form.dtype, self.device)  # type: ignore[arg-type]

    def _form(self) -> torch.Tensor:
        """This view on the meta device, where an operator can work out another."""
        return self._within(torch.empty(self._layout.shape, dtype=self.dtype, device="meta"))

    def _within(self, dense: torch.Tensor) -> torch.Tensor:
        return dense.as_strided(self.shape, self.stride(), self.storage_offset())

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
        return self._within(find(self._handle).lend(self.dtype, pin))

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
        return cls._make(handle, layout, size, stride, offset, dtype, device)
