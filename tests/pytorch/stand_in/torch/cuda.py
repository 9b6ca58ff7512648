"""Streams, events and an allocator that reuses memory in stream order, as PyTorch's does."""

import contextlib
import ctypes
from collections import defaultdict

import samebit

_find = ctypes.CDLL(samebit._core.__file__).cuda_function
_find.restype = ctypes.c_void_p


def call(name, *arguments, device=0):
    """Every argument is an integer, which passes in a register as a pointer does."""
    for function, values in ("cudaSetDevice", [device]), (name, arguments), ("cudaSetDevice", [0]):
        signature = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * len(values))
        status = signature(_find(function.encode()))(*values)
        assert status == 0, f"{function} returned {status}"


def make(name, argument, device=0):
    handle = ctypes.c_void_p()
    call(name, ctypes.addressof(handle), argument, device=device)
    return handle.value


class Stream:
    def __init__(self, device=0, handle=None):
        non_blocking = 1
        self.device = device
        if handle is None:
            handle = make("cudaStreamCreateWithFlags", non_blocking, device)
        self.cuda_stream = handle

    def __cuda_stream__(self):
        return 0, self.cuda_stream


class Event:
    def __init__(self):
        self.cuda_event = make("cudaEventCreateWithFlags", 0)

    def record(self):
        call("cudaEventRecord", self.cuda_event, current_stream().cuda_stream)


def default_stream(device=0):
    return Stream(device, 0)


_current = [default_stream(0), default_stream(1)]


def current_stream(device=0):
    return _current[device]


@contextlib.contextmanager
def stream(chosen):
    before, _current[chosen.device] = _current[chosen.device], chosen
    try:
        yield
    finally:
        _current[chosen.device] = before


class CUDAGraph:
    def replay(self):
        call("cudaGraphLaunch", self.ready, current_stream().cuda_stream)


@contextlib.contextmanager
def graph(target):
    synchronize()
    captured, ready, strictest = ctypes.c_void_p(), ctypes.c_void_p(), 0
    with stream(Stream()):
        call("cudaStreamBeginCapture", current_stream().cuda_stream, strictest)
        try:
            yield
        finally:
            call("cudaStreamEndCapture", current_stream().cuda_stream, ctypes.addressof(captured))
    call("cudaGraphInstantiate", ctypes.addressof(ready), captured, 0)
    target.ready = ready


def _allocate(size, device):
    """PyTorch's allocator relaxes the capture mode too."""
    mode = ctypes.c_int(2)
    call("cudaThreadExchangeStreamCaptureMode", ctypes.addressof(mode))
    address = make("cudaMalloc", max(size, 1), device)
    call("cudaThreadExchangeStreamCaptureMode", ctypes.addressof(mode))
    return address


class Block:
    """Device memory. Once dropped, it goes to the next block of its size on its stream."""

    free = defaultdict(list)  # noqa: RUF012
    allocated = 0

    def __init__(self, size, device):
        self.size, self.pool = size, Block.free[size, device, current_stream(device).cuda_stream]
        self.address = self.pool.pop() if self.pool else _allocate(size, device)
        self.__array_interface__ = {
            "shape": (size,),
            "typestr": "u1",
            "data": (self.address, False),
        }
        Block.allocated += size

    def __del__(self):
        self.pool.append(self.address)
        type(self).allocated -= self.size


def memory_allocated():
    return Block.allocated


def synchronize():
    call("cudaDeviceSynchronize")


def _sleep(cycles):
    """Emulated work is always late: it runs only when something waits for it."""


def is_available():
    return True


def device_count():
    return len(_current)
