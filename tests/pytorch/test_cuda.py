"""CUDA tensors in stream order. With no GPU, stand_in/ runs these on the emulated one."""

import ctypes
import gc
import os
import types
import weakref

import numpy as np
import pytest
import samebit
import torch
from arrays import assert_same, random

pytestmark = pytest.mark.skipif(
    not torch.cuda.is_available()
    or ("cuda:0" not in samebit.devices() and "SAMEBIT_NEEDS_GPU" not in os.environ),
    reason="no CUDA device",
)

A, B = random(9, 64), random(64, 11)
EXPECTED = samebit.matmul(A, B)


def cuda(array):
    return torch.tensor(np.ascontiguousarray(array), device="cuda")


def values(tensor):
    """What a tensor holds once the current stream, and no other, has done its work."""
    return tensor.cpu().numpy()


def delay():
    torch.cuda._sleep(50_000_000)


def late(array):
    """A tensor that gets its values only when the current stream's work is done."""
    source, tensor = cuda(array), cuda(np.zeros_like(array))
    delay()
    return tensor.copy_(source)


@pytest.fixture(autouse=True, params=["default stream", "side stream"])
def stream(request):
    chosen = torch.cuda.Stream() if "side" in request.param else torch.cuda.current_stream()
    with torch.cuda.stream(chosen):
        yield chosen
    torch.cuda.synchronize()


def slow_runtime():
    """A runtime on another stream, which is busy."""
    other = torch.cuda.Stream()
    runtime = samebit.Runtime("cuda", stream=other)
    assert runtime.stream == other.cuda_stream
    with torch.cuda.stream(other):
        delay()
    return runtime


RUNTIMES = {"implicit": lambda: None, "own": lambda: samebit.Runtime("cuda"), "slow": slow_runtime}
each_runtime = pytest.mark.parametrize("make", RUNTIMES.values(), ids=RUNTIMES)


@each_runtime
def test_a_call_comes_between_pytorchs_operators(make):
    b, zeros = cuda(B.T).T, cuda(np.zeros_like(A))
    runtime, a = make(), late(A)
    result = samebit.matmul(a, b, runtime=runtime)
    a.copy_(zeros)
    assert (type(result), result.is_cuda) == (torch.Tensor, True)
    assert_same(values(result), EXPECTED)
    if runtime:
        assert (runtime.counters.calls, runtime.counters.bytes_to_device) == (1, 0)
        assert runtime.counters.bytes_from_device == 0


@each_runtime
def test_memory_goes_back_to_pytorch_at_once(make):
    b, zeros = cuda(B), cuda(np.zeros_like(A))
    runtime, a = make(), cuda(A)
    result = samebit.matmul(a, b, runtime=runtime)
    before = torch.cuda.memory_allocated()
    del a
    assert torch.cuda.memory_allocated() <= before - A.nbytes
    zeros.clone()  # This takes its place.
    assert_same(values(result), EXPECTED)


@each_runtime
def test_weights_and_an_output_in_place(make):
    c, bias, host = random(2, 9, 11), random(2, 1, 11), samebit.pack(B.T, "q8_0")
    x = random(2, 9, 64, dtype=np.float16)
    weights = samebit.pack(late(B).T, "q8_0", runtime=make())
    assert weights.device == "cuda:0"
    with torch.cuda.stream(torch.cuda.Stream()):
        out = late(c)
        assert samebit.linear(late(x), weights, c=out, bias=bias, out=out) is out
        assert_same(values(out), samebit.linear(x, host, c=c, bias=bias, out_dtype="f32"))
        assert_same(values(weights.dequantize(out=late(B.T))), host.dequantize())


def test_the_implicit_runtime_is_on_the_current_stream(stream):
    runtime = samebit.pack(cuda(B)).runtime
    assert runtime.stream == (stream.cuda_stream or 1)
    assert samebit.Runtime("cuda", stream=stream).stream == runtime.stream
    calls = runtime.counters.calls
    with torch.cuda.stream(torch.cuda.Stream()):
        weights = samebit.pack(cuda(B.T))
    samebit.linear(cuda(A), weights)
    assert_same(samebit.matmul(A, cuda(B)), EXPECTED)
    assert runtime.counters.calls == calls + 2


