"""The values of a converted weight, which all its views share.

The packed matrices are the only truth, and every write packs them again. Code that needs real
memory, as NumPy and collectives do, gets a dense mirror, which is checked before each use.
"""

import contextlib
import os
import secrets
import threading
import weakref
from dataclasses import dataclass
from typing import NamedTuple

import torch

from .._core import Runtime, Weights, pack, restore

FORMAT_OF = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}
_STABLE = (*FORMAT_OF.values(), "i8", "q8_0", "q4_0")
"""The formats whose values pack to the same weights again."""

_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)
_stores: "weakref.WeakValueDictionary[int, Store]" = weakref.WeakValueDictionary()
_mirrored: "weakref.WeakSet[Store]" = weakref.WeakSet()


def is_usable(tensor: torch.Tensor) -> bool:
    """Whether samebit has `tensor`'s dtype and device. PyTorch calls AMD's GPUs "cuda" too."""
    on_device = tensor.is_cpu or (tensor.is_cuda and torch.version.hip is None)
    return on_device and tensor.dtype in FORMAT_OF


class Packing(NamedTuple):
    """How values are packed. With no format they follow their dtype, and lose nothing."""

    format: str | None
    transposed: bool
    runtime: Runtime | None

    def pack(self, matrix: torch.Tensor, dtype: torch.dtype) -> Weights:
        rows = matrix.detach().T if self.transposed else matrix
        return pack(rows, self.format or FORMAT_OF[dtype], runtime=self.runtime)

    def repack(self, old: Weights, matrix: torch.Tensor, dtype: torch.dtype) -> Weights:
        """A search would move even the rows that have not changed, so those keep their blocks."""
        if old.format in _STABLE:
            return self.pack(matrix, dtype)
        rows = (matrix.detach().T if self.transposed else matrix.detach()).cpu()
        changed = (torch.from_numpy(old.dequantize()) != rows).any(1).numpy()
        blocks = old.read_rows()
        if changed.any():
            blocks[changed] = self.pack(matrix, dtype).read_rows()[changed]
        return restore(blocks, old.format, old.shape[1], old.runtime)

    def runtime_on(self, device: torch.device) -> Runtime:
        """The runtime that would pack a tensor on `device`."""
        return self.runtime or pack(torch.empty(0, 0, dtype=torch.float32, device=device)).runtime


@dataclass(eq=False)
class _Mirror:
    values: torch.Tensor
    version: int | None
    """The last version seen of a caller's own tensor. A lent one has its values compared."""
    pinned: bool = False
    """Whether a bare pointer to it is out, which must last until the next product."""
    of_a_view: bool = False
    """Whether it is a view's own memory. That view's writes come through the store."""

    def is_held(self) -> bool:
        # This tensor and its storage's Python object are two.
        holders: int = torch._C._storage_Use_Count(self.values.untyped_storage()._cdata)
        return holders > 2 and not self.of_a_view


