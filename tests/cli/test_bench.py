"""`samebit bench`: what it reports, and how its figures relate. No test depends on a speed."""

import gguf
import numpy as np
import pytest
from program import ANY_K, WHOLE_CHUNKS
from safetensors.numpy import save_file

QUICK = ("--reps", 1, "--threads", 1)
FLOATS = ("f32", "f16", "bf16")
Type = gguf.GGMLQuantizationType


def test_a_shape_runs_every_format(samebit):
    report = samebit.json("bench", "-k", 256, "-n", 19, "--tokens", 3, *QUICK)
    expected = [(format, "linear") for format in samebit.json("info")["formats"]]
    expected += [(format, "matmul") for format in FLOATS]
    assert sorted((row["format"], row["call"]) for row in report["rows"]) == sorted(expected)
    for row in report["rows"]:
        assert (row["m"], row["k"], row["n"], row["threads"]) == (3, 256, 19, 1)
        assert row["gflops"] * row["seconds"] * 1e9 == pytest.approx(2 * 3 * 256 * 19)
        assert row["gbs"] * row["seconds"] * 1e9 == pytest.approx(row["bytes"])
        assert row["bf16_gbs"] * row["seconds"] * 1e9 == pytest.approx(2 * 256 * 19)
        assert row["of_fma"] > 0 and row["of_read"] is None
        # Rounding uniform activations to int8 costs about 1/254.
        low, high = (0, 1e-6) if row["format"] in (*FLOATS, "f8_e4m3") else (2e-3, 8e-3)
        assert low < row["error"] < high, row["format"]
    sizes = {row["format"]: row["bytes"] / 19 for row in report["rows"]}
    assert (sizes["bf16"], sizes["q4_0"], sizes[WHOLE_CHUNKS]) == (512, 144, 110)


def test_the_error_of_a_lone_output_is_not_swollen_by_its_cancelling(samebit):
    shape = ("-k", 16384, "-n", 1, "-m", 1, "--format", WHOLE_CHUNKS)
    (row,) = samebit.json("bench", *shape, *QUICK)["rows"]
    assert 0 < row["error"] < 0.015


def test_lists_give_every_combination_once(samebit):
    lists = ("--threads", "1,2,1", "--tokens", "1,5", "--format", "Q4_0,i8,q4_0")
    report = samebit.json("bench", *lists, "shape", "-k", 64, "-n", 8, "--reps", 1)
    assert sorted((row["format"], row["threads"], row["m"]) for row in report["rows"]) == [
        (format, threads, m) for format in ("i8", "q4_0") for threads in (1, 2) for m in (1, 5)
    ]
    assert [ceiling["threads"] for ceiling in report["ceilings"]] == [1, 2]
    for ceiling in report["ceilings"]:
        assert ceiling["fma_gflops"] > 0 and ceiling["read_gbs"] > 0
        assert 1 <= ceiling["streams"] <= 8


def test_weights_from_memory_are_set_beside_the_read_bandwidth(samebit):
    shape = ("-k", 1024, "-n", 1024, "-m", 1, "--format", "q8_0")
    (row,) = samebit.json("bench", *shape, "--from-memory", *QUICK)["rows"]
    assert row["from_memory"] and row["of_read"] > 0 and row["error"] < 8e-3


def test_layers_put_formats_side_by_side(samebit):
    done = samebit.succeed("bench", "layers", "-m", 1, "--format", f"{WHOLE_CHUNKS},q8_0", *QUICK)
    heading, *lines = (line.split() for line in done.stdout.splitlines()[-5:])
    assert heading[-2:] == ["q8_0", WHOLE_CHUNKS]
    assert [(line[1], line[2], line[-1] == "-") for line in lines] == [
        ("1024,", "1024", False),
        ("1024,", "3072", False),
        ("1024,", "5248", False),
        ("2624,", "1024", True),
    ]
    assert f"left out {WHOLE_CHUNKS}" in done.stderr


@pytest.mark.parametrize(("suite", "batches"), [("squares", [1]), ("batches", [1, 1000])])
def test_matmul_suites_take_other_sizes(samebit, suite, batches):
    rows = samebit.json("bench", suite, "-m", 9, "--format", "bf16", *QUICK)["rows"]
    assert [row["batch"] for row in rows] == batches
    for row in rows:
        assert (row["call"], row["m"], row["k"], row["n"]) == ("matmul", 9, 9, 9)
        assert row["error"] < 1e-6


