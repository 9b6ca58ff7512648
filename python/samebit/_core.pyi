from collections.abc import Sequence
from enum import Enum
from typing import Any, Protocol, TypeAlias, TypedDict, TypeVar, final, overload

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Buffer, NotRequired, Unpack

__version__: str

class _DLPack(Protocol):
    @property
    def __dlpack__(self) -> Any: ...

class _Stream(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...

class _TorchStream(Protocol):
    @property
    def cuda_stream(self) -> int: ...

class _TorchEvent(Protocol):
    @property
    def cuda_event(self) -> int: ...

_Shape: TypeAlias = int | Sequence[int]
_Array: TypeAlias = _DLPack | Buffer | np.generic
_Kind = TypeVar("_Kind", bound=_DLPack)
_Out = TypeVar("_Out", bound=_Array)

_Integers: TypeAlias = _Array | int | Sequence[_Integers]

class _Result(TypedDict, total=False):
    out_dtype: object
    runtime: Runtime | None

class _Epilogue(_Result, total=False):
    c: _Array | None
    alpha: float
    beta: float | None
    bias: _Array | None
    activation: str | None

class _Matmul(_Epilogue, total=False):
    gate: _Array | None

class _Linear(_Epilogue, total=False):
    gate: _Array | Weights | None

class _Attention(_Result, total=False):
    mask: _Array | None
    causal: bool
    window: int | None
    scale: float | None
    softcap: float | None
    sinks: _Array | None
    slopes: _Array | None
    key_rows: _Integers | None
    cache_format: str | tuple[str | None, str | None] | None

class _Norm(_Result, total=False):
    eps: float

class _Yarn(TypedDict):
    original_context: int
    beta_fast: NotRequired[float]
    beta_slow: NotRequired[float]
    truncate: NotRequired[bool]

class _Rope(_Result, total=False):
    pairing: str
    dims: int | None
    base: float
    scale: float
    amplitude: float
    factors: _Array | None
    yarn: _Yarn | None

class _Elementwise(_Result, total=False):
    gate: _Array | None
    exponent: _Array | float | None

@final
class Tensor:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def device(self) -> str: ...
    @property
    def external(self) -> bool: ...
    @property
    def runtime(self) -> Runtime: ...
    @property
    def T(self) -> Tensor: ...
    def write(self, array: _Array) -> None: ...
    @overload
    def read(self, *, out: None = None) -> NDArray[Any]: ...
    @overload
    def read(self, *, out: _Out) -> _Out: ...
    def cast(self, dtype: object) -> Tensor: ...
    def __array__(self, dtype: object = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class Event:
    @property
    def handle(self) -> int: ...
    @property
    def value(self) -> int: ...

@final
class Counters:
    @property
    def calls(self) -> int: ...
    @property
    def bytes_to_device(self) -> int: ...
    @property
    def bytes_from_device(self) -> int: ...
    @property
    def device_seconds(self) -> float: ...
    @property
    def vendor_products(self) -> int: ...

@final
class Runtime:
    def __init__(
        self,
        device: str | None = None,
        threads: int | None = None,
        lane: str | None = None,
        math: str = "exact",
        *,
        stream: int | _Stream | _TorchStream | None = None,
    ) -> None: ...
    @property
    def device(self) -> str: ...
    @property
    def threads(self) -> int: ...
    @property
    def lane(self) -> str: ...
    @property
    def math(self) -> str: ...
    @property
    def stream(self) -> int | None: ...
    @property
    def counters(self) -> Counters: ...
    def wants(self, m: int, n: int, k: int) -> bool: ...
    def allocate(self, shape: _Shape, dtype: object = "float32") -> Tensor: ...
    def tensor(self, array: _Array, dtype: object = None) -> Tensor: ...
    def wrap(self, array: _Array) -> Tensor: ...
    def wrap_memory(
        self,
        handle: int,
        size: int,
        shape: _Shape,
        dtype: object = "float32",
        *,
        offset: int = 0,
        owner: object = None,
    ) -> Tensor: ...
    def commit(self) -> Event: ...
    def synchronize(self) -> None: ...
    def wait_for(self, event: Event | _TorchEvent | int, value: int = 0) -> None: ...
    @property
    def last_signaled(self) -> Event: ...
    @property
    def completed_value(self) -> int: ...

@final
class Weights:
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def format(self) -> str: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def device(self) -> str: ...
    @property
    def runtime(self) -> Runtime: ...
    @overload
    def dequantize(self, *, out: None = None) -> NDArray[np.float32]: ...
    @overload
    def dequantize(self, *, out: _Out) -> _Out: ...
    def read_rows(self, first: int = 0, count: int | None = None) -> NDArray[np.uint8]: ...

def devices() -> dict[str, str]: ...
def formats() -> dict[str, bool]: ...
def default_threads() -> int: ...
def thread_limit() -> int: ...
def limit_threads(count: int, /) -> None: ...
def restore(blocks: NDArray[np.uint8], format: str, k: int, like: Runtime, /) -> Weights: ...
def dequantize_rows(weights: Weights, rows: Sequence[int], out: _Out, /) -> _Out: ...
def grouped_linear(x: _Kind, experts: Sequence[Weights], ends: Sequence[int], /) -> _Kind: ...
def lanes(math: str = "exact") -> list[str]: ...
def pack(w: _Array, format: str | None = None, *, runtime: Runtime | None = None) -> Weights: ...
def from_gguf(
    blocks: _Array, format: str | Enum, *, borrow: bool = False, runtime: Runtime | None = None
) -> Weights: ...
@overload
def matmul(a: _Kind, b: _Array, *, out: None = None, **keywords: Unpack[_Matmul]) -> _Kind: ...
@overload
def matmul(
    a: Buffer, b: _Array, *, out: None = None, **keywords: Unpack[_Matmul]
) -> NDArray[Any]: ...
@overload
def matmul(a: _Array, b: _Array, *, out: _Out, **keywords: Unpack[_Matmul]) -> _Out: ...
@overload
def linear(
    x: _Kind, weights: Weights, *, out: None = None, **keywords: Unpack[_Linear]
) -> _Kind: ...
@overload
def linear(
    x: Buffer, weights: Weights, *, out: None = None, **keywords: Unpack[_Linear]
) -> NDArray[Any]: ...
@overload
def linear(x: _Array, weights: Weights, *, out: _Out, **keywords: Unpack[_Linear]) -> _Out: ...
@overload
def attention(
    q: _Kind, k: _Array, v: _Array, *, out: None = None, **keywords: Unpack[_Attention]
) -> _Kind: ...
@overload
def attention(
    q: Buffer, k: _Array, v: _Array, *, out: None = None, **keywords: Unpack[_Attention]
) -> NDArray[Any]: ...
@overload
def attention(
    q: _Array, k: _Array, v: _Array, *, out: _Out, **keywords: Unpack[_Attention]
) -> _Out: ...
@overload
def softmax(x: _Kind, *, out: None = None, **keywords: Unpack[_Result]) -> _Kind: ...
@overload
def softmax(x: Buffer, *, out: None = None, **keywords: Unpack[_Result]) -> NDArray[Any]: ...
@overload
def softmax(x: _Array, *, out: _Out, **keywords: Unpack[_Result]) -> _Out: ...
@overload
def row_sums(
    x: _Kind, factor: _Array | None = None, *, out: None = None, **keywords: Unpack[_Result]
) -> _Kind: ...
@overload
def row_sums(
    x: Buffer, factor: _Array | None = None, *, out: None = None, **keywords: Unpack[_Result]
) -> NDArray[Any]: ...
@overload
def row_sums(
    x: _Array, factor: _Array | None = None, *, out: _Out, **keywords: Unpack[_Result]
) -> _Out: ...
@overload
def rms_norm(
    x: _Kind, weight: _Array | None = None, *, out: None = None, **keywords: Unpack[_Norm]
) -> _Kind: ...
@overload
def rms_norm(
    x: Buffer, weight: _Array | None = None, *, out: None = None, **keywords: Unpack[_Norm]
) -> NDArray[Any]: ...
@overload
def rms_norm(
    x: _Array, weight: _Array | None = None, *, out: _Out, **keywords: Unpack[_Norm]
) -> _Out: ...
@overload
def layer_norm(
    x: _Kind,
    weight: _Array | None = None,
    bias: _Array | None = None,
    *,
    out: None = None,
    **keywords: Unpack[_Norm],
) -> _Kind: ...
@overload
def layer_norm(
    x: Buffer,
    weight: _Array | None = None,
    bias: _Array | None = None,
    *,
    out: None = None,
    **keywords: Unpack[_Norm],
) -> NDArray[Any]: ...
@overload
def layer_norm(
    x: _Array,
    weight: _Array | None = None,
    bias: _Array | None = None,
    *,
    out: _Out,
    **keywords: Unpack[_Norm],
) -> _Out: ...
@overload
def rope(
    x: _Kind, positions: _Integers, *, out: None = None, **keywords: Unpack[_Rope]
) -> _Kind: ...
@overload
def rope(
    x: Buffer, positions: _Integers, *, out: None = None, **keywords: Unpack[_Rope]
) -> NDArray[Any]: ...
@overload
def rope(x: _Array, positions: _Integers, *, out: _Out, **keywords: Unpack[_Rope]) -> _Out: ...
@overload
def elementwise(
    x: _Kind, function: str, *, out: None = None, **keywords: Unpack[_Elementwise]
) -> _Kind: ...
@overload
def elementwise(
    x: Buffer, function: str, *, out: None = None, **keywords: Unpack[_Elementwise]
) -> NDArray[Any]: ...
@overload
def elementwise(
    x: _Array, function: str, *, out: _Out, **keywords: Unpack[_Elementwise]
) -> _Out: ...
@overload
def quantize(
    x: _Array, format: str, *, out: None = None, runtime: Runtime | None = None
) -> Any: ...
@overload
def quantize(x: _Array, format: str, *, out: _Out, runtime: Runtime | None = None) -> _Out: ...
