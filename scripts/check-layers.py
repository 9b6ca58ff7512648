#!/usr/bin/env python3
"""Checks that each layer includes only the layers that it may see.

Usage: scripts/check-layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = ["include"]
BASE = [*PUBLIC, "src/core", "src/platform"]
COMMON = [*BASE, "src/formats", "src/ops"]
EVERYTHING = [*PUBLIC, "src", "bench", "cli"]

# What each folder may include besides its own files. Back ends never include each other.
LAYERS = {
    "include": [],
    "src/core": PUBLIC,
    "src/platform": [*PUBLIC, "src/core"],
    "src/formats": BASE,
    "src/ops": COMMON,
    "src/cpu": COMMON,
    "src/gpu": COMMON,
    "src/cuda": [*COMMON, "src/gpu"],
    "src/metal": [*COMMON, "src/gpu"],
    "src/api": [*COMMON, "src/cpu", "src/gpu", "src/cuda", "src/metal"],
    "src/io": COMMON,
    "cli": [*PUBLIC, "src/platform", "bench/measure"],
    "python": PUBLIC,
    "integrations": PUBLIC,
    "examples": PUBLIC,
    "bench": [*PUBLIC, "src"],
    "tests": EVERYTHING,
}
SEARCH_PATH = ["include", "src", "bench", "cli", "tests", "."]
SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh", ".mm", ".metal"}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def find(root: Path, source: Path, header: str) -> Path | None:
    """The project's file that `source` means by `header`, or None if it is not the project's."""
    for folder in [source.parent, *(root / name for name in SEARCH_PATH)]:
        path = (folder / header).resolve()
        if path.is_file() and path.is_relative_to(root):
            return path.relative_to(root)
    return None


def faults(root: Path) -> Iterator[str]:
    tops = sorted({Path(layer).parts[0] for layer in LAYERS})
    for source in sorted(
        p for top in tops for p in (root / top).rglob("*") if p.suffix in SUFFIXES
    ):
        name = source.relative_to(root)
        layer = next((layer for layer in LAYERS if name.is_relative_to(layer)), None)
        if layer is None:
            yield f"{name}: its folder is not a layer"
            continue
        for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            header = find(root, source, match[1]) if match else None
            if header and not any(header.is_relative_to(seen) for seen in [layer, *LAYERS[layer]]):
                yield f"{name}:{number}: {layer} may not include {header}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    found = list(faults(root.resolve()))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
