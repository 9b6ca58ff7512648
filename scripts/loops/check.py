#!/usr/bin/env python3
"""Reports the inner loops of lanes' object files, and fails if one misses its expectations.

A loop must not spill more than it may, must have the intended instructions, and must reach
its share of their limit by llvm-mca. The shares are a model's estimates, not measurements.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from disassembly import BRANCH, Function, count, disassemble
from expectations import LANES, Lane, Product, Tiles
from one_token import one_token_tiles

MCA = "llvm-mca-19"
ITERATIONS = 100
COLUMNS = "{:<12} {:<17} {:<9} {:<15} {:>12} {:>10} {:>7} {:>9} {:>6}"


def summary(code: list[str], triple: str, cpu: str, field: str) -> float:
    lines = [re.sub(r"0x\w+$", "top", text) if BRANCH.fullmatch(text) else text for text in code]
    report = subprocess.run(
        [MCA, f"-mtriple={triple}", f"-mcpu={cpu}", f"-iterations={ITERATIONS}"],
        input="\n".join(["top:", *lines, ""]),
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout
    return float(re.findall(rf"{field}: +([\d.]+)", report)[0])


def estimate(loop: list[str], product: Product, triple: str, cpu: str) -> tuple[float, float]:
    """The loop's cycles, and the share of them that its products would take with nothing else."""
    cycles = summary(loop, triple, cpu, "Total Cycles") / ITERATIONS
    alone = product.limit.split(";") * count(loop, product.mnemonic)
    return cycles, summary(alone, triple, cpu, "Block RThroughput") / cycles


def faults(name: str, lane: Lane, tiles: Tiles, functions: list[Function]) -> Iterator[str]:
    """Prints the estimates for the largest of the tiles."""
    product = tiles.product
    kernels = {
        (int(match[1]), int(match[2])): function
        for function in functions
        if (match := re.search(tiles.function, function.name)) and ".cold" not in function.name
    }
    if not kernels:
        yield f"{name} {tiles.weights}: no function matches {tiles.function}"
    for (rows, vectors), function in sorted(kernels.items()):
        label = f"{name} {tiles.weights}, {rows} rows of {vectors} vectors"
        loops = function.loops(product.mnemonic)
        if not loops:
            yield f"{label}: no loop has {product.mnemonic}"
        for loop in loops:
            spills = function.stack_accesses(loop)
            if lane.triple == "x86_64":  # Sixteen integer registers cannot hold every stride.
                spills = [text for text in spills if re.search("%[xyz]mm|%k", text)]
            if tiles.spills is not None and len(spills) > tiles.spills:
                yield f"{label}: {len(spills)} spills, such as {spills[0]}"
            if (rows, vectors) != max(kernels, key=lambda shape: (shape[0] * shape[1], shape)):
                continue
            products = count(loop, product.mnemonic)
            if products % (rows * vectors * product.per_step):
                yield f"{label}: {products} of {product.mnemonic} are not whole steps"
            for cpu in lane.cpus:
                cycles, share = estimate(loop, product, lane.triple, cpu)
                work = f"{products} of {len(loop)}"
                least = f"{tiles.least:.0%}" if tiles.least else ""
                cells = [work, len(spills), f"{cycles:.1f}", f"{share:.1%}", least]
                print(COLUMNS.format(name, tiles.weights, f"{rows} x {vectors}", cpu, *cells))
                if share < tiles.least:
                    yield f"{label}: {share:.1%} of the limit on {cpu}, which is under {least}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="+", type=Path, help="optimized, and named LANE.cpp.o")
    found = []
    objects = parser.parse_args().objects
    headings = ["products", "spills", "cycles", "estimate", "least"]
    print(COLUMNS.format("lane", "weights", "tile", "model", *headings))
    for path in objects:
        name = path.name.split(".")[0]
        if name in ("portable", "list"):  # Neither has kernels.
            continue
        if name not in LANES:
            found.append(f"{name}: scripts/loops/expectations.py does not have this lane")
            continue
        functions = disassemble(path)
        for tiles in LANES[name].tiles:
            found += faults(name, LANES[name], tiles, functions)
        first_model = replace(LANES[name], cpus=LANES[name].cpus[:1])
        for tiles in one_token_tiles(name, functions):
            found += faults(name, first_model, tiles, functions)
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
