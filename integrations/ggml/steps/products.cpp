// MUL_MAT and MUL_MAT_ID. Those that have one input are one call, with the steps that follow them.
#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

#include "coverage.hpp"
#include "ggml-impl.h"
#include "steps/steps.hpp"

namespace samebit::ggml {
namespace {

/// A tensor's rows, whatever the order and spacing of its three outer axes, as rows of one matrix.
class Input {
 public:
  explicit Input(const ggml_tensor& x) : x_(x) {
    for (int axis = 1; axis < GGML_MAX_DIMS; ++axis) {
      if (x.ne[axis] > 1) step_ = std::gcd(step_, x.nb[axis]);
    }
    if (step_ == 0) step_ = x.nb[0];
  }

  [[nodiscard]] Index row(Index i1, Index i2, Index i3) const {
    // Experts may share one input row.
    return static_cast<Index>((i1 % x_.ne[1] * x_.nb[1] + i2 * x_.nb[2] + i3 * x_.nb[3]) / step_);
  }

  [[nodiscard]] ConstView view() const {
    const DType dtype = element_type(x_.type).value();
    const auto elements = [&](std::size_t bytes) { return Index(bytes / size_of(dtype)); };
    const Index rows = row(x_.ne[1] - 1, x_.ne[2] - 1, x_.ne[3] - 1) + 1;
    return {x_.data, dtype, rows, x_.ne[0], elements(step_), elements(x_.nb[0])};
  }

  /// Whether the matrix is just the tensor's rows, in order.
  [[nodiscard]] bool is_plain() const {
    std::size_t expected = step_;
    for (int axis = 1; axis < GGML_MAX_DIMS; expected *= x_.ne[axis++]) {
      if (x_.ne[axis] > 1 && x_.nb[axis] != expected) return false;
    }
    return true;
  }