def test_slices_and_empty_tensors():
    whole = cuda(np.zeros((9, 30), np.float32))
    samebit.matmul(
        cuda(np.tile(A, 2))[:, 64:], cuda(np.repeat(B, 2, 1))[:, ::2], out=whole[:, 3:14]
    )
    assert_same(values(whole), np.pad(EXPECTED, ((0, 0), (3, 16))))
    assert samebit.matmul(cuda(A)[:0], cuda(B)).shape == (0, 11)
    assert_same(values(samebit.matmul(cuda(A)[:, :0], cuda(B)[:0])), np.zeros_like(EXPECTED))


def test_a_tensor_goes_to_pytorch_without_a_copy():
    runtime = slow_runtime()
    result = samebit.matmul(runtime.tensor(A), B)
    shared = torch.from_dlpack(result)
    assert_same(values(shared), EXPECTED)
    # Another runtime's work on it counts too.
    other = slow_runtime()  # It is kept, since closing a runtime waits.
    samebit.matmul(A, B, alpha=2, out=result, runtime=other)
    again = torch.from_dlpack(result)
    assert again.data_ptr() == shared.data_ptr()
    assert_same(values(again), 2 * EXPECTED)


def test_memory_that_pytorch_may_still_read_is_not_used_again():
    runtime = samebit.Runtime("cuda")
    shared = torch.from_dlpack(runtime.tensor(A))
    runtime.synchronize()
    delay()
    copy = shared.clone()
    del shared
    others = [runtime.tensor(np.zeros_like(A)) for _ in range(8)]
    runtime.synchronize()
    assert_same(values(copy), A)
    assert not others[0].read().any()


@pytest.mark.parametrize("number", [None, 1, 2, -1])
def test_dlpacks_numbered_streams(number):
    runtime = slow_runtime()
    result = samebit.matmul(runtime.tensor(A), B)
    before = runtime.last_signaled.value
    assert result.__dlpack_device__() == (2, 0)
    capsule = result.__dlpack__(stream=number)
    assert runtime.last_signaled.value > before
    if number == -1:
        runtime.synchronize()
    with torch.cuda.stream(torch.cuda.default_stream()):
        assert_same(values(torch.from_dlpack(capsule)), EXPECTED)


def test_a_wrapped_tensor_lives_until_its_work_is_done():
    runtime, array = slow_runtime(), Foreign(late(A))
    alive = weakref.ref(array)
    result = samebit.matmul(runtime.wrap(array), B)
    del array
    gc.collect()
    assert alive() is not None
    assert_same(result.read(), EXPECTED)
    assert alive() is None


def test_wrapping_and_events_by_hand():
    runtime, tensor, source = samebit.Runtime("cuda"), late(np.zeros_like(A)), cuda(A)
    wrapped = runtime.wrap(tensor)
    assert wrapped.external
    delay()
    tensor.copy_(source)
    event = torch.cuda.Event()
    event.record()
    runtime.wait_for(event)
    assert_same(wrapped.read(), A)
    assert_same(runtime.wrap(late(B).T).read(), B.T)
    assert_same(runtime.tensor(late(B)).read(), B)


