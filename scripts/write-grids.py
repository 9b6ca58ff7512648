#!/usr/bin/env python3
"""Writes src/formats/grids.hpp, from the codebooks of the gguf package.

Usage: build/venv/bin/python scripts/write-grids.py > src/formats/grids.hpp
"""

import numpy as np
from gguf import quants

GRIDS = {
    "kIq1Grid": quants.IQ1_S,
    "kIq2XxsGrid": quants.IQ2_XXS,
    "kIq2XsGrid": quants.IQ2_XS,
    "kIq2SGrid": quants.IQ2_S,
    "kIq3XxsGrid": quants.IQ3_XXS,
    "kIq3SGrid": quants.IQ3_S,
}
ACROSS = 8

HEAD = """\
// The codebooks of the i-quants. scripts/write-grids.py writes this file.
//
// They are data from ggml, by way of its gguf package: Copyright (c) 2023-2026 The ggml authors,
// under the MIT licence, which LICENSE.ggml has.
//
// An entry is four or eight weights, each as the rank of its value among those that the codebook
// uses. Weight i is in byte i % 4: in its low nibble if i is less than 4, and else in its high one.
#pragma once

#include "core/dialect.hpp"

namespace samebit {

// clang-format off
"""
TAIL = """\
// clang-format on

}  // namespace samebit"""


def main() -> None:
    print(HEAD)
    for name, codec in GRIDS.items():
        codec.init_grid()  # type: ignore[no-untyped-call]
        assert codec.grid is not None
        _, ranks = np.unique(codec.grid[0, 0], return_inverse=True)
        places = np.arange(ranks.shape[1])
        words = [f"0x{word:08X}," for word in (ranks << places % 4 * 8 + places // 4 * 4).sum(1)]
        print(f"SAMEBIT_TABLE uint32_t {name}[{len(words)}] = {{")
        for first in range(0, len(words), ACROSS):
            print("   ", *words[first : first + ACROSS])
        print("};\n")
    print(TAIL)


if __name__ == "__main__":
    main()
