"""Attention and the row operations, in `samebit check` and `samebit bench`."""

import zlib

import gguf
import numpy as np
import pytest
from test_check import generated

QUICK = ("--reps", 1, "--threads", 1)


def checked(samebit, *names):
    report = samebit.json("check", "--lane", "portable", "--operation", ",".join(names))
    assert report["results"] == []
    return report["operations"]


def error_bound(name):
    """Rounding to a format, or an angle to f32, outweighs the arithmetic."""
    bounds = {"q4_0": 0.1, "q8_0": 0.01, "bf16": 4e-3, "f16": 1e-3, "attention": 1e-3, "rope": 1e-3}
    return next((bound for word, bound in bounds.items() if word in name), 1e-6)


def test_every_operation_has_its_pinned_crc_on_every_lane(samebit):
    report = samebit.json("check", "--device", "cpu", "-m", 1, "-n", 1, "-k", 32)
    rows = report["operations"]
    names = list(dict.fromkeys(row["name"] for row in rows))
    assert report["ok"]
    assert {"attention_options", "rope_yarn", "row_sums", "pow", "quantize_q4_0"} < set(names)
    assert [(row["name"], row["lane"]) for row in rows] == [
        (name, lane) for name in names for lane in samebit.lanes()
    ]
    for row in rows:
        assert (row["ok"], row["differing"], row["crc32"]) == (True, 0, row["pinned_crc32"])
        assert row["relative_error"] < error_bound(row["name"]), row["name"]


@pytest.mark.parametrize(
    ("name", "crc", "first"),
    [
        ("attention", "e26c3fea", [-0.00133038627, 0.0242229216]),
        ("attention_causal", "d9acc7c9", [0.00219221436, 0.0139817018]),
        ("attention_long", "1078983b", [0.0345189646, -0.0125044975]),
        ("softmax", "3374e28e", [3.92026862e-11, 1.2972135e-26]),
        ("rms_norm", "4b221e4c", [-0.604799926, 0.0350132436]),
        ("layer_norm", "0f2de84c", [-0.303989053, 0.309047908]),
    ],
)
def test_the_published_values(samebit, name, crc, first):
    (row,) = checked(samebit, name)
    assert (row["crc32"], row["first"][:2]) == (crc, np.float32(first).tolist())


@pytest.mark.parametrize("format", ["q8_0", "q4_0"])
def test_quantize_s_figures_agree_with_the_gguf_package(samebit, format):
    kind = gguf.GGMLQuantizationType[format.upper()]
    x = generated(1, (5, 1024))
    y = gguf.dequantize(gguf.quantize(x, kind), kind)
    (row,) = checked(samebit, f"quantize_{format}")
    assert row["crc32"] == f"{zlib.crc32(y):08x}"
    assert row["max_error"] == pytest.approx(abs(y - x.astype(float)).max())


def test_a_list_leaves_out_what_it_does_not_name(samebit):
    formats = ("check", "--lane", "portable", "-m", 1, "-n", 1, "--format", "i8")
    assert samebit.json(*formats)["operations"] == []
    lines = samebit.succeed(*formats, "--operation", "silu").stdout.splitlines()
    assert [line.split()[0] for line in lines if line.endswith(" ok")] == ["i8", "silu"]


def test_attention_is_counted_over_its_visible_keys(samebit):
    choices = ("-m", "1,9", "--keys", "5,70", "--format", "f16,q8_0,i8")
    report = samebit.json("bench", "attention", *choices, *QUICK)
    rows = report["operations"]
    assert report["rows"] == [] and "left out i8" in report["notes"][0]
    assert {(row["m"], row["keys"], row["heads"] // row["cache_heads"]) for row in rows} == {
        *((1, keys, group) for keys in (5, 70) for group in (1, 4)),
        *((9, keys, 4) for keys in (9, 70)),
    }
    for row in rows:
        visible = sum(row["keys"] - i for i in range(row["m"]))
        values = 2 * row["cache_heads"] * row["keys"] * row["width"]
        flops = 4 * visible * row["heads"] * row["width"]
        assert row["gflops"] * row["seconds"] * 1e9 == pytest.approx(flops)
        assert row["bytes"] == values * {"f16": 2, "q8_0": 34 / 32}[row["format"]]
        assert row["of_fma"] > 0
        assert row["from_memory"] == (row["m"] == 1) == (row["of_read"] is not None)
        assert 0 < row["error"] < {"f16": 1e-3, "q8_0": 0.03}[row["format"]]


def test_a_row_operation_is_counted_in_the_bytes_that_it_moves(samebit):
    rows = samebit.json("bench", "rows", "-m", 2, *QUICK)["operations"]
    assert {"layer_norm", "softmax", "rope_halves", "gated_silu"} < {row["call"] for row in rows}
    for row in rows:
        operands = 3 if row["call"].startswith("gated") else 2
        assert row["gbs"] * row["seconds"] * 1e9 == pytest.approx(operands * 2 * 4096 * 4)
        assert row["of_read"] > 0 and row["gflops"] is None
        assert row["error"] < error_bound(row["call"]), row["call"]


def test_the_summary_has_a_few_of_each(samebit):
    lines = samebit.succeed("bench", *QUICK).stdout.splitlines()
    calls = [line.split()[0] for line in lines if line]
    assert calls[-7:] == [
        *("call", "attention", "attention"),
        *("call", "rms_norm", "rope_halves", "gated_silu"),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check --operation silu,swish", "no operation 'swish'; the choices are attention, "),
        ("bench attention --format i8", "attention takes a cache of"),
        ("bench attention --keys 0", "--keys must be 1 or more"),
        ("bench attention --keys 9000000000000000000", "of memory"),
        ("bench rows -m 9000000000000000000", "of memory"),
        ("bench rows --keys 8", "not 'rows'"),
    ],
)
def test_refusals(samebit, arguments, cause):
    assert cause in samebit.refusal(*arguments.split())
