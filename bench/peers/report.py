"""The printed tables."""

from collections.abc import Iterator, Sequence

from results import Result, Run, Series
from targets import TARGETS, Verdict
from transformer import SUITES


def table(lines: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if i in left else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    )


def speed(result: Result, name: str) -> str:
    if best := result.best(name):
        return f"{result.rate(best) / (result.case.m if name == 'one-token' else 1):.1f}"
    return "wrong" if any(series.name == name for series in result.series) else "-"


def shown(ratio: float | None, style: str) -> str:
    return "-" if ratio is None else style.format(ratio)


def described(series: Series | None) -> str:
    if not series:
        return ""
    return series.name if series.mode == "plain" else f"{series.name} ({series.mode})"


def speed_table(results: Sequence[Result]) -> str:
    names = list(dict.fromkeys(s.name for result in results for s in result.series if s.program))
    heading = ["m,k,n", "threads", "unit", *names, "of FMA", "of read", "over best", "peer"]
    lines = [
        [
            str(result.case),
            str(result.threads),
            result.unit(),
            *(speed(result, name) for name in names),
            shown(result.ratio("fma"), "{:.0%}"),
            shown(result.ratio("read"), "{:.0%}"),
            shown(result.ratio("best peer"), "{:.2f}x"),
            described(result.best("best peer")),
        ]
        for result in results
    ]
    return table([heading, *lines], left=(0, len(heading) - 1))


def memory_table(results: Sequence[Result]) -> str:
    lines = [["format", "packed over stored, at most", "scratch MB a thread, at most"]]
    for format in dict.fromkeys(result.case.format for result in results):
        own = [result for result in results if result.case.format == format]
        growth = max(result.held_bytes / result.bytes for result in own)
        scratch = max(result.scratch_bytes / result.threads for result in own)
        lines.append([format, f"{growth:.3f}", f"{scratch / 1e6:.2f}"])
    return table(lines)


def ceilings_table(results: Sequence[Result]) -> str:
    lines = [["threads", "FMA GFLOP/s", "read GB/s"]]
    for threads in sorted({result.threads for result in results}):
        lines.append([str(threads)])
        for name in ("fma", "read"):
            rates = sorted(
                (result.flops if name == "fma" else result.bytes) / seconds / 1e9
                for result in results
                if result.threads == threads and (ceiling := result.best(name))
                for seconds in ceiling.seconds
            )
            lines[-1].append(f"{rates[len(rates) // 2]:.1f}" if rates else "-")
    return table(lines)


def targets_table(verdicts: Sequence[Verdict]) -> str:
    lines = [["suite", "target", "threads", "bound", "measured", "", "median", "rows", "from"]]
    for v in verdicts:
        lines.append(
            [
                v.suite,
                v.target,
                str(v.threads),
                shown(v.bound, "<= {:g}" if v.at_most else ">= {:g}"),
                f"{v.figure:.3f}",
                {True: "met", False: "MISSED", None: ""}[v.met],
                f"{v.median:.3f}",
                f"{v.rows_missed} of {v.rows} miss" if v.rows_missed else str(v.rows),
                v.row,
            ]
        )
    measured = len({(v.suite, v.target) for v in verdicts})
    met, missed = (sum(v.met is outcome for v in verdicts) for outcome in (True, False))
    summary = (
        f"{met} met, {missed} missed. These rows bear on {measured} of {len(TARGETS)} targets."
    )
    return f"{table(lines, left=(0, 1, 5, 8))}\n{summary}"


def wrong_outputs(results: Sequence[Result]) -> Iterator[str]:
    wrong: dict[tuple[str, str], list[Series]] = {}
    for result in results:
        for series in result.series:
            if not series.correct:
                wrong.setdefault((described(series), result.case.format), []).append(series)
    for (name, format), found in wrong.items():
        error = max(float("inf") if s.error is None else s.error for s in found)
        yield f"Not counted: {name} is wrong on {len(found)} {format} rows, by up to {error:.2g}."


def report(run: Run, verdicts: Sequence[Verdict]) -> str:
    facts = [f"{key}: {value}" for key, value in (run.machine | run.versions).items()]
    parts = ["\n".join(facts), ceilings_table(run.results)]
    for suite in SUITES:
        if results := [result for result in run.results if result.suite == suite]:
            rows = memory_table(results) if suite == "memory" else speed_table(results)
            parts.append(f"== {suite}\n{rows}")
    parts.append(f"== targets\n{targets_table(verdicts)}")
    return "\n\n".join([*parts, *wrong_outputs(run.results), *run.notes])
