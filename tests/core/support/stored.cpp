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

namespace {

std::vector<std::byte> extreme_record(const FormatRow& format, int sign) {
  std::vector<std::byte> record(format.geometry.bytes, std::byte{0xFF});
  const auto total = [&] {
    int sum = 0;
    for (int j = 0; j < format.geometry.weights / kBlock; ++j) {
      for (const int code : format.decode(record.data(), j).codes) sum += sign * code;
    }
    return sum;
  };
  int best = total();
  for (std::size_t bit = 8 * record.size(); bit-- > 0;) {
    record[bit / 8] ^= std::byte{1} << bit % 8;
    const int found = total();
    if (found < best) record[bit / 8] ^= std::byte{1} << bit % 8;
    best = std::max(best, found);
  }
  return record;
}

}  // namespace

Stored extreme_stored(Format format, Index n, Index k) {
  const FormatRow& info = format_row(format);
  std::vector<std::vector<std::byte>> patterns;
  for (const int byte : {0, 0xFF, 0x7F, 0x80, 0x77, 0x88, 0x0F, 0xF0})
    patterns.push_back({static_cast<std::byte>(byte)});
  if (info.arithmetic == Arithmetic::blocks) {
    for (const int sign : {1, -1}) patterns.push_back(extreme_record(info, sign));
  }
  Stored stored(format, n, k);
  const std::size_t size = row_bytes(format, k);
  for (std::size_t at = 0; at < stored.memory.size(); ++at) {
    const std::vector<std::byte>& pattern = patterns[at / size % patterns.size()];
    stored.memory[at] = pattern[at % size % pattern.size()];
  }
  stored.tame_scales();
  return stored;
}

std::vector<Format> quantized_formats() {
  std::vector<Format> found;
  for (const Format format : formats()) {
    if (format_info(format).arithmetic != Arithmetic::floats) found.push_back(format);
  }
  return found;
}

Index fitting_k(Format format, Index k) { return round_up(k, format_info(format).k_multiple); }

Format with_offset() { return first_format_with(Scaling::offset, kBlock); }
Format with_header() { return first_format_with(Scaling::offset, kChunk); }
Format with_multipliers() { return first_format_with(Scaling::multipliers, kChunk); }

}  // namespace samebit::test
