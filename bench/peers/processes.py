"""The contenders' processes. workers/worker.cpp describes what they answer."""

import json
import os
import signal
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build/release/bin"
PEERS = ("openblas", "mkl", "blis", "onednn", "onnxruntime", "libxsmm", "ggml", "pytorch")


class BenchError(Exception):
    """A failure that needs no traceback."""


@cache
def formats() -> list[str]:
    """The names of all the library's weight formats."""
    command = [str(PROGRAMS / "samebit"), "info", "--json"]
    info = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return list(json.loads(info.stdout)["formats"])


@cache
def cpu_info(field: str) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next(line.partition(":")[2].strip() for line in lines if line.startswith(field))


def kernels(lane: str) -> dict[str, str]:
    """The environment that gives the peers their kernels for the lane's instructions.

    It is needed even if the CPU has no others: BLIS runs plain C on a model that it does not know.
    """
    if lane.startswith("avx512"):
        openblas, blis, libxsmm = "SkylakeX", "skx", "skx"
    else:
        blis = "zen3" if cpu_info("vendor_id") == "AuthenticAMD" else "haswell"
        openblas, libxsmm = "Haswell", "hsw"
    mkl, onednn = {
        "avx512_vnni": ("AVX512_E1", "AVX512_CORE_BF16"),
        "avx512": ("AVX512", "AVX512_CORE"),
        "avx_vnni": ("AVX2_E1", "AVX2_VNNI"),
    }.get(lane, ("AVX2", "AVX2"))
    if "avx2" not in cpu_info("flags").split():
        return {}
    return {
        "OPENBLAS_CORETYPE": openblas,
        "BLIS_ARCH_TYPE": blis,
        "LIBXSMM_TARGET": libxsmm,
        "MKL_ENABLE_INSTRUCTIONS": mkl,
        "ONEDNN_MAX_CPU_ISA": onednn,
        "ATEN_CPU_CAPABILITY": "avx512" if lane.startswith("avx512") else "avx2",
    }


def has_more_than(lane: str) -> bool:
    """Whether this CPU has instructions for matrices that the lane does not use."""
    beyond = {
        "avx512_vnni": {"amx_tile"},
        "avx512": {"avx512_vnni"},
        "avx_vnni": {"avx512f"},
    }.get(lane, {"avx512f", "avx_vnni"})
    return not beyond.isdisjoint(cpu_info("flags").split())


def peer_environment(program: str, lane: str, threads: int) -> dict[str, str]:
    counts = {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL", "BLIS")}
    # Huge pages for the peers' own allocations, as the operands and the read ceiling have.
    tunables = "glibc.malloc.hugetlb=1"
    if program == "pytorch":
        # It allocates in every call. Keeping freed memory spares it the page faults.
        tunables += f":glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 30}"
    return {**counts, "GLIBC_TUNABLES": tunables, **kernels(lane)}


class Worker:
    """One contender in one mode. It is stopped between answers, since idle threads may spin."""

    def __init__(self, program: str, threads: int, mode: str, environment: dict[str, str]) -> None:
        path = PROGRAMS / f"peer_{program}"
        if not path.exists():
            raise BenchError(f"{path} is not built: run `make bench-peers`")
        self.program = program
        self.process = subprocess.Popen(
            [path, str(threads), mode],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            text=True,
        )
        self.command = ""

    def send(self, command: str) -> None:
        assert self.process.stdin
        self.command = command
        self.process.send_signal(signal.SIGCONT)
        print(command, file=self.process.stdin, flush=True)

    def receive(self) -> str:
        assert self.process.stdout
        answer: str = self.process.stdout.readline()
        if not answer:
            status = self.process.wait()
            raise BenchError(f"{self.program} ended with status {status} in `{self.command}`")
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        return answer.strip()

    def ask(self, command: str) -> str:
        self.send(command)
        return self.receive()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


class Team:
    """The workers for one thread count, each started on first use."""

    def __init__(self, lane: str, threads: int) -> None:
        self.lane = lane
        self.threads = threads
        self.workers: dict[tuple[str, str], Worker] = {}

    def worker(self, name: str, program: str = "samebit", mode: str = "plain") -> Worker:
        if (name, mode) not in self.workers:
            is_peer = program in PEERS
            environment = peer_environment(program, self.lane, self.threads) if is_peer else {}
            self.workers[name, mode] = Worker(program, self.threads, mode, environment)
        return self.workers[name, mode]

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].close()
