"""Turning the routing on, for a block of code or for a module's forward pass."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.compiler import is_compiling, is_exporting

from .idioms import run_idiom
from .record import KEY, Record, note, thread
from .routing import install


@contextlib.contextmanager
def exact(strict: bool = False) -> Iterator[dict[str, str]]:
    """Run on samebit each operation of this thread whose bits could vary, as convert does.

    It gives a dict, which gains each operation that ran outside that promise, with the reason. With
    `strict`, such an operation raises RuntimeError.
    """
    record: Record = strict, {}
    with _scope(record):
        yield record[1]


@contextlib.contextmanager
def _scope(record: Record) -> Iterator[None]:
    if is_compiling():
        _note_compiled(record)
        yield
        return
    install()
    outer, thread.records = thread.records, (*thread.records, record)
    try:
        with torch._C._IncludeDispatchKeyGuard(KEY):
            yield
    finally:
        thread.records = outer


def resumed() -> Any:
    """A context for __torch_dispatch__, around which PyTorch turns the routing off."""
    return torch._C._SetExcludeDispatchKeyGuard(KEY, False)


def covered(original: Any) -> Callable[..., Any]:
    """Return `original`'s forward method, run as by exact() with the module's own record."""

    def forward(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        record = self._samebit_record
        if is_compiling():
            _note_compiled(record)
        elif not thread.records or thread.records[-1] is not record:
            with _scope(record):
                return forward(self, *args, **kwargs)
        elif (idiom := self._samebit_idiom) and len(args) == 1 and not kwargs:
            y = run_idiom(self, idiom, args[0])
            if y is not None:
                return y
        return original.forward(self, *args, **kwargs)

    # torch.compile keeps only a few graphs for each code object.
    forward.__code__ = forward.__code__.replace()
    return functools.wraps(original.forward)(forward)


def _note_compiled(record: Record) -> None:
    if not is_exporting():  # An exported graph may have no effect on Python's objects.
        note((record,), "torch.compile", "a compiled graph runs only the packed weights on samebit")
