"""Runs llama.cpp's programs with and without the plug-in, and any peers' llama-bench, in turns."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median

BUILD = Path(__file__).resolve().parents[2] / "build"
PROGRAMS = BUILD / "llama/bin"
# Prose from the pinned tree, so that every run has the same text.
TEXT = BUILD / "llama-source/CONTRIBUTING.md"
USED = re.compile("loaded samebit backend|samebit model buffer size")
OURS, PLAIN = "samebit", "llama.cpp"

# What is measured by default, on the models of `make llama`.
SHORT = ["prompt:512", "generation:0"]
PLAN = {
    "model-q4_0": [*SHORT, "prompt:4096", "generation:4096", "load", "divergence"],
    "model-q4_k_m": [*SHORT, "divergence"],
    "model-q8_0": [*SHORT, "divergence"],
    "random-1b-q4_0": [*SHORT, "prompt:8192", "generation:8192", "load"],
    "random-1b-q4_k_m": [*SHORT, "prompt:8192", "load"],
    "random-1b-q8_0": [*SHORT, "load"],
    "random-experts-q4_0": SHORT,
}

Figures = dict[str, float]


@dataclass
class Finished:
    output: str
    errors: str
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Engine:
    name: str
    bench: tuple[str, ...]
    threads: int

    def run(self, command: tuple[str, ...], model: Path, *arguments: object) -> Finished:
        environment = {
            name: text for name, text in os.environ.items() if name != "GGML_BACKEND_PATH"
        }
        if self.name == OURS:
            environment["GGML_BACKEND_PATH"] = str(PROGRAMS / "libggml-samebit.so")
        words = [str(word) for word in (*command, "-m", model, "-t", self.threads, *arguments)]
        log = partial(tempfile.TemporaryFile, "w+", errors="replace")
        with log() as output, log() as errors:
            start = time.perf_counter()
            process = subprocess.Popen(words, stdout=output, stderr=errors, env=environment)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            errors.seek(0)
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            done = Finished(output.read(), errors.read(), seconds, peak)
        if process.returncode != 0:
            sys.exit(f"{done.errors}\n{shlex.join(words)} failed")
        # llama.cpp goes on without a plug-in that declines, or that it never looked for.
        if bool(USED.search(done.errors)) != (self.name == OURS):
            sys.exit(f"{done.errors}\n{shlex.join(words)} ran on the wrong back ends")
        return done


@cache
def is_ik(program: str) -> bool:
    """ik_llama.cpp's llama-bench has other names for the warm-up and the depth."""
    return "-gp " in subprocess.run([program, "--help"], capture_output=True, text=True).stdout


def bench(
    engine: Engine, model: Path, prompt: int, generated: int, depth: int = 0, runs: int = 1
) -> tuple[float, Finished]:
    """The speed of the last run. The programs' own warm-ups differ, so none is used."""
    sizes: list[object] = ["-p", prompt, "-n", generated]
    if not is_ik(engine.bench[0]):
        sizes += ["--no-warmup", "-d", depth]
    elif depth:
        sizes = ["-w", 0, "-p", 0, "-n", 0, "-gp", f"{depth},{generated}"]
    else:
        sizes += ["-w", 0]
    done = engine.run(engine.bench, model, *sizes, "-r", runs, "-o", "json")
    (samples,) = re.findall(r'"samples_ts": (\[.*?\])', done.output)
    return json.loads(samples)[-1], done


def prompt(tokens: int, engine: Engine, model: Path) -> Figures:
    speed, done = bench(engine, model, tokens, 0, runs=1 if tokens > 1024 else 2)
    return {f"prompt of {tokens}, tokens/s": speed, "its peak memory, MB": done.peak_bytes / 1e6}


def generation(depth: int, engine: Engine, model: Path) -> Figures:
    """Runs of a few seconds, so that a round's engines meet the same traffic in memory."""
    tokens = 32 if model.stat().st_size > 500e6 else 128
    speed, _ = bench(engine, model, 0, tokens, depth, runs=1 if depth else 2)
    return {f"generation at depth {depth}, tokens/s": speed}


def load(engine: Engine, model: Path) -> Figures:
    """A whole process that computes one token, so that no work can be put off unseen."""
    return {"load and one token, ms": bench(engine, model, 1, 0)[1].seconds * 1e3}


