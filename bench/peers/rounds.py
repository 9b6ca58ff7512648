"""Measures one row: every entrant and the ceilings in turn, round after round."""

import math
import time
from collections.abc import Sequence

from processes import Team
from results import Result, Series
from suites import Case, Entrant
from transformer import LayerCase

# Without --rounds, a row takes rounds until its time is spent, within these bounds.
ROW_SECONDS = 0.5
FEWEST_ROUNDS = 3
MOST_ROUNDS = 11


def tolerance(case: Case, program: str) -> float:
    """Rounding these activations to int8 costs 0.004, and to bf16, as ggml does, 0.002.

    Saturating 16-bit sums costs over 0.05.
    """
    if isinstance(case, LayerCase):
        return case.tolerance(program)
    in_f32 = case.format == "f32" or (case.format in ("f16", "bf16") and program == "samebit")
    return 1e-5 if in_f32 else 0.015


def measure_sizes(team: Team, case: Case) -> Result:
    stored, held, scratch = map(
        float, team.worker("samebit").ask(f"sizes {case.request()}").split()
    )
    return Result("memory", case, team.threads, 0, stored, [], held, scratch)


def measure(
    team: Team, suite: str, case: Case, entrants: Sequence[Entrant], rounds: int | None
) -> Result:
    """The first entrant must be samebit, on `case` itself."""
    field = [(e, mode, team.worker(e.name, e.program, mode)) for e in entrants for mode in e.modes]
    # Nothing is timed yet, so they may all prepare at once.
    for entrant, _, worker in field:
        worker.send(f"prepare {entrant.case.request()}")
    answers = [worker.receive() for _, _, worker in field]
    field = [each for each, answer in zip(field, answers, strict=True) if answer != "unsupported"]
    flops, size = map(float, answers[0].split())

    timed = [Series(entrant.name, entrant.program, mode) for entrant, mode, _ in field]
    ceilings = [] if case.operation == "pack" or not flops else [(Series("fma", "", ""), flops)]
    if case.from_memory:
        ceilings.append((Series("read", "", ""), size))
    hardware = team.worker("ceilings")
    for ceiling, _ in ceilings:
        hardware.ask(ceiling.name)  # The first sample also calibrates.

    deadline = time.monotonic() + ROW_SECONDS
    for done in range(rounds or MOST_ROUNDS):
        # An odd count keeps the median a measured value.
        if not rounds and done >= FEWEST_ROUNDS and done % 2 and time.monotonic() > deadline:
            break
        # The ceilings come just before samebit, whose ratio to them matters most.
        for ceiling, amount in ceilings:
            ceiling.seconds.append(amount / float(hardware.ask(ceiling.name)))
        for series, (_, _, worker) in zip(timed, field, strict=True):
            series.seconds.append(float(worker.ask("time")))

    for series, (entrant, _, worker) in zip(timed, field, strict=True):
        error = float(worker.ask("check"))
        series.error = error if math.isfinite(error) else None
        series.correct = error <= tolerance(entrant.case, entrant.program)
    return Result(suite, case, team.threads, flops, size, timed + [c for c, _ in ceilings])
