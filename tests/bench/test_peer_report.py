"""How the peer benchmark judges and merges saved runs. These need no peer and time nothing."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

DRIVER = Path(__file__).parents[2] / "bench/peers"


def series(name, seconds, mode="plain", correct=True):
    program = "" if name == "fma" else name
    return {"name": name, "program": program, "mode": mode, "seconds": seconds, "correct": correct}


def row(*entrants, n=3072):
    case = {"operation": "linear", "format": "f32", "m": 60, "k": 1024, "n": n}
    return {"suite": "layers", "case": case, "threads": 1, "flops": 1e9, "series": entrants}


def run(*rows, cpu="<A & B>"):
    return {"machine": {"cpu": cpu, "lane": "avx2"}, "versions": {}, "notes": [], "results": rows}


@pytest.fixture
def merge(tmp_path):
    def call(*runs):
        paths = [tmp_path / f"{i}.json" for i in range(len(runs))]
        for path, saved in zip(paths, runs, strict=True):
            path.write_text(json.dumps(saved))
        out = tmp_path / "out.json"
        command = [sys.executable, DRIVER, "--save", out, "--merge", *paths]
        done = subprocess.run(command, capture_output=True, text=True)
        targets = json.loads(out.read_text())["targets"] if out.exists() else []
        return done, {target["target"]: target for target in targets}

    return call


def test_a_ratio_is_the_median_of_the_rounds_against_the_fastest_correct_mode(merge):
    done, targets = merge(
        run(
            row(
                series("samebit", [1, 2, 10]),
                series("onnxruntime", [1.5, 5, 12]),
                series("onnxruntime", [9, 9, 9], "slow"),
                series("onnxruntime", [0.1, 0.1, 0.1], "u8s8", correct=False),
                series("fma", [0.9, 1.8, 9]),
            )
        )
    )
    assert done.returncode == 0 and "Not counted: onnxruntime (u8s8)" in done.stdout
    assert {name: (t["figure"], t["met"]) for name, t in targets.items()} == {
        "of FMA peak": (0.9, False),
        "over ONNX Runtime": (1.5, True),
    }


def test_the_worst_row_decides_unless_the_target_is_for_the_set(merge):
    def layer(n, peer):
        peers = (series(name, [peer]) for name in ("onnxruntime", "openblas"))
        return row(series("samebit", [1]), *peers, n=n)

    _, targets = merge(run(layer(1024, 0.5), layer(3072, 0.1)), run(layer(3072, 8)))
    each, whole = targets["over ONNX Runtime"], targets["m = 60, over OpenBLAS"]
    assert (each["figure"], each["rows"], each["rows_missed"], each["met"]) == (0.5, 2, 1, False)
    assert (whole["figure"], whole["met"]) == (pytest.approx(2), True)


def test_a_wrong_output_fails_the_run_and_meets_no_target(merge):
    done, targets = merge(run(row(series("samebit", [1], correct=False), series("fma", [1]))))
    assert (done.returncode, targets) == (1, {})


def test_the_chart_keeps_text_as_text(merge, tmp_path):
    merge(run(row(series("samebit", [1]), series("mkl", [2]))))
    text = "".join(ElementTree.parse(tmp_path / "out.svg").getroot().itertext())
    assert "<A & B>" in text and "2.00\N{MULTIPLICATION SIGN} MKL" in text


@pytest.mark.parametrize(("other", "cause"), [(run(cpu="C"), "cannot merge"), ([], "not a saved")])
def test_refusals(merge, other, cause):
    done, _ = merge(run(), other)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and cause in line


def layer_row(suite, operation, *entrants, **case):
    case = {"operation": operation, "format": "f16", "m": 1, "k": 64, "n": 512, "group": 1} | case
    return {"suite": suite, "case": case, "threads": 1, "bytes": 1e9, "series": entrants}


def test_each_kind_of_attention_has_its_own_targets(merge):
    def attention(*others, **case):
        return layer_row("attention", "attention", series("samebit", [1]), *others, **case)

    _, targets = merge(
        run(
            attention(series("read", [0.6]), series("ggml", [2.5]), group=4),
            attention(series("read", [0.65]), series("ggml", [1])),
            attention(series("read", [0.1]), series("own-f16", [1.2]), format="q8_0", group=4),
            attention(series("pytorch", [9], "f16"), series("pytorch", [1.1], "f32"), m=512),
        )
    )
    assert {name: (t["figure"], t["met"]) for name, t in targets.items()} == {
        "prompts, over PyTorch": (1.1, False),
        "1 token, 4 queries a head, of read bandwidth": (0.6, True),
        "1 token, 4 queries a head, over ggml": (2.5, False),
        "1 token, 1 query a head, of read bandwidth": (0.65, False),
        "1 token, q8_0 over samebit's f16": (1.2, True),
    }


def test_a_row_operation_meets_the_faster_peer_and_is_rated_in_bytes(merge):
    entrants = series("samebit", [1]), series("ggml", [3]), series("pytorch", [0.5])
    done, targets = merge(run(layer_row("rows", "softmax", *entrants, m=512)))
    assert targets["prompts, over the best peer"]["figure"] == 0.5
    assert "softmax 512,64 1 GB/s 1.0 0.3 2.0" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "programs"),
    [("attention,rows", "ggml pytorch samebit"), ("rows --contenders ggml", "ggml samebit")],
)
def test_a_run_needs_only_its_own_peers(arguments, programs):
    command = [sys.executable, DRIVER, "--needs", *arguments.split()]
    assert subprocess.check_output(command, text=True).strip() == programs