def test_a_model_s_errors_are_those_of_its_own_weights(samebit, random):
    weights = {"plain": random((200, 128)), "spiky": random((200, 128)) ** 5}
    others = {"bias": random(200), "ids": np.arange(8).reshape(2, 4), "conv": random((2, 2, 3, 3))}
    save_file(weights | others, "m.safetensors")
    formats = ("--format", f"f32,q8_0,q4_0,{ANY_K},{WHOLE_CHUNKS}")
    report = samebit.json("bench", "--model", "m.safetensors", *formats, "-m", 2, *QUICK)

    assert sorted(matrix["name"] for matrix in report["matrices"]) == sorted(weights)
    for matrix in report["matrices"]:
        w, costs = weights[matrix["name"]], matrix["formats"]
        assert (matrix["n"], matrix["k"], matrix["bytes"]) == (200, 128, w.nbytes)
        assert list(costs) == ["f32", "q8_0", "q4_0", ANY_K]
        assert costs["f32"]["error"] == 0 and costs[ANY_K]["error"] is None
        for kind in (Type.Q8_0, Type.Q4_0):
            blocks = gguf.quantize(w, kind)
            lost = np.linalg.norm(gguf.dequantize(blocks, kind) - w) / np.linalg.norm(w)
            cost = costs[kind.name.lower()]
            assert cost["error"] == pytest.approx(np.hypot(lost, 1 / 254), rel=0.15)
            assert blocks.nbytes <= cost["bytes"] < 1.3 * blocks.nbytes
    for left_out in ("'ids'", "'conv'", WHOLE_CHUNKS):
        assert any(left_out in note for note in report["notes"])

    (timed,) = (row for row in report["rows"] if row["format"] == "q4_0")
    total = report["totals"]["q4_0"]
    assert total["passes"] == [{"threads": 1, "tokens": 2, "seconds": 2 * timed["seconds"]}]
    assert total["worst_error"] == max(m["formats"]["q4_0"]["error"] for m in report["matrices"])


def test_a_gguf_model_s_blocks_and_slices(samebit, random, save_gguf):
    kind = Type[ANY_K.upper()]
    experts = gguf.quantize(random((2, 24, 64)), kind)
    save_gguf("m.gguf", {"experts\x1b[2J": (experts, kind), "head": random((24, 64))})
    arguments = ("bench", "--model", "m.gguf", "--format", f"{ANY_K},q4_0", "-m", 1, *QUICK)

    first, second, head = samebit.json(*arguments)["matrices"]
    assert [first["name"], second["name"]] == ["experts\x1b[2J[0]", "experts\x1b[2J[1]"]
    assert (first["type"], first["bytes"]) == (ANY_K, experts[0].nbytes)
    assert first["formats"] != second["formats"]
    assert 2e-3 < first["formats"][ANY_K]["error"] < 8e-3 < first["formats"]["q4_0"]["error"]
    assert head["formats"][ANY_K]["error"] is None

    text = samebit.succeed(*arguments).stdout
    assert "experts\\x1b[2j[1]" in text.lower() and "\x1b" not in text


def test_a_matrix_that_is_not_finite_does_not_end_the_report(samebit, random):
    broken = random((8, 32))
    broken[3, 4] = np.nan
    save_file({"a": broken, "b": random((8, 32))}, "m.safetensors")
    report = samebit.json("bench", "--model", "m.safetensors", "--format", "q8_0", *QUICK)
    errors = [matrix["formats"]["q8_0"]["error"] for matrix in report["matrices"]]
    assert errors[0] is None and 0 < errors[1] < 0.02
    assert any("'a' cannot be q8_0" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nothing", "no suite 'nothing'"),
        ("--format q3", "q3"),
        ("--tokens 4,0", "--tokens must be 1 or more"),
        ("--threads 0", "--threads must be 1 or more"),
        ("--threads 1,5000", "5000"),
        ("--reps 0", "--reps must be 1 or more"),
        ("-k 8", "both -k and -n"),
        ("-k 8 -n -1", "-n must be 1 or more"),
        ("layers -k 8 -n 8", "not 'layers'"),
        (f"-k 100 -n 8 --format {WHOLE_CHUNKS}", WHOLE_CHUNKS),
        ("squares --format q4_0", "takes f32, f16 and bf16"),
        ("-k 4000000000 -n 4000000000", "of memory"),
        ("-k 8 -n 8 -m 9000000000000000000", "of memory"),
        ("squares -m 9000000000", "of memory"),
        ("layers --model vector.npy", "takes no suite"),
        ("--model missing.gguf", "missing.gguf"),
        ("--model vector.npy", "no matrix"),
    ],
)
def test_refusals(samebit, random, arguments, cause):
    random(5, "vector")
    assert cause in samebit.refusal("bench", *arguments.split())