class Store:
    """A matrix or a stack of them, which PyTorch sees as a row-major tensor like `like`."""

    def __init__(
        self, matrices: list[Weights], stacked: bool, like: torch.Tensor, packing: Packing
    ):
        self.dtype, self.device, self.packing = like.dtype, like.device, packing
        n, k = matrices[0].shape
        self.shape = (len(matrices),) * stacked + ((k, n) if packing.transposed else (n, k))
        self.mirrors: list[_Mirror] = []
        # After share_memory: a count of the writes by any process, then each matrix's blocks.
        self.shared: list[torch.Tensor] = []
        self._seen = 0
        self._set(matrices)

    @classmethod
    def of(cls, values: torch.Tensor, packing: Packing) -> "Store":
        stacked = values.ndim == 3
        parts = values.detach().unbind() if stacked else (values,)
        return cls([packing.pack(part, values.dtype) for part in parts], stacked, values, packing)

    def new_handle(self) -> torch.Tensor:
        """A tensor that stands for this store in a graph, and keeps it alive."""
        # Random, so that a graph saved by another process finds no store, rather than a wrong one.
        number = secrets.randbits(63)
        _stores[number] = self
        with torch.inference_mode(False):
            handle = torch.tensor(number, device="cpu")
        vars(handle)["store"] = self
        return handle

    @property
    def exact_dtype(self) -> torch.dtype:
        """A dtype from which the values pack to the same weights again."""
        return self.dtype if self._matrices[0].format == FORMAT_OF[self.dtype] else torch.float32

    def matrices(self, for_product: bool = False) -> list[Weights]:
        """The truth, with any write that was made behind its back."""
        if self.mirrors or self.shared:
            self._settle(unpin=for_product)
        return self._matrices

    def matrix(self, format: str | None, transposed: bool) -> Weights:
        """The matrix as a layer wants it. A tied layer may want it other than it is stored."""
        if self.mirrors or self.shared:
            self._settle(unpin=True)
        found = self._wanted.get((format, transposed))
        if found is None:
            with _lock:
                found = self._matrices[0]
                if transposed != self.packing.transposed or format not in (None, found.format):
                    values = self._unpack(self.exact_dtype, self._matrices)[0]
                    packing = Packing(format, transposed, self.packing.runtime)
                    found = packing.pack(values, values.dtype)
                self._wanted[format, transposed] = found
        return found

    def read(
        self, size: list[int], stride: list[int], offset: int, dtype: torch.dtype
    ) -> torch.Tensor:
        """A row-major copy of a view's values."""
        span, offset = self._span(size, stride, offset)
        view = self._unpack(dtype, self.matrices()[span]).as_strided(size, stride, offset)
        whole = view.is_contiguous() and view.nbytes == view.untyped_storage().nbytes()
        return view if whole else view.clone(memory_format=torch.contiguous_format)

    def write(self, values: torch.Tensor, stride: list[int], offset: int) -> None:
        """Give a view new values, or raise and change nothing."""
        if values.numel() == 0:
            return
        span, offset = self._span(list(values.shape), stride, offset)
        rows, cols = self.shape[-2:]
        whole = (values.shape[-2:], stride[-2:], offset) == ((rows, cols), [cols, 1], 0)
        whole = whole and stride[:-2] in ([], [rows * cols])
        with _lock, torch.inference_mode():
            # New values for all of it replace even an earlier write that could not be packed.
            everything = whole and values.shape == self.shape
            matrices = list(self._matrices if everything else self.matrices())
            if whole:
                parts = values.reshape(span.stop - span.start, rows, cols)
            else:
                parts = self._unpack(self.exact_dtype, matrices[span])
                parts.as_strided(values.shape, stride, offset).copy_(values)
            matrices[span] = self._repack(matrices[span], parts)
            self._publish(matrices)

    def converted(self, like: torch.Tensor) -> "Store":
        """A store with these values, and `like`'s dtype and device."""
        matrices = self.matrices()
        if like.dtype != self.dtype and not self.packing.format:
            parts = (self._unpack(self.exact_dtype, [matrix])[0] for matrix in matrices)
            matrices = [self.packing.pack(part.to(like.device), like.dtype) for part in parts]
        elif like.device != self.device:
            runtime = self.packing.runtime_on(like.device)
            matrices = [restore(m.read_rows(), m.format, m.shape[1], runtime) for m in matrices]
        return Store(matrices, len(self.shape) == 3, like, self.packing)

    def dense(self, dtype: torch.dtype) -> torch.Tensor:
        with torch.inference_mode(False):
            return self._unpack(dtype, self.matrices()).view(self.shape).data

    def lend(self, dtype: torch.dtype, pin: bool, memory: torch.Tensor | None) -> torch.Tensor:
        """Dense values, which are followed while anything else holds them, and if `pin`, until the
        next product. A view may offer its own `memory` for them."""
        with _lock:
            lent = (m for m in self.mirrors if m.version is None and m.values.dtype == dtype)
            mirror = next((m for m in lent if pin or not m.of_a_view), None)
            if mirror is None:
                release_mirrors()
                values = self.dense(dtype) if memory is None else memory.copy_(self.dense(dtype))
                mirror = _Mirror(values, None, of_a_view=memory is not None)
                self.mirrors.append(mirror)
                _mirrored.add(self)
            mirror.pinned |= pin
            return mirror.values

    def follow(self, source: torch.Tensor) -> None:
        """Keep in step with the tensor that the values came from, while anything else holds it."""
        if not source.is_inference():  # These have no version.
            with _lock:
                release_mirrors()
                self.mirrors.append(_Mirror(source.detach(), source._version))
                _mirrored.add(self)

    def blocks(self) -> list[torch.Tensor]:
        return [torch.from_numpy(matrix.read_rows()) for matrix in self.matrices()]

    def share(self, shared: list[torch.Tensor] | None = None) -> None:
        """Let other processes see writes, or join those that have `shared`."""
        with _lock, torch.inference_mode(False):
            if shared:
                self.shared, self._seen = shared, -1
            elif not self.shared:
                count = torch.tensor(self._seen, device="cpu")
                self.shared = [part.share_memory_() for part in (count, *self.blocks())]  # type: ignore[no-untyped-call]

    def _span(self, size: list[int], stride: list[int], offset: int) -> tuple[slice, int]:
        """The matrices that a view reaches, and its offset from the first of them."""
        area = max(self.shape[-2] * self.shape[-1], 1)
        last = offset + sum(
            max(count - 1, 0) * step for count, step in zip(size, stride, strict=True)
        )
        first = min(offset // area, len(self._matrices) - 1)
        return slice(first, min(last // area + 1, len(self._matrices))), offset - first * area

    def _unpack(self, dtype: torch.dtype, matrices: list[Weights]) -> torch.Tensor:
        values = torch.empty((len(matrices), *self.shape[-2:]), dtype=dtype, device=self.device)
        for matrix, out in zip(matrices, values, strict=True):
            matrix.dequantize(out=out.T if self.packing.transposed else out)
        return values

    def _set(self, matrices: list[Weights], source: _Mirror | None = None) -> None:
        self._matrices = matrices
        self._wanted: dict[tuple[str | None, bool], Weights] = {}
        for mirror in self.mirrors:
            # A caller's own tensor is not rounded to the format for having been written to.
            if mirror is not source or mirror.version is None:
                mirror.values.copy_(self._unpack(mirror.values.dtype, matrices).view(self.shape))
            if mirror.version is not None:
                mirror.version = mirror.values._version

    def _publish(self, matrices: list[Weights], source: _Mirror | None = None) -> None:
        self._set(matrices, source)
        if self.shared:
            for blocks, matrix in zip(self.shared[1:], matrices, strict=True):
                blocks.numpy()[...] = matrix.read_rows()
            self._seen = int(self.shared[0].add_(1))

    def _settle(self, unpin: bool) -> None:
        if all(m.version == m.values._version and m.is_held() for m in self.mirrors) and (
            not self.shared or self.shared[0].numpy() == self._seen
        ):
            return
        # The caller may be inside a tracer or a transform, which must not see any of this.
        with (
            _lock,
            torch._C._DisableTorchDispatch(),
            torch._C._DisableFuncTorch(),
            torch._C.DisableTorchFunction(),
            torch.no_grad(),
        ):
            # Asked first, so that a write just before its holder lets go is not lost.
            kept = [m for m in self.mirrors if m.is_held() or (m.pinned and not unpin)]
            for mirror in self.mirrors:
                self._take_changes(mirror)
            self.mirrors = kept
            if self.shared and (count := int(self.shared[0])) != self._seen:
                old = self._matrices[0]
                self._set(
                    [
                        restore(b.numpy(), old.format, old.shape[1], old.runtime)
                        for b in self.shared[1:]
                    ]
                )
                self._seen = count

    def _take_changes(self, mirror: _Mirror) -> None:
        if mirror.version is not None and mirror.version == mirror.values._version:
            return
        parts = mirror.values.reshape(len(self._matrices), *self.shape[-2:])
        if mirror.version is None:
            bits = torch.int32 if parts.dtype == torch.float32 else torch.int16
            same = self._unpack(parts.dtype, self._matrices).view(bits) == parts.view(bits)
            if same.all():
                return
            parts = torch.where(same, self._unpack(self.exact_dtype, self._matrices), parts)
        self._publish(self._repack(self._matrices, parts), mirror)

    def _repack(self, matrices: list[Weights], parts: torch.Tensor) -> list[Weights]:
        pairs = zip(matrices, parts, strict=True)
        return [self.packing.repack(old, part, self.dtype) for old, part in pairs]


def release_mirrors() -> None:
    """Free the mirrors that nothing needs, so that a pass over a model does not pile them up."""
    with _lock:
        for store in list(_mirrored):
            if not all(mirror.pinned or mirror.is_held() for mirror in store.mirrors):
                # A write that cannot be packed is reported when its own weight is next used.
                with contextlib.suppress(ValueError):
                    store.matrices()
            if not store.mirrors:
                _mirrored.discard(store)


def find(handle: torch.Tensor) -> Store:
    store = vars(handle).get("store") or _stores.get(int(handle))
    if store is None:
        raise RuntimeError(
            "this graph uses a samebit weight that is gone: once lowered, a graph works only while "
            "its converted model lives; save the model instead"
        )
    return store
