"""The check of the layers' includes fails on planted faults."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check-layers.py"
HEADERS = [
    "include/samebit/view.hpp",
    "src/core/a.hpp",
    "src/cpu/b.hpp",
    "src/api/c.hpp",
    "src/platform/d.hpp",
]


def check(root, source, include):
    for name, text in [*((header, "") for header in HEADERS), (source, f"#include {include}\n")]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("src/cpu/x.cpp", '"core/a.hpp"'),
        ("src/api/x.cpp", '"cpu/b.hpp"'),
        ("src/io/x.cpp", '"platform/d.hpp"'),
        ("cli/bench/x.cpp", '"platform/d.hpp"'),
        ("examples/x.cpp", "<samebit/view.hpp>"),
        ("examples/x.cpp", "<vector>"),
        ("tests/x.cpp", '"api/c.hpp"'),
    ],
)
def test_a_layer_may_include_those_above_it(tmp_path, source, include):
    result = check(tmp_path, source, include)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("source", "include", "fault"),
    [
        ("src/core/x.cpp", '"cpu/b.hpp"', ":1: src/core may not include src/cpu/b.hpp"),
        ("src/cuda/x.cu", '"cpu/b.hpp"', ":1: src/cuda may not include src/cpu/b.hpp"),
        ("src/cpu/lanes/x.cpp", "<api/c.hpp>", ":1: src/cpu may not include src/api/c.hpp"),
        ("include/samebit/x.hpp", '"core/a.hpp"', ":1: include may not include src/core/a.hpp"),
        ("cli/x.cpp", '"../src/core/a.hpp"', ":1: cli may not include src/core/a.hpp"),
        ("src/platform/x.cpp", '"cpu/b.hpp"', ":1: src/platform may not include src/cpu/b.hpp"),
        ("python/x.cpp", '"platform/d.hpp"', ":1: python may not include src/platform/d.hpp"),
        ("src/new/x.cpp", "<vector>", ": its folder is not a layer"),
    ],
)
def test_a_fault_is_named(tmp_path, source, include, fault):
    result = check(tmp_path, source, include)
    assert (result.returncode, result.stderr) == (1, f"{source}{fault}\n")
