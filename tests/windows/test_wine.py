"""The Windows build, run under Wine."""

import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build/windows/bin"
WINE = {
    **os.environ,
    "WINEPREFIX": str(ROOT / "build/wine"),
    "WINEPATH": str(ROOT / "build/windows-ggml/bin"),
    "WINEDEBUG": "-all",
    "LC_ALL": "C.UTF-8",
}


@pytest.fixture(scope="module", autouse=True)
def server():
    """One that stays, since Wine's own processes would hold each test's pipes open as they end."""
    Path(WINE["WINEPREFIX"]).mkdir(exist_ok=True)
    subprocess.run(["wineserver", "--persistent=60"], env=WINE, check=False)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wine", "wineboot", "--init"], env=WINE, check=True, **quiet)
    yield
    subprocess.run(["wineserver", "--kill"], env=WINE, check=False)


def run(program, *arguments, cwd=None, status=0):
    command = ["wine", BIN / f"{program}.exe", *arguments]
    done = subprocess.run(command, env=WINE, cwd=cwd, capture_output=True, timeout=900)
    assert done.returncode == status, (done.stdout + done.stderr).decode(errors="replace")
    return done


def test_check_gives_the_released_crcs():
    assert re.search(rb"^Passed: .* the pinned CRC", run("samebit", "check").stdout, re.MULTILINE)


@pytest.mark.parametrize("suite", ["lane", "thread", "io", "ggml"])
def test_suite(suite):
    printed = run(f"{suite}_tests", "--gtest_brief=1").stdout.decode(errors="replace")
    assert re.search(r"PASSED  \] [1-9]", printed)


def test_a_whole_model_has_the_crcs_of_linux():
    tests = ["tests/gguf/test_transformer.py", "-k", "f64 or any_lane"]
    variables = {"SAMEBIT_CLI": str(BIN / "samebit.exe"), "SAMEBIT_EMULATOR": "wine"}
    command = [sys.executable, "-m", "pytest", "-q", *tests]
    subprocess.run(command, cwd=ROOT, env=WINE | variables, check=True)


def test_the_dll(tmp_path):
    assert run("dll_test", cwd=tmp_path).stdout.strip() == b"7 10 15 22"
    assert np.load(tmp_path / "café 漢.npy").tolist() == [[7, 10], [15, 22]]


def test_the_dll_exports_the_c_interface_and_needs_only_the_system():
    dump = ["x86_64-w64-mingw32-objdump", "-p", BIN / "samebit.dll"]
    table = subprocess.check_output(dump, text=True)
    headers = "".join(path.read_text() for path in (ROOT / "include/samebit").glob("*.h"))
    declared = set(re.findall(r"SAMEBIT_API[^(;]*\b(samebit_\w+)\(", headers))
    exported = set(re.findall(r"^\t\[ *\d+\] (\w+)$", table, re.MULTILINE))
    assert exported == {name for name in declared if not name.startswith("samebit_blas")}
    assert set(re.findall(r"DLL Name: (\S+)", table)) <= {
        "KERNEL32.dll",
        "msvcrt.dll",
        "ADVAPI32.dll",
    }


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "données").mkdir()
    # The bytes of a line's end and of Ctrl-Z are among these, which a text stream would change.
    np.save(tmp_path / "données/é 漢.npy", np.uint32([[0x3F0A0D1A]]).view(np.float32))
    np.save(tmp_path / "one.npy", np.float32([[1]]))
    return tmp_path


def test_paths_with_accents(folder):
    for _ in range(2):
        run("samebit", "matmul", "données\\é 漢.npy", "one.npy", "-o", "données/ü.npy", cwd=folder)
        assert np.load(folder / "données/ü.npy").view(np.uint32) == 0x3F0A0D1A
    assert len(list((folder / "données").iterdir())) == 2
    refusal = run("samebit", "info", "données/ñ.npy", cwd=folder, status=2).stderr.decode()
    assert "données/ñ.npy: cannot open: No such file" in refusal


def test_standard_output_is_binary(folder):
    done = run("samebit", "matmul", "données/é 漢.npy", "one.npy", "-o", "-", cwd=folder)
    assert np.load(io.BytesIO(done.stdout)).view(np.uint32) == 0x3F0A0D1A


@pytest.mark.parametrize("shard", ["C:other.safetensors", "\\other.safetensors", "..\\other"])
def test_an_index_cannot_lead_out_of_its_folder(tmp_path, shard):
    (tmp_path / "index.json").write_text(json.dumps({"weight_map": {"w": shard}}))
    done = run("samebit", "info", "index.json", cwd=tmp_path, status=2)
    assert b"not a file in its folder" in done.stderr
