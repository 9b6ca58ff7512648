"""Reads the PTX and the SASS that cuobjdump prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

INSTRUCTION = re.compile(r"^\s*/\*([0-9a-f]{4,})\*/\s+(@!?U?P\w+\s+)?([\w.]+)([^;]*);", re.M)
FLOAT_STEP = re.compile(r"\b(?:add|sub|mul|mad|fma|div|rcp|sqrt|cvt|setp|neg|abs)\.[\w.]*f32[\w.]*")


def loose_float_steps(ptx: str) -> set[str]:
    """The instructions that may be fused with another, be approximate, or flush subnormals."""
    return {
        step
        for step in FLOAT_STEP.findall(ptx)
        if re.search(r"\.(ftz|approx|full)\b|^mad", step)
        or (re.match("add|sub|mul|fma|div|rcp|sqrt", step) and ".rn." not in step)
    }


@dataclass(frozen=True)
class Instruction:
    name: str
    target: int | None  # Where a branch goes, as an index of instructions.
    falls_through: bool


@dataclass(frozen=True)
class Kernel:
    name: str
    architecture: int
    code: list[Instruction]

    def loops(self, marker: str) -> list[list[str]]:
        """The busiest path through each innermost loop that has an instruction like `marker`."""
        spans = [
            (one.target, end)
            for end, one in enumerate(self.code)
            if one.target is not None
            and count([step.name for step in self.code[one.target : end]], marker)
        ]
        innermost = [
            span
            for span in spans
            if not any(
                span != other and span[0] <= other[0] and other[1] <= span[1] for other in spans
            )
        ]
        return [path for span in innermost if (path := self._busiest_path(*span, marker))]

    def _busiest_path(self, start: int, end: int, marker: str) -> list[str]:
        """Of the paths with most of `marker`, and then most 16-byte loads, the shortest."""
        best: dict[int, tuple[tuple[int, int, int], list[str]]] = {start: ((0, 0, 0), [])}
        for i in range(start, end + 1):
            if i not in best:
                continue
            (marks, loads, brevity), path = best.pop(i)
            one = self.code[i]
            score = (
                marks + count([one.name], marker),
                loads + count([one.name], WIDE_LOAD),
                brevity - 1,
            )
            if i == end:
                return [*path, one.name]
            for following in (i + 1 if one.falls_through else None, one.target):
                if (
                    following is not None
                    and following > i
                    and score > best.get(following, ((-1, 0, 0),))[0]
                ):
                    best[following] = (score, [*path, one.name])
        return []


WIDE_LOAD = r"LDG\.E(\.\w+)*\.128"


def count(names: list[str], pattern: str) -> int:
    return sum(re.match(rf"({pattern})\b", name) is not None for name in names)


def kernels(sass: str) -> Iterator[Kernel]:
    """Every function in namespace `entry`, for each architecture."""
    for architecture, module in re.findall(
        r"code for sm_(\d+)(.*?)(?=code for sm_|\Z)", sass, re.S
    ):
        for function in module.split("Function : ")[1:]:
            mangled = re.match(r"\w+?5entry(\d+)(\w+)", function)
            if mangled:
                yield Kernel(mangled[2][: int(mangled[1])], int(architecture), _code(function))


def _code(function: str) -> list[Instruction]:
    code = []
    for _, guard, name, operands in INSTRUCTION.findall(function):
        target = re.search(r"0x([0-9a-f]+)\s*$", operands) if name.startswith("BRA") else None
        jumps = (
            re.match("BRA$|BRX|EXIT|RET", name) and not guard and not re.search(r"P\d", operands)
        )
        code.append(Instruction(name, int(target[1], 16) // 16 if target else None, not jumps))
    return code
