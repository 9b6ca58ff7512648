"""Runtimes, threads, and what the package says about itself."""

import ast
import ctypes
import os
import platform
import runpy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import samebit
from arrays import assert_same, random
from processes import run_python


@pytest.mark.parametrize("lane", samebit.lanes())
@pytest.mark.parametrize("threads", [1, 3])
def test_every_runtime_gives_the_same_bits(lane, threads):
    runtime = samebit.Runtime(None, threads, lane, "exact")
    device = runtime.device
    assert device in samebit.devices()
    assert repr(runtime) == f"Runtime({device=}, {threads=}, {lane=}, math='exact')"
    x, w = random(20, 600), random(130, 600)
    assert_same(samebit.matmul(x, w.T, runtime=runtime), samebit.matmul(x, w.T))
    weights = samebit.pack(w, "q8_0", runtime=runtime)
    del runtime
    assert (weights.runtime.lane, weights.runtime.threads) == (lane, threads)
    expected = samebit.linear(x, samebit.pack(w, "q8_0"))
    assert_same(samebit.linear(x, weights), expected)
    assert_same(samebit.linear(x, weights, runtime=samebit.Runtime(device)), expected)


def test_fast_math_has_every_lane_of_exact_math():
    fast = samebit.lanes("fast")
    assert set(fast) >= set(samebit.lanes())
    assert [samebit.Runtime(lane=lane, math="fast").lane for lane in fast] == fast
    assert samebit.Runtime().device == samebit.Runtime("cpu", lane="portable").device == "cpu"


def test_the_example_for_any_device():
    runpy.run_path(Path(__file__).parents[2] / "examples/python/any_device.py")


def test_the_environment_sets_the_default():
    code = """
        import numpy as np, samebit
        try:
            print(samebit.pack(np.ones((1, 1), np.float32)).runtime)
        except ValueError as error:
            print(error)
    """
    printed = run_python(code, SAMEBIT_NUM_THREADS="5", SAMEBIT_LANE="portable")
    assert "threads=5, lane='portable'" in printed
    assert "SAMEBIT_NUM_THREADS is 'many'" in run_python(code, SAMEBIT_NUM_THREADS="many")


W = random(512, 512)
PACKED = samebit.pack(W)


@pytest.mark.parametrize(
    "work",
    [
        lambda: samebit.matmul(W, W),
        lambda: samebit.linear(W, PACKED),
        lambda: samebit.pack(W, "q4_0"),
        lambda: samebit.from_gguf(W, "f32"),
        PACKED.dequantize,
    ],
    ids=["matmul", "linear", "pack", "from_gguf", "dequantize"],
)
def test_the_gil_is_released(work):
    # With so long an interval, the other thread runs only if this one lets go of the GIL itself.
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(work() is not None and ran for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_share_weights():
    rows = [random(40, 512, seed=seed) for seed in range(32)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(rows, pool.map(lambda x: samebit.linear(x, PACKED), rows), strict=True):
            assert_same(y, samebit.matmul(x, W.T))


def test_a_forked_child_and_an_exit_during_a_call():
    status = run_python("""
        import os, threading, warnings
        import numpy as np, samebit
        warnings.simplefilter("ignore", DeprecationWarning)
        a = np.ones((300, 300), np.float32)
        held_at_exit = samebit.from_gguf(a, "f32", borrow=True)
        samebit.matmul(a, a)
        if os.fork() == 0:
            os._exit(7 if samebit.matmul(a, a)[0, 0] == 300 else 1)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        started = threading.Event()
        def work():
            while True:
                samebit.matmul(a, a)
                started.set()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
    """)
    assert status == "7"


def test_every_public_name_has_a_type_and_a_docstring():
    stub = ast.parse(Path(samebit.__file__).with_name("_core.pyi").read_text())
    typed = {node.name: node for node in stub.body if hasattr(node, "name")}
    for name in samebit.__all__:
        value = getattr(samebit, name)
        assert name in typed and value.__doc__.endswith(".")
        if isinstance(value, type):
            members = {member for member in vars(value) if not member.startswith("_")}
            assert members == {node.name for node in typed[name].body if node.name[0] != "_"}
            assert all(getattr(value, member).__doc__.endswith(".") for member in members)


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="counting threads needs /proc")
@pytest.mark.parametrize("limit", [1, 2])
def test_threadpoolctl_limits_every_call(limit):
    code = f"""
        import os, numpy as np, samebit, threadpoolctl
        a, before = np.ones((600, 600), np.float32), len(os.listdir("/proc/self/task"))
        runtime = samebit.Runtime(threads=6)
        pools = threadpoolctl.ThreadpoolController().select(internal_api="samebit")
        def work():
            samebit.linear(samebit.matmul(a, a), samebit.pack(a, "q8_0", runtime=runtime))
            runtime.tensor(a, "f16").read(out=a)
            (ours,) = pools.info()
            started = len(os.listdir("/proc/self/task")) - before
            print(ours["num_threads"], runtime.threads, started + 1)
        with pools.limit(limits={limit}):
            work()
        work()
    """
    during, after = run_python(code, SAMEBIT_NUM_THREADS="4", OPENBLAS_NUM_THREADS="1").splitlines()
    cpus = len(os.sched_getaffinity(0))
    assert during.split() == [str(limit), str(limit), str(min(limit, cpus))]
    assert after.split()[:2] == ["4", "6"] and int(after.split()[2]) >= min(5, 2 * cpus - 1)


@pytest.mark.skipif(platform.system() != "Linux", reason="it sets the mode through glibc")
def test_alpha_and_beta_ignore_the_callers_rounding():
    one = np.ones((1, 1), np.float32)
    downward = {"x86_64": 0x400, "aarch64": 0x800000}[platform.machine()]
    libm = ctypes.CDLL("libm.so.6")
    assert libm.fesetround(downward) == 0
    try:
        results = (
            samebit.matmul(one, one, alpha=0.1),
            samebit.matmul(one, one, alpha=0, beta=0.1, c=one),
        )
        assert libm.fegetround() == downward
    finally:
        libm.fesetround(0)
    assert results == (np.float32(0.1), np.float32(0.1))
