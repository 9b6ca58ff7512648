"""samebit's own checkpoint. docs/checkpoints.md defines the format."""

import json
import os
import secrets
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ..._core import restore
from .._module import Holder
from .._report import REASON
from .._store import Packing, Store
from .._tensor import PackedTensor, packed_parameter
from .filling import fill, slots

NAME = "samebit.safetensors"
_VERSION = 1
# transformers takes any other name for code to download.
_WAYS = {"attn": ("eager", "sdpa"), "experts": ("eager", "grouped_mm", "batched_mm")}


def save(model: nn.Module, folder: str | os.PathLike[str]) -> None:
    """Write `model` to one safetensors file in `folder`, with the blocks of its packed weights.

    The file appears whole or not at all, and replaces an earlier one. `load` reads it.
    """
    from safetensors.torch import save_file

    if not isinstance(model, nn.Module):
        raise TypeError(f"model is of type {type(model).__name__}, but must be a torch.nn.Module")
    tensors, contents = _take_apart(model)
    text = json.dumps(contents)
    crc = _crc(text, sorted(tensors.items()))
    metadata = {"samebit_version": str(_VERSION), "contents": text, "crc32": crc}
    Path(folder).mkdir(parents=True, exist_ok=True)
    part = Path(folder, f".{NAME}.{secrets.token_hex(4)}")
    try:
        part.touch()
        usual = part.stat().st_mode  # safetensors would let only the owner read it.
        save_file(tensors, part, metadata)
        part.chmod(usual)
        with part.open("r+b") as file:
            os.fsync(file.fileno())
        part.replace(Path(folder, NAME))
    finally:
        part.unlink(missing_ok=True)


def _take_apart(model: nn.Module) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    tensors, packed, same = {}, {}, {}
    first_names: dict[int, str] = {}
    for name, table, key in slots(model):
        tensor = table[key]
        if nn.parameter.is_lazy(tensor) or tensor.is_meta:
            raise ValueError(f"{name} has no values to save")
        if first_names.setdefault(id(tensor), name) != name:
            same[name] = first_names[id(tensor)]
        elif isinstance(tensor, PackedTensor) and (store := tensor._whole):
            blocks, matrix = store.blocks(), store.matrices()[0]
            tensors[name] = torch.stack(blocks) if tensor.ndim == 3 else blocks[0]
            packed[name] = {
                "format": matrix.format,
                "k": matrix.shape[1],
                "dtype": str(tensor.dtype).removeprefix("torch."),
                "follows_dtype": store.packing.format is None,
                "transposed": store.packing.transposed,
            }
        else:
            tensors[name] = tensor.detach().to(
                "cpu", memory_format=torch.contiguous_format, copy=True
            )
    layers, attributes = {}, {}
    for name, module in model.named_modules():
        if type(module).get_extra_state is not nn.Module.get_extra_state:
            raise ValueError(
                f"{name or 'the model'} has extra state, which only torch.save can hold"
            )
        if isinstance(module, Holder) and module._packs:
            layers[name] = [module._format, module._transposed, module._packs]
        elif own := dict(_numbers(module)):
            attributes[name] = own
    strict = getattr(model, "_samebit_record", [False])[0]
    contents = {"packed": packed, "same": same, "layers": layers, "attributes": attributes}
    return tensors, contents | {"strict": strict, "transformers": _describe(model)}


def _numbers(module: nn.Module) -> Iterator[tuple[str, Any]]:
    """One may go with the tensors, as does the length for which dynamic RoPE made its own."""
    for key, value in vars(module).items():
        if type(value) is torch.Tensor and value.ndim == 0 and value.dtype == torch.int64:
            value = int(value)
        public = not key.startswith("_") and key != "training"
        if key == REASON or (public and type(value) in (bool, int, float)):
            yield key, value


