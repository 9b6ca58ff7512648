"""Where -o writes, and what it leaves alone."""

import io
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

PRODUCT = ["matmul", "a.npy", "a.npy", "-o"]


@pytest.fixture
def array(samebit):
    """The bytes of PRODUCT's result, more than a pipe holds. Its f64 operand draws a note."""
    np.save("a", np.eye(300))
    saved = io.BytesIO()
    np.save(saved, np.eye(300, dtype=np.float32))
    return saved.getvalue()


@pytest.fixture
def run(samebit):
    def succeed(*args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(
            [samebit.program, *PRODUCT, *args], check=True, timeout=300, **options
        )

    return succeed


@pytest.mark.parametrize("model", ["safetensors", "gguf", "index"])
def test_a_model_is_never_written_over(samebit, array, random, save_gguf, model):
    save_file({"w": random((2, 2))}, "safetensors")
    save_gguf("gguf", {"w": random((2, 2))})
    Path("index").write_text('{"weight_map": {"w": "safetensors"}}')
    os.symlink(model, "link.npy")
    os.link(model, "hard.npy")
    Path("cut.npy").write_bytes(Path(model).read_bytes()[:20])
    for path in [model, "link.npy", "hard.npy", "cut.npy"]:
        assert f"{path}: will not write over" in samebit.refusal(*PRODUCT, path)
    with open(model, "rb") as file:
        assert "only for reading" in samebit.refusal(*PRODUCT, "/dev/stdin", stdin=file)
    if model != "index":
        with open(model, "ab") as file:
            assert "will not write over" in samebit.refusal(*PRODUCT, "-", stdout=file)


@pytest.mark.parametrize("old", [b"", b"an older result\n", bytes(100)])
def test_any_other_file_is_replaced(array, run, old):
    Path("out").write_bytes(old)
    run("out")
    assert Path("out").read_bytes() == array


@pytest.mark.parametrize("path", ["-", "/dev/stdout", "/dev/fd/1", "link"])
def test_standard_output_gets_the_array_alone(array, run, path):
    os.symlink("/dev/stdout", "link")
    assert run(path).stdout == array
    assert run(path, "--json", stderr=subprocess.STDOUT).stdout == array
    done = run(path, "--json")
    assert done.stdout == array
    assert json.loads(done.stderr[done.stderr.index(b"{") :])["shape"] == [300, 300]
    assert sorted(os.listdir()) == ["a.npy", "link"]


def test_standard_error_gets_the_array_alone(array, run):
    assert run("/dev/stderr").stderr == array


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("path", ["-", "/dev/stdout", "/dev/fd/{}"])
def test_an_open_file_is_written_where_it_stands(array, run, mode, path):
    with open("log", mode, buffering=0) as log:
        log.write(b'{"earlier": 1}\n')
        for _ in range(2):
            run(path.format(log.fileno()), stdout=log, pass_fds=[log.fileno()])
        log.write(b"later")
    assert Path("log").read_bytes() == b'{"earlier": 1}\n' + 2 * array + b"later"


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="there is no /proc")
def test_a_file_that_another_process_has_open_is_appended_to(array, run):
    Path("log").write_bytes(b"earlier")
    with open("log", "ab") as log:
        run(f"/proc/{os.getpid()}/fd/{log.fileno()}")
    assert Path("log").read_bytes() == b"earlier" + array


def test_a_file_with_no_name_holds_the_last_array(array, run):
    with tempfile.TemporaryFile() as file:
        for _ in range(2):
            run(f"/dev/fd/{file.fileno()}", pass_fds=[file.fileno()])
        assert file.read() == array


def test_a_pipe_that_does_not_block_gets_everything(samebit, array):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with subprocess.Popen([samebit.program, *PRODUCT, "-"], stdout=writer) as process:
        os.close(writer)
        with open(reader, "rb", buffering=0) as pipe:
            assert b"".join(iter(lambda: pipe.read(64), b"")) == array
    assert process.returncode == 0


def test_a_write_to_a_pipe_that_is_not_read_can_be_interrupted(samebit, array):
    with subprocess.Popen([samebit.program, *PRODUCT, "-"], stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM


def test_a_terminal_or_a_closed_descriptor_is_refused(samebit, array):
    master, terminal = os.openpty()
    with open(master, "rb"), open(terminal, "wb") as screen:
        assert "is a terminal" in samebit.refusal(*PRODUCT, "-", stdout=screen)
    assert "Bad file descriptor" in samebit.refusal(*PRODUCT, "/dev/fd/77")
