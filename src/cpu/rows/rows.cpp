// The operations along rows. Kernels take contiguous f32, so any other operand goes through a
// buffer, a span of columns at a time.
#include "cpu/rows/rows.hpp"

#include "cpu/rows/table.hpp"
#include "ops/rows/reference.hpp"
#include "ops/rows/rotation.hpp"
#include "ops/rows/softmax.hpp"

namespace samebit::cpu {
namespace {

using Kind = RowOperation::Kind;

constexpr Index kSpan = 2048;
static_assert(kSpan % kStrands == 0 && kSpan >= kMostRotated);

bool is_plain(const Matrix& matrix) { return matrix.dtype == DType::f32 && matrix.col_stride == 4; }

/// One task's way to compute rows.
class Rows {
 public:
  Rows(const Lane& lane, const RowOperation& op)
      : lane_(lane), kernels_(lane.tiles->rows()), op_(op) {}

  void go_to(const BatchIndex& item) {
    x_ = op_.x.at(item);
    y_ = op_.y.at(item);
    factor_ = op_.factor.at(item);
    extra_ = op_.extra.at(item);
  }

  /// To the next matrix along an axis. Neither `x` nor `y` may be a list of pointers.
  void step_along(int axis) {
    x_.data += op_.x.batch[axis];
    y_.data += op_.y.batch[axis];
  }

  /// Only an elementwise operation may take a part of a row, and then one span at most.
  void compute(Index row, Index first, Index count) {
    row_ = row;
    if (op_.kind == Kind::softmax) return softmax();
    if (op_.kind == Kind::elementwise) return map(op_.function, first, count, true);
    if (op_.kind == Kind::sum) return store(y_, row, 0, sum());
    norm();
  }

  void rotate(Index row, const float* cos, const float* sin) {
    row_ = row;
    write(0, op_.dims, [&](float* y) {
      kernels_.rotate(op_.rope->pairing, read(x_, 0, op_.dims, 0), cos, sin, y, op_.dims);
    });
    for (Index first = op_.dims; first < op_.cols; first += kSpan)
      map(Function::none, first, std::min(kSpan, op_.cols - first), false);
  }

 private:
  template <class Body>
  void for_each_span(const Body& body) const {
    for (Index first = 0; first < op_.cols; first += kSpan)
      body(first, std::min(kSpan, op_.cols - first));
  }

  /// Null for an operand that is absent.
  const float* read(const Matrix& matrix, Index first, Index count, int buffer) {
    if (!matrix.data) return nullptr;
    if (is_plain(matrix)) return reinterpret_cast<const float*>(address(matrix, row_, first));
    // A row of one span is read twice or more, and a weight for every row.
    const Matrix source = from(matrix, row_, first);
    Buffer& to = buffers_[buffer];
    if (to.source != source.data || to.count != count)
      lane_.widen(source, 1, count, {to.values.data(), 0, kPanel});
    to.source = source.data;
    to.count = count;
    return to.values.data();
  }

  template <class Fill>
  void write(Index first, Index count, const Fill& fill) {
    if (is_plain(y_)) return fill(reinterpret_cast<float*>(address(y_, row_, first)));
    fill(results_.data());
    lane_.finish({results_.data(), 0, kPanel}, {row_, 1, first, count}, plain_output(y_));
  }

  void map(Function function, Index first, Index count, bool with_operands) {
    write(first, count, [&](float* y) {
      kernels_.map(function, read(x_, first, count, 0),
                   with_operands ? read(extra_, first, count, 2) : nullptr,
                   with_operands ? read(factor_, first, count, 1) : nullptr, y, count);
    });
  }

  float sum() {
    std::array<float, kStrands> strands = {};
    for_each_span([&](Index first, Index count) {
      kernels_.add_products(read(x_, first, count, 0),
                            op_.kind == Kind::sum ? read(factor_, first, count, 1) : nullptr, count,
                            strands.data());
    });
    return join_strands(strands);
  }

  void norm() {
    const float mean = op_.kind == Kind::layer_norm ? sum() / static_cast<float>(op_.cols) : 0;
    std::array<float, kStrands> strands = {};
    for_each_span([&](Index first, Index count) {
      kernels_.add_squares(read(x_, first, count, 0), mean, count, strands.data());
    });
    const float scale = norm_factor(join_strands(strands), op_);
    for_each_span([&](Index first, Index count) {
      write(first, count, [&](float* y) {
        kernels_.normalize(read(x_, first, count, 0), mean, scale, read(factor_, first, count, 1),
                           read(extra_, first, count, 2), y, count);
      });
    });
  }

  void softmax() {
    float top = kHidden;
    for_each_span([&](Index first, Index count) {
      top = greater_score(top, kernels_.greatest(read(x_, first, count, 0), count));
    });
    if (!std::isfinite(top)) {
      for (Index col = 0; col < op_.cols; ++col) store(y_, row_, col, top == kHidden ? 0 : top);
      return;
    }
    // The exponentials wait for their total where the results will be, if they all fit there.
    const bool kept = is_plain(y_) || op_.cols <= kSpan;
    const auto exponentials = [&](Index first, Index count, Totals& totals) {
      float* e =
          is_plain(y_) ? reinterpret_cast<float*>(address(y_, row_, first)) : results_.data();
      kernels_.exponentials(read(x_, first, count, 0), 1, top, nullptr, e, count, 0, totals);
    };
    Totals totals;
    for_each_span([&](Index first, Index count) { exponentials(first, count, totals); });
    const float total = from_units(totals.units);
    for_each_span([&](Index first, Index count) {
      if (!kept) exponentials(first, count, totals);
      write(first, count, [&](float* y) { kernels_.divide(y, total, y, count); });
    });
  }

