// The steps that replace ggml's nodes. A step may stand for several nodes, and then has the bits of
// computing them one by one: whether they are fused can depend on the batch.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "team.hpp"
#include "tensors.hpp"

namespace samebit::ggml {

/// The nodes that need work and have no step yet, in order.
class Rest {
 public:
  explicit Rest(const ggml_cgraph& graph);

  /// Null past the end.
  [[nodiscard]] const ggml_tensor* at(std::size_t place) const;
  /// The node at `place`, if it does `op` on `node`, and nothing else reads that. Otherwise null.
  [[nodiscard]] const ggml_tensor* only_user(const ggml_tensor& node, std::size_t place,
                                             ggml_op op) const;
  /// Removes `count` nodes from `place` on, and returns the first.
  ggml_tensor& take(std::size_t place = 0, std::size_t count = 1);

 private:
  const ggml_cgraph& graph_;
  std::deque<ggml_tensor*> nodes_;
};

/// The keys that one stream's queries may see.
struct Reach {
  Index first = 0;
  Index end = 0;
  bool needs_mask = true;  ///< Otherwise the next two say all that it does.
  bool causal = false;
  std::optional<Index> window = std::nullopt;
};

/// The rows that one matrix of a stack takes, and those that it writes.
struct Route {
  std::vector<Index> x_rows;
  std::vector<Index> y_rows;
};

/// What steps work with. It keeps their lists, to reuse the memory.
struct Workspace {
  explicit Workspace(Executor& executor) : options{.executor = &executor} {}

  /// Room that lasts until the next call.
  float* room(Index count);

  /// Calls `body(first, end)` on parts of `count` things that each take about `nanoseconds`.
  void share(Index count, Index nanoseconds, const std::function<void(Index, Index)>& body) const;

  /// Calls `body(i1, i2, i3)` for each row of `shape`, which takes about `nanoseconds`.
  template <class Body>
  void for_each_row(const ggml_tensor& shape, Index nanoseconds, const Body& body) const {
    share(ggml_nrows(&shape), nanoseconds, [&](Index first, Index end) {
      for (Index row = first; row < end; ++row)
        body(row % shape.ne[1], row / shape.ne[1] % shape.ne[2], row / shape.ne[1] / shape.ne[2]);
    });
  }

  CallOptions options;
  std::vector<Projection> projections;
  std::deque<std::vector<Route>> routes;  ///< For each product of a call, and each of its matrices.
  std::vector<Index> indices;
  /// For each mask and stream, while one graph is computed. Layers share their masks.
  std::map<std::pair<const ggml_tensor*, Index>, Reach> reaches;

 private:
  std::vector<float> room_;
};

using Step = std::function<void(Workspace&)>;

// Each planner returns a step for `node`, or none if that is not its own. It takes from `rest` any
// other nodes that the step stands for.

/// Flash attention, and the product, softmax and product that stand for it.
Step plan_attention(const ggml_tensor& node, Rest& rest);
/// Products that are really a transform or a mean.
Step plan_special_product(const ggml_tensor& node, Rest& rest);
Step plan_products(const ggml_tensor& node, Rest& rest);
/// Looking rows up in weights, and writing rows as blocks or bf16.
Step plan_copy(const ggml_tensor& node, Rest& rest);
/// Norms, sums and softmax.
Step plan_rows(const ggml_tensor& node, Rest& rest);
Step plan_rope(const ggml_tensor& node, Rest& rest);
Step plan_elementwise(const ggml_tensor& node, Rest& rest);
/// Sorting and choosing the greatest, as a router does.
Step plan_sort(const ggml_tensor& node, Rest& rest);
/// Gated DeltaNet, Mamba's scan, and their convolution.
Step plan_recurrence(const ggml_tensor& node, Rest& rest);

/// Whether plan_products or plan_copy takes `node`. Its tensors need not have memory yet.
bool is_product(const ggml_tensor& node);
bool is_lookup(const ggml_tensor& node);

/// The function of a GLU node that is just `function(gate) * up`.
std::optional<Function> glu_function(const ggml_tensor& node);

/// Replaces each value by its function, on this thread.
void apply(Function function, std::span<float> values);
void apply_softplus(std::span<float> values);

/// Whether write_scores takes a SOFT_MAX node.
bool has_plain_scores(const ggml_tensor& softmax);
/// Writes to a SOFT_MAX node its input, scaled and masked.
void write_scores(const ggml_tensor& softmax, const Workspace& workspace);
/// ALiBi's slope for each head, or none if `max_bias` is 0.
std::vector<float> alibi_slopes(Index heads, float max_bias);

}  // namespace samebit::ggml
