"""The operators that take each element by itself."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

from ..._core import elementwise
from .._store import FORMAT_OF
from .record import natively

Tensor = torch.Tensor


def _floats(x: Tensor) -> Tensor:
    return x if x.is_floating_point() or x.is_complex() else x.to(torch.get_default_dtype())


def _device(*operands: Any) -> torch.device:
    """A number, or a tensor of one, may be on the CPU beside tensors that are not."""
    others = (x.device for x in operands if isinstance(x, Tensor) and not x.is_cpu)
    return next(others, torch.device("cpu"))


def _tensors(dtype: torch.dtype, *operands: Any) -> list[Tensor]:
    """On one device. A CUDA graph can hold the filling of a tensor, but no copy from the host."""
    device = _device(*operands)
    return [
        torch.as_tensor(x, dtype=dtype, device=device)
        if isinstance(x, Tensor) or device.type == "cpu"
        else torch.full((), x, dtype=dtype, device=device)
        for x in operands
    ]


def takes_reciprocal(a: Any, b: Any) -> bool:
    """Whether PyTorch would divide by multiplying, as it does by a number on CUDA."""
    return isinstance(a, Tensor) and a.is_cuda and not (isinstance(b, Tensor) and b.is_cuda)


def divide(op: Callable[..., Tensor], a: Tensor, b: Any, **options: Any) -> Tensor | None:
    if torch.result_type(a, b) is not torch.float32:
        return None
    y: Tensor = natively(op, a, _tensors(torch.float32, a, b)[1], **options)
    return y


def apply(function: str, x: Tensor) -> Tensor:
    """The result has x's layout, as PyTorch's would, since a program may take a view of it."""
    if x.dtype not in FORMAT_OF:
        x = _floats(x)
    if x.is_contiguous():
        return elementwise(x, function)
    y = torch.empty_like(x)
    order = sorted(range(y.ndim), key=y.stride, reverse=True)
    elementwise(x.permute(order), function, out=y.permute(order))
    return y


def _in_f32(formula: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor | None]:
    """The formula's own operators are routed as any others are."""

    def handler(x: Tensor) -> Tensor | None:
        if x.dtype is torch.float32:
            return formula(x)
        x = _floats(x)
        return formula(x.float()).to(x.dtype) if x.dtype in FORMAT_OF else None

    return handler


def _sqrt(x: Tensor) -> Tensor:
    # PyTorch's may be one bit off, which in float64 is too little to change the nearest float32.
    root: Tensor = natively(torch.sqrt, x.double())
    return root.float()


def _rsqrt(x: Tensor) -> Tensor:
    """On the CPU, PyTorch's is a true root and a true division. CUDA's is an approximation."""
    y: Tensor = natively(torch.rsqrt, x) if x.is_cpu else _sqrt(x).reciprocal()
    return y


def _log1p(x: Tensor) -> Tensor:
    sum = 1 + x  # The ratio undoes this rounding.
    return torch.where((sum == 1) | (x == math.inf), x, sum.log() * (x / (sum - 1)))


def _expm1(x: Tensor) -> Tensor:
    power = x.exp()
    near = torch.where(power == 1, x, (power - 1) * (x / power.log()))
    return torch.where(x.abs() < 1, near, power - 1)


def _log2(x: Tensor) -> Tensor:
    """It is exact for a power of two."""
    fraction, exponent = torch.frexp(x)
    low = fraction < math.sqrt(0.5)
    return torch.where(low, 2 * fraction, fraction).log() / math.log(2) + (exponent - low.int())


