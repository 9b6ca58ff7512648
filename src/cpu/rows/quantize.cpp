#include "cpu/rows/rows.hpp"
#include "cpu/rows/table.hpp"

namespace samebit::cpu {

void run(const Context& context, const Quantize& op) {
  constexpr double kQuantizeCost = 0.3;  // Rough nanoseconds for each element.
  const FormatRow& format = *op.format;
  const auto quantize = [&](const float* block, std::byte* record) {
    if (const Tiles* tiles = context.lane.tiles)
      return tiles->rows().quantize(stored_as(format), block, record);
    const bool can = can_quantize(format, absmax(block, kBlock));
    if (can) format.quantize(block, record);
    return can;
  };
  const Index count = items_in(op.batch) * op.rows;
  context.for_each(count, static_cast<double>(count * op.cols) * kQuantizeCost, [&](Index i, int) {
    const BatchIndex item = item_in(op.batch, i / op.rows);
    const Index row = i % op.rows;
    std::byte* record = address(op.to.at(item), op.to_rows ? op.to_rows[row] : row, 0);
    for (Index first = 0; first < op.cols; first += kChunk) {
      const int depth = depth_at(first, op.cols);
      alignas(64) std::array<float, kChunk> values;
      context.lane.widen(from(op.from.at(item), row, first), 1, depth, {values.data(), 0, kPanel});
      std::fill(values.begin() + depth, values.begin() + round_up(depth, kBlock), 0.0F);
      for (int at = 0; at < depth; at += kBlock, record += format.geometry.bytes) {
        if (!quantize(&values[at], record)) write_nan_block(format, record);
      }
    }
  });
}

}  // namespace samebit::cpu
