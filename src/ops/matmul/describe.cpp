#include "ops/matmul/describe.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace samebit {
namespace {

/// By its bits, since the calling thread may be treating subnormals as 0.
bool is_zero(float value) { return Scalar::bits(value) << 1 == 0; }

[[gnu::always_inline]] inline void describe_addend(const std::optional<ConstView>& view,
                                                   const Name& name, const Shape& output,
                                                   const BatchIndex& batch, Matrices& operand) {
  if (!view) {
    // Field by field, since g++ clears the whole with a string instruction that is slow to start.
    operand.first = {};
    operand.batch = {};
    operand.low = operand.high = 0;
    operand.element = 0;
    operand.indirect = operand.used = false;
    operand.storage = nullptr;
    return;
  }
  describe_view(*view, name, batch, operand);
  if ((view->rows != 1 && view->rows != output.rows) ||
      (view->cols != 1 && view->cols != output.cols)) {
    refuse(name, " is ", shape_of(*view), ", but must match the output's ", output,
           ", or be 1 along an axis");
  }
}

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
  describe_addend(epilogue.bias, place.with("bias"), output, problem.batch, problem.bias);
  describe_addend(epilogue.c, place.with("c"), output, problem.batch, problem.c);
  describe_addend(epilogue.gate, place.with("gate"), output, problem.batch, problem.gate);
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
  problem.shares_input = problem.projects = false;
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
  problem.shares_input = false;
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

bool same_rows(const Projection& one, const Projection& other) {
  if (!one.x_rows || !other.x_rows) return !one.x_rows && !other.x_rows;
  if (one.x_rows->size() != other.x_rows->size()) return false;
  // Every task asks again, so the cost must not grow with the lists.
  constexpr std::size_t kMostCompared = 4096;
  return one.x_rows->data() == other.x_rows->data() ||
         (one.x_rows->size() <= kMostCompared && std::ranges::equal(*one.x_rows, *other.x_rows));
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
