"""Whether a thread's operators are routed, and who hears of those outside the promise."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch._C import _dispatch_tls_set_dispatch_key_excluded as set_excluded

# PyTorch sets this dispatch key aside for another project. It comes before autocast and autograd.
KEY_NAME = "DeferredInit"
KEY: Any = torch._C._parse_dispatch_key(KEY_NAME)

Record = tuple[bool, dict[str, str]]
"""Whether it is strict, and the reason for each operation. It is plain, for pickles' sake."""


class OutsideError(RuntimeError):
    """A strict model, or a strict exact(), met an operation whose bits could vary."""


class _Thread(threading.local):
    records: tuple[Record, ...] = ()
    decomposing: tuple[object, ...] = ()


thread = _Thread()


def natively(op: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """From a routed operator, call one that is not."""
    set_excluded(KEY, True)
    try:
        return op(*args, **kwargs)
    finally:
        set_excluded(KEY, False)


def note(records: tuple[Record, ...], operation: str, reason: str) -> None:
    for _, outside in records:
        outside[operation] = reason
    if any(strict for strict, _ in records):
        raise OutsideError(f"{operation} is outside samebit's promise of the same bits: {reason}")