def _polynomial(x: Tensor, coefficients: tuple[float, ...]) -> Tensor:
    sum = torch.full_like(x, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        sum.mul_(x).add_(coefficient)
    return sum


_ERF_SERIES = tuple(
    (-1) ** n * 2 / math.sqrt(math.pi) / math.factorial(n) / (2 * n + 1) for n in range(11)
)
# A least-squares fit of erfc(x) * exp(x * x), in 1 / x - 0.625, for x from 1 to 4.
_ERF_TAIL = (
    0.30595301,
    0.38228341,
    -0.17239844,
    0.043800904,
    0.023433942,
    -0.047812046,
    0.042664787,
    -0.018685414,
)


def _erf(x: Tensor) -> Tensor:
    size = x.abs().clamp_(1, 4)
    tail = _polynomial(1 / size - 0.625, _ERF_TAIL) * (-size * size).exp()
    return torch.where(x.abs() < 1, x * _polynomial(x * x, _ERF_SERIES), (1 - tail).copysign(x))


_POWERS: dict[float, Callable[[Tensor], Tensor]] = {
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: _sqrt,
    -1: torch.reciprocal,
}


def _pow(base: Any, exponent: Any) -> Tensor | None:
    if not isinstance(exponent, Tensor) and exponent in _POWERS and base.dtype in FORMAT_OF:
        return _in_f32(_POWERS[exponent])(base)
    dtype = torch.result_type(base, exponent)
    if dtype not in FORMAT_OF:
        return None
    both = _tensors(torch.float32, base, exponent)
    base, exponent = torch.broadcast_tensors(*both)  # type: ignore[no-untyped-call]
    y = torch.empty_like(base, dtype=dtype)
    return elementwise(base, "pow", exponent=exponent, out=y)


def _arange(start: Any, end: Any, step: Any = 1, **options: Any) -> Tensor | None:
    values: Tensor = natively(torch.arange, start, end, step, **options)
    if values.is_floating_point():  # PyTorch's steps depend on its vectors.
        values.copy_(torch.arange(len(values), device=values.device).double() * step + start)
    return values


def _polar(size: Tensor, angle: Tensor) -> Tensor:
    return torch.complex(size * angle.cos(), size * angle.sin())


def _multiply(a: Any, b: Any) -> Tensor:
    """`b` is complex."""
    a = torch.as_tensor(a, dtype=torch.result_type(a, b), device=_device(a, b))
    return torch.complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _scaled_sum(sign: int, a: Any, b: Any, *, alpha: float = 1) -> Tensor:
    dtype = torch.result_type(a, b)
    if alpha == 1 or not (dtype.is_floating_point or dtype.is_complex):
        exact: Tensor = natively(torch.add if sign > 0 else torch.sub, a, b, alpha=alpha)
        return exact
    wide = torch.promote_types(dtype, torch.float32)
    a, b = _tensors(wide, a, b)
    y: Tensor = a + b * (sign * alpha)
    return y.to(dtype)


def _remainder(op: Callable[..., Tensor], a: Any, b: Any) -> Tensor | None:
    """In float32, PyTorch's vectors fail where the quotient would overflow."""
    dtype = torch.result_type(a, b)
    if dtype not in FORMAT_OF:
        return None
    both = (x.double() for x in _tensors(torch.float32, a, b))
    y: Tensor = natively(op, *both)
    return y.to(dtype)


ARITHMETIC: dict[str, Callable[..., Tensor | None]] = {
    "aten::add.Tensor": functools.partial(_scaled_sum, 1),
    "aten::sub.Tensor": functools.partial(_scaled_sum, -1),
    "aten::mul.Tensor": _multiply,
}
"""For the arguments with which fixed.ARITHMETIC is not exact."""

_GELUS = {"none": "gelu", "tanh": "gelu_tanh"}

HANDLERS: dict[str, Callable[..., Tensor | None]] = {
    **{
        name: functools.partial(apply, name)
        for name in ("exp", "log", "tanh", "sigmoid", "sin", "cos", "silu")
    },
    "gelu": lambda x, approximate="none": apply(_GELUS.get(approximate, ""), x),
    "log_sigmoid": _in_f32(lambda x: (x.clamp(max=0) - _log1p((-x.abs()).exp())).contiguous()),
    "sqrt": _in_f32(_sqrt),
    "rsqrt": _in_f32(_rsqrt),
    "log1p": _in_f32(_log1p),
    "expm1": _in_f32(_expm1),
    "log2": _in_f32(_log2),
    "log10": _in_f32(lambda x: _log2(x) * 0.3010299956639812),
    "exp2": _in_f32(lambda x: 2**x),
    "tan": _in_f32(lambda x: x.sin() / x.cos()),
    "sinh": _in_f32(lambda x: (_expm1(x) - _expm1(-x)) / 2),
    "cosh": _in_f32(lambda x: (x.exp() + (-x).exp()) / 2),
    "erf": _in_f32(_erf),
    "polar": _polar,
    **{
        f"{op.__name__}.{other}": functools.partial(_remainder, op)
        for op in (torch.fmod, torch.remainder)
        for other in ("Tensor", "Scalar")
    },
    **dict.fromkeys(("pow.Tensor_Scalar", "pow.Tensor_Tensor", "pow.Scalar"), _pow),
    "arange": lambda end, **options: _arange(0, end, **options),
    "arange.start": _arange,
    "arange.start_step": _arange,
}
