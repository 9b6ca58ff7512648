// The operations along rows, as docs/numerics-layers.md defines them. A thread writes only values
// that it alone has read, so the output may be an input.
#pragma once

#include "core/functions.hpp"
#include "gpu/kernels/along.hpp"

namespace samebit::gpu::kernels {

using DeviceMath = Functions<DeviceScalar>;

/// The sum of `(x - mean) * factor`, or of `(x - mean)^2`. A lane is a strand.
SAMEBIT_FN float row_sum(Plane x, float mean, Plane factor, bool squares, Index cols, int lane) {
  float strand = 0;
  SAMEBIT_ROLLED
  for (Index i = lane; i < cols; i += kWarp) {
    const float value = value_at(x, i) - mean;
    strand = fused(value, squares ? value : factor.data ? value_at(factor, i) : 1, strand);
  }
  SAMEBIT_UNROLLED
  for (int step = kWarp / 2; step > 0; step /= 2)
    strand = strand + float_of(shuffle(bits_of(strand), lane ^ step));
  return strand;
}

/// Sums and norms. A warp takes a row.
SAMEBIT_FN void sum_rows(const SAMEBIT_ARGUMENT RowArguments& op, uint32_t group, int worker) {
  const Stretch at = warps_stretch(op.cut, group, worker);
  if (at.number >= op.cut.end) return;
  const int lane = worker % kWarp;
  const Plane x = row_of(op.x, at);
  const Plane y = row_of(op.y, at);
  const Plane factor = row_of(op.factor, at);
  if (!op.normalizes) {
    const float sum = row_sum(x, 0, factor, false, op.cols, lane);
    if (lane == 0) store_value(y, 0, sum);
    return;
  }
  const auto count = static_cast<float>(op.cols);
  const float mean = op.centres ? row_sum(x, 0, Plane{}, false, op.cols, lane) / count : 0;
  const float scale = 1 / square_root(row_sum(x, mean, x, true, op.cols, lane) / count + op.eps);
  const Plane bias = row_of(op.extra, at);
  SAMEBIT_ROLLED
  for (Index i = lane; i < op.cols; i += kWarp) {
    const float value = (value_at(x, i) - mean) * scale * (factor.data ? value_at(factor, i) : 1);
    store_value(y, i, bias.data ? value + value_at(bias, i) : value);
  }
}

/// A group takes a row.
SAMEBIT_FN void softmax(const SAMEBIT_ARGUMENT RowArguments& op, SAMEBIT_GROUP Tally& tally,
                        uint32_t group, int worker) {
  const Stretch at = stretch_at(op.cut, group);
  const Plane x = row_of(op.x, at);
  const Plane y = row_of(op.y, at);
  const float top = top_score(tally, x, op.cols, worker);
  uint64_t units = 0;
  SAMEBIT_ROLLED
  for (Index i = worker; i < op.cols; i += kThreads)
    units += nearest_whole(exponential<DeviceScalar>(value_at(x, i), top) * kUnits);
  // Under a top that is NaN, this is 0, and so is each exponential.
  const float total = from_units(group_sum(tally, units, worker));
  SAMEBIT_ROLLED
  for (Index i = worker; i < op.cols; i += kThreads) {
    const float e = exponential<DeviceScalar>(value_at(x, i), top);
    store_value(y, i, bits_of(top) == kHiddenBits ? 0 : e / total);
  }
}

/// A warp takes a row.
SAMEBIT_FN void rope(const SAMEBIT_ARGUMENT RowArguments& op, uint32_t group, int worker) {
  const Stretch at = warps_stretch(op.cut, group, worker);
  if (at.number >= op.cut.end) return;
  const Plane x = row_of(op.x, at);
  const Plane y = row_of(op.y, at);
  const Plane factors = row_of(op.factor, at);
  const Ramp ramp = {op.ramp.scale, op.ramp.amplitude, op.ramp.low, op.ramp.span};
  const auto position =
      static_cast<float>(load<Index>(address_of(plane_of(op.positions, at.item), 0, at.row)));
  SAMEBIT_ROLLED
  for (int i = worker % kWarp; i < op.dims / 2; i += kWarp) {
    float frequency =
        DeviceMath::pow(op.base, static_cast<float>(-2 * i) / static_cast<float>(op.dims));
    if (factors.data) frequency = frequency / value_at(factors, i);
    const float angle = less_whole_turns<DeviceScalar>(position * stretched(ramp, frequency, i));
    const float cosine = DeviceMath::cos(angle) * ramp.amplitude;
    const float sine = DeviceMath::sin(angle) * ramp.amplitude;
    const int first = op.pairing == Pairing::halves ? i : 2 * i;
    const int second = op.pairing == Pairing::halves ? i + op.dims / 2 : 2 * i + 1;
    const float a = value_at(x, first);
    const float b = value_at(x, second);
    store_value(y, first, fused(a, cosine, -(b * sine)));
    store_value(y, second, fused(b, cosine, a * sine));
  }
  SAMEBIT_ROLLED
  for (Index i = op.dims + worker % kWarp; i < op.cols; i += kWarp)
    store_value(y, i, value_at(x, i));
}

SAMEBIT_FN float value_of(Function function, float x, float exponent) {
  if (function == Function::exp) return DeviceMath::exp(x);
  if (function == Function::log) return DeviceMath::log(x);
  if (function == Function::tanh) return DeviceMath::tanh(x);
  if (function == Function::sigmoid) return DeviceMath::sigmoid(x);
  if (function == Function::sin) return DeviceMath::sin(less_whole_turns<DeviceScalar>(x));
  if (function == Function::cos) return DeviceMath::cos(less_whole_turns<DeviceScalar>(x));
  if (function == Function::pow) return DeviceMath::pow(x, exponent);
  float value[1] = {x};
  Activations<DeviceScalar>::apply(static_cast<Activation>(function), value);
  return value[0];
}

/// A thread takes four neighbours.
SAMEBIT_FN void elementwise(const SAMEBIT_ARGUMENT RowArguments& op, uint32_t group, int worker) {
  const Stretch at = warps_stretch(op.cut, group, worker);
  const Index col = at.across * kMappedCols + worker % kWarp * 4;
  if (at.number >= op.cut.end || col >= op.cols) return;
  const int count = at_most(op.cols - col, 4);
  Floats<4> values = values_at(row_of(op.x, at), col, count);
  const Floats<4> exponents = values_at(row_of(op.extra, at), col, op.extra.data ? count : 0);
  const Floats<4> gates = values_at(row_of(op.factor, at), col, op.factor.data ? count : 0);
  SAMEBIT_UNROLLED
  for (int i = 0; i < 4; ++i) {
    values.at[i] = value_of(op.function, values.at[i], exponents.at[i]);
    if (op.factor.data) values.at[i] = values.at[i] * gates.at[i];
  }
  store_run(row_of(op.y, at), 0, col, count, values);
}

}  // namespace samebit::gpu::kernels
