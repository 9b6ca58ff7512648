"""As much of PyTorch as samebit and test_cuda.py use, on the emulated CUDA device.

Its only operator is a copy. Like all emulated work, that runs only when something waits for its
stream, so a missing wait gives a wrong result.
"""

import types

import numpy as np

from . import _dlpack, cuda

float32, float16, uint8, strided = np.float32, np.float16, np.uint8, object()


class Tensor:
    __dlpack_c_exchange_api__ = _dlpack.EXCHANGE
    requires_grad, is_cuda, is_cpu, is_nested, layout = False, True, False, False, strided

    def __init__(self, array, index):
        """NumPy keeps the layout in `array`, and never touches its memory, which would fault."""
        self.array, self.index = array, index
        self.shape, self.dtype = array.shape, array.dtype

    def __getitem__(self, key):
        return Tensor(self.array[key], self.index)

    @property
    def T(self):
        return Tensor(self.array.T, self.index)

    def detach(self):
        return self[...]

    def is_neg(self):
        return False

    def data_ptr(self):
        return self.array.ctypes.data

    def new_empty(self, shape, dtype):
        return _empty(shape, dtype, self.index)

    def copy_(self, source):
        self._copy(self.array, source.array)
        return self

    def clone(self):
        return self.new_empty(self.shape, self.dtype).copy_(self)

    def cpu(self):
        values = np.empty(self.shape, self.dtype)
        self._copy(values, self.array, wait=True)
        return types.SimpleNamespace(numpy=lambda: values)

    def _copy(self, to, source, wait=False):
        assert to.flags.c_contiguous and source.flags.c_contiguous and to.nbytes == source.nbytes
        stream, any_way = cuda.current_stream(self.index).cuda_stream, 4
        arguments = to.ctypes.data, source.ctypes.data, to.nbytes, any_way, stream
        cuda.call("cudaMemcpyAsync", *arguments, device=self.index)
        if wait:
            cuda.call("cudaStreamSynchronize", stream, device=self.index)

    def __dlpack__(self, *, stream=-1, max_version=None, copy=None):
        assert stream not in (0, 2)
        if stream != -1:
            event = cuda.Event()
            event.record()
            cuda.call("cudaStreamWaitEvent", stream or 1, event.cuda_event, 0)
        return _dlpack.lend(self.array, self.index, max_version)

    def __dlpack_device__(self):
        return _dlpack.CUDA, self.index


def _empty(shape, dtype, index):
    block = cuda.Block(int(np.prod(shape)) * np.dtype(dtype).itemsize, index)
    return Tensor(np.asarray(block).view(dtype).reshape(shape), index)


def tensor(values, device):
    result = _empty(values.shape, values.dtype, int(device.partition(":")[2] or 0))
    result._copy(result.array, values, wait=True)
    return result


def from_dlpack(source):
    if hasattr(source, "__dlpack__"):
        stream = cuda.current_stream(source.__dlpack_device__()[1]).cuda_stream
        source = source.__dlpack__(stream=stream or 1, max_version=(1, 0))
    return Tensor(*_dlpack.take(source))


def _nothing(*arguments):
    pass


def get_num_threads():
    return 1


manual_seed = is_grad_enabled = _nothing
nn = types.SimpleNamespace(Parameter=type("Parameter", (Tensor,), {}))
autograd = types.SimpleNamespace(graph=types.SimpleNamespace(increment_version=_nothing))
_C = types.SimpleNamespace(__file__=__file__)
