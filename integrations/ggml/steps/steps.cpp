#include "steps/steps.hpp"

#include <algorithm>
#include <mutex>

#include "coverage.hpp"
#include "ggml-impl.h"

namespace samebit::ggml {

Rest::Rest(const ggml_cgraph& graph)
    : graph_(graph), nodes_(graph.nodes, graph.nodes + graph.n_nodes) {
  std::erase_if(nodes_, [](const ggml_tensor* node) { return is_idle(*node); });
}

const ggml_tensor* Rest::at(std::size_t place) const {
  return place < nodes_.size() ? nodes_[place] : nullptr;
}

const ggml_tensor* Rest::only_user(const ggml_tensor& node, std::size_t place, ggml_op op) const {
  const ggml_tensor* user = at(place);
  if (!user || user->op != op || std::ranges::count(user->src, &node) != 1 || node.view_src ||
      node.flags & GGML_TENSOR_FLAG_OUTPUT || !graph_.use_counts || needs_unpacking(*user)) {
    return nullptr;
  }
  const std::size_t slot = ggml_hash_find(&graph_.visited_hash_set, &node);
  const bool known =
      slot != GGML_HASHSET_FULL && ggml_bitset_get(graph_.visited_hash_set.used, slot);
  return known && graph_.use_counts[slot] == 1 ? user : nullptr;
}

ggml_tensor& Rest::take(std::size_t place, std::size_t count) {
  const auto first = nodes_.begin() + static_cast<Index>(place);
  ggml_tensor& node = **first;
  nodes_.erase(first, first + static_cast<Index>(count));
  return node;
}

float* Workspace::room(Index count) {
  if (std::ssize(room_) < count) room_ = std::vector<float>(count);
  return room_.data();
}

void Workspace::share(Index count, Index nanoseconds,
                      const std::function<void(Index, Index)>& body) const {
  constexpr Index kLeastShared = 2000;
  const Index workers = options.executor->max_workers();
  const Index tasks = std::min({count, count * nanoseconds / kLeastShared, 4 * workers});
  if (tasks <= 1 || workers == 1) return body(0, count);
  std::exception_ptr failure;
  std::once_flag failed;
  auto task = [&](Index i) {
    try {
      body(count * i / tasks, count * (i + 1) / tasks);
    } catch (...) {
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  };
  const auto call = [](void* context, Index i, int /*worker*/) {
    (*static_cast<decltype(task)*>(context))(i);
  };
  options.executor->run(tasks, {call, &task});
  if (failure) std::rethrow_exception(failure);
}

}  // namespace samebit::ggml
