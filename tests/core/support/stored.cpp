#include "core/support/stored.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "core/support/array.hpp"
#include "core/support/random.hpp"
#include "formats/table.hpp"
#include "measure/scales.hpp"

namespace samebit::test {

Stored::Stored(Format type, Index rows, Index length, Guard guard)
    : Blocks{{}, type, rows, length}, memory(rows * row_bytes(type, length), guard) {
  bytes = memory;
}

Blocks Stored::rows(Index first, Index count) const {
  const std::size_t size = row_bytes(format, k);
  return {bytes.subspan(first * size, count * size), format, count, k};
}

void Stored::tame_scales() const { bench::tame_scales(memory, format, k); }

void Stored::enlarge_multipliers(Index row) const {
  if (format != Format::q6_k) return;
  std::fill_n(&memory[row * row_bytes(format, k) + 192], 16, std::byte{0x80});
}

Stored random_stored(Format format, Index n, Index k, std::uint64_t seed, Guard guard) {
  Stored stored(format, n, k, guard);
  if (const auto dtype = format_info(format).dtype) {
    const Array values = random_array(n, k, seed, *dtype);
    std::ranges::copy(values.memory, stored.memory.begin());
    return stored;
  }
  Random random(seed);
  for (std::byte& byte : stored.memory) byte = static_cast<std::byte>(random.next() >> 56);
  stored.tame_scales();
  return stored;
}

Index fitting_k(Format format, Index k) { return round_up(k, format_info(format).k_multiple); }

Format with_offset() { return first_format_with(Scaling::offset, kBlock); }
Format with_header() { return first_format_with(Scaling::offset, kChunk); }
Format with_multipliers() { return first_format_with(Scaling::multipliers, kChunk); }

}  // namespace samebit::test
