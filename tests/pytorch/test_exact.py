"""Single operators under exact(): their values, their bits elsewhere, and what is reported."""

import threading

import numpy as np
import pytest
import samebit
import torch
from another_cpu import on_another_cpu
from samebit.torch import convert, exact, report
from torch import nn
from torch.nn import functional as f
from torch.utils.flop_counter import FlopCounterMode

DTYPES = [torch.float32, torch.bfloat16]


def random(*shape, dtype=torch.float32):
    """PyTorch's own generators depend on the CPU."""
    return torch.from_numpy(np.random.default_rng(shape).uniform(-3, 3, shape)).to(dtype)


def rotate(x):
    turns = torch.polar(x[0].float().abs(), x[1].float())
    return torch.view_as_real(torch.complex(x.float(), x.float().flip(1)) * turns)


OF_ANY = "exp expm1 exp2 sin cos tanh sinh cosh sigmoid erf sum mean std"
OF_SIZES = "log log1p log2 log10 sqrt rsqrt"
OF_LAYERS = "gelu silu mish elu softplus leaky_relu hardswish logsigmoid normalize"
# Each takes x, of shape (3, 6, 37), and r, which makes other tensors of its dtype.
OPERATORS = {
    **{name: lambda x, r, name=name: getattr(torch, name)(x) for name in OF_ANY.split()},
    **{name: lambda x, r, name=name: getattr(torch, name)(x.abs()) for name in OF_SIZES.split()},
    **{name: lambda x, r, name=name: getattr(f, name)(x.mT) for name in OF_LAYERS.split()},
    "tan": lambda x, r: (x / 4).tan(),
    "gelu_tanh": lambda x, r: f.gelu(x, approximate="tanh"),
    "glu": lambda x, r: f.glu(x, 1),
    "in place": lambda x, r: f.silu(x.clone(), inplace=True).exp_().pow_(1.5),
    "out": lambda x, r: torch.tanh(x, out=r(0)),
    "of integers": lambda x, r: torch.arange(1, 99).log() + 1.1 ** torch.arange(98).neg(),
    "powers": lambda x, r: torch.stack([x**2, x**3, x.abs() ** 0.5, x**-1, 2.5**x, x.abs() ** x]),
    "alpha": lambda x, r: torch.add(x, r(37), alpha=0.3).sub_(x.flip(0), alpha=1.7),
    "alpha with narrow types": lambda x, r: (
        torch.add(x.float(), x.half() * 2e4, alpha=3)
        + torch.add(torch.tensor(1), torch.tensor(100, dtype=torch.int8), alpha=3)
    ),
    "remainders": lambda x, r: x.fmod(r(37)) + x % 0.75,
    "addcmul": lambda x, r: x.addcmul(x, r(37), value=0.3),
    "lerp": lambda x, r: x.lerp(r(37), 0.3),
    "arange": lambda x, r: torch.arange(0.1, 30, 0.37),
    "linspace": lambda x, r: torch.linspace(-1, 2.7, 91),
    "complex": lambda x, r: rotate(x),
    "sums": lambda x, r: x.sum((0, 2), keepdim=True) + x.sum(1, True) + x.sum(-1, True),
    "sum of booleans": lambda x, r: (x > 0).sum(1, dtype=x.dtype),
    "means": lambda x, r: x.mean(-1, keepdim=True) + x.mean(0) + x.mean(-1)[..., None],
    "var_mean": lambda x, r: torch.stack(torch.var_mean(x, -1, correction=0)),
    "norms": lambda x, r: x.norm(dim=1) + x.norm(1, dim=1) + x.norm(3, dim=1),
    "cumsum": lambda x, r: x.cumsum(-1),
    "softmax": lambda x, r: x.softmax(-1) + x.softmax(1),
    "log_softmax": lambda x, r: x.log_softmax(-1),
    "logsumexp": lambda x, r: x.logsumexp(1),
    "cross_entropy": lambda x, r: f.cross_entropy(x[0], torch.arange(6)),
    "topk": lambda x, r: x.topk(5, 2, False)[0],
    "layer_norm": lambda x, r: f.layer_norm(x, (37,), r(37), r(1, 37)[0]),
    "layer_norm of two axes": lambda x, r: f.layer_norm(x, (6, 37), r(6, 37)),
    "rms_norm": lambda x, r: f.rms_norm(x, (37,), r(37)),
    "group_norm": lambda x, r: f.group_norm(x, 2, r(6), r(1, 6)[0]),
    "batch_norm": lambda x, r: f.batch_norm(x, r(6), r(6).abs(), r(6), r(1, 6)[0]),
    "linear": lambda x, r: f.linear(x, r(5, 37), r(5)),
    "matmul": lambda x, r: (x @ r(37, 5)).sum(-1) + x @ r(37) + r(37).dot(r(37)),
    "addmm": lambda x, r: torch.addmm(r(5), x[0], r(37, 5), beta=0.5, alpha=0.1),
    "einsum": lambda x, r: torch.einsum("abc,adc->dba", x, x.flip(1)),
    "a long stacked product": lambda x, r: r(2, 1, 131, 700) @ (r(3, 700, 9) / 32),
    "a long baddbmm": lambda x, r: r(9).baddbmm(r(2, 1, 300), r(2, 300, 9), beta=2, alpha=0.03),
    "attention": lambda x, r: f.scaled_dot_product_attention(x, r(3, 9, 37), r(3, 9, 5)),
    "attention by tokens": lambda x, r: f.scaled_dot_product_attention(
        r(2, 5, 4, 8).transpose(1, 2), *r(2, 2, 2, 9, 8), r(5, 9), scale=0.1, enable_gqa=True
    ),
    "causal with more keys": lambda x, r: f.scaled_dot_product_attention(
        x, *r(2, 3, 9, 37), is_causal=True
    ),
    "causal with fewer keys": lambda x, r: f.scaled_dot_product_attention(
        x, *r(2, 1, 4, 37), is_causal=True
    ),
    "conv1d": lambda x, r: f.conv1d(x, r(4, 3, 3), r(4), 2, 3, 2, 2),
    "conv2d": lambda x, r: f.conv2d(x, r(4, 3, 2, 3), None, (1, 2), (0, 1)),
    "channels last": lambda x, r: f.conv2d(
        r(2, 7, 9, 4).permute(0, 3, 1, 2), r(4, 1, 3, 3), groups=4
    ),
    "conv3d": lambda x, r: f.conv3d(x[None], r(2, 1, 2, 2, 2), padding="same"),
    "conv_transpose2d": lambda x, r: f.conv_transpose2d(x, r(3, 2, 2, 3), r(6), 2, 2, 1, 3, (1, 2)),
    "pools": lambda x, r: (
        f.avg_pool2d(x, 2) + f.max_pool2d(x, 2) + f.adaptive_avg_pool2d(x, (3, 18))
    ),
    "bilinear": lambda x, r: f.interpolate(x[None], (9, 50), mode="bilinear"),
    "bicubic": lambda x, r: f.interpolate(x[None], (9, 50), mode="bicubic"),
    "index_add": lambda x, r: x.index_add(0, torch.tensor([1, 1, 0]), x),
}


