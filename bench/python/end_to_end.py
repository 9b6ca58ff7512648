"""Times whole models through samebit.torch.convert beside plain PyTorch, on the same threads."""

import argparse
import copy
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import samebit.torch
import torch
import transformers

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DECODER = "distilbert/distilgpt2"
LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"


def embed(model: Any, tokens: torch.Tensor) -> None:
    model(tokens)


def generate(model: Any, tokens: torch.Tensor) -> None:
    model.generate(
        tokens,
        attention_mask=torch.ones_like(tokens),
        min_new_tokens=32,
        max_new_tokens=32,
        do_sample=False,
        pad_token_id=0,
    )


@dataclass
class Job:
    name: str
    model: str
    run: Callable[[Any, torch.Tensor], None]
    tokens: tuple[int, int]


JOBS = [
    Job("MiniLM, 1 x 16 tokens", ENCODER, embed, (1, 16)),
    Job("MiniLM, 16 x 64 tokens", ENCODER, embed, (16, 64)),
    Job("distilgpt2, prompt of 128", DECODER, embed, (1, 128)),
    Job("distilgpt2, generate 32", DECODER, generate, (1, 16)),
    Job("SmolLM2, prompt of 2,048", LLAMA, embed, (1, 2048)),
    Job("SmolLM2, generate 32", LLAMA, generate, (1, 16)),
]
# The model's dtype in both contenders, and the format that samebit is given.
CASES = {
    "f32": (torch.float32, None),
    "bf16": (torch.bfloat16, None),
    "q8_0": (torch.float32, "q8_0"),
    "q4_0": (torch.float32, "q4_0"),
    "q4_k_m": (torch.float32, "q4_k_m"),
}


def target(case: str, job: Job) -> float | None:
    if job.model == LLAMA:
        return (2.0 if job.run is embed else 2.5) if case == "q8_0" else None
    if case == "f32" and job.tokens == (16, 64):
        return 1.3
    if case == "bf16":
        native = ("avx512_bf16", "amx_bf16", "bf16")
        return None if any(map(torch.cpu.get_capabilities().get, native)) else 3.0
    return 1.0 if case == "f32" else 1.5 if case == "q8_0" and job.run is generate else None


def measure(job: Job, case: str, rounds: int) -> str:
    dtype, format = CASES[case]
    loader: Any = (
        transformers.AutoModel if job.model == ENCODER else transformers.AutoModelForCausalLM
    )
    # The copy gives PyTorch its weights in aligned memory, rather than in a mapped file.
    plain = copy.deepcopy(loader.from_pretrained(job.model, dtype=dtype))
    converted = samebit.torch.convert(copy.deepcopy(plain), format)
    tokens = torch.randint(1000, 20000, job.tokens)

    def seconds(model: Any) -> float:
        calls, start = 0, time.perf_counter()
        while (taken := time.perf_counter() - start) < 0.1:
            job.run(model, tokens)
            calls += 1
        return taken / calls

    with torch.inference_mode():
        pairs = [(seconds(plain), seconds(converted)) for _ in range(rounds + 1)][1:]
    theirs, ours = (statistics.median(times) * 1e3 for times in zip(*pairs, strict=True))
    ratios = [before / after for before, after in pairs]
    ratio, wanted = statistics.median(ratios), target(case, job)
    verdict = f"{wanted:.1f}, {'met' if ratio >= wanted else 'MISSED'}" if wanted else "none"
    return (
        f"| {job.name} | {case} | {theirs:.1f} | {ours:.1f} "
        f"| {ratio:.2f} ({min(ratios):.2f}-{max(ratios):.2f}) | {verdict} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--job", default="", help="run only the jobs with this in their name")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    jobs = [job for job in JOBS if options.job in job.name]
    if not jobs or options.rounds < 1:
        parser.error("--job must match a job, and --rounds must be at least 1")
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    print(
        f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads, lane "
        f"{samebit.Runtime().lane}; medians of {options.rounds} interleaved rounds\n"
    )
    print("| Job | Format | PyTorch, ms | samebit, ms | Speed-up (range) | Target |")
    print("|---|---|---:|---:|---|---|")
    for case in options.format:
        for job in jobs:
            # Without bf16 instructions, PyTorch would take minutes.
            if case != "bf16" or job.model != LLAMA:
                print(measure(job, case, options.rounds), flush=True)


if __name__ == "__main__":
    main()
