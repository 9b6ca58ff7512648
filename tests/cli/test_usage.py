import os
from pathlib import Path

import pytest
from program import WHOLE_CHUNKS


@pytest.mark.parametrize("command", ["info", "check", "matmul", "linear"])
def test_help(samebit, command):
    assert command in samebit.succeed("--help").stdout
    text = samebit.succeed(command, "--help").stdout
    for option in ["--device", "--lane", "--math", "--threads", "--json"]:
        assert option in text


def test_no_command_prints_help_and_fails(samebit):
    done = samebit.run()
    assert done.returncode == 2
    assert "Usage" in done.stderr


def test_info_describes_the_machine(samebit):
    info = samebit.json("info")
    text = samebit.succeed("info").stdout
    assert samebit.succeed("--version").stdout == f"samebit {info['version']}\n"
    assert info["devices"][0]["name"] == "cpu"
    assert info["lanes"][0]["name"] == "portable"
    for lane in info["lanes"]:
        assert (lane["available"] and lane["exact"]) == (lane["reason"] is None)
        assert lane["name"] in text
        assert (lane["reason"] or "available") in text


def test_a_gpu_that_is_missing_is_explained(samebit):
    info = samebit.json("info", "--device", "auto")
    lanes = {lane["name"]: lane for lane in info["lanes"]}
    missing = [lanes[name] for name in ("cuda", "metal_simdgroup") if not lanes[name]["available"]]
    assert (info["device"] == "cpu") == (len(missing) == 2)
    checked = samebit.succeed("check", "-m", 1, "-n", 1, "--format", "f32").stdout
    for lane in missing:
        assert f"Skipped {lane['name']}: {lane['reason']}" in checked
        assert lane["reason"] in samebit.refusal("info", "--device", lane["device"])
        assert lane["reason"] in samebit.refusal("check", "--lane", lane["name"])
        assert lane["reason"] in samebit.refusal("bench", "--device", lane["device"])


def test_options_override_the_environment(samebit):
    env = {**os.environ, "SAMEBIT_LANE": "portable", "SAMEBIT_NUM_THREADS": "5"}
    info = samebit.json("info", env=env)
    assert (info["lane"], info["threads"]) == ("portable", 5)
    best = samebit.json("info")["lane"]
    info = samebit.json("info", "--lane", best, "--threads", 3, "--math", "FAST", env=env)
    assert (info["lane"], info["threads"], info["math"]) == (best, 3, "fast")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("multiply", "multiply"),
        ("matmul a.npy b.npy", "--output"),
        ("info --lane slow", "slow"),
        ("info --device abacus", "abacus"),
        ("info --math loose", "loose"),
        ("info --threads -1", "-1"),
        ("info --threads many", "many"),
        ("check --lane slow", "slow"),
        ("check --device abacus", "abacus"),
        ("check --format q3", "q3"),
        (f"check --format {WHOLE_CHUNKS} -k 96", "multiple of 256"),
        ("check -m 0", "1 or more"),
        ("check -m 4000000000 -n 4000000000", "memory"),
        ("check -k 9223372036854775807", "memory"),
    ],
)
def test_bad_usage(samebit, args, cause):
    assert cause in samebit.refusal(*args.split())


def test_results_that_cannot_be_printed_are_an_error(samebit):
    Path("read-only").touch()
    with open("read-only") as stdout:
        assert "standard output" in samebit.refusal("info", stdout=stdout)
