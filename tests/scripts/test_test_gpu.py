"""scripts/test-gpu's verdicts and report, with shell scripts in place of the programs it runs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/test-gpu"
TOOLS = ["bash", "cat", "dirname", "env", "getconf", "grep", "head", "mkdir", "mktemp"]
TOOLS += ["rm", "sed", "sleep", "tail"]


class Machine:
    def __init__(self, root):
        self.root = root
        for folder in ("scripts", "path", "build/gpu/bin"):
            (root / folder).mkdir(parents=True)
        shutil.copy(SCRIPT, root / "scripts")
        for tool in TOOLS:
            (root / "path" / tool).symlink_to(shutil.which(tool))
        self.program("path/uname", "echo Linux")
        self.program("path/nvidia-smi")
        for name in ("cmake", "ninja", "nvcc"):
            self.program(f"path/{name}")
        for name in ("samebit", "cuda_bench"):
            self.program(f"build/gpu/bin/{name}")
        self.device_tests('echo "ran ${0##*/} $*"')

    def device_tests(self, body):
        listing = "case $1 in *list*) printf 'One.\\n  Test\\nTwo.\\n'; exit ;; esac"
        for kind in ("cuda", "metal"):
            self.program(f"build/gpu/bin/{kind}_device_tests", f"{listing}\n{body}")

    def program(self, name, body='echo "ran ${0##*/} $*"'):
        path = self.root / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def run(self, **variables):
        env = {"PATH": str(self.root / "path"), "CUDA_HOME": str(self.root), **variables}
        command = [self.root / "scripts/test-gpu"]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)

    def report(self):
        return " ".join((self.root / "build/gpu-report.txt").read_text().split())


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_builds_for_this_gpu_and_says_what_it_skips(machine):
    assert machine.run().returncode == 0
    report = machine.report()
    assert report.startswith("Passed on cuda")
    assert "-DSAMEBIT_CUDA_ARCHITECTURES=native" in report and "-G Ninja" in report
    assert "ran cuda_device_tests" in report and "ran cuda_bench" in report
    assert "compute-sanitizer memcheck skipped" in report


def test_a_step_that_fails_fails_the_run_and_the_others_go_on(machine):
    machine.device_tests("case $2 in *One*) echo wrong bits; exit 3 ;; *) echo went on ;; esac")
    machine.program("path/compute-sanitizer")
    assert machine.run().returncode == 1
    report = machine.report()
    assert report.startswith("FAILED") and "wrong bits" in report
    assert "device tests FAILED" in report and "One. ended with status 3 -- Two. went on" in report
    assert "compute-sanitizer racecheck passed" in report


def test_a_crash_is_a_failure_and_the_rest_go_on(machine):
    machine.program("build/gpu/bin/samebit", "kill -SEGV $$")
    assert machine.run().returncode == 1
    assert "samebit info FAILED: it crashed, with signal 11" in machine.report()
    assert "device tests passed" in machine.report()


@pytest.mark.parametrize(
    ("printed", "status"), [("========= COMPUTE-SANITIZER", 0), ("========= Invalid read", 1)]
)
def test_a_slow_sanitizer_fails_only_if_it_has_found_something(machine, printed, status):
    machine.program("path/compute-sanitizer", f"echo '{printed}'; sleep 100")
    assert machine.run(SAMEBIT_GPU_SECONDS="8").returncode == status
    assert ("memcheck unfinished" in machine.report()) == (status == 0)
    assert "synccheck skipped: no time was left" in machine.report()


def test_a_hang_ends_with_the_budget_and_leaves_a_report(machine):
    machine.program("build/gpu/bin/samebit", "sleep 100")
    assert machine.run(SAMEBIT_GPU_SECONDS="3").returncode == 1
    assert "FAILED: " in machine.report() and "ran cuda_bench" not in machine.report()


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has a GPU")
def test_with_no_gpu_it_says_so_before_building(machine):
    machine.program("path/nvidia-smi", "exit 9")
    done = machine.run()
    assert (done.returncode, done.stdout) == (2, "")
    assert "there is no GPU" in done.stderr


@pytest.mark.parametrize(("version", "status"), [("26.1", 0), ("15.6", 2)])
def test_a_mac_needs_macos_26(machine, version, status):
    machine.program("path/uname", "case $1 in -m) echo arm64 ;; *) echo Darwin ;; esac")
    machine.program("path/sw_vers", f"echo {version}")
    machine.program("path/make")
    done = machine.run()
    assert done.returncode == status
    if status == 0:
        assert "ran metal_device_tests" in machine.report()
    else:
        assert "macOS 26" in done.stderr