def compute(name, dtype):
    return OPERATORS[name](random(3, 6, 37, dtype=dtype), lambda *s: random(*s, dtype=dtype))


def compute_all():
    with exact(strict=True):
        return {(name, dtype): compute(name, dtype) for name in OPERATORS for dtype in DTYPES}


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_gives_pytorchs_values_in_its_layout(name, dtype):
    expected = compute(name, dtype)
    with exact(strict=True):
        found = compute(name, dtype)
    share = 5e-5 if "causal" in name or "attention" in name else 3e-6
    share = share if dtype == torch.float32 else 2e-2
    atol = share * float(expected.abs().median())
    torch.testing.assert_close(found, expected, rtol=share, atol=5 * atol, check_stride=True)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_each_has_the_same_bits_on_another_cpu():
    here, there = compute_all(), on_another_cpu(compute_all)
    assert [key for key in here if not torch.equal(here[key], there[key])] == []


@pytest.mark.parametrize(
    "name", ["erf", "expm1", "log1p", "log2", "log10", "exp2", "sqrt", "sinh", "cosh"]
)
def test_a_function_made_of_others_is_accurate_at_every_size(name):
    sizes = torch.logspace(-30, 1.9, 50_000)
    x = torch.cat([sizes, -sizes, torch.tensor([0, -1, 1, torch.inf, -torch.inf, torch.nan])])
    with exact(strict=True):
        found = getattr(torch, name)(x)
    expected = getattr(torch, name)(x.double()).float()
    torch.testing.assert_close(found, expected, rtol=5e-7, atol=0, equal_nan=True)


def test_logarithms_that_choose_buckets_are_whole_where_they_should_be():
    steps = torch.arange(-20.0, 21)
    with exact():
        assert torch.equal((2**steps).log2(), steps)
        buckets = (torch.arange(8, 2000) / 8).log() / np.log(16) * 8
    assert torch.equal(buckets.long(), ((torch.arange(8, 2000) / 8).log() / np.log(16) * 8).long())


def test_zeros_anywhere_leave_a_stacked_product_alone():
    weights, values = random(2, 70, 400), random(2, 400, 8)
    places = torch.from_numpy(np.sort(np.random.default_rng(0).permutation(900)[:400]))
    spread = torch.zeros(2, 70, 900).index_copy(2, places, weights)
    with exact():
        expected = weights @ values
        assert torch.equal(spread @ random(2, 900, 8).index_copy(1, places, values), expected)
        assert torch.equal(weights[:1, 5:6] @ values[:1], expected[:1, 5:6])
        weights[0, 3, 0], weights[1, 4, 300] = torch.inf, torch.nan
        spoiled = weights @ values
    assert (spoiled != expected).any(-1).nonzero().tolist() == [[0, 3], [1, 4]]
    assert spoiled[0, 3].isinf().all()


def test_zeros_at_either_end_leave_a_sum_alone():
    x = random(77, 41, 3)
    with exact():
        assert torch.equal(f.pad(x, (0, 0, 5, 300, 261, 2)).sum((0, 1)), x.sum((0, 1)))


