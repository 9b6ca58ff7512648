"""What each lane's inner loops must be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Product:
    """An instruction that does a loop's multiplying."""

    mnemonic: str  # A pattern.
    per_step: int  # How many one vector of sums takes for one k of floats, or one block of codes.
    limit: str  # The instruction with any that it cannot do without, divided by semicolons.


@dataclass(frozen=True)
class Tiles:
    """The kernels for one kind of weights. All are read, and the largest is estimated."""

    weights: str
    function: str  # A pattern for their names, which captures the rows and the vectors.
    product: Product
    least: float = 0  # The share of the product's limit that the largest must reach.
    spills: int | None = 0  # The most in any one's loop. Timing on hardware may favour a few.


@dataclass(frozen=True)
class Lane:
    triple: str
    cpus: list[str]  # llvm-mca's names.
    tiles: list[Tiles]


ANY = r"(\d+),(\d+)"


def floats(dtype: int, feed: str = "Contiguous", shape: str = ANY) -> str:
    return rf"FloatTile<\w+,{feed}<\w+,\(DType\){dtype}>>::run<{shape}>"


def quantized(layout: str, shape: str = ANY) -> str:
    return rf"QuantizedTileOf<\w+,{layout},{shape}>::run"


def packed(format: str, shape: str = ANY) -> str:
    return quantized(rf"Packed<\w+,{format}>", shape)


def expanded(largest: int, zero: int, scaling: int) -> str:
    return quantized(rf"Expanded<\w+,CodeClass<{largest},{zero},\(Scaling\){scaling}>>")


F32, F16, BF16 = floats(0), floats(1), floats(2)
I8, Q8_0, Q4_0 = packed("I8"), packed("Q8_0"), expanded(15, 8, 0)
OFFSET, MULTIPLIERS = expanded(15, 0, 1), expanded(63, 32, 2)

FMA_256 = Product(r"vfmadd\d+ps", 1, "vfmadd231ps %ymm0, %ymm1, %ymm2")
PAIRS_256 = Product("vpmaddubsw", 8, "vpmaddubsw %ymm0, %ymm1, %ymm2; vpaddw %ymm2, %ymm3, %ymm3")
QUADS_256 = Product("vpdpbusd", 8, "{vex} vpdpbusd %ymm0, %ymm1, %ymm2")
FMA_512 = Product(r"vfmadd\d+ps", 1, "vfmadd231ps %zmm0, %zmm1, %zmm2")
# The limit is that of the three instructions that do the work of one vpdpbusd.
PAIRS_512 = Product(
    "vpmaddubsw",
    8,
    "vpmaddubsw %zmm0, %zmm1, %zmm2; vpmaddwd %zmm2, %zmm4, %zmm2; vpaddd %zmm2, %zmm3, %zmm3",
)
QUADS_512 = Product("vpdpbusd", 8, "vpdpbusd %zmm0, %zmm1, %zmm2")

FMLA = Product("fmla", 1, "fmla v0.4s, v1.4s, v2.4s")
SMLAL = Product("sm(ull|lal)2?", 16, "smlal v0.8h, v1.8b, v2.8b")
SDOT = Product("sdot", 8, "sdot v0.4s, v1.16b, v2.16b")
SMMLA = Product("smmla", 4, "smmla v0.4s, v1.16b, v2.16b")


def dots(product: Product) -> list[Tiles]:
    return [
        Tiles("q4_0", Q4_0, product, 0.55),
        Tiles("q8_0", Q8_0, product, 0.55),
        Tiles("i8", I8, product),
        Tiles("offset", OFFSET, product),
        Tiles("multipliers", MULTIPLIERS, product),
    ]


# A lane has no rows for the kernels that it reuses.
LANES = {
    "avx2": Lane(
        "x86_64",
        ["znver3"],
        [
            Tiles("f32", floats(0, shape=r"([2-9]),(\d+)"), FMA_256, 0.9),
            Tiles("q4_0", Q4_0, PAIRS_256, 0.49, spills=18),
            Tiles("q8_0", packed("Q8_0", r"([12]),(\d+)"), PAIRS_256, 0.36, spills=8),
            Tiles("q8_0, few rows", packed("Q8_0", r"([34]),(\d+)"), PAIRS_256, 0.32, spills=12),
        ],
    ),
    "avx_vnni": Lane("x86_64", ["alderlake"], dots(QUADS_256)),
    "avx512": Lane(
        "x86_64",
        ["skylake-avx512", "icelake-server"],
        [Tiles("f32", F32, FMA_512, 0.9), *dots(PAIRS_512)],
    ),
    # Cascade Lake is Skylake-X with VNNI, and has the same model.
    "avx512_vnni": Lane("x86_64", ["cascadelake", "icelake-server"], dots(QUADS_512)),
    "neon": Lane(
        "aarch64",
        ["neoverse-n1", "neoverse-v1"],
        [
            Tiles("f32", F32, FMLA, 0.9),
            Tiles("f16, few rows", F16, FMLA),
            Tiles("bf16, few rows", BF16, FMLA),
            *dots(SMLAL),
        ],
    ),
    "neon_dot": Lane("aarch64", ["neoverse-n1", "neoverse-v1"], dots(SDOT)),
    "neon_i8mm": Lane(
        "aarch64",
        ["neoverse-v1"],
        [
            Tiles("q4_0, q8_0", quantized(r"PairedCodes<\w+>::Blocks<false>"), SMMLA, 0.4),
            Tiles("i8", quantized(r"PairedCodes<\w+>::Rows"), SMMLA),
            Tiles("offset", quantized(r"PairedCodes<\w+>::Blocks<true>"), SMMLA),
            Tiles("multipliers", MULTIPLIERS, SDOT),
        ],
    ),
}
