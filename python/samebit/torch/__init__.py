"""Run PyTorch models on samebit, for inference, with the same bits everywhere."""

import torch

from .._core import Runtime
from ._convert import convert
from ._exact import exact
from ._files import load, save
from ._linear import Linear, unpickle_module
from ._module import LeftAloneWarning
from ._report import Report, report
from ._sharded import ShardedLinear
from ._tensor import PackedTensor, unpickle_tensor

__all__ = [
    "LeftAloneWarning",
    "Linear",
    "PackedTensor",
    "Report",
    "ShardedLinear",
    "convert",
    "exact",
    "load",
    "report",
    "save",
    "unpickle_module",
    "unpickle_tensor",
]

# Pickles name each of these by its module, which must be one that never moves.
for _name in __all__:
    globals()[_name].__module__ = __name__
torch.serialization.add_safe_globals([Runtime, unpickle_tensor])
