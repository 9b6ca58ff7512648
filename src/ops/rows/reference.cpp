// The operations along rows as docs/numerics-layers.md defines them, plainly written. Every other
// lane is tested against it.
#include "ops/rows/reference.hpp"

#include "core/functions.hpp"
#include "ops/rows/rotation.hpp"
#include "ops/rows/softmax.hpp"

namespace samebit::reference {
namespace {

using Math = Functions<Scalar>;

struct OneRow {
  const RowOperation& op;
  const BatchIndex& item;
  Index row;
  Matrix xs = op.x.at(item);
  Matrix ys = op.y.at(item);
  Matrix factors = op.factor.at(item);
  Matrix extras = op.extra.at(item);

  [[nodiscard]] float x(Index i) const { return load(xs, row, i); }
  [[nodiscard]] float factor(Index i) const { return factors.data ? load(factors, row, i) : 1; }
  void set(Index i, float value) const { store(ys, row, i, value); }

  template <class A, class B>
  [[nodiscard]] float sum(const A& a, const B& b) const {
    std::array<float, kStrands> strands = {};
    for (Index i = 0; i < op.cols; ++i)
      strands[i % kStrands] = std::fma(a(i), b(i), strands[i % kStrands]);
    return join_strands(strands);
  }

  void softmax() const {
    float top = kHidden;
    for (Index i = 0; i < op.cols; ++i) top = greater_score(top, x(i));
    Index units = 0;
    for (Index i = 0; i < op.cols; ++i) units += nearest(exponential(x(i), top) * kUnits);
    for (Index i = 0; i < op.cols; ++i) {
      set(i, top == kHidden    ? 0
             : std::isnan(top) ? top
                               : exponential(x(i), top) / from_units(units));
    }
  }

  void norm() const {
    float mean = 0;
    if (op.kind == RowOperation::Kind::layer_norm) {
      mean = sum([&](Index i) { return x(i); }, [](Index) { return 1.0F; }) /
             static_cast<float>(op.cols);
    }
    const auto centred = [&](Index i) { return x(i) - mean; };
    const float scale = norm_factor(sum(centred, centred), op);
    for (Index i = 0; i < op.cols; ++i) {
      const float value = centred(i) * scale * factor(i);
      set(i, extras.data ? value + load(extras, row, i) : value);
    }
  }

  void rope() const {
    const Rotation rotation(op, [](float base, float* exponents, Index count) {
      for (Index i = 0; i < count; ++i) exponents[i] = Math::pow(base, exponents[i]);
    });
    const auto position = static_cast<float>(read<Index>(address(op.positions.at(item), 0, row)));
    const bool halves = op.rope->pairing == Pairing::halves;
    for (Index i = 0; i < op.dims / 2; ++i) {
      const float angle = reduce_angle(position * rotation.frequencies[i]);
      const float cos = Math::cos(angle) * rotation.amplitude;
      const float sin = Math::sin(angle) * rotation.amplitude;
      const Index first = halves ? i : 2 * i;
      const Index second = halves ? i + op.dims / 2 : 2 * i + 1;
      const float a = x(first);
      const float b = x(second);
      set(first, std::fma(a, cos, -(b * sin)));
      set(second, std::fma(b, cos, a * sin));
    }
    for (Index i = op.dims; i < op.cols; ++i) set(i, x(i));
  }

  [[nodiscard]] float function(Index i) const {
    float value[1] = {x(i)};
    // clang-format off
    switch (op.function) {
      case Function::exp: return Math::exp(*value);
      case Function::log: return Math::log(*value);
      case Function::tanh: return Math::tanh(*value);
      case Function::sigmoid: return Math::sigmoid(*value);
      case Function::sin: return Math::sin(reduce_angle(*value));
      case Function::cos: return Math::cos(reduce_angle(*value));
      case Function::pow: return Math::pow(*value, load(extras, row, i));
      default: Activations<Scalar>::apply(static_cast<Activation>(op.function), value);
    }
    // clang-format on
    return *value;
  }
};

}  // namespace

void compute_row(const RowOperation& op, const BatchIndex& item, Index row) {
  const OneRow one = {op, item, row};
  switch (op.kind) {
    case RowOperation::Kind::softmax:
      return one.softmax();
    case RowOperation::Kind::sum:
      return one.set(
          0, one.sum([&](Index i) { return one.x(i); }, [&](Index i) { return one.factor(i); }));
    case RowOperation::Kind::rms_norm:
    case RowOperation::Kind::layer_norm:
      return one.norm();
    case RowOperation::Kind::rope:
      return one.rope();
    case RowOperation::Kind::elementwise:
      for (Index i = 0; i < op.cols; ++i) one.set(i, one.function(i) * one.factor(i));
  }
}

}  // namespace samebit::reference
