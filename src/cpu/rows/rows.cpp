#include "cpu/rows/rows.hpp"

#include "ops/rows/reference.hpp"

namespace samebit::cpu {

void run(const Context& context, const RowOperation& op) {
  const Index count = items_in(op.batch) * op.rows;
  context.for_each(count, 10.0 * static_cast<double>(count * op.cols), [&](Index i, int) {
    reference::compute_row(op, item_in(op.batch, i / op.rows), i % op.rows);
  });
}

}  // namespace samebit::cpu
