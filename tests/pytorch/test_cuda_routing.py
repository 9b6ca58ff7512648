"""With no GPU, fake CUDA tensors still show which of samebit's calls a model's operators reach."""

import pytest
import torch
from samebit.torch._exact import fixed, functions, products, reductions, routing
from torch._subclasses import FakeTensorMode


@pytest.fixture
def calls(monkeypatch):
    """The names of the calls, which here only check that every operand is on the GPU."""
    names = []

    def stand_in(name):
        def call(x, *others, out=None, **options):
            names.append(name)
            operands = (x, *others, out, *options.values())
            assert all(each.is_cuda for each in operands if isinstance(each, torch.Tensor))
            shape = x.shape[:-1] if name == "row_sums" else x.shape
            return x.new_empty(shape) if out is None else out

        return call

    for module in functions, products, reductions:
        for name in "attention", "elementwise", "layer_norm", "rms_norm", "row_sums", "softmax":
            if hasattr(module, name):
                monkeypatch.setattr(module, name, stand_in(name))
    with FakeTensorMode():
        yield names


@pytest.mark.parametrize(
    ("operator", "arguments", "call"),
    [
        ("layer_norm", lambda x: (x, [8]), "layer_norm"),
        ("rms_norm", lambda x: (x, [8]), "rms_norm"),
        ("_softmax", lambda x: (x, -1, False), "softmax"),
        ("silu", lambda x: (x,), "elementwise"),
        ("pow.Tensor_Scalar", lambda x: (x, 1.5), "elementwise"),
        ("pow.Scalar", lambda x: (10000.0, x), "elementwise"),
        ("mean.dim", lambda x: (x, [-1], True), "row_sums"),
        ("scaled_dot_product_attention", lambda x: (x, x, x), "attention"),
    ],
)
def test_an_operator_stays_on_the_gpu(calls, operator, arguments, call):
    x = torch.empty(2, 3, 8, device="cuda")
    assert routing._HANDLERS[operator](*arguments(x)).is_cuda
    assert calls == [call]


def test_cuda_tensors_are_routed():
    keys = torch._C.DispatchKey.CUDA, torch._C.DispatchKey.AutogradCUDA
    assert routing._bits(*keys) & ~routing._ORDINARY == 0


def test_what_cuda_computes_in_its_own_way_is_not_left_to_it(calls):
    x = torch.empty(3, device="cuda")
    assert functions.takes_reciprocal(x, 3) and not functions.takes_reciprocal(x, x)
    assert not fixed.IN_ORDER["cumsum"](x, 0) and fixed.IN_ORDER["cumsum"](x.cpu(), 0)
