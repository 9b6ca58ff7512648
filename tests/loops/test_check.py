"""The check of inner loops fails on planted faults."""

import subprocess

import pytest
from check import faults
from disassembly import Function, disassemble
from expectations import Q8_0, SDOT, Lane, Tiles
from one_token import LEAST_DOTS, one_token_tiles

NAME = "QuantizedTileOf<V, Packed<V, Q8_0>, 4, 1>::run"
DOTS = [f"sdot v{i % 16}.4s, v30.16b, v31.16b" for i in range(64)]
REPEAT = ["subs x0, x0, 1", "b.ne 1b"]


def check(folder, body, name=NAME):
    path = folder / "lane.o"
    subprocess.run(
        ["llvm-mc-19", "-triple=aarch64", "-mattr=+dotprod", "-filetype=obj", "-o", path],
        input="\n".join([f'"{name}":', "str d8, [sp]", "1:", *body, "ret", ""]),
        check=True,
        text=True,
    )
    tiles = Tiles("q8_0", Q8_0, SDOT, 0.9)
    return list(faults("lane", Lane("aarch64", ["neoverse-n1"], []), tiles, disassemble(path)))


def test_a_loop_of_products_alone_is_at_the_limit(tmp_path, capsys):
    assert check(tmp_path, [*DOTS, *REPEAT]) == []
    assert "64 of 66" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ([*DOTS, "ldr q30, [sp, 16]", *REPEAT], "1 spills"),
        ([*DOTS, *["fadd v20.4s, v21.4s, v21.4s"] * 16, *REPEAT], "under 90%"),
        ([*DOTS, DOTS[0], *REPEAT], "not whole steps"),
        (["mla v0.4s, v1.4s, v2.4s", *REPEAT], "no loop has sdot"),
        (DOTS, "no loop has sdot"),
    ],
)
def test_a_planted_fault_is_found(tmp_path, body, fault):
    (found,) = check(tmp_path, body)
    assert fault in found


def test_a_missing_kernel_is_a_fault(tmp_path):
    (found,) = check(tmp_path, [*DOTS, *REPEAT], name="other")
    assert "no function matches" in found


def test_a_format_with_no_row_is_held_too():
    new = Function("QuantizedTileOf<V,Packed<V,New>,1,4>::run", {})
    least = {tiles.weights: tiles.least for tiles in one_token_tiles("neon_dot", [new])}
    assert set(least) == {"New", *LEAST_DOTS} and min(least.values()) > 0