 private:
  const ggml_tensor& x_;
  std::size_t step_ = 0;  ///< Bytes from one row of the matrix to the next.
};

/// A product, with the nodes after it that its epilogue does.
struct Member {
  const ggml_tensor* product;
  const ggml_tensor* result = product;
  std::size_t nodes = 1;
  const ggml_tensor* addend = nullptr;  ///< A residual or a bias.
  const ggml_tensor* scales = nullptr;  ///< A router's weight for each row.
  const ggml_tensor* gate = nullptr;    ///< A gated MLP's other product.
  Activation activation = Activation::none;
};

View rows_of(const ggml_tensor& dense) {
  return {static_cast<float*>(dense.data), ggml_nrows(&dense), dense.ne[0]};
}

bool is_dense(const ggml_tensor& tensor) {
  return is_f32_rows(tensor) && ggml_is_contiguous(&tensor);
}

/// Whether the graph forbids rounding the input to int8, as quantized weights would.
bool keeps_floats(const ggml_tensor& product) {
  const ggml_prec least = ggml_prec_get_src(&product, 1);
  return ggml_is_quantized(product.src[0]->type) && least != GGML_PREC_UNDEFINED &&
         least < GGML_PREC_Q8;
}

bool can_join(const ggml_tensor& first, const ggml_tensor* other) {
  return other && other->op == first.op && other->src[1] == first.src[1] && is_product(*other) &&
         !keeps_floats(*other) && ggml_get_op_params_i32(other, 1) == GGML_HINT_NONE;
}

/// Weights that the graph computed are free after their product, so a later node may lie on them.
bool spares_weights(const ggml_tensor& result, const ggml_tensor& product) {
  return !overlap(result, *product.src[0]);
}

/// `next` is the place in `rest` of the node after `product`.
Member member_of(const ggml_tensor& product, const Rest& rest, std::size_t next) {
  const ggml_tensor* second = rest.at(next);
  const ggml_tensor* glu = rest.only_user(product, next + 1, GGML_OP_GLU);
  if (glu && glu_function(*glu) && is_dense(*glu) && can_join(product, second) &&
      rest.only_user(*second, next + 1, GGML_OP_GLU) && second->src[2] == product.src[2] &&
      ggml_are_same_shape(second->src[0], product.src[0]) && spares_weights(*glu, product) &&
      spares_weights(*glu, *second)) {
    return {.product = glu->src[1],
            .result = glu,
            .nodes = 3,
            .gate = glu->src[0],
            .activation = static_cast<Activation>(*glu_function(*glu))};
  }

  const bool routed = product.op == GGML_OP_MUL_MAT_ID;
  const ggml_tensor* user = rest.only_user(product, next, routed ? GGML_OP_MUL : GGML_OP_ADD);
  if (!user || !is_dense(*user) || !ggml_are_same_shape(user, &product)) return {&product};
  const ggml_tensor& other = *user->src[user->src[0] == &product ? 1 : 0];
  if (!is_dense(other) || !can_write(*user, other) || !spares_weights(*user, product))
    return {&product};
  const bool every_row = ggml_nrows(&other) == ggml_nrows(user);
  if (routed && other.ne[0] == 1 && every_row)
    return {.product = &product, .result = user, .nodes = 2, .scales = &other};
  if (!routed && other.ne[0] == user->ne[0] && (every_row || ggml_nrows(&other) == 1))
    return {.product = &product, .result = user, .nodes = 2, .addend = &other};
  return {&product};
}

/// Whether either writes memory that the other reads or writes.
bool interfere(const ggml_tensor& one, const ggml_tensor& other) {
  const auto reads = [](const ggml_tensor& reader, const ggml_tensor& written) {
    return std::ranges::any_of(reader.src, [&](auto* in) { return in && overlap(*in, written); });
  };
  return overlap(one, other) || reads(one, other) || reads(other, one);
}

/// Takes `first`, and the products soon after it that have its input, as attention's three do. They
/// are moved here, since to reorder ggml's own graph would spoil the memory plan that prompts and
/// generation share.
std::vector<Member> gather(const ggml_tensor& first, Rest& rest) {
  constexpr std::size_t kMostPassed = 4;
  std::vector<Member> members = {member_of(first, rest, 0)};
  std::vector<const ggml_tensor*> earlier = {&first};
  for (std::size_t i = 1; i < members[0].nodes; ++i) earlier.push_back(&rest.take());
  for (std::size_t place = 0; place <= kMostPassed && rest.at(place);) {
    const bool joins = can_join(first, rest.at(place));
    const Member member = joins ? member_of(*rest.at(place), rest, place + 1) : Member{nullptr};
    bool can_move = joins;
    for (std::size_t i = 0; i < member.nodes; ++i) {
      const auto hinders = [&](auto* node) { return interfere(*node, *rest.at(place + i)); };
      can_move = can_move && std::ranges::none_of(earlier, hinders);
    }
    for (std::size_t i = 0; i < member.nodes; ++i) earlier.push_back(rest.at(place + i));
    if (can_move) members.push_back(member);
    if (can_move) rest.take(place, member.nodes);
    place += can_move ? 0 : member.nodes;
  }
  return members;
}

/// Lists the rows for each matrix of `node`'s weights, and then those that have no expert.
void find_routes(const ggml_tensor& node, const Input& x, std::vector<Route>& routes) {
  const ggml_tensor& weights = *node.src[0];
  const Index matrices = weights.ne[2] * weights.ne[3];
  if (std::ssize(routes) <= matrices) routes.resize(matrices + 1);
  for (Route& route : routes) {
    route.x_rows.clear();
    route.y_rows.clear();
  }
  for (Index row = 0; row < ggml_nrows(&node); ++row) {
    const Index i1 = row % node.ne[1];
    const Index i2 = row / node.ne[1] % node.ne[2];
    const Index i3 = row / node.ne[1] / node.ne[2];
    const Index matrix =
        node.op == GGML_OP_MUL_MAT_ID
            ? *at<std::int32_t>(*node.src[2], i1, i2)
            : i2 / (node.ne[2] / weights.ne[2]) + i3 / (node.ne[3] / weights.ne[3]) * weights.ne[2];
    if (matrix >= matrices) {
      throw std::out_of_range("it asks for expert " + std::to_string(matrix) + " of " +
                              std::to_string(matrices));
    }
    Route& route = routes[matrix < 0 ? matrices : matrix];
    route.x_rows.push_back(x.row(i1, i2, i3));
    route.y_rows.push_back(row);
  }
}

void add_projections(const Member& member, const Input& x, std::vector<Route>& routes,
                     std::vector<Projection>& projections) {
  const ggml_tensor& weights = *member.product->src[0];
  const View y = rows_of(*member.result);
  const auto add = [&](Index matrix, std::optional<RowList> x_rows, std::optional<RowList> y_rows) {
    const Index i2 = matrix % weights.ne[2];
    const Index i3 = matrix / weights.ne[2];
    Epilogue epilogue;
    if (member.addend) epilogue.c = rows_of(*member.addend);
    if (member.scales) epilogue.gate = rows_of(*member.scales);
    projections.push_back({weights_of(weights, i2, i3), y, epilogue, x_rows, y_rows});
    if (!member.gate) return;
    epilogue = {.activation = member.activation, .gate = y};
    projections.push_back({weights_of(*member.gate->src[0], i2, i3), y, epilogue, x_rows, y_rows});
  };
  const Index matrices = weights.ne[2] * weights.ne[3];
  if (member.product->op == GGML_OP_MUL_MAT && matrices == 1 && x.is_plain()) return add(0, {}, {});
  find_routes(*member.product, x, routes);
  for (Index matrix = 0; matrix < matrices; ++matrix) {
    if (!routes[matrix].y_rows.empty()) add(matrix, routes[matrix].x_rows, routes[matrix].y_rows);
  }
  for (const Index row : routes[matrices].y_rows)
    std::fill_n(static_cast<float*>(y.data) + row * y.cols, y.cols, 0.0F);
}

/// Multiplies by the values of each projection's weights, which it decodes some rows at a time.
void multiply_in_floats(const ConstView& x, Workspace& workspace) {
  constexpr Index kRows = 256;
  float* const values = workspace.room(kRows * x.cols);
  for (const Projection& whole : workspace.projections) {
    for (Index first = 0; first < whole.y.cols; first += kRows) {
      Projection part = whole;
      const Index count = part.y.cols = std::min(kRows, whole.y.cols - first);
      part.y.data = static_cast<float*>(whole.y.data) + first;
      workspace.indices.resize(count);
      std::iota(workspace.indices.begin(), workspace.indices.end(), first);
      runtime().dequantize(whole.weights, {values, count, x.cols}, workspace.indices,
                           workspace.options);
      part.weights = runtime().borrow(
          Blocks{std::as_bytes(std::span(values, count * x.cols)), Format::f32, count, x.cols});
      runtime().linear(x, {part}, workspace.options);
    }
  }
}

void multiply(std::span<const Member> members, Workspace& workspace) {
  ggml_tensor source = *members[0].product->src[1];
  // A fused result may have been given the memory of the input, which was free by then.
  if (std::ranges::any_of(members, [&](auto& one) { return overlap(*one.result, source); })) {
    const ggml_tensor copy = placed(source, workspace.room(ggml_nelements(&source)));
    runtime().cast(view_of(source), view_of(copy), workspace.options);
    source = copy;
  }
  const Input x(source);
  workspace.projections.clear();
  if (workspace.routes.size() < members.size()) workspace.routes.resize(members.size());
  for (std::size_t i = 0; i < members.size(); ++i)
    add_projections(members[i], x, workspace.routes[i], workspace.projections);
  if (keeps_floats(*members[0].product)) return multiply_in_floats(x.view(), workspace);
  runtime().linear(x.view(), workspace.projections, workspace.options);
}

/// Whether `tensor` is attention's weights, in whatever arrangement.
bool is_masked_softmax(const ggml_tensor& tensor) {
  if (tensor.op == GGML_OP_SOFT_MAX) return tensor.src[1] != nullptr;
  return (ggml_op_is_empty(tensor.op) || tensor.op == GGML_OP_CONT) && tensor.src[0] &&
         is_masked_softmax(*tensor.src[0]);
}

}  // namespace

bool is_product(const ggml_tensor& node) {
  return (node.op == GGML_OP_MUL_MAT ||
          (node.op == GGML_OP_MUL_MAT_ID && is_on_host(*node.src[2]))) &&
         is_dense(node) && is_usable(*node.src[0]) && is_floats(*node.src[1]);
}

Step plan_products(const ggml_tensor& node, Rest& rest) {
  if (!is_product(node)) return {};
  // Its sums go through the keys in the order of the cache's cells.
  if (is_masked_softmax(*node.src[1])) report(node, " of a masked softmax");
  return [members = keeps_floats(node) ? std::vector<Member>{{&node}} : gather(node, rest)](
             Workspace& workspace) { multiply(members, workspace); };
}

}  // namespace samebit::ggml