  /// Each is for one operand, and the memory that it came from is not read again once written.
  struct Buffer {
    alignas(64) std::array<float, kSpan> values;
    const std::byte* source = nullptr;
    Index count = 0;
  };

  const Lane& lane_;
  const RowKernels& kernels_;
  const RowOperation& op_;
  Matrix x_ = {};
  Matrix y_ = {};
  Matrix factor_ = {};
  Matrix extra_ = {};
  Index row_ = 0;
  std::array<Buffer, 3> buffers_;
  alignas(64) std::array<float, kSpan> results_;
};

/// The cosines and sines of one position at a time, as RowKernels::rotate takes them.
class Angles {
 public:
  Angles(const RowKernels& kernels, const RowOperation& op)
      : kernels_(kernels), op_(op), rotation_(op, [&](float base, float* exponents, Index count) {
          std::fill_n(cos.data(), count, base);
          kernels.map(Function::pow, cos.data(), exponents, nullptr, exponents, count);
        }) {}

  void turn_to(Index position) {
    if (std::exchange(position_, position) == position) return;
    const Index pairs = op_.dims / 2;
    const float amplitude = rotation_.amplitude;
    std::array<std::array<float, kMostRotated / 2>, 2> each;
    for (Index i = 0; i < pairs; ++i)
      each[1][i] = static_cast<float>(position) * rotation_.frequencies[i];
    kernels_.map(Function::cos, each[1].data(), nullptr, nullptr, each[0].data(), pairs);
    kernels_.map(Function::sin, each[1].data(), nullptr, nullptr, each[1].data(), pairs);
    if (op_.rope->pairing == Pairing::halves) {
      for (Index i = 0; i < pairs; ++i)
        cos[i] = each[0][i] * amplitude, sin[i] = each[1][i] * amplitude;
      return;
    }
    for (Index i = 0; i < pairs; ++i) {
      cos[2 * i] = cos[2 * i + 1] = each[0][i] * amplitude;
      sin[2 * i] = -(sin[2 * i + 1] = each[1][i] * amplitude);
    }
  }

  alignas(64) std::array<float, kMostRotated> cos;
  alignas(64) std::array<float, kMostRotated> sin;

 private:
  const RowKernels& kernels_;
  const RowOperation& op_;
  Rotation rotation_;
  std::optional<Index> position_;
};

/// Steps from `first` up to `end`. They go through a row of every matrix before the next row, since
/// heads share their angles.
void rotate_rows(const Lane& lane, const RowOperation& op, Index first, Index end) {
  Rows rows(lane, op);
  Angles angles(lane.tiles->rows(), op);
  const Index items = items_in(op.batch);
  Index row = first / items;
  BatchIndex item = item_in(op.batch, first % items);
  const int last = last_axis(op.batch);
  const bool steps = op.positions.batch[last] == 0 && !op.x.indirect && !op.y.indirect;
  for (Index i = first; i < end; ++i) {
    angles.turn_to(read<Index>(address(op.positions.at(item), 0, row)));
    rows.go_to(item);
    rows.rotate(row, angles.cos.data(), angles.sin.data());
    for (; steps && i + 1 < end && item[last] + 1 < op.batch[last]; ++i, ++item[last]) {
      rows.step_along(last);
      rows.rotate(row, angles.cos.data(), angles.sin.data());
    }
    int axis = 2;
    for (; axis >= 0 && ++item[axis] == op.batch[axis]; --axis) item[axis] = 0;
    row += axis < 0;
  }
}

/// Short rows that follow on in every operand are one long one, to an elementwise operation.
RowOperation with_rows_joined(RowOperation op) {
  const auto follows_on = [&](const Matrices& one) {
    return !one.used || one.first.row_stride == op.cols * one.first.col_stride;
  };
  if (op.kind == Kind::elementwise && follows_on(op.y) && follows_on(op.x) &&
      follows_on(op.factor) && follows_on(op.extra)) {
    op.cols *= std::exchange(op.rows, 1);
  }
  return op;
}

}  // namespace

void run(const Context& context, const RowOperation& given) {
  const RowOperation op = with_rows_joined(given);
  const Lane& lane = context.lane;
  const Index spans = op.kind == Kind::elementwise && lane.tiles ? ceil_div(op.cols, kSpan) : 1;
  const Index rows = items_in(op.batch) * op.rows;
  const Index steps = rows * spans;
  // Rough nanoseconds for each element.
  const bool heavy = op.kind == Kind::softmax || op.function > Function::relu;
  const double cost = !lane.tiles ? 10 : heavy ? 0.4 : 0.1;
  const Index tasks = std::min(steps, context.tasks_for(static_cast<double>(rows) *
                                                        static_cast<double>(op.cols + 64) * cost));
  context.run(tasks, true, [&](Index task, int /*worker*/) {
    Index step = share(steps, tasks, task);
    const Index end = share(steps, tasks, task + 1);
    if (!lane.tiles) {
      for (; step < end; ++step)
        reference::compute_row(op, item_in(op.batch, step / op.rows), step % op.rows);
      return;
    }
    if (op.kind == Kind::rope) return rotate_rows(lane, op, step, end);
    Rows computer(lane, op);
    for (Index item = step / spans / op.rows; step < end; ++item) {
      computer.go_to(item_in(op.batch, item));
      for (Index row = step / spans % op.rows, span = step % spans; row < op.rows;
           ++row, span = 0) {
        for (; span < spans && step < end; ++span, ++step)
          computer.compute(row, span * kSpan, std::min(kSpan, op.cols - span * kSpan));
        if (step == end) break;
      }
    }
  });
}

}  // namespace samebit::cpu
