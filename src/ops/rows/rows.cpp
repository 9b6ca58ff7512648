#include "ops/rows/rows.hpp"

#include <cmath>

namespace samebit {
namespace {

using Kind = RowOperation::Kind;

RowOperation describe_rows(Kind kind, const ConstView& x, const View& y, const char* y_name) {
  RowOperation op = {};
  op.kind = kind;
  op.rows = x.rows;
  op.cols = x.cols;
  op.batch = batch_of(y);
  op.y_name = y_name;
  describe_view(y, {y_name}, op.batch, op.y);
  describe_view(x, {"x"}, op.batch, op.x);
  const Shape result = {x.rows, kind == Kind::sum ? 1 : x.cols};
  if (y.rows != result.rows || y.cols != result.cols)
    refuse(y_name, " is ", shape_of(y), ", but the result is ", result);
  return op;
}

Matrices describe_like_x(const RowOperation& op, const std::optional<ConstView>& view,
                         const char* name) {
  return describe_repeating(view, {name}, op.batch, {op.rows, op.cols}, "x's");
}

/// By its bits, since the calling thread may be treating subnormals as 0.
void check_positive(float value, const char* name) {
  if (Scalar::bits(value) - 1 >= 0x7F7FFFFF)
    refuse(name, " is ", value, ", but must be above 0, and finite");
}

}  // namespace

RowOperation describe_softmax(const ConstView& x, const View& y, const char* y_name) {
  return describe_rows(Kind::softmax, x, y, y_name);
}

RowOperation describe_sum(const ConstView& x, const std::optional<ConstView>& factor, const View& y,
                          const char* y_name) {
  RowOperation op = describe_rows(Kind::sum, x, y, y_name);
  op.factor = describe_like_x(op, factor, op.factor_name = "factor");
  return op;
}

RowOperation describe_norm(Kind kind, const ConstView& x, const View& y, const NormOptions& options,
                           const char* y_name) {
  RowOperation op = describe_rows(kind, x, y, y_name);
  op.factor = describe_like_x(op, options.weight, op.factor_name = "weight");
  op.extra = describe_like_x(op, options.bias, op.extra_name = "bias");
  op.eps = options.eps.value_or(kind == Kind::rms_norm ? 1e-6F : 1e-5F);
  if (!std::isfinite(op.eps) || Scalar::bits(op.eps) > 0x80000000)
    refuse("eps is ", op.eps, ", but must be 0 or more, and finite");
  return op;
}

RowOperation describe_rope(const ConstView& x, const IndexView& positions, const View& y,
                           const RopeOptions& options, const char* y_name) {
  RowOperation op = describe_rows(Kind::rope, x, y, y_name);
  name(options.pairing);  // Refuses an unknown one.
  op.rope = &options;
  op.dims = options.dims == 0 ? x.cols : options.dims;
  if (op.dims < 0 || op.dims % 2 != 0 || op.dims > std::min(x.cols, kMostRotated)) {
    refuse(op.dims, " of x's ", x.cols, " columns are to be rotated, but that must be an even ",
           "number, up to ", std::min(x.cols, kMostRotated));
  }
  op.positions = describe_strided(positions, {"positions"}, op.batch);
  if (positions.rows != 1 || (positions.cols != x.rows && positions.cols != 1))
    refuse("positions is ", shape_of(positions), ", but must be ", Shape{1, x.rows}, " or [1, 1]");
  op.factor_name = "factors";
  if (options.factors) {
    op.factor = describe_matrix(*options.factors, {"factors"});
    if (options.factors->rows != 1 || options.factors->cols != op.dims / 2)
      refuse("factors is ", shape_of(*options.factors), ", but must be ", Shape{1, op.dims / 2});
  }
  check_positive(options.base, "base");
  check_positive(options.scale, "scale");
  check_positive(options.amplitude, "amplitude");
  if (const auto& yarn = options.yarn) {
    if (yarn->original_context < 1)
      refuse("original_context is ", yarn->original_context, ", but must be 1 or more");
    if (options.base <= 1) refuse("base is ", options.base, ", but YaRN needs one above 1");
    check_positive(yarn->beta_fast, "beta_fast");
    check_positive(yarn->beta_slow, "beta_slow");
  }
  return op;
}

RowOperation describe_elementwise(Function function, const ConstView& x, const View& y,
                                  const ElementwiseOptions& options, const char* y_name) {
  RowOperation op = describe_rows(Kind::elementwise, x, y, y_name);
  const std::string_view function_name = name(op.function = function);
  if (options.exponent.has_value() != (function == Function::pow))
    refuse(function_name, options.exponent ? " takes no exponent" : " needs an exponent");
  op.factor = describe_like_x(op, options.gate, op.factor_name = "gate");
  op.extra = describe_like_x(op, options.exponent, op.extra_name = "exponent");
  return op;
}

}  // namespace samebit
