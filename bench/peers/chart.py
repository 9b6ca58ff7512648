"""An SVG chart of samebit's speed over the best peer's."""

from collections.abc import Iterator
from html import escape

from results import Result, Run
from suites import CHARTED, Case

PEER_NAMES = {
    "openblas": "OpenBLAS",
    "mkl": "MKL",
    "blis": "BLIS",
    "onednn": "oneDNN",
    "pytorch": "PyTorch",
    "onnxruntime": "ONNX Runtime",
}
LABEL_WIDTH, PANEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP = 220, 380, 170, 22, 88


def is_headline(result: Result) -> bool:
    case = result.case
    if result.suite in ("halves", "quantized"):
        return case.format in CHARTED and case.m in (1, 4, 512)
    if result.suite in ("layers", "int8"):
        return case.n == 3072
    return case.layout == "nn" and (case.m, case.batch) in ((256, 1), (2048, 1), (32, 1000))


def label(case: Case) -> str:
    if case.from_memory and case.operation == "linear":
        return f"{case.format} weights, {case.m} token{'s' * (case.m > 1)}"
    return str(case).removesuffix(" nn").replace(",", "\N{MULTIPLICATION SIGN}")


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(content)}</text>'


def panel(
    bars: list[tuple[Result, float]], cases: list[Case], left: int, scale: float
) -> Iterator[str]:
    threads = bars[0][0].threads
    yield text(left, TOP - 12, f"{threads} thread{'s' * (threads > 1)}", 'font-weight="bold"')
    for result, ratio in bars:
        y = TOP + cases.index(result.case) * ROW_HEIGHT
        ours, peer = result.best("samebit"), result.best("best peer")
        assert ours and peer
        colour = "#2563eb" if ratio >= 1 else "#d97706"
        yield f'<rect x="{left}" y="{y}" width="{ratio * scale:.1f}" height="16" fill="{colour}"/>'
        name = PEER_NAMES.get(peer.program, peer.program)
        note = f"{result.rate(ours):.0f} {result.unit()}, {ratio:.2f}\N{MULTIPLICATION SIGN} {name}"
        yield text(left + max(ratio, 1) * scale + 6, y + 12, note, 'font-size="11"')
    bottom = TOP + len(cases) * ROW_HEIGHT
    yield f'<path d="M{left + scale:.1f} {TOP - 4}V{bottom}" stroke="#111827"/>'
    yield text(left + scale, bottom + 14, "best peer", 'text-anchor="middle" font-size="11"')


def chart(run: Run) -> str | None:
    """Shows the headline rows, or every row of a run without them. None if no row has a peer."""
    bars = [(result, ratio) for result in run.results if (ratio := result.ratio("best peer"))]
    bars = [bar for bar in bars if is_headline(bar[0])] or bars
    if not bars:
        return None
    cases = list(dict.fromkeys(result.case for result, _ in bars))
    counts = sorted({result.threads for result, _ in bars})
    scale = BAR_WIDTH / max(1.0, *(ratio for _, ratio in bars))
    width = LABEL_WIDTH + PANEL_WIDTH * len(counts) + 20
    height = TOP + ROW_HEIGHT * len(cases) + 28
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#111827">',
        f'<rect width="{width}" height="{height}" rx="8" fill="#ffffff"/>',
        text(16, 28, "samebit's speed over the fastest peer", 'font-size="17" font-weight="bold"'),
        text(16, 48, f"{run.machine['cpu']}, lane {run.machine['lane']}", 'fill="#4b5563"'),
    ]
    for i, case in enumerate(cases):
        y = TOP + i * ROW_HEIGHT + 12
        parts.append(text(LABEL_WIDTH - 10, y, label(case), 'text-anchor="end"'))
    for i, threads in enumerate(counts):
        own = [bar for bar in bars if bar[0].threads == threads]
        parts += panel(own, cases, LABEL_WIDTH + i * PANEL_WIDTH, scale)
    return "\n".join([*parts, "</svg>\n"])
