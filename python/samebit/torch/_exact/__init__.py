"""Running every operation whose bits could vary on samebit."""

from .buffers import fresh_buffers, loose_tensors, settle_buffers
from .idioms import find_idiom
from .record import Record
from .scope import covered, exact, resumed

__all__ = [
    "Record",
    "covered",
    "exact",
    "find_idiom",
    "fresh_buffers",
    "loose_tensors",
    "resumed",
    "settle_buffers",
]