def test_a_long_sum_is_accurate_and_ignores_zeros_at_its_end():
    x = torch.full((3_000_001,), 0.1)
    with exact():
        assert abs(x.sum() / 300_000.1 - 1) < 3e-5
        assert f.pad(x, (0, 2_000_000)).sum() == x.sum()
        assert f.pad(x[:999], (0, 99_000)).sum() == x[:999].sum()


def test_topk_takes_the_first_of_equals():
    with exact():
        assert (torch.arange(99.0) % 3).topk(4).indices.tolist() == [2, 5, 8, 11]


def under_a_mode(x):
    with FlopCounterMode(display=False):
        return x.atan()


@pytest.mark.parametrize(
    ("call", "operation", "reason"),
    [
        (lambda x: x.atan(), "aten::atan", "does not compute"),
        (lambda x: x.double().sum(), "aten::sum", "does not compute"),
        (lambda x: x.cfloat().reciprocal(), "aten::reciprocal", "not with"),
        (lambda x: x / x.cfloat(), "aten::div.Tensor", "not with"),
        (torch.randn_like, "aten::randn_like", "does not compute"),
        (lambda x: x.requires_grad_().exp(), "aten::exp", "gradient"),
        (under_a_mode, "aten::atan", "under a mode"),
        (lambda x: x.index_put((torch.tensor(0),), x[0], True), "aten::index_put", "not with"),
    ],
)
def test_what_is_outside_is_listed_or_refused(call, operation, reason):
    with exact() as outside:
        call(random(4, 5))
    assert list(outside) == [operation] and reason in outside[operation]
    with pytest.raises(RuntimeError, match=f"{operation} is outside"), exact(strict=True):
        call(random(4, 5))
    call(random(4, 5))  # It has ended.


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x @ x, "cannot be multiplied"),
        (lambda x: x.sum(2), "out of range"),
        (lambda x: x.mean((0, -2)), "multiple times"),
        (lambda x: x.topk(9), "out of range"),
        (lambda x: x.mm(x.T.half()), "same dtype"),
        (lambda x: f.layer_norm(x, (4,)), "normalized_shape"),
        (lambda x: f.conv1d(x, x[None, :3]), "channels"),
    ],
)
def test_a_mistake_gets_pytorchs_own_message(call, message):
    with pytest.raises((RuntimeError, IndexError), match=message), exact(strict=True):
        call(random(4, 5))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (0, 2)])
def test_scalars_and_empty_tensors(shape):
    x = torch.ones(shape)

    def results():
        return x.exp(), x**1.5, x.sum(), x.mean(-1), x.sum(0, True), x.softmax(-1)

    with exact():
        found = results()
    torch.testing.assert_close(found, results(), equal_nan=True)


def test_gradients_are_pytorchs():
    x = random(4, 5).requires_grad_()
    (expected,) = torch.autograd.grad(f.gelu(x @ x.T).sum(), x)
    with exact():
        loss = f.gelu(x @ x.T).sum()
    assert torch.equal(torch.autograd.grad(loss, x)[0], expected)


def test_an_operator_that_is_defined_later_is_listed_too():
    with exact():
        later = torch.library.custom_op(
            "tests::later", torch.clone, mutates_args=(), schema="(Tensor x) -> Tensor"
        )
    with exact() as outside:
        later(random(3))
    assert list(outside) == ["tests::later"]


def test_autocast_chooses_the_dtype_and_samebit_the_bits():
    x = random(4, 300)
    with torch.autocast("cpu"), exact(strict=True):
        assert torch.equal(x @ x.T, samebit.matmul(x.bfloat16(), x.T.bfloat16()))


def test_other_threads_are_not_affected():
    with exact() as outside:
        thread = threading.Thread(target=random(3).atan)
        thread.start()
        thread.join()
    assert not outside


class Odd(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(5, 5)
        self.register_buffer("table", torch.arange(5.0).sin(), persistent=False)
        self.register_buffer("mask", torch.ones(5).neg(), persistent=False)

    def forward(self, x):
        return self.layer(x).atan() + self.layer.weight.exp().sum()


@torch.no_grad()
def test_a_model_reports_its_own_operations_and_buffers():
    assert "convert has not wrapped" in report(Odd()).outside[""]
    model = convert(Odd())
    assert list(report(model).outside) == ["table"]
    with exact() as outside:
        model.forward(random(5))
    assert list(outside) == ["aten::atan"]
    assert list(report(model).outside) == ["table", "aten::atan"]
    assert "aten::atan: samebit does not compute it" in str(report(model))
    with pytest.raises(RuntimeError, match="aten::atan is outside"), exact():
        convert(Odd(), strict=True)(random(5))


@torch.no_grad()
def test_an_operator_on_a_packed_weight_is_routed_too():
    layer = convert(nn.Linear(300, 50))
    with exact() as outside:
        assert torch.equal(layer.weight.sum(1), samebit.row_sums(layer.weight.clone()))
        layer.weight.atan()
    assert list(outside) == ["aten::atan"]
