"""Runs the samebit command."""

import json
import subprocess
from pathlib import Path

import gguf
import numpy as np
import pytest
from program import PROGRAM


class Command:
    """The program, in a directory of the test's own."""

    program = PROGRAM

    def run(self, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run([PROGRAM, *map(str, args)], encoding="utf-8", timeout=300, **options)

    def succeed(self, *args, **options):
        done = self.run(*args, **options)
        assert done.returncode == 0, done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self.succeed(*args, "--json", **options).stdout)

    def result(self, *args):
        self.succeed(*args, "-o", "out.npy")
        return np.load("out.npy")

    def refusal(self, *args, **options):
        """The one line of a run that must fail and change no file."""
        before = files()
        done = self.run(*args, **options)
        assert (done.returncode, done.stdout or "") == (2, ""), done.stderr
        assert files() == before
        (line,) = done.stderr.splitlines()
        assert line.startswith("samebit: ")
        return line

    def lanes(self):
        """The CPU's, that can run."""
        listed = self.json("info")["lanes"]
        return [lane["name"] for lane in listed if lane["available"] and lane["device"] == "cpu"]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def samebit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SAMEBIT_LANE", raising=False)
    monkeypatch.delenv("SAMEBIT_NUM_THREADS", raising=False)
    return Command()


@pytest.fixture
def random():
    """Seeded f32 arrays with full mantissas, saved as NAME.npy if a name is given."""
    generator = np.random.default_rng(1)

    def make(shape, name=None):
        array = generator.standard_normal(shape, dtype=np.float32)
        if name:
            np.save(name, array)
        return array

    return make


@pytest.fixture
def save_gguf():
    """Writes arrays, or pairs of blocks and their type, with metadata like a real model's."""

    def save(path, tensors, alignment=None, **options):
        writer = gguf.GGUFWriter(path, "llama", **options)
        if alignment:
            writer.add_custom_alignment(alignment)
        writer.add_token_list(["<s>", "é", "ok"])
        writer.add_token_scores([0.0, -1.0, -2.0])
        writer.add_array("nested", [[1, 2], [3]])
        writer.add_bool("flag", True)
        for name, tensor in tensors.items():
            data, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
            writer.add_tensor(name, data, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    return save
