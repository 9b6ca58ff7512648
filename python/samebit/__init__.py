"""Fast kernels for inference, with the same bits everywhere.

`matmul` multiplies arrays, and `linear` multiplies by weights that `pack` or `from_gguf` prepared.
`attention`, `rope`, the norms and the other operations over the last axis complete a transformer.
A `Runtime` chooses the device, and makes each `Tensor` in its memory.
`samebit.torch` converts PyTorch models, and imports PyTorch when it is first used.
"""

import contextlib
import importlib
from typing import TYPE_CHECKING

from . import _core
from ._core import (
    Counters,
    Event,
    Runtime,
    Tensor,
    Weights,
    attention,
    devices,
    elementwise,
    from_gguf,
    lanes,
    layer_norm,
    linear,
    matmul,
    pack,
    quantize,
    rms_norm,
    rope,
    row_sums,
    softmax,
)
from ._core import __version__ as __version__

__all__ = [
    "Counters",
    "Event",
    "Runtime",
    "Tensor",
    "Weights",
    "attention",
    "devices",
    "elementwise",
    "from_gguf",
    "lanes",
    "layer_norm",
    "linear",
    "matmul",
    "pack",
    "quantize",
    "rms_norm",
    "rope",
    "row_sums",
    "softmax",
]


class _Unlimited(int):
    """The default number of threads, as threadpoolctl reads it and later sets it to end a limit."""


with contextlib.suppress(ImportError, AttributeError):  # It is optional, and 3.2 added register.
    import threadpoolctl  # type: ignore[import-untyped]

    class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = "blas"
        internal_api = "samebit"
        filename_prefixes = ("_core.",)
        check_symbols = ("samebit_python_module",)

        def get_num_threads(self) -> int:
            return _core.thread_limit() or _Unlimited(_core.default_threads())

        def set_num_threads(self, count: int) -> None:
            _core.limit_threads(0 if isinstance(count, _Unlimited) else count)

        def get_version(self) -> str:
            return __version__

    threadpoolctl.register(_Controller)

if TYPE_CHECKING:
    from . import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name == "torch":
            return importlib.import_module("samebit.torch")
        raise AttributeError(f"module 'samebit' has no attribute {name!r}")
