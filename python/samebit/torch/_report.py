"""Saying what samebit runs in a model, and what it does not."""

from collections import defaultdict
from dataclasses import dataclass, field

from torch import nn

from ._linear import Linear, has_own_forward, layer_types
from ._store import find, is_usable
from ._tensor import PackedTensor
from ._usage import expert_names

REASON = "_samebit_left_alone"
"""The attribute in which convert leaves its reason."""
_LARGE = 256 * 256


@dataclass(frozen=True)
class Report:
    """A model's linear layers by name, and its other weights by their parameters' names."""

    converted: dict[str, str]
    """The format of each packed layer and stack of experts, and each quantized embedding."""
    left_alone: dict[str, str]
    """Why PyTorch still runs each of the others, and each other weight of over 256 x 256 values."""
    nbytes: int
    """The size of the packed weights that products use."""
    outside: dict[str, str] = field(default_factory=dict, compare=False)
    """Why the promise of the same bits left out each of these operations, buffers and modules."""

    def __str__(self) -> str:
        formats = ", ".join(sorted(set(self.converted.values()))) or "nothing"
        head = (
            f"{len(self.converted)} layers converted to {formats} ({self.nbytes / 1e6:.1f} MB), "
            f"{len(self.left_alone)} left alone"
        )
        outside = f"\nOutside the promise of the same bits:{by_reason(self.outside)}"
        return head + by_reason(self.left_alone) + (outside if self.outside else "")


def report(model: nn.Module) -> Report:
    """Return which of `model`'s layers and large weights are converted, and why others are not."""
    packed, left_alone = {}, {}
    named: set[int] = set()
    for name, module in model.named_modules():
        if not isinstance(module, Linear) and not isinstance(module, layer_types()):
            continue
        named.add(id(module._parameters.get("weight")))
        if not isinstance(module, Linear) or not module._packs:
            left_alone[name] = getattr(module, REASON, "convert has not seen it")
        elif not is_usable(weight := module.weight):
            left_alone[name] = f"its weight has become {weight.dtype} on {weight.device}"
        elif not has_own_forward(type(module)):
            packed[name] = [module.weights]
        elif isinstance(weight, PackedTensor):
            packed[name] = find(weight._handle).matrices()
        else:
            left_alone[name] = "its weight is no longer packed"

    for name, weight in model.named_parameters():
        path, _, key = name.rpartition(".")
        module = model.get_submodule(path)
        if id(weight) in named or nn.parameter.is_lazy(weight):
            continue
        if isinstance(weight, PackedTensor) and find(weight._handle).packing.format:
            packed[path if isinstance(module, nn.Embedding) else name] = find(
                weight._handle
            ).matrices()
        elif key in expert_names(module):
            if isinstance(weight, PackedTensor):
                packed[name] = find(weight._handle).matrices()
            else:
                left_alone[name] = getattr(module, REASON, "convert has not seen it")
        elif weight.numel() > _LARGE and not isinstance(weight, PackedTensor):
            left_alone[name] = f"it belongs to {type(module).__name__}, which is not a linear layer"

    distinct = {id(matrix): matrix for matrices in packed.values() for matrix in matrices}
    return Report(
        converted={name: matrices[0].format for name, matrices in packed.items()},
        left_alone=left_alone,
        nbytes=sum(matrix.nbytes for matrix in distinct.values()),
        outside=_outside(model),
    )


def _outside(model: nn.Module) -> dict[str, str]:
    outside: dict[str, str] = {}
    for module in model.modules():
        outside |= vars(module).get("_samebit_record", (False, {}))[1]
    model = getattr(model, "_orig_mod", model)  # From torch.compile.
    covered = hasattr(type(model), "_samebit_record") and "forward" not in vars(model)
    if (
        not covered
        and not isinstance(model, Linear)
        and type(model).forward is not nn.Module.forward
    ):
        outside[""] = "convert has not wrapped its own forward method; call it in exact()"
    return outside


def by_reason(reasons: dict[str, str]) -> str:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name or "(the model)")
    return "".join(f"\n  {', '.join(group)}: {reason}" for reason, group in names.items())
