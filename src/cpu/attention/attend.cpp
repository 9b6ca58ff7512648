#include "cpu/attention/attend.hpp"

#include "ops/attention/reference.hpp"

namespace samebit::cpu {

std::size_t scratch_size(const Context& context, const Attention& op) {
  return context.workers * op.keys * 4 + 64;
}

void run(const Context& context, const Attention& op, std::byte* scratch) {
  auto* room =
      reinterpret_cast<float*>(scratch + (-reinterpret_cast<std::uintptr_t>(scratch) & 63));
  const Index count = items_in(op.batch) * op.queries;
  context.for_each(count, 1000.0 * static_cast<double>(count * op.keys), [&](Index i, int worker) {
    reference::attend(op, item_in(op.batch, i / op.queries), i % op.queries,
                      room + worker * op.keys);
  });
}

}  // namespace samebit::cpu
