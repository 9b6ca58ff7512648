"""Each file of `make dist` is installed outside the checkout, and runs a real model."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "build/dist"
CLEAN = {
    k: v for k, v in os.environ.items() if not k.startswith(("GGML", "SAMEBIT", "PYTHON", "LD_"))
}
# "The capital of France is", and the piece that follows.
PROMPT, ANSWER = [504, 3575, 282, 4649, 314], "Paris"


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, env=CLEAN, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def unpacked(pattern, folder):
    shutil.unpack_archive(only(DIST, pattern), folder / "unpacked")
    return only(folder / "unpacked", "*")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return unpacked("llama-*.tar.gz", tmp_path_factory.mktemp("a bundle"))


@pytest.fixture(scope="module")
def model(bundle):
    source = ROOT / "build/model-f16.gguf"
    if not source.exists():
        run(
            ROOT / "bench/llama/real-model", "HuggingFaceTB/SmolLM2-135M-Instruct", f"{source}.part"
        )
        Path(f"{source}.part").rename(source)
    run(bundle / "llama-quantize", source, bundle.parent / "model.gguf", "q8_0")
    return bundle.parent / "model.gguf"


def test_the_bundle_answers_with_the_plug_in(bundle, model):
    question = ["-p", "What is the capital of France?", "--single-turn", "--temp", "0", "-n", "16"]
    done = run(bundle / "llama-cli", "-m", model, *question, "--verbose", cwd="/")
    assert "samebit model buffer size" in done.stderr
    assert ANSWER in done.stdout


def test_the_bundle_runs_on_a_cpu_with_nothing_beyond_sse2(bundle, model):
    command = [bundle / "llama-bench", "-m", model, "-p", "0", "-n", "1", "-r", "1", "--no-warmup"]
    done = run("qemu-x86_64", "-cpu", "qemu64,-pni", *command, "-o", "json", "--verbose")
    assert "samebit model buffer size" in done.stderr
    assert "portable" in done.stdout


@pytest.mark.parametrize("kind", ["archive", "deb"])
def test_an_engine_builds_on_the_package(kind, model, tmp_path):
    if kind == "deb":
        run("dpkg-deb", "--extract", only(DIST, "*.deb"), tmp_path / "unpacked")
        prefix = tmp_path / "unpacked/usr"
    else:
        prefix = unpacked("samebit-*-Linux-*.tar.gz", tmp_path)
    run(prefix / "bin/samebit", "check")
    flags = run(
        "pkg-config",
        "--cflags",
        "--libs",
        only(prefix, "**/samebit-io.pc"),
        f"--with-path={only(prefix, '**/pkgconfig')}",
    ).stdout.split()
    run("c++", "-std=c++20", ROOT / "examples/transformer.cpp", *flags, "-o", tmp_path / "engine")
    assert ANSWER in run(tmp_path / "engine", model, "--predict", "2", *map(str, PROMPT)).stdout


@pytest.mark.parametrize(
    "pattern", ["samebit-*-cp310-abi3-manylinux*.whl", "samebit-*[0-9].tar.gz"]
)
def test_the_python_package(pattern, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path)
    (package,) = (path for path in DIST.glob(pattern) if "Linux" not in path.name)
    # All the lanes would take minutes to compile, as would the CUDA kernels.
    few = ["-Ccmake.define.SAMEBIT_LANES=avx2", "-Ccmake.define.SAMEBIT_CUDA=OFF"]
    python = tmp_path / "bin/python"
    run(python, "-m", "pip", "install", "--quiet", "--upgrade", "pip")
    run(python, "-m", "pip", "install", "--quiet", package, *few)
    run(python, ROOT / "examples/python/products.py", cwd=tmp_path)

    def borrow(environment):
        """Its packages come after the new environment's own. PyTorch is several gigabytes."""
        packages = only(ROOT / "build" / environment, "lib/*/site-packages")
        (only(tmp_path, "lib/*/site-packages") / "borrowed.pth").write_text(str(packages))

    borrow("venv-torch")
    run(python, ROOT / "examples/python/models.py", cwd=tmp_path)
    if package.suffix == ".whl":
        borrow("venv")
        run(python, "-m", "pytest", "-q", ROOT / "tests/python", cwd=tmp_path)


def test_the_wheel_passes_auditwheel():
    shown = run(sys.executable, "-m", "auditwheel", "show", only(DIST, "*.whl")).stdout
    assert 'platform tag: "manylinux' in " ".join(shown.split())
