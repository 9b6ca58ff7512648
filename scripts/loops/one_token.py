"""What the tiles for one token must be, which decode their weights as they go."""

import re
from collections.abc import Iterator

import expectations as e
from disassembly import Function

# The lanes that have such tiles of their own: their product, and the vectors in a panel.
DOTS = {
    "avx2": (e.PAIRS_256, 2),
    "avx_vnni": (e.QUADS_256, 2),
    "avx512": (e.PAIRS_512, 1),
    "avx512_vnni": (e.QUADS_512, 1),
    "neon": (e.SMLAL, 4),
    "neon_dot": (e.SDOT, 4),
}
FMAS = {"avx2": e.FMA_256, "avx512": e.FMA_512, "neon": e.FMLA}

# The least share of the product's limit, in percent, for each of those lanes in turn. The formats
# are named as their structs are, and any other must do nearly as well as the worst of them.
LEAST_DOTS = {
    "I8": (35, 19, 44, 9, 89, 85),
    "Q8_0": (31, 56, 40, 33, 72, 49),
    "Q4_0": (37, 47, 48, 28, 71, 33),
    "Q4_1": (33, 36, 39, 21, 64, 27),
    "Q5_0": (20, 22, 33, 19, 46, 15),
    "Q5_1": (19, 19, 25, 14, 43, 13),
    "Q3K": (14, 14, 23, 11, 28, 8),
    "Q4K": (29, 30, 36, 18, 55, 21),
    "Q5K": (19, 19, 28, 14, 40, 13),
    "Q6K": (20, 19, 33, 16, 38, 12),
    "Iq4Nl": (22, 28, 28, 19, 53, 24),
    "Iq4Xs": (23, 29, 28, 19, 56, 26),
    "Mxfp4": (24, 28, 37, 20, 55, 20),
    "Q2K": (20, 19, 31, 14, 37, 12),
    "Iq3S": (4, 7, 5, 2, 29, 8),
    "Iq3Xxs": (4, 6, 5, 2, 21, 6),
    "Iq2S": (7, 11, 10, 4, 25, 9),
    "Iq2Xs": (7, 10, 9, 4, 23, 7),
    "Iq2Xxs": (7, 11, 9, 4, 24, 7),
    "Iq1M": (8, 11, 9, 4, 32, 10),
    "Iq1S": (8, 12, 10, 5, 42, 13),
    "Tq1_0": (16, 15, 22, 11, 22, 6),
    "Tq2_0": (34, 35, 46, 25, 64, 25),
    "Q1_0": (25, 26, 37, 18, 56, 19),
    "Q2_0": (18, 14, 28, 16, 34, 10),
    "Nvfp4": (19, 18, 25, 13, 39, 13),
}
LEAST_FMAS = {
    ("Contiguous", 0): (67, 48, 79),
    ("Contiguous", 1): (47, 48, 24),
    ("Contiguous", 2): (38, 23, 48),
    ("Transposing", 0): (20, 10, 24),
    ("Transposing", 1): (24, 10, 19),
    ("Transposing", 2): (24, 19, 24),
}
NEARLY = 0.75


def one_token_tiles(lane: str, functions: list[Function]) -> Iterator[e.Tiles]:
    """Headers pass through the stack by design, so spills count only for their cycles."""
    if lane in FMAS:
        for (feed, dtype), percents in LEAST_FMAS.items():
            label = ("f32", "f16", "bf16")[dtype] + (", transposed" if feed != "Contiguous" else "")
            least = percents[list(FMAS).index(lane)] / 100
            yield e.Tiles(label, e.floats(dtype, feed, r"(1),(\d+)"), FMAS[lane], least, None)
    if lane in DOTS:
        product, vectors = DOTS[lane]
        shares = {name: row[list(DOTS).index(lane)] / 100 for name, row in LEAST_DOTS.items()}
        names = " ".join(function.name for function in functions)
        for name in sorted({*shares, *re.findall(r"TileOf<\w+,Packed<\w+,(\w+)>", names)}):
            least = shares.get(name, NEARLY * min(shares.values()))
            yield e.Tiles(name, e.packed(name, f"(1),({vectors})"), product, least, None)
