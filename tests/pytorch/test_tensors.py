"""matmul and linear on PyTorch's tensors."""

import os

import ml_dtypes
import numpy as np
import pytest
import samebit
import torch
from processes import run_python

A, B = torch.randn(2, 9, 40), torch.randn(11, 40).T


@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16"])
def test_the_result_is_of_the_first_operands_kind(name):
    dtype, numpy_dtype = getattr(torch, name), getattr(ml_dtypes, name, name)
    array = A.numpy().astype(numpy_dtype)
    result = samebit.matmul(A.to(dtype), B.numpy().astype(numpy_dtype))
    expected = samebit.matmul(array, B.to(dtype))
    assert (type(result), result.dtype) == (torch.Tensor, dtype)
    assert (type(expected), expected.dtype) == (np.ndarray, array.dtype)
    np.testing.assert_array_equal(result.float().numpy(), expected.astype(np.float32))
    torch.testing.assert_close(result, (A.to(dtype).float() @ B.to(dtype).float()).to(dtype))
    assert samebit.matmul(A.to(dtype), B).dtype == torch.float32
    assert samebit.matmul(A.half(), B.bfloat16()).dtype == torch.float32
    assert samebit.linear(A.to(dtype), samebit.pack(B.T)).dtype == dtype
    assert torch.equal(samebit.matmul(A, B, out_dtype=dtype), samebit.matmul(A, B).to(dtype))


def test_views_vectors_and_empty_shapes():
    unaligned = torch.frombuffer(bytearray(161), dtype=torch.float32, offset=1)
    unaligned.numpy()[:] = A[0, 0].numpy()
    negated = torch.complex(A, A).conj().imag
    for a in A[:, 3:], A[:1].expand(3, 9, 40), A[0, 0], A[:, :0], unaligned, negated:
        torch.testing.assert_close(samebit.matmul(a, B), a.clone() @ B)
    torch.testing.assert_close(samebit.matmul(A[0, 0], A[0, 1]), A[0, 0] @ A[0, 1])


