"""What is measured: the rows of each suite, and who takes part in them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from processes import formats


@dataclass(frozen=True)
class Case:
    """A Work of bench/measure/work.hpp, with its m."""

    operation: str
    format: str
    m: int
    k: int
    n: int
    from_memory: bool = False
    layout: str = "nt"  # Whether a, then b, is stored transposed.
    batch: int = 1
    a_type: str = "f32"

    def request(self) -> str:
        flags = (self.from_memory, self.layout[1] == "t", self.layout[0] == "t")
        numbers = (self.m, self.k, self.n, *map(int, flags), self.batch)
        return " ".join((self.operation, self.format, *map(str, numbers), self.a_type))

    def __str__(self) -> str:
        if self.operation == "pack":
            return f"{self.format} [{self.n}, {self.k}]"
        batch = f"{self.batch} of " if self.batch > 1 else ""
        suffix = {"matmul": f" {self.layout}", "borrowed": " borrowed"}.get(self.operation, "")
        return f"{self.format} {batch}{self.m},{self.k},{self.n}{suffix}"


@dataclass(frozen=True)
class Entrant:
    """A column of a row. Each of its modes runs in its own process, and the fastest counts."""

    name: str
    program: str
    case: Case
    modes: Sequence[str] = ("plain",)


Row = tuple[Case, list[Entrant]]
Tokens = Sequence[int] | None

LAYERS = (
    (60, 1024, 3072),
    (60, 1024, 1024),
    (60, 1024, 5248),
    (60, 2624, 1024),
    (960, 1024, 3072),
    (960, 1024, 5248),
    (960, 2624, 1024),
)
# fmt: off
OTHER_SHAPES = (
    (37, 301, 203), (129, 1056, 777), (511, 513, 509),  # Odd.
    (1, 16384, 1024), (48, 16384, 512), (64, 16384, 64),  # Deep.
    (1, 512, 151936), (16, 512, 151936),  # A vocabulary.
    (96, 4096, 4096), (256, 8192, 256),  # Rows that are a power of two apart.
    (4096, 1024, 1), (4096, 768, 2), (8192, 256, 8), (4096, 1024, 24), (16384, 64, 64),  # Tall.
    (8, 64, 32768), (256, 32, 8192),  # Flat.
    (1, 4096, 8), (4, 4096, 4), (1, 16384, 1), (1, 2048, 24),  # Hardly any outputs.
)
# fmt: on
K, N = 2560, 10240
FLOAT_FORMATS = ("f32", "f16", "bf16")
# The formats that most models use get more rows, and targets of their own.
K_QUANT = "q4_k"
FOUR_BIT = ("q4_0", K_QUANT)
SPLIT_BITS = ("q5_0", "q5_k", "q6_k")
CHARTED = ("bf16", "q8_0", *FOUR_BIT, "q6_k")


def has_blocks(format: str) -> bool:
    return format not in (*FLOAT_FORMATS, "i8")


def plain(case: Case, *programs: str) -> list[Entrant]:
    return [Entrant(program, program, case) for program in programs]


def ggml(case: Case) -> Entrant:
    """ggml has only constant [n, k] weights, so it always gets those."""
    own = replace(case, operation="linear", layout="nt")
    return Entrant("ggml", "ggml", own, ("plain", "repacked"))


def layers(_: Tokens) -> Iterator[Row]:
    for shape in LAYERS:
        case = Case("linear", "f32", *shape)
        others = [
            Entrant("openblas-nn", "openblas", case, ("untransposed",)),
            Entrant("mkl", "mkl", case, ("plain", "untransposed", "packed")),
            Entrant("blis", "blis", case, ("plain", "untransposed")),
        ]
        yield case, plain(case, "samebit", "onnxruntime", "onednn", "openblas") + others


def squares(_: Tokens) -> Iterator[Row]:
    for size, layout in product((64, 128, 256, 512, 1024, 2048, 4096), ("nn", "nt", "tn", "tt")):
        case = Case("matmul", "f32", size, size, size, layout=layout)
        yield case, plain(case, "samebit", "openblas", "mkl", "blis", "onednn")


def halves(tokens: Tokens) -> Iterator[Row]:
    for format, m in product(("bf16", "f16"), tokens or (1, 2, 4, 8, 16, 64, 256, 512)):
        case = Case("linear", format, m, K, N, from_memory=True)
        yield case, [*plain(case, "samebit"), ggml(case)]


def bf16(tokens: Tokens) -> Iterator[Row]:
    """Both factors are bf16, as in a PyTorch model of that type."""
    shapes = (*LAYERS, *((m, 2048, 2048) for m in tokens or (8, 16, 32)))
    for operation, shape in product(("linear", "matmul"), shapes):
        case = Case(operation, "bf16", *shape, a_type="bf16")
        yield case, [*plain(case, "samebit", "onednn"), ggml(case)]


def unpacked(tokens: Tokens) -> Iterator[Row]:
    for layout, m in product(("nt", "nn"), tokens or (1,)):
        case = Case("matmul", "f32", m, K, N, from_memory=True, layout=layout)
        yield case, plain(case, "samebit", "openblas", "mkl", "blis")
    for layout, m in product(("nt", "nn"), tokens or (1, 4)):
        case = Case("matmul", "bf16", m, K, N, from_memory=True, layout=layout)
        yield case, [*plain(case, "samebit"), ggml(case)]


def batches(_: Tokens) -> Iterator[Row]:
    for size, batch in ((8, 1), (8, 1000), (16, 1000), (32, 1000), (64, 1000)):
        case = Case("matmul", "f32", size, size, size, layout="nn", batch=batch)
        libxsmm = Entrant("libxsmm", "libxsmm", case, ("plain", "prefetch"))
        yield case, [*plain(case, "samebit", "openblas", "mkl", "onednn"), libxsmm]


def quantized(tokens: Tokens) -> Iterator[Row]:
    for format in filter(has_blocks, formats()):
        few = (2, 3, 4, 8) if format in FOUR_BIT else ()
        for m in tokens or (1, *few, 16, 64, 256, 512):
            case = Case("linear", format, m, K, N, from_memory=True)
            borrowed = Entrant("borrowed", "samebit", replace(case, operation="borrowed"))
            entrants = [*plain(case, "samebit"), borrowed, ggml(case)]
            if format in ("q4_0", "q8_0"):
                entrants.append(Entrant("onnxruntime", "onnxruntime", case, ("int8", "float")))
            if m in (2, 4):
                entrants.append(Entrant("one-token", "samebit", replace(case, m=1)))
            yield case, entrants
    for m in tokens or (1,):
        case = Case("linear", "i8", m, K, N, from_memory=True)
        yield case, plain(case, "samebit")


def int8(_: Tokens) -> Iterator[Row]:
    for shape in LAYERS:
        case = Case("linear", "i8", *shape)
        others = [
            Entrant("own-f32", "samebit", replace(case, format="f32")),
            Entrant("onnxruntime", "onnxruntime", case, ("u8u8", "u8s8")),
            Entrant("onednn", "onednn", case, ("u8s8",)),
            ggml(replace(case, format="q8_0")),
        ]
        yield case, plain(case, "samebit") + others


def untuned_shapes(tokens: Tokens) -> list[tuple[int, int, int]]:
    return [*((m, 2048, 2048) for m in tokens or range(1, 34)), *OTHER_SHAPES]


def packed_shapes(tokens: Tokens) -> Iterator[Row]:
    for format, shape in product(("f32", "bf16", "q8_0", *FOUR_BIT), untuned_shapes(tokens)):
        case = Case("linear", format, *shape)
        if format == "f32":
            blas = Entrant("openblas", "openblas", case, ("plain", "untransposed"))
            yield case, [*plain(case, "samebit", "onnxruntime", "onednn"), blas]
        elif format == "bf16" or case.k % (256 if format == K_QUANT else 32) == 0:
            yield case, [*plain(case, "samebit"), ggml(case)]


def plain_shapes(tokens: Tokens) -> Iterator[Row]:
    cases = [
        Case("matmul", "f32", *shape, layout=layout)
        for layout, shape in product(("nt", "nn"), untuned_shapes(tokens))
    ]
    # Attention's two products, for 32 heads of 64.
    for m, length in ((1, 2048), (4, 1001), (128, 128), (512, 512)):
        cases.append(Case("matmul", "f32", m, 64, length, layout="nt", batch=32))
        cases.append(Case("matmul", "f32", m, length, 64, layout="nn", batch=32))
    for case in cases:
        yield case, plain(case, "samebit", "openblas", "mkl", "blis", "onednn")


def packing(_: Tokens) -> Iterator[Row]:
    for format in filter(has_blocks, formats()):
        case = Case("pack", format, 1, K, N, from_memory=True)
        yield case, plain(case, "samebit")


def memory(_: Tokens) -> Iterator[Row]:
    """Sizes, which are asked for and not timed: the shapes above, and some far past them."""
    extremes = ((1, 131072, 4096), (1_000_000, 131072, 64), (1_000_000, 256, 1_000_000))
    for format, shape in product((*FLOAT_FORMATS, "i8"), LAYERS):
        yield Case("linear", format, *shape), []
    for format, shape in product(formats(), ((1, K, N), (512, K, N), *extremes)):
        unpacked = "matmul" if format in FLOAT_FORMATS else "borrowed"
        for operation in ("linear", unpacked):
            yield Case(operation, format, *shape), []


SUITES: dict[str, Callable[[Tokens], Iterator[Row]]] = {
    suite.__name__: suite
    for suite in (
        *(layers, squares, halves, bf16, unpacked, batches, quantized, int8),
        *(packed_shapes, plain_shapes, packing, memory),
    )
}
