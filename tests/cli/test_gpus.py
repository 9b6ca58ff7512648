"""The commands on a GPU. `make test-emulated` runs these with the emulated ones, so shapes are
tiny, and runs are few: each one starts with the self-test."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

LANES = {"cuda": ["cuda", "cublaslt"], "metal": ["metal_simdgroup", "metal_tensorops"]}
TINY = ("-m", 2, "-n", 8, "-k", 32)


@pytest.fixture(params=LANES)
def kind(request, samebit):
    if "emulated" not in samebit.program.name:
        done = samebit.run("info", "--device", request.param)
        listed = [device["name"] for device in samebit.json("info")["devices"]]
        if f"{request.param}:0" not in listed and done.returncode > 0:
            pytest.skip(done.stderr.strip())
        assert done.returncode == 0, done.stderr
    return request.param


def test_info_says_which_lanes_are_exact(samebit, kind):
    text = samebit.succeed("info", "--lane", LANES[kind][1], "--math", "fast").stdout
    assert f"on {kind}:0, lane {LANES[kind][1]}, fast math" in text
    status = {line.split()[0]: " ".join(line.split()[2:]) for line in text.splitlines() if line}
    assert status[LANES[kind][0]] == "available"
    assert status[LANES[kind][1]].startswith("available, in use")
    assert (
        status["cublaslt"].startswith("unavailable: ") or "fast math only: " in status["cublaslt"]
    )


def test_check_compares_a_gpu_s_lanes_with_the_cpu_and_each_other(samebit, kind):
    first, second = LANES[kind]
    report = samebit.json("check", "--device", kind, *TINY, "--format", "f32,bf16,q4_0")
    assert report["ok"]
    assert [row["lane"] for row in report["results"]] == ["portable", first, second] * 5
    for start in range(0, 15, 3):
        cpu, one, other = report["results"][start : start + 3]
        assert (one["device"], one["exact"], one["differing"]) == (f"{kind}:0", True, 0)
        assert (one["crc32"], one["max_error"]) == (cpu["crc32"], cpu["max_error"])
        assert one["differing_between_lanes"] is None
        assert other["differing_between_lanes"] == other["differing"]
        assert other["exact"] == (not report["inexact"]) and other["ok"]
        assert other["relative_error"] < cpu["relative_error"] + 5e-3
    assert [(entry["format"], entry["differing"][first]) for entry in report["agreement"]] == [
        ("f32", 0),
        ("bf16", 0),
    ]
    if kind == "cuda":
        assert [entry["name"] for entry in report["inexact"]] == ["cublaslt on cuda:0"]


def test_check_takes_every_device_by_default(samebit):
    if "emulated" not in samebit.program.name:
        pytest.skip("it needs the emulated devices")
    lines = samebit.succeed("check", *TINY, "--format", "f32").stdout.splitlines()
    assert {line.split()[3] for line in lines if line.startswith("f32  ")} >= {
        "cpu",
        "cuda:0",
        "cuda:1",
        "metal:0",
    }
    assert (
        "f32 on metal:0: metal_simdgroup, metal_tensorops and the CPU agree bit for bit." in lines
    )
    assert lines[-1].startswith("Passed")


def test_products_make_the_cpu_s_files(samebit, random, kind):
    random((3, 40), "x")
    np.save("wt", random((9, 40), "w").T)
    random(9, "bias")
    linear = ("linear", "x.npy", "w.npy", "--format", "q4_0", "--bias", "bias.npy")
    for command in (("matmul", "x.npy", "wt.npy"), (*linear, "--activation", "gelu")):
        samebit.succeed(*command, "-o", "cpu.npy")
        assert samebit.json(*command, "-o", "gpu.npy", "--device", kind)["device"] == f"{kind}:0"
        assert Path("gpu.npy").read_bytes() == Path("cpu.npy").read_bytes()


def test_bench_sets_the_gpu_beside_the_cpu(samebit, kind):
    shape = ("-k", 64, "-n", 8, "-m", "1,3", "--format", "bf16,q4_0", "--reps", 1)
    report = samebit.json("bench", *shape, "--device", kind)
    assert (report["device"], report["ceilings"], report["instructions"]) == (f"{kind}:0", [], None)
    assert len(report["rows"]) == 6
    for row in report["rows"]:
        assert (row["of_fma"], row["of_read"], row["wanted"]) == (None, None, False)
        assert (row["cpu"]["differing"], row["cpu"]["relative_difference"]) == (0, 0)
        assert 0 < row["error"] < (1e-6 if row["format"] == "bf16" else 2e-2)
        for side in (row, row["cpu"]):
            assert side["gflops"] * side["seconds"] * 1e9 == pytest.approx(2 * row["m"] * 64 * 8)
    # Each output comes back once, however often it was computed.
    counters = report["counters"]
    assert counters["bytes_from_device"] == sum(4 * 8 * row["m"] for row in report["rows"])
    assert counters["calls"] >= 12 and counters["device_seconds"] > 0


def test_bench_marks_what_is_declined_and_ends_with_the_counters(samebit, random, kind):
    save_file({"w": random((8, 32))}, "m.safetensors")
    options = ("--format", "q8_0", "-m", 2, "--reps", 1, "--device", kind)
    lines = samebit.succeed("bench", "--model", "m.safetensors", *options).stdout.splitlines()
    assert "GPU ms" in lines[2] and "CPU ms" in lines[2] and "FMA" not in "".join(lines)
    assert lines[3].endswith(" *") and any(line.startswith("* `wants`") for line in lines)
    assert lines[-1].startswith(f"{kind}:0: ") and lines[-1].endswith("of device time")


def test_refusals(samebit, kind):
    assert "the CPU's" in samebit.refusal("bench", "ceilings", "--device", kind)
    assert f"runs on {kind}" in samebit.refusal("info", "--device", "cpu", "--lane", LANES[kind][0])
    assert f"{kind}:99" in samebit.refusal("check", "--device", f"{kind}:99")


def test_check_gives_every_operation_s_check_value(samebit, kind):
    report = samebit.json("check", "--device", kind, "--lane", LANES[kind][0], *TINY)
    lanes = [row["lane"] for row in report["operations"]]
    assert report["ok"] and lanes.count(LANES[kind][0]) == lanes.count("portable") > 30
    assert "times only the CPU" in samebit.refusal("bench", "attention", "--device", kind)
