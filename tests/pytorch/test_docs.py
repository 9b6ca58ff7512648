"""Every Python example in the docs runs, and every signature there names real arguments."""

import ast
import inspect
import re
from pathlib import Path

import gguf
import numpy as np
import pytest
import safetensors.torch
import samebit.torch
import test_gguf
import torch

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text()
]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


def is_signatures(code):
    return re.match(r"samebit\.[\w.]+\(", code) and not re.search(r"^[^s ]", code, re.MULTILINE)


def check_signatures(code):
    stubs = (ROOT / "python/samebit/_core.pyi").read_text()
    for name, arguments in re.findall(r"^samebit\.([\w.]+)\((.*?)\)(?:$|  #)", code, re.M | re.S):
        named = set(re.findall(r"(?:^|, +|\n +)(\w+)", arguments))
        found = eval(f"samebit.{name}", {"samebit": samebit})
        if name.startswith("torch."):
            assert named == set(inspect.signature(found).parameters), name
        else:
            assert all(f"{each}: " in stubs for each in named), name


@pytest.fixture
def surroundings(tmp_path, monkeypatch):
    """The files and the variables that the examples take for granted."""
    monkeypatch.chdir(tmp_path)
    test_gguf.write(test_gguf.build("llama"), "model.gguf", gguf.GGMLQuantizationType.Q8_0)
    safetensors.torch.save_file({"lm_head.weight": torch.randn(9, 64)}, "model.safetensors")
    group = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
    for name, value in group.items():
        monkeypatch.setenv(name, value)
    x, model = np.ones((2, 64), np.float32), torch.nn.Linear(64, 64)
    yield {
        "x": x,
        "w": x,
        "model": model,
        **dict.fromkeys(("a", "b", "hidden"), torch.ones(64, 64)),
    }
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, surroundings):
    for code in examples(page):
        if is_signatures(code):
            check_signatures(code)
        elif "llama_cpp" in code:
            ast.parse(code)
            pytest.skip("it needs llama-cpp-python, which `make test-llama-python` tests")
        elif ".cuda()" not in code:
            exec(compile(code, page.name, "exec"), surroundings)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_the_examples_for_cuda(surroundings):
    for code in (code for page in PAGES for code in examples(page) if ".cuda()" in code):
        exec(code, surroundings | {"samebit": samebit})
