"""Files as NumPy, safetensors and gguf write them, and as they arrive damaged."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import save_file

Type = gguf.GGMLQuantizationType


@pytest.fixture
def expect_values(samebit):
    """Checks what an operand reads as, by multiplying it by the identity."""

    def expect(operand, array):
        np.save("eye", np.eye(array.shape[-1], dtype=np.float32))
        result = samebit.result("matmul", operand, "eye.npy")
        assert_array_equal(result, array.astype(np.float32), strict=True)

    return expect


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "dtype", ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8", "i1", ">i2", "<i4", "<i8", ">u8", "u1", "?"]
)
def test_npy_types_and_orders(random, expect_values, dtype, order):
    array = (random((2, 3, 4, 5)) * 200).astype(int).astype(dtype, order=order)
    np.save("a", array)
    expect_values("a.npy", array)
    expect_values("a.npy[4]", array[1, 1])


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_versions(random, expect_values, version):
    array = random((3, 4))
    with open("no extension", "wb") as file:
        np.lib.format.write_array(file, array, version)
    expect_values("no extension", array)


def test_a_conversion_is_noted_on_stderr(samebit):
    np.save("a", np.eye(2))
    np.save("b", np.eye(2, dtype=np.float16))
    done = samebit.succeed("matmul", "a.npy", "b.npy", "-o", "d.npy")
    assert done.stderr == "samebit: a.npy: converted from f64 to f32\n"
    assert done.stdout.startswith("d.npy: f32 [2, 2]")


def test_safetensors_types_at_any_alignment(samebit, random, expect_values):
    types = {"f32": "f4", "f16": "f2", "bf16": ml_dtypes.bfloat16, "f64": "f8", "int64": "i8"}
    tensors = {name: (random((3, 5)) * 99).astype(dtype) for name, dtype in types.items()}
    fp8 = np.zeros((1, 3), ml_dtypes.float8_e5m2)
    save_file({**tensors, "f8_e5m2": fp8}, "even", metadata={"format": "pt"})
    even = Path("even").read_bytes()
    size = int.from_bytes(even[:8], "little")
    header = (size + 1).to_bytes(8, "little") + even[8 : 8 + size] + b" "
    Path("odd").write_bytes(header + even[8 + size :])

    for path in ["even", "odd"]:
        for name, array in tensors.items():
            expect_values(f"{path}:{name}", array)
    listed = samebit.json("info", "odd")["tensors"]
    assert {t["type"]: (t["name"], t["shape"], t["bytes"], t["readable"]) for t in listed} == {
        name: (name, list(array.shape), array.nbytes, name in tensors)
        for name, array in {**tensors, "f8_e5m2": fp8}.items()
    }


def test_a_safetensors_matrix_of_8_bit_floats_is_weights(samebit):
    w = np.arange(256, dtype=np.uint8).view(ml_dtypes.float8_e4m3fn).reshape(256, 1)
    save_file({"w": w, "x": np.ones((1, 1), np.float32)}, "m.safetensors")
    y = samebit.result("linear", "m.safetensors:x", "m.safetensors:w")
    assert_array_equal(y, w.astype(np.float32).T)


@pytest.mark.parametrize(
    "options", [{}, {"alignment": 4}, {"alignment": 4096}, {"endianess": gguf.GGUFEndian.BIG}]
)
def test_gguf_layouts(random, save_gguf, expect_values, options):
    tensors = {t: (random((2, 3, 5)) * 30).astype(t) for t in ["f2", "f4", "f8", "i4"]}
    save_gguf("m.gguf", tensors, **options)
    for name, array in tensors.items():
        expect_values(f"m.gguf:{name}", array)


def test_every_gguf_type_is_named_and_only_unknown_ones_are_refused(samebit, save_gguf):
    sizes = gguf.GGML_QUANT_SIZES.items()
    tensors = {t.name: (np.zeros((2, 256 // k * size), np.uint8), t) for t, (k, size) in sizes}
    save_gguf("m.gguf", tensors)
    known = {*samebit.json("info")["formats"], "f64", "int8", "int16", "int32", "int64"}

    listed = samebit.json("info", "m.gguf")["tensors"]
    assert [tensor["name"] for tensor in listed] == list(tensors)
    for tensor in listed:
        assert tensor["type"].replace("int", "i") == tensor["name"].lower()
        assert tensor["shape"] == [2, 256]
        assert tensor["readable"] == (tensor["type"] in known)
        assert tensor["bytes"] == tensors[tensor["name"]][0].nbytes * tensor["readable"]
    refusal = samebit.refusal("linear", "m.gguf:F32", "m.gguf:Q8_K", "-o", "y.npy")
    assert "tensor 'Q8_K' has the type 'q8_k'" in refusal
    assert_array_equal(samebit.result("linear", "m.gguf:BF16", "m.gguf:Q8_0"), np.zeros((2, 2)))


def test_paths_and_names_with_colons_brackets_spaces_and_accents(random, expect_values):
    Path("run").mkdir()
    Path("run:1 é").mkdir()
    tensors = {"dense/kernel:0": random((2, 3)), "t": random((2, 2, 3)), "t[1]": random((4, 3))}
    save_file(tensors, "run:1 é/modèle:2[0].st")
    for name, array in tensors.items():
        expect_values(f"run:1 é/modèle:2[0].st:{name}", array)
    expect_values("run:1 é/modèle:2[0].st:t[0]", tensors["t"][0])


def test_names_stay_text(samebit, random, save_gguf):
    name = 'é "\\ {}%n\x1b[2J\n\x9b\u202e'
    save_gguf("m.gguf", {name: random(1), "not-utf8": random(1)})
    Path("m.gguf").write_bytes(
        Path("m.gguf").read_bytes().replace(b"not-utf8", b"\xff\xc0\x80utf8\xe2")
    )

    listed = samebit.json("info", "m.gguf")["tensors"]
    assert [tensor["name"] for tensor in listed] == [name, "\ufffd\ufffd\ufffdutf8\ufffd"]
    shown = r'é "\ {}%n\x1b[2J\x0a\xc2\x9b\xe2\x80\xae'
    text = samebit.succeed("info", "m.gguf").stdout
    assert shown in text
    assert r"\xff\xc0\x80utf8\xe2" in text
    assert shown in samebit.refusal("matmul", f"m.gguf:{name}?", "m.gguf", "-o", "d.npy")


@pytest.mark.parametrize(
    ("operand", "cause"),
    [
        ("absent.st:w", "absent.st:w: cannot open: No such file"),
        ("m.st:absent", "m.st has no tensor 'absent'"),
        ("m.st", "m.st holds 2 tensors"),
        ("a.npy:w", "no name"),
        ("cut-a.npy", "cut off"),
        ("cut-m.st:w", "cut off"),
        ("cut-m.gguf:w", "cut off"),
        ("a.csv", "not a .npy, safetensors or GGUF file"),
        ("complex.npy", "'<c16'"),
        ("objects.npy", "'|O'"),
        ("fields.npy", "named fields"),
        ("big.gguf", "big-endian"),
    ],
)
def test_an_operand_that_cannot_be_read(samebit, random, save_gguf, operand, cause):
    a = random((32, 32), "a")
    save_file({"v": a, "w": a}, "m.st")
    save_gguf("m.gguf", {"w": a})
    blocks = (gguf.quantize(a, Type.Q8_0), Type.Q8_0)
    save_gguf("big.gguf", {"w": blocks}, endianess=gguf.GGUFEndian.BIG)
    for name in ["a.npy", "m.st", "m.gguf"]:
        Path(f"cut-{name}").write_bytes(Path(name).read_bytes()[:-1])
    np.savetxt("a.csv", a)
    np.save("complex", a.astype(complex))
    np.save("objects", a.astype(object))
    np.save("fields", np.zeros(2, "f4,i4"))
    assert cause in samebit.refusal("linear", "a.npy", operand, "-o", "y.npy")


def test_the_output_is_what_numpy_would_save_and_may_replace_an_input(samebit, random):
    random((5, 5), "a")
    np.save("expected", samebit.result("matmul", "a.npy", "a.npy"))
    samebit.succeed("matmul", "a.npy", "a.npy", "-o", "a.npy")
    assert Path("a.npy").read_bytes() == Path("expected.npy").read_bytes()


def test_a_pipe_is_written_to_and_not_replaced(samebit, random):
    random((5, 5), "a")
    samebit.result("matmul", "a.npy", "a.npy")
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        samebit.succeed("matmul", "a.npy", "a.npy", "-o", "pipe")
        assert pipe.read() == Path("out.npy").read_bytes()


def test_an_output_that_cannot_be_written(samebit, random):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    random((64, 64), "a")
    product = ["matmul", "a.npy", "a.npy", "-o"]
    assert "no directory absent" in samebit.refusal(*product, "absent/d.npy")
    assert "directory" in samebit.refusal(*product, ".")
    for path in ["a.npy", "new.npy"]:
        assert "cannot write" in samebit.refusal(*product, path, preexec_fn=limit_file_size)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_while_writing_leaves_no_partial_file(samebit, random, interrupt):
    random((3000, 1), "a")
    Path("out").mkdir()
    with subprocess.Popen(
        [samebit.program, "linear", "a.npy", "a.npy", "-o", "out/y.npy"],
        # A shell starts its background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(interrupt, signal.SIG_DFL),
    ) as process:
        while not os.listdir("out") and process.poll() is None:
            pass
        process.send_signal(interrupt)
    assert os.listdir("out") == ["y.npy"]
    assert np.load("out/y.npy").shape == (3000, 3000)
    if process.returncode == 0:
        pytest.skip("the file was written before the signal arrived")
    assert process.returncode == -interrupt