class Foreign:
    """An array of some other library, which offers only DLPack."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()


class Standard(Foreign):
    """One whose library follows the array API, as it was before DLPack had versions."""

    def __dlpack__(self, *, stream=-1):
        return self.tensor.__dlpack__(stream=stream)

    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=lambda lent: Standard(torch.from_dlpack(lent)))


@each_runtime
def test_the_arrays_of_other_libraries(make):
    runtime, out = make(), cuda(np.zeros_like(EXPECTED))
    samebit.matmul(Foreign(late(A)), B, out=Foreign(out), runtime=runtime)
    assert_same(values(out), EXPECTED)
    assert_same(samebit.matmul(Foreign(late(A)), B, runtime=make()).read(), EXPECTED)
    assert_same(values(samebit.matmul(Standard(late(A)), B, runtime=make()).tensor), EXPECTED)


SQUARE = random(64, 64)
CONSTANTS = np.arange(9), np.tri(9, dtype=bool), B[:, 0]


def layer(x, weights, positions, visible, scales, **how):
    normed = samebit.rms_norm(x, scales, **how)
    q = samebit.rope(samebit.linear(normed, weights, **how), positions, **how)
    cache = samebit.quantize(samebit.layer_norm(q, **how), "q8_0", **how)
    mixed = samebit.attention(q, cache, cache, mask=visible, cache_format="q8_0", **how)
    return samebit.softmax(samebit.elementwise(mixed, "silu", gate=q, **how), **how)


def on_cpu(x):
    return layer(x, samebit.pack(SQUARE, "q4_0"), *CONSTANTS)


@each_runtime
def test_a_whole_layer(make):
    weights, runtime = samebit.pack(cuda(SQUARE), "q4_0"), make()
    assert_same(values(layer(late(A), weights, *map(cuda, CONSTANTS), runtime=runtime)), on_cpu(A))
    assert not runtime or runtime.counters.bytes_to_device == 0


@each_runtime
def test_a_layer_in_a_graph(make):
    x, constants, graph = cuda(A), [*map(cuda, CONSTANTS)], torch.cuda.CUDAGraph()
    weights, runtime = samebit.pack(cuda(SQUARE), "q4_0"), make()
    with torch.cuda.graph(graph):
        y = layer(x, weights, *constants, runtime=runtime)
        with pytest.raises(ValueError, match="being captured, so b must be on cuda:0"):
            samebit.matmul(x, B)
    del weights, runtime  # The graph keeps what it needs of them.
    gc.collect()
    for scale in (2, -3):
        x.copy_(cuda(scale * A))
        graph.replay()
        assert_same(values(y), on_cpu(scale * A))


class Managed(Foreign):
    """As CuPy describes managed memory."""

    def __dlpack__(self, **options):
        capsule = self.tensor.__dlpack__(stream=options["stream"])
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        described = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_int32.from_address(described + 8).value = 13
        return capsule

    def __dlpack_device__(self):
        return 13, 0


def test_managed_memory():
    assert_same(samebit.matmul(Managed(late(A)), B).read(), EXPECTED)


class Copying(Foreign):
    """It lends a copy unless it is told not to."""

    def __dlpack__(self, *, copy=None, **options):
        self.lent = self.tensor if copy is False else self.tensor.clone()
        return self.lent.__dlpack__(**options)


def test_an_output_is_never_a_copy():
    out = cuda(np.zeros_like(EXPECTED))
    samebit.matmul(cuda(A), B, out=Copying(out))
    assert_same(values(out), EXPECTED)


def test_refusals():
    with pytest.raises(ValueError, match="a is on cuda:0, but the runtime is on cpu"):
        samebit.matmul(cuda(A), B, runtime=samebit.Runtime())
    with pytest.raises(ValueError, match="x is on cuda:0, but the runtime is on cpu"):
        samebit.linear(cuda(A), samebit.pack(B.T))
    with pytest.raises(TypeError, match=r"a has dtype .*float64"):
        samebit.matmul(cuda(A.astype(np.float64)), B)
    with pytest.raises(ValueError, match="stream is 0"):
        samebit.Runtime("cuda").allocate(1).__dlpack__(stream=0)
    with pytest.raises(BufferError, match="by a copy"):
        samebit.Runtime("cuda").allocate(1).__dlpack__(dl_device=(1, 0), copy=False)


def test_a_second_device():
    if torch.cuda.device_count() < 2:
        pytest.skip("no second CUDA device")
    there = torch.tensor(A, device="cuda:1")
    result = samebit.matmul(there, B)
    assert result.__dlpack_device__() == (2, 1)
    assert_same(values(result), EXPECTED)
    with pytest.raises(ValueError, match="b is on cuda:0, but the runtime is on cuda:1"):
        samebit.matmul(there, cuda(B))
