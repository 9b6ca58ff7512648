"""What a module that holds packed weights gains over its own class."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from .._core import Runtime
from ._store import Packing, find, is_usable
from ._tensor import PackedTensor, adopt, can_pack


class LeftAloneWarning(UserWarning):
    """samebit cannot run some layers, so PyTorch does."""


class Holder(nn.Module):
    """Keeps weights packed through nn.Module's own operations."""

    _format: str | None = None
    _runtime: Runtime | None = None
    _transposed: bool = False
    _packs: tuple[str, ...] = ()
    """The parameters that it multiplies by. An embedding has none: it only shares a layer's."""

    def _packed(self, values: torch.Tensor) -> PackedTensor:
        return PackedTensor(
            values, format=self._format, transposed=self._transposed, runtime=self._runtime
        )

    def _adopt(self, weight: torch.Tensor | None) -> None:
        if type(weight) is nn.Parameter and can_pack(weight) and weight.is_leaf:
            adopt(weight, Packing(None, self._transposed, self._runtime))

    def register_parameter(self, name: str, param: nn.Parameter | None) -> None:
        if name in self._packs:
            self._adopt(param)  # Whoever assigned it may change it later.
        super().register_parameter(name, param)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Any:
        packed: dict[str, Any] = {
            name: p for name, p in self._parameters.items() if isinstance(p, PackedTensor)
        }
        for weight in packed.values():
            self._move(weight, fn)
        # nn.Module would send them through `fn` as dense values, and round them a second time.
        self._parameters.update(dict.fromkeys(packed))
        try:
            super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        finally:
            self._parameters.update(packed)
        for name in self._packs:
            self._adopt(self._parameters.get(name))
        return self

    @torch.no_grad()
    def _move(self, weight: PackedTensor, fn: Callable[[torch.Tensor], torch.Tensor]) -> None:
        like = fn(torch.empty(1, dtype=weight.dtype, device=weight.device))
        runtime = find(weight._handle).packing.runtime
        if runtime and like.is_cuda and str(like.device) != runtime.device:
            raise RuntimeError(
                f"a layer converted by samebit cannot move to {like.device}, since the runtime "
                f"that it was given is on {runtime.device}"
            )
        grad, weight.grad = weight.grad, None
        if not is_usable(like):
            message = f"samebit cannot run {like.dtype} on {like.device}, so PyTorch now runs it"
            warnings.warn(message, LeftAloneWarning, stacklevel=1)
            weight.data = fn(weight._read())
        elif (like.dtype, like.device) != (weight.dtype, weight.device):
            if weight._whole:
                weight._rebind(weight._over(weight._whole.converted(like)))
            else:
                weight.data = fn(weight._read())
        elif like.is_shared():  # type: ignore[no-untyped-call]
            weight.share_memory_()
        if grad is not None:
            weight.grad = fn(grad)

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name, weight in self._parameters.items():
            if isinstance(weight, PackedTensor) and weight._is_real() and not keep_vars:
                exact = find(weight._handle).exact_dtype
                destination[prefix + name] = weight._alias(exact, with_memory=True)

    def _load_from_state_dict(
        self, state: dict[str, Any], prefix: str, metadata: dict[str, Any], *rest: Any
    ) -> None:
        for name in self._packs if metadata.get("assign_to_params_buffers") else ():
            given = state.get(prefix + name)
            # Packed here, where it is known to be new, it needs no exact copy as a tied one does.
            if (
                isinstance(given, torch.Tensor)
                and not isinstance(given, nn.Parameter)
                and can_pack(given)
            ):
                try:
                    state[prefix + name] = packed = self._packed(given)
                except ValueError as error:
                    raise RuntimeError(f"{prefix}{name} cannot be packed: {error}") from error
                if not isinstance(given, PackedTensor):
                    find(packed._handle).follow(given)
        super()._load_from_state_dict(state, prefix, metadata, *rest)
