"""Saving converted models, and loading them and GGUF files."""

import os
from pathlib import Path
from typing import Any

from torch import nn

from . import checkpoint, gguf_model
from .checkpoint import save

__all__ = ["load", "save"]


def load(path: str | os.PathLike[str], model: nn.Module | None = None) -> Any:
    """Return the converted model in a folder that `save` wrote, or in a GGUF file.

    Its blocks are packed as they are, on the CPU. A transformers model is built from the file's own
    config. Any other needs a `model` of the same structure to fill, perhaps on the meta device.
    A file that is damaged, is too new or does not fit raises ValueError, and changes nothing.
    """
    if model is not None and not isinstance(model, nn.Module):
        raise TypeError(f"model is of type {type(model).__name__}, but must be a torch.nn.Module")
    file = Path(path, checkpoint.NAME) if Path(path).is_dir() else Path(path)
    with file.open("rb") as opened:
        is_gguf = opened.read(4) == b"GGUF" or file.suffix.lower() == ".gguf"
    try:
        return (gguf_model if is_gguf else checkpoint).load(file, model)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from error