def _describe(model: Any) -> dict[str, Any] | None:
    models = sys.modules.get("transformers.modeling_utils")
    if not models or not isinstance(model, models.PreTrainedModel):
        return None
    generation = getattr(model, "generation_config", None)
    return {
        "class": type(model).__name__,
        "config": model.config.to_dict() | {"_name_or_path": ""},
        "generation_config": generation and json.loads(generation.to_json_string()),
        **{kind: getattr(model.config, f"_{kind}_implementation", None) for kind in _WAYS},
    }


def _crc(text: str, tensors: Iterable[tuple[str, torch.Tensor]]) -> str:
    crc = zlib.crc32(text.encode())
    for name, tensor in tensors:
        words = [name, str(tensor.dtype).removeprefix("torch."), *map(str, tensor.shape)]
        crc = zlib.crc32(" ".join(words).encode(), crc)
        if tensor.numel() > 0:
            crc = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, crc)
    return f"{crc:08x}"


def load(path: Path, model: nn.Module | None) -> nn.Module:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "pt") as file, torch.inference_mode(False):
            contents = _checked_contents(file)
            if model is None:
                model = _build(contents["transformers"])
            tensors = {
                name: _restore(file.get_tensor(name), contents["packed"].get(name))
                for name in file.offset_keys()
            }
    except SafetensorError as error:
        raise ValueError(f"it is damaged, or is not a safetensors or GGUF file: {error}") from error
    tensors |= {name: tensors[first] for name, first in contents["same"].items()}
    layers = {
        name: (Packing(format, transposed, None), tuple(packs))
        for name, (format, transposed, packs) in contents["layers"].items()
    }
    fill(model, tensors, layers, contents["strict"])
    for name, module in model.named_modules():
        vars(module).update(contents["attributes"].get(name, {}))
    return model.eval()


def _checked_contents(file: Any) -> Any:
    metadata = file.metadata() or {}
    version = metadata.get("samebit_version")
    if version is None:
        raise ValueError("samebit.torch.save did not write it; load it as usual, and convert it")
    if version != str(_VERSION):
        raise ValueError(f"it has version {version}, and needs a newer samebit than this one")
    tensors = ((name, file.get_tensor(name)) for name in sorted(file.keys()))
    if _crc(metadata.get("contents", ""), tensors) != metadata.get("crc32"):
        raise ValueError("it is damaged: its checksum is not that of its contents")
    return json.loads(metadata["contents"])


def _restore(stored: torch.Tensor, packed: dict[str, Any] | None) -> torch.Tensor:
    if packed is None:
        return stored.clone()  # It may be a mapping of the file.
    format, stacked = packed["format"], stored.ndim == 3
    like = torch.empty(0, dtype=getattr(torch, packed["dtype"]), device="cpu")
    packing = Packing(None if packed["follows_dtype"] else format, packed["transposed"], None)
    runtime = packing.runtime_on(like.device)
    matrices = [
        restore(b.numpy(), format, packed["k"], runtime) for b in (stored if stacked else [stored])
    ]
    return packed_parameter(Store(matrices, stacked, like, packing))


def _build(described: dict[str, Any] | None) -> nn.Module:
    if described is None:
        raise ValueError("it does not hold a transformers model, so load needs a model to fill")
    import transformers

    kind: Any = getattr(transformers, described["class"], None)
    if not isinstance(kind, type) or not issubclass(kind, transformers.PreTrainedModel):
        raise ValueError(f"transformers has no {described['class']}, so load needs a model to fill")
    ways = {
        f"{name}_implementation": described[name] if described[name] in known else "eager"
        for name, known in _WAYS.items()
    }
    config = kind.config_class.from_dict(described["config"])  # type: ignore[union-attr]
    with torch.device("meta"):
        model: Any = kind._from_config(config, **ways)  # type: ignore[no-untyped-call]
    for name, module in model.named_modules():
        for key, value in vars(module).items():
            if isinstance(value, torch.Tensor):
                raise ValueError(f"{name}.{key} is not saved, so load needs a model to fill")
    if described["generation_config"]:
        model.generation_config = transformers.GenerationConfig.from_dict(
            described["generation_config"]
        )
    return model  # type: ignore[no-any-return]