def test_bfloat16_through_plain_dlpack():
    class Foreign:
        def __init__(self, tensor):
            self.tensor = tensor

        def __dlpack__(self, **options):
            return self.tensor.__dlpack__(**options)

        def __array_namespace__(self):
            return torch

    class Older(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    a = A.bfloat16()
    assert torch.equal(samebit.matmul(Foreign(a), B), samebit.matmul(a, B))
    assert torch.equal(samebit.matmul(a.as_subclass(Older), B), samebit.matmul(a, B))


def test_out_is_written_in_place_and_autograd_knows():
    whole, scale = torch.zeros(2, 9, 22), torch.ones(11, requires_grad=True)
    out = whole[..., 11:]
    loss = (out * scale).sum()
    assert samebit.matmul(A, B, out=out) is out
    assert torch.equal(whole[..., 11:], samebit.matmul(A, B)) and not whole[..., :11].any()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_gradients_are_never_dropped_silently():
    layer = torch.nn.Linear(40, 5)
    weights = samebit.pack(layer.weight)
    with pytest.raises(RuntimeError, match=r"bias requires a gradient.*no_grad"):
        samebit.linear(A, weights, bias=layer.bias)
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            torch.testing.assert_close(samebit.linear(A, weights, bias=layer.bias), layer(A))


@pytest.mark.parametrize(
    ("a", "error", "message"),
    [
        (A.double(), TypeError, r"a has dtype torch\.float64.*a\.float\(\)"),
        (A.long(), TypeError, r"a has dtype torch\.int64"),
        (A.to("meta"), ValueError, "a is on the device meta"),
        (A.to_sparse(), TypeError, "a is sparse"),
    ],
)
def test_refusals(a, error, message):
    with pytest.raises(error, match=message):
        samebit.matmul(a, B)


def test_no_copy_and_no_second_pool():
    printed = run_python("""
        import os, warnings, torch, samebit
        from processes import peak_bytes
        def threads():
            return len(os.listdir("/proc/self/task")) if os.path.isdir("/proc") else 0
        torch.set_num_threads(3)
        big = torch.ones(4096, 4096, dtype=torch.bfloat16)
        model = torch.nn.Sequential(torch.nn.Linear(512, 512))
        before, peak = threads(), peak_bytes()
        assert samebit.matmul(big[0], big.T)[-1] == 4096
        assert peak_bytes() - peak < big.nbytes / 2
        x = torch.randn(64, 512)
        with torch.no_grad():
            y = samebit.torch.convert(model, "q8_0")(x)
            for count in 1, 2, 3, 4:
                runtime = samebit.Runtime(threads=count)
                again = samebit.linear(x, model[0].weights, bias=model[0].bias, runtime=runtime)
                assert torch.equal(y, again)
                print(threads() - before)
            # OpenMP's threads do not survive a fork.
            warnings.simplefilter("ignore", DeprecationWarning)
            if os.fork() == 0:
                os._exit(int(model(x).numpy().tobytes() != y.numpy().tobytes()))
            assert os.wait()[1] == 0
    """)
    if not os.path.isdir("/proc"):
        pytest.skip("counting threads needs /proc")
    # Only the runtime that asks for more threads than PyTorch has starts any.
    assert printed.split() == ["0", "0", "0", str(min(4, len(os.sched_getaffinity(0))) - 1)]


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="counting threads needs /proc")
@pytest.mark.skipif(not os.path.isdir("/proc"), reason="counting threads needs /proc")
@pytest.mark.parametrize("limit", [None, 1, 2, 3])
def test_set_num_threads_overrides_the_environment_but_not_a_limit(limit):
    code = f"""
        import os, numpy, torch, samebit, threadpoolctl
        a = torch.from_numpy(numpy.ones((512, 512), "float32"))
        torch.set_num_threads(4)
        torch.ones(1 << 20).sum()
        threadpoolctl.threadpool_limits({limit}, "blas")
        if os.fork() == 0:  # A child has only the threads that it starts.
            samebit.matmul(a, a)
            os._exit(len(os.listdir("/proc/self/task")))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    printed = run_python(code, OMP_NUM_THREADS="3", PYTHONWARNINGS="ignore")
    assert printed == str(min(limit or 4, len(os.sched_getaffinity(0))))


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="counting threads needs /proc")
def test_pytorchs_threads_are_used_when_they_are_pinned():
    code = """
        import os, numpy, torch, samebit
        a = torch.from_numpy(numpy.ones((512, 512), "float32"))
        before = len(os.listdir("/proc/self/task"))
        samebit.matmul(a, a)
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run_python(code, OMP_PROC_BIND="true", OMP_NUM_THREADS="2", MKL_DYNAMIC="false") == "1"


def test_a_forked_child_that_is_the_first_to_import_samebit():
    code = """
        import os, signal, torch
        torch.set_num_threads(2)
        a = torch.ones(256, 256)
        (a @ a + torch.ones(64, 256, 256)).sum()  # Starts OpenMP's threads.
        if os.fork() == 0:
            import samebit
            signal.alarm(120)
            os._exit(int(samebit.matmul(a, a).numpy()[0, 0] != 256))
        print(os.wait()[1])
    """
    assert run_python(code, PYTHONWARNINGS="ignore") == "0"


def test_alpha_is_not_flushed_to_zero():
    large, one = torch.full((1, 1), 1e30), torch.ones(1, 1)
    alphas = 1e-40, np.float32(1e-40), torch.tensor(1e-40)
    expected = samebit.matmul(large, one, alpha=1e-40)
    torch.set_flush_denormal(True)
    try:
        results = [samebit.matmul(large, one, alpha=alpha) for alpha in alphas]
    finally:
        torch.set_flush_denormal(False)
    assert expected > 0 and results == [expected] * 3