def divergence(engine: Engine, model: Path) -> Figures:
    """From plain llama.cpp's logits for the f16 file whose name ends otherwise alike."""
    if engine.name not in (OURS, PLAIN):
        return {}
    original = model.with_name(re.sub(r"-[^-]*$", "-f16.gguf", model.name))
    logits = BUILD / "llama" / original.with_suffix(".logits").name
    program = (str(PROGRAMS / "llama-perplexity"), "-c", "512", "-v", "--kl-divergence-base")
    if not logits.exists():
        part = logits.with_suffix(".part")
        Engine(PLAIN, (), engine.threads).run((*program, str(part)), original, "-f", TEXT)
        part.rename(logits)
    done = engine.run((*program, str(logits)), model, "--kl-divergence")
    (mean,) = re.findall(r"Mean +KLD: +([\d.]+)", done.output + done.errors)
    return {"KL divergence from f16": float(mean)}


Measure = Callable[[Engine, Path], Figures]


def measure(text: str) -> Measure:
    name, _, count = text.partition(":")
    if name in ("prompt", "generation") and count.isdecimal():
        return partial(prompt if name == "prompt" else generation, int(count))
    if text not in ("load", "divergence"):
        raise argparse.ArgumentTypeError(f"there is no measure '{text}'")
    return load if text == "load" else divergence


def peer(text: str) -> tuple[str, tuple[str, ...]]:
    name, _, command = text.partition("=")
    words = tuple(shlex.split(command))
    if name in (OURS, PLAIN) or not words or not os.access(words[0], os.X_OK):
        raise argparse.ArgumentTypeError(f"'{text}' is not a new name, '=' and a program's path")
    return name, words


def compare(what: Measure, model: Path, engines: list[Engine], rounds: int) -> None:
    runs: dict[Engine, list[Figures]] = {engine: [] for engine in engines}
    for turn in range(rounds):
        for engine in engines[:: -1 if turn % 2 else 1]:
            runs[engine].append(what(engine, model))
    for figure in runs[engines[0]][0]:
        values = {e: [run[figure] for run in runs[e]] for e in engines if runs[e][0]}
        ours = values.pop(engines[0])
        cells = [model.stem, figure, f"{median(ours):.4g}"]
        for name in dict.fromkeys(engine.name for engine in values):
            ways = [theirs for engine, theirs in values.items() if engine.name == name]
            best = (max if figure.endswith("/s") else min)(ways, key=median)
            ratios = [one / other for one, other in zip(ours, best, strict=True)]
            spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if rounds > 1 else ""
            cells.append(f"{median(best):.4g}: {median(ratios):.3f}{spread}")
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", type=Path, help="default: those of `make llama`")
    measures = "prompt:TOKENS, generation:DEPTH, load or divergence"
    peers = "another llama-bench, with its options; of those with one name, the best counts"
    add("--measure", type=measure, action="append", help=measures)
    add("--peer", type=peer, action="append", default=[], metavar="NAME=COMMAND", help=peers)
    add("--threads", type=int, default=os.cpu_count(), help="default: %(default)s")
    add("--rounds", type=int, default=3, help="default: %(default)s")
    args = parser.parse_args()
    if min(args.threads, args.rounds) < 1:
        parser.error("--threads and --rounds must be 1 or more")
    models = args.models or [BUILD / f"llama/{name}.gguf" for name in PLAN]
    for path in [PROGRAMS / "libggml-samebit.so", *models]:
        if not path.is_file():
            parser.error(f"there is no {path}; `make llama` builds the programs and its own models")

    own = (str(PROGRAMS / "llama-bench"),)
    commands = [(OURS, own), (PLAIN, own), *args.peer]
    engines = [Engine(name, command, args.threads) for name, command in commands]
    names = dict.fromkeys(f"{engine.name}: samebit over it" for engine in engines[1:])
    print("| Model | Measure | samebit |", " | ".join(names), "|")
    print("|---" * (3 + len(names)) + "|")
    for model in models:
        with model.open("rb") as file:  # So that no engine waits for the disk.
            while file.read(1 << 20):
                pass
        for what in args.measure or map(measure, PLAN.get(model.stem, SHORT)):
            compare(what, model, engines, 1 if what is divergence else args.rounds)


if __name__ == "__main__":
    main()
