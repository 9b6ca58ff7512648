#!/usr/bin/env python3
"""Reads the compiled CUDA kernels, and fails if their PTX or SASS is not what they are meant to be.

The PTX must round every float step on its own. In the SASS no kernel may spill, each must have
16-byte loads, and the inner loops of the tiles must be mostly arithmetic. These are counts of
instructions, not measurements.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from listings import WIDE_LOAD, Kernel, count, kernels, loose_float_steps

FLOAT_STEP = "FFMA|FMUL|FADD|I2FP?"


@dataclass(frozen=True)
class Loop:
    product: str  # The instruction that multiplies.
    products: int  # A loop with fewer is not the inner one.
    arithmetic: str
    share: float  # The least that arithmetic may take of the loop's instructions.


# Multipliers take two IMAD for each output. Other forms of IMAD are moves and addresses.
LOOPS = {
    "float_tile_large": Loop("FFMA", 1024, "FFMA", 0.85),
    "float_tile_small": Loop("FFMA", 256, "FFMA", 0.70),
    "quantized_tile_mma": Loop("IMMA", 16, f"IMMA|{FLOAT_STEP}|IMAD$", 0.75),
    "quantized_strip_mma": Loop("IMMA", 4, f"IMMA|{FLOAT_STEP}|IMAD$", 0.45),
    "quantized_tile_dp4a": Loop("IDP", 512, f"IDP|{FLOAT_STEP}|IMAD$", 0.70),
    "few_floats": Loop("FFMA", 128, "FFMA", 0.40),
    "few_quantized": Loop("IDP", 32, "IDP", 0.25),
    "half_strip_mma": Loop("HMMA", 16, "HMMA", 0.05),
}
# Their threads each read one column of packed weights, or one value at a time.
NARROW = {"dequantize", "sum_rows", "softmax", "rope", "attention_weights"}
# The loop of i8 has no float step, and waits for the tensor cores.
LEAST_FOR_I8 = 0.25


def is_planned(kernel: Kernel) -> bool:
    return not kernel.name.endswith("_dp4a" if kernel.architecture >= 80 else "_mma")


def faults(kernel: Kernel) -> Iterator[str]:
    """Prints each inner loop's share of arithmetic."""
    names = [one.name for one in kernel.code]
    if spills := count(names, "STL|LDL"):
        yield f"{spills} instructions use the stack"
    if kernel.name not in NARROW and not count(names, WIDE_LOAD):
        yield "no 16-byte load"
    wanted = LOOPS.get(kernel.name)
    if not wanted:
        return
    loops = [
        one for one in kernel.loops(wanted.product) if count(one, wanted.product) >= wanted.products
    ]
    if not loops:
        yield f"no loop has {wanted.products} {wanted.product}"
    for loop in loops:
        share = count(loop, wanted.arithmetic) / len(loop)
        print(
            f"sm_{kernel.architecture:<4}{kernel.name:<21}{count(loop, wanted.product):>5} "
            f"{wanted.product:<5}in {len(loop):>4}, {share:.0%} arithmetic"
        )
        is_i8 = wanted.product == "IMMA" and not count(loop, "FFMA")
        if share < (least := LEAST_FOR_I8 if is_i8 else wanted.share):
            yield f"a loop is {share:.0%} arithmetic, not {least:.0%}"


def check(ptx: str, sass: str) -> list[str]:
    found = [f"the PTX has {step}" for step in sorted(loose_float_steps(ptx))]
    if "fma.rn.f32" not in ptx:
        found.append("there is no PTX with fma.rn.f32")
    planned = [kernel for kernel in kernels(sass) if is_planned(kernel)]
    if not planned:
        found.append("there is no SASS")
    return found + [
        f"{kernel.name} for sm_{kernel.architecture}: {fault}"
        for kernel in planned
        for fault in faults(kernel)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("object", type=Path, help="what nvcc made of src/cuda/kernels.cu")
    path = parser.parse_args().object
    ptx, sass = (
        subprocess.run(
            ["cuobjdump", option, path], check=True, stdout=subprocess.PIPE, text=True
        ).stdout
        for option in ("-ptx", "-sass")
    )
    found = check(ptx, sass)
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
