#include "cpu/rows/cast.hpp"

#include <cstdlib>

namespace samebit::cpu {

void run(const Context& context, const Cast& cast) {
  constexpr double kCastCost = 0.25;  // Rough nanoseconds for each element.
  constexpr Index kElements = 2048;
  // Long runs, unless the source has to be transposed on the way.
  const bool transposes =
      cast.rows > 1 && std::abs(cast.from.first.row_stride) < std::abs(cast.from.first.col_stride);
  const Index cols = std::min(round_up(cast.cols, kPanel), transposes ? 64 : kElements);
  const Index rows = kElements / cols;
  const Index across = ceil_div(cast.cols, cols);
  const Index pieces = ceil_div(cast.rows, rows) * across;
  const auto elements = static_cast<double>(items_in(cast.batch) * cast.rows * cast.cols);
  context.for_each(
      items_in(cast.batch) * pieces, elements * kCastCost, [&](Index i, int /*worker*/) {
        const BatchIndex item = item_in(cast.batch, i / pieces);
        const Index row = i % pieces / across * rows;
        const Index col = i % across * cols;
        const Window window = {row, std::min(rows, cast.rows - row), col,
                               std::min(cols, cast.cols - col)};
        alignas(64) std::array<float, kElements> buffer;
        const Panels values = {buffer.data(), cols, kPanel};
        context.lane.widen(from(cast.from.at(item), row, col), window.rows, window.cols, values);
        context.lane.finish(values, window, plain_output(cast.to.at(item)));
      });
}

}  // namespace samebit::cpu
