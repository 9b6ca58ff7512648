#include "ops/matmul/describe.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace samebit {
namespace {

/// By its bits, since the calling thread may be treating subnormals as 0.
bool is_zero(float value) { return Scalar::bits(value) << 1 == 0; }

/// Completes a problem whose factors and output are in place.
[[gnu::always_inline]] inline void describe_epilogue(const Epilogue& epilogue, const Shape& output,
                                                     const Name& place, Problem& problem) {
  problem.alpha = epilogue.alpha;
  problem.beta = epilogue.beta.value_or(epilogue.c ? 1 : 0);
  problem.activation = epilogue.activation;
  if (problem.activation != Activation::none) name(problem.activation);  // Refuses an unknown one.
  if (!epilogue.c && !is_zero(problem.beta)) {
    refuse(place.with("beta"), " is ", problem.beta, ", but there is no c");
  }
  const auto describe = [&](const std::optional<ConstView>& view, const char* field)
      __attribute__((always_inline)) {
    return describe_repeating(view, place.with(field), problem.batch, output, "the output's");
  };
  new (&problem.bias) Matrices(describe(epilogue.bias, "bias"));
  new (&problem.c) Matrices(describe(epilogue.c, "c"));
  new (&problem.gate) Matrices(describe(epilogue.gate, "gate"));
  if (is_zero(problem.beta)) problem.c.used = false;
  if (is_zero(problem.alpha) || problem.k == 0) {
    problem.k = 0;
    problem.a.used = problem.b.used = false;
    problem.weights = nullptr;
  }
}

std::array<Matrices*, 5> row_operands(Problem& problem) {
  return {&problem.a, &problem.d, &problem.bias, &problem.c, &problem.gate};
}

/// Products along `axis` that share b, and whose rows follow on, are one product with more rows.
void fold_into_rows(Problem& problem, int axis) {
  if (problem.batch[axis] == 1 || problem.b.batch[axis] != 0) return;
  for (const Matrices* operand : row_operands(problem)) {
    const Index step = operand->batch[axis];
    if (operand->indirect && step != 0) return;
    if (problem.m > 1 && step != problem.m * operand->first.row_stride) return;
  }
  for (Matrices* operand : row_operands(problem)) {
    if (problem.m == 1) operand->first.row_stride = operand->batch[axis];
    operand->batch[axis] = 0;
  }
  problem.m *= std::exchange(problem.batch[axis], 1);
}

/// Moves the batch's axes one place towards the last, along which tiles can walk.
void shift_batch(Problem& problem) {
  const auto shift = [](BatchIndex& axes) { axes = {axes[2], axes[0], axes[1]}; };
  shift(problem.batch);
  shift(problem.b.batch);
  for (Matrices* operand : row_operands(problem)) shift(operand->batch);
}

}  // namespace

Problem describe_product(const ConstView& a, const ConstView& b, const View& d,
                         const Epilogue& epilogue, const Name& output) {
  Problem problem;
  problem.m = a.rows;
  problem.n = b.cols;
  problem.k = a.cols;
  problem.batch = batch_of(d);
  problem.weights = nullptr;
  problem.a_rows = problem.d_rows = nullptr;
  problem.shares_input = problem.gated_by_previous = problem.projects = false;
  problem.d_name = output.field;
  describe_view(d, output, problem.batch, problem.d);
  describe_view(a, output.with("a"), problem.batch, problem.a);
  describe_view(b, output.with("b"), problem.batch, problem.b);
  if (a.cols != b.rows) {
    refuse(output.with("a"), " is ", shape_of(a), " and b is ", shape_of(b),
           ", but a's columns must match b's rows");
  }
  if (d.rows != problem.m || d.cols != problem.n) {
    refuse(output, " is ", shape_of(d), ", but the product is ", Shape{problem.m, problem.n});
  }
  describe_epilogue(epilogue, shape_of(d), output, problem);
  return problem;
}

Problem describe_projection(const ConstView& x, const WeightMatrix& weights, const View& y,
                            const Epilogue& epilogue, const std::optional<RowList>& x_rows,
                            const std::optional<RowList>& y_rows, const Name& output) {
  Problem problem;
  problem.weights = &weights;
  problem.m = x_rows ? std::ssize(*x_rows) : x.rows;
  problem.n = weights.n;
  problem.k = weights.k;
  problem.batch = kNoBatch;
  problem.a = describe_matrix(x, {"x"});
  problem.b = weights.memory();
  problem.d = describe_matrix(y, output);
  problem.a_rows = x_rows ? x_rows->data() : nullptr;
  problem.d_rows = y_rows ? y_rows->data() : nullptr;
  problem.shares_input = problem.gated_by_previous = false;
  problem.projects = true;
  problem.d_name = output.field;
  if (x.cols != problem.k) {
    refuse("x is ", shape_of(x), " and ", output.with("weights"), " are ",
           Shape{problem.n, problem.k}, ", but their columns must match");
  }
  if (y_rows && std::ssize(*y_rows) != problem.m) {
    refuse(output.with("y_rows"), " has ", y_rows->size(), " rows, but the product has ",
           problem.m);
  }
  if ((!y_rows && y.rows != problem.m) || y.cols != problem.n) {
    refuse(output, " is ", shape_of(y), ", but the product is ", Shape{problem.m, problem.n});
  }
  if (const auto dtype = weights.format->dtype; dtype && !weights.packed) {
    // Borrowed floats are just a matrix.
    const ConstView rows(weights.data, *dtype, problem.n, problem.k, problem.k);
    problem.b = describe_matrix(rows.t(), output.with("weights"));
    problem.weights = nullptr;
  }
  describe_epilogue(epilogue, shape_of(y), output, problem);
  return problem;
}

bool same_rows(const std::optional<RowList>& one, const std::optional<RowList>& other) {
  if (!one || !other) return !one && !other;
  if (one->size() != other->size()) return false;
  // Every task asks again, so the cost must not grow with the lists.
  constexpr std::size_t kMostCompared = 4096;
  return one->data() == other->data() ||
         (one->size() <= kMostCompared && std::ranges::equal(*one, *other));
}

bool is_gated_by(const Projection& one, const Projection& previous) {
  if (!one.epilogue.gate) return false;
  const auto layout = [](const ConstView& view) {
    return std::tuple(view.data, view.dtype, view.rows, view.cols, view.tensor,
                      view.rows > 1 ? view.row_stride : 0, view.cols > 1 ? view.col_stride : 0);
  };
  return layout(*one.epilogue.gate) == layout(previous.y) && one.y.rows == previous.y.rows &&
         one.y.cols == previous.y.cols && same_rows(one.x_rows, previous.x_rows) &&
         same_rows(one.y_rows, previous.y_rows);
}

void simplify(Problem& problem) {
  if (problem.empty()) return;
  if (problem.items() > 1) {
    // Twice, since folding one axis may line up another that came before it.
    for (const int axis : {2, 1, 0, 1, 2}) fold_into_rows(problem, axis);
    for (int i = 0; i < 2 && problem.batch[2] == 1; ++i) shift_batch(problem);
  }
  // Vectors run along n, so it should be the contiguous side of the output, and not too short.
  constexpr Index kShort = 8;
  const Matrix& d = problem.d.first;
  const bool column_major = d.row_stride == static_cast<Index>(size_of(d.dtype));
  if (problem.n < kShort ? problem.m > problem.n : column_major && problem.m >= kShort)
    problem.transpose();
}

}  // namespace samebit
