"""The project's speed and memory targets, and whether a run meets them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from results import Result
from suites import FLOAT_FORMATS, FOUR_BIT, K_QUANT, SPLIT_BITS, Case, has_blocks
from transformer import is_token

Figure = Callable[[Result], float | None]


@dataclass(frozen=True)
class Target:
    suite: str
    text: str
    figure: Figure
    bound: float | None  # None only reports the figure.
    where: Callable[[Case], bool] = lambda _: True
    at_most: bool = False
    over_set: bool = False  # Judges the rows' geometric mean, not the worst row.


@dataclass
class Verdict:
    suite: str
    target: str
    threads: int
    bound: float | None
    at_most: bool
    figure: float
    row: str  # Where the figure comes from.
    rows: int
    rows_missed: int
    met: bool | None
    median: float  # Of the rows, which noise moves less than it does the worst.


def over(versus: str, subject: str = "samebit") -> Figure:
    return lambda result: result.ratio(versus, subject)


def time_over(versus: str) -> Figure:
    return lambda result: result.ratio("samebit", versus)


def ggml_at_one_thread(result: Result) -> float | None:
    return result.ratio("ggml") if result.threads == 1 else None


def packing_rate(result: Result) -> float | None:
    ours = result.best("samebit")
    return result.rate(ours) / result.threads if ours else None


def growth(result: Result) -> float | None:
    return result.held_bytes / result.bytes if result.case.operation == "linear" else None


def scratch(result: Result) -> float:
    return result.scratch_bytes / result.threads / 1e6


def is_small(case: Case) -> bool:
    """Whether its weights have fewer than 4 bits, as their name says."""
    return any(f"q{bits}" in case.format for bits in (1, 2, 3))


def rows(*formats: str, first: int = 1, last: int = 1 << 62) -> Callable[[Case], bool]:
    """These formats, or any, from `first` to `last` tokens."""
    return lambda case: (not formats or case.format in formats) and first <= case.m <= last


FMA, READ, GGML, BEST = over("fma"), over("read"), over("ggml"), over("best peer")
ONNX, OPENBLAS, LIBXSMM = over("onnxruntime"), over("openblas"), over("libxsmm")
BORROWED = over("ggml", "borrowed")

# fmt: off
TARGETS = (
    Target("layers", "of FMA peak", FMA, 0.92),
    Target("layers", "over ONNX Runtime", ONNX, 1),
    Target("layers", "m = 60, over OpenBLAS", OPENBLAS, 1.3, rows(last=60), over_set=True),
    Target("squares", "the set, over the best peer", BEST, 1, over_set=True),
    Target("squares", "each, over the best peer", BEST, 0.95),
    Target("halves", "1 token, of read bandwidth", READ, 0.85, rows(last=1)),
    Target("halves", "from 64 tokens, of FMA peak", FMA, 0.9, rows(first=64)),
    Target("halves", "over ggml", GGML, 1),
    Target("halves", "bf16 from 16 tokens, over ggml", GGML, 1.5, rows("bf16", first=16)),
    Target("bf16", "over the best peer", BEST, 1),
    Target("unpacked", "f32, 1 token, over OpenBLAS", OPENBLAS, 0.85, rows("f32", last=1)),
    Target("unpacked", "bf16, 1 to 4 tokens, over ggml", GGML, 1, rows("bf16", last=4)),
    Target("batches", "size 8, over libxsmm", LIBXSMM, 0.7, lambda c: c.batch > 1 and c.m == 8),
    Target("batches", "sizes 16 to 64, over libxsmm", LIBXSMM, 0.8, rows(first=16)),
    Target("batches", "one call, time over OpenBLAS's", time_over("openblas"), 2,
           lambda c: c.batch == 1, at_most=True),
    Target("quantized", "4 bits or more, 1 token, of read bandwidth", READ, 0.88,
           lambda c: c.m == 1 and not is_small(c)),
    Target("quantized", "the rest, 1 token, of read bandwidth", READ, 0.7,
           lambda c: c.m == 1 and is_small(c)),
    Target("quantized", "1 token, over ggml", ggml_at_one_thread, 1.3, rows(last=1)),
    Target("quantized", f"{' '.join(FOUR_BIT)}, 2 to 8 tokens, over ggml", GGML, 1.8,
           rows(*FOUR_BIT, first=2, last=8)),
    Target("quantized", f"{' '.join(FOUR_BIT)}, time of 2 tokens over 1",
           time_over("one-token"), 1.3, rows(*FOUR_BIT, last=2), at_most=True),
    Target("quantized", f"{' '.join(FOUR_BIT)}, time of 4 tokens over 1",
           time_over("one-token"), 1.25, rows(*FOUR_BIT, first=4), at_most=True),
    Target("quantized", "q4_0 from 16 tokens, over ggml", GGML, 2.4, rows("q4_0", first=16)),
    Target("quantized", "q4_0 from 16 tokens, over ONNX Runtime", ONNX, 2, rows("q4_0", first=16)),
    Target("quantized", f"{K_QUANT} from 16 tokens, over ggml", GGML, 1.8, rows(K_QUANT, first=16)),
    Target("quantized", f"{' '.join(SPLIT_BITS)} from 16 tokens, over ggml", GGML, 1.7,
           rows(*SPLIT_BITS, first=16)),
    Target("quantized", "q8_0 from 16 tokens, over ggml", GGML, 1.5, rows("q8_0", first=16)),
    Target("quantized", "every format from 16 tokens, over ggml", GGML, 1, rows(first=16)),
    Target("quantized", "borrowed, from 16 tokens, over ggml", BORROWED, 1, rows(first=16)),
    Target("quantized", "borrowed, 1 token, over ggml", BORROWED, 1, rows(last=1)),
    Target("quantized", "borrowed, 1 token, over packed", over("samebit", "borrowed"), 0.85,
           rows(last=1)),
    Target("int8", "over samebit's f32", over("own-f32"), 1.5),
    Target("int8", "over the best peer that does not saturate", BEST, 1),
    Target("packed_shapes", "n up to 24, over the best peer", BEST, 0.9, lambda c: c.n <= 24),
    Target("packed_shapes", "the rest, over the best peer", BEST, 0.9, lambda c: c.n > 24),
    Target("plain_shapes", "over the best peer", BEST, 0.75),
    Target("packing", "GB/s a thread", packing_rate, 1),
    Target("attention", "prompts, of FMA peak", FMA, 0.7, rows(first=2)),
    Target("attention", "prompts, over ggml", GGML, 2, rows(first=2)),
    Target("attention", "prompts, over PyTorch", over("pytorch"), 1.15, rows(first=2)),
    Target("attention", "1 token, 4 queries a head, of read bandwidth", READ, 0.5,
           lambda c: is_token(c, "f16", 4)),
    Target("attention", "1 token, 4 queries a head, over ggml", GGML, 3,
           lambda c: is_token(c, "f16", 4)),
    Target("attention", "1 token, 1 query a head, of read bandwidth", READ, 0.7,
           lambda c: is_token(c, "f16", 1)),
    Target("attention", "1 token, q8_0 over samebit's f16", over("own-f16"), 1, rows("q8_0")),
    Target("rows", "1 token, over the best peer", BEST, 1, rows(last=1)),
    Target("rows", "prompts, over the best peer", BEST, 1, rows(first=2)),
    Target("memory", "packed floats over their source", growth, 1.02, rows(*FLOAT_FORMATS),
           at_most=True),
    Target("memory", "packed blocks over their GGUF bytes", growth, 1.06,
           lambda c: has_blocks(c.format), at_most=True),
    Target("memory", "scratch, MB a thread", scratch, 8, at_most=True),
)
# fmt: on


def judge_target(target: Target, threads: int, figures: dict[str, float]) -> Verdict:
    def meets(figure: float) -> bool:
        return target.bound is None or (
            figure <= target.bound if target.at_most else figure >= target.bound
        )

    if target.over_set:
        row, figure, missed = "geometric mean", geometric_mean(figures.values()), 0
    else:
        row = (max if target.at_most else min)(figures, key=figures.__getitem__)
        figure, missed = figures[row], sum(not meets(each) for each in figures.values())
    met = None if target.bound is None else meets(figure)
    about = (target.suite, target.text, threads, target.bound, target.at_most)
    return Verdict(*about, figure, row, len(figures), missed, met, median(figures.values()))


def judge(results: Sequence[Result]) -> Iterator[Verdict]:
    """A verdict for each target and thread count that `results` has rows for."""
    for target in TARGETS:
        for threads in sorted({result.threads for result in results}):
            figures = {
                str(result.case): figure
                for result in results
                if (result.suite, result.threads) == (target.suite, threads)
                and target.where(result.case)
                and (figure := target.figure(result)) is not None
            }
            if figures:
                yield judge_target(target, threads, figures)
