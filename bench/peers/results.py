"""Measured rows, their ratios, and their JSON file."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from processes import PEERS, BenchError
from suites import Case
from transformer import LayerCase


@dataclass
class Series:
    """One entrant in one mode, or a ceiling."""

    name: str
    program: str  # Empty for a ceiling.
    mode: str
    seconds: list[float] = field(default_factory=list)  # For one call, by round.
    error: float | None = 0.0  # None if an output was not finite.
    correct: bool = True


@dataclass
class Result:
    suite: str
    case: Case
    threads: int
    flops: float = 0
    bytes: float = 0  # Of b or the cache in stored form, or those that a row operation moves.
    series: list[Series] = field(default_factory=list)
    held_bytes: float = 0  # Only the memory suite has these two.
    scratch_bytes: float = 0

    def best(self, name: str) -> Series | None:
        """The fastest correct mode of the entrant `name`, or of any peer for "best peer"."""
        found = [
            series
            for series in self.series
            if series.correct
            and (series.program in PEERS if name == "best peer" else series.name == name)
        ]
        return min(found, key=lambda series: median(series.seconds), default=None)

    def ratio(self, versus: str, subject: str = "samebit") -> float | None:
        """The subject's speed over the other's: the median of the rounds' ratios."""
        ours, theirs = self.best(subject), self.best(versus)
        if not ours or not theirs:
            return None
        return median(t / o for o, t in zip(ours.seconds, theirs.seconds, strict=True))

    def unit(self) -> str:
        return "GB/s" if self.case.m == 1 or not self.flops else "GFLOP/s"

    def rate(self, series: Series) -> float:
        """In unit()."""
        return (self.bytes if self.unit() == "GB/s" else self.flops) / median(series.seconds) / 1e9


@dataclass
class Run:
    machine: dict[str, str]  # The CPU, the lane and the ceilings' instructions.
    versions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)


def write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def save(run: Run, targets: Sequence[dict[str, object]], path: Path) -> None:
    write_whole(path, json.dumps({**asdict(run), "targets": targets}, indent=1) + "\n")


def load(path: Path) -> Run:
    try:
        saved = json.loads(path.read_text(encoding="utf-8"))
        results = [
            Result(
                **row
                | {"case": (LayerCase if "group" in row["case"] else Case)(**row["case"])}
                | {"series": [Series(**s) for s in row["series"]]}
            )
            for row in saved["results"]
        ]
        return Run(saved["machine"], saved["versions"], saved["notes"], results)
    except (ValueError, KeyError, TypeError) as error:
        raise BenchError(f"{path} is not a saved run of this benchmark: {error!r}") from error


def merge(runs: Sequence[Run]) -> Run:
    """A later run's rows replace the same rows of an earlier one."""
    merged = Run(runs[0].machine)
    for run in runs:
        if run.machine != merged.machine:
            raise BenchError(f"cannot merge runs on {merged.machine} and on {run.machine}")
        merged.versions |= run.versions
        merged.notes += [note for note in run.notes if note not in merged.notes]
    rows = {(row.suite, row.case, row.threads): row for run in runs for row in run.results}
    merged.results = list(rows.values())
    return merged
