#include "cpu/weights/read.hpp"

#include <cstring>

namespace samebit::cpu {
namespace {

// Rough nanoseconds for each element, to judge whether threads are worth waking.
constexpr double kReadCost = 1;

}  // namespace

void run(const Context& context, const Dequantize& dequantize) {
  const WeightMatrix& weights = *dequantize.weights;
  const Index count = dequantize.count;
  const Index* rows = dequantize.rows();
  const Output output = plain_output(dequantize.out.first);
  context.for_each(count, static_cast<double>(count * weights.k) * kReadCost, [&](Index i, int) {
    alignas(64) std::array<float, kChunk> values = {};
    for (Index k = 0; k < weights.k; k += kChunk) {
      const int depth = depth_at(k, weights.k);
      read_values(weights, rows ? rows[i] : i, k, depth, values.data());
      context.lane.finish({values.data(), 0, kPanel}, {i, 1, k, depth}, output);
    }
  });
}

void read_rows(const Context& context, const WeightMatrix& weights, Index first, Index count,
               std::byte* out) {
  const FormatRow& format = *weights.format;
  const auto size = static_cast<Index>(row_bytes(format.format, weights.k));
  context.for_each(count, static_cast<double>(count * size) * kReadCost, [&](Index i, int) {
    std::byte* row = out + i * size;
    if (format.geometry.prefix > 0) write(row, row_scale(weights, first + i));
    for (Index k = 0; k < weights.k; k += kChunk) {
      const int depth = depth_at(k, weights.k);
      StoredChunk stored;
      read_chunk(weights, first + i, k, depth, stored);
      std::memcpy(row + format.offset_of(k), stored.data(), format.bytes_of(depth));
    }
  });
}

}  // namespace samebit::cpu
