"""Times samebit beside its peers and the hardware's ceilings. `make bench-peers` builds them."""

import argparse
import sys
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from chart import chart
from processes import PEERS, ROOT, BenchError, Team, Worker, cpu_info, formats, has_more_than
from report import report
from results import Run, load, merge, save, write_whole
from rounds import measure, measure_sizes
from suites import Row
from targets import judge
from transformer import ROW_OPERATIONS, SUITES

CONTENDERS = ("samebit", "borrowed", "one-token", "own-f32", "own-f16", "openblas-nn", *PEERS)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def counts(text: str) -> list[int]:
    return [count(part) for part in text.split(",")]


def names(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = text.lower().split(",")
        if unknown := [name for name in chosen if name not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(choices)}")
        return chosen

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 bench/peers", description=__doc__, epilog="Lists are separated by commas."
    )
    add = parser.add_argument
    add("suites", nargs="?", type=names(SUITES), default=list(SUITES), help=", ".join(SUITES))
    add("--format", type=lambda text: names(formats())(text), help="only these formats")
    add("--tokens", type=counts, help="only these m; for weights from memory, any m")
    add("--shape", type=counts, action="append", metavar="M,K,N", help="only these shapes")
    add("--layout", type=names(("nn", "nt", "tn", "tt")), help="only these transpositions")
    add("--operation", type=names(ROW_OPERATIONS), help="only these operations along rows")
    add("--threads", type=counts, help="default: 1 and all")
    add("--contenders", type=names(CONTENDERS), help="only samebit and these")
    add("--rounds", type=count, help="default: 3 to 11, by the time that they take")
    add("--needs", action="store_true", help="list the programs that these rows need; time nothing")
    add("--merge", type=Path, nargs="+", metavar="JSON", help="report saved runs; time nothing")
    add("--save", type=Path, default=ROOT / "build/bench-peers/latest.json", metavar="JSON",
        help="the chart goes beside it (default: build/bench-peers/latest.json)")  # fmt: skip
    return parser.parse_args()


def chosen_rows(suite: str, args: argparse.Namespace) -> list[Row]:
    wanted = ("samebit", *(args.contenders or CONTENDERS))
    return [
        (case, [entrant for entrant in entrants if entrant.name in wanted])
        for case, entrants in SUITES[suite](args.tokens)
        if (not args.format or case.format in args.format)
        and (not args.tokens or case.m in args.tokens)
        and (not args.shape or [case.m, case.k, case.n] in args.shape)
        and (not args.layout or case.layout in args.layout)
        and (not args.operation or case.operation in args.operation)
    ]


def needed_programs(args: argparse.Namespace) -> list[str]:
    rows = [row for suite in args.suites for row in chosen_rows(suite, args)]
    return sorted({"samebit", *(entrant.program for _, entrants in rows for entrant in entrants)})


def run_suites(args: argparse.Namespace) -> Run:
    """An interrupted run keeps the rows that it finished."""
    rows = {suite: chosen_rows(suite, args) for suite in args.suites}
    if not any(rows.values()):
        raise BenchError("no row of these suites passes the filters")
    with closing(Worker("samebit", 0, "plain", {})) as worker:
        lane, all_threads, instructions, _ = worker.ask("about").split()
    run = Run({"cpu": cpu_info("model name"), "lane": lane, "ceilings": instructions})
    if has_more_than(lane):
        run.notes.append(
            f"This CPU has instructions beyond the {lane} lane's. The peers are held to the lane's,"
            " except ONNX Runtime, and MKL on AMD, which have no such setting."
        )
    thread_counts = args.threads or sorted({1, int(all_threads)})
    total = len(thread_counts) * sum(map(len, rows.values()))
    try:
        for suite in rows:
            for threads in thread_counts:
                with closing(Team(lane, threads)) as team:
                    for case, entrants in rows[suite]:
                        if suite == "memory":
                            run.results.append(measure_sizes(team, case))
                            continue
                        progress = f"[{len(run.results) + 1}/{total}] {suite}: {case}"
                        print(f"{progress}, threads: {threads}", file=sys.stderr)
                        run.results.append(measure(team, suite, case, entrants, args.rounds))
                    for worker in team.workers.values():
                        run.versions[worker.program] = worker.ask("about").split(maxsplit=3)[3]
    except KeyboardInterrupt:
        run.notes.append(f"Interrupted after {len(run.results)} of {total} rows.")
    return run


def main() -> int:
    try:
        args = parse_arguments()
        if args.needs:
            print(*needed_programs(args))
            return 0
        run = merge([load(path) for path in args.merge]) if args.merge else run_suites(args)
        verdicts = list(judge(run.results))
        print(report(run, verdicts))
        save(run, [asdict(verdict) for verdict in verdicts], args.save)
        picture = args.save.with_suffix(".svg")
        if svg := chart(run):
            write_whole(picture, svg)
        else:
            picture.unlink(missing_ok=True)
        print(f"Saved {args.save}" + (f" and {picture}" if svg else ""), file=sys.stderr)
    except (BenchError, OSError) as error:
        print(f"bench-peers: {error}", file=sys.stderr)
        return 1
    # Only a peer's u8s8 mode may be wrong, since it saturates on a CPU without VNNI.
    return any(not s.correct and s.mode != "u8s8" for result in run.results for s in result.series)


if __name__ == "__main__":
    sys.exit(main())
