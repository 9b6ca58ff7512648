#include "formats/table.hpp"

#include <bit>

#include "core/fail.hpp"
#include "core/sizes.hpp"

namespace samebit {
namespace {

static_assert(std::endian::native == std::endian::little, "stored rows are little-endian");

template <class F, class Record = typename F::Record>
constexpr void describe(FormatRow& row) {
  row.name = F::kDescription.name;
  row.gguf_type = F::kDescription.gguf_type;
  row.check_crc = F::kDescription.check_crc;
  row.block_weights = Record::kWeights;
  row.k_multiple = Record::kBlocks > 1 ? Record::kWeights : 1;
  row.geometry = {Record::kWeights,
                  Record::kBytes,
                  Record::kWordsAt,
                  Record::kWords,
                  Record::kWordsAt > 0 ? 0 : 4 * Record::kWords,
                  Record::kShortBytes,
                  0};
  if constexpr (Record::kBlocks == 0) {
    row.element = F::kElement;
    if (F::kElement != kE4m3) row.dtype = F::kElement;
  } else {
    row.arithmetic = F::Codes::kWholeRow ? Arithmetic::rows : Arithmetic::blocks;
    row.scales = F::kScales;
    row.scaling = F::Codes::kScaling;
    row.decode = F::decode;
    if (F::Codes::kWholeRow) row.block_weights = 0, row.geometry.prefix = sizeof(float);
    if constexpr (F::kDescription.largest_code > 0) row.quantize = F::quantize;
    row.largest_code = F::kDescription.largest_code;
    row.caches = F::kDescription.caches;
  }
  row.checks_floats = row.dtype || row.arithmetic == Arithmetic::rows || row.caches;
}

constexpr auto kRows = [] {
  std::array<FormatRow, kFormatCount> rows = {};
  for (int i = 0; i < kFormatCount; ++i) {
    rows[i].format = static_cast<Format>(i);
    visit_format(rows[i].format, [&]<Format Name, class F>(Row<Name, F>) { describe<F>(rows[i]); });
  }
  return rows;
}();

}  // namespace

const FormatRow& format_row(Format format) {
  const int number = static_cast<int>(format);
  if (number < 0 || number >= kFormatCount) refuse("format ", number, " is not a known format");
  return kRows[number];
}

const FormatInfo& format_info(Format format) { return format_row(format); }

Format first_format_with(Scaling scaling, int weights) {
  for (const FormatRow& row : kRows) {
    if (row.scaling == scaling && row.geometry.weights == weights) return row.format;
  }
  refuse("no format has that scaling, and records of ", weights, " weights");
}

std::optional<Format> format_of_gguf_type(int type) noexcept {
  for (const FormatRow& row : kRows) {
    if (row.gguf_type == type) return row.format;
  }
  return std::nullopt;
}

Index FormatRow::bytes_of(Index depth) const {
  if (arithmetic == Arithmetic::rows) return depth;
  return checked_product(ceil_div(depth, geometry.weights), geometry.bytes, "the size of a row");
}

std::size_t row_bytes(Format format, std::int64_t k) {
  const FormatRow& row = format_row(format);
  if (k < 0) refuse("k is ", k, ", and cannot be negative");
  if (row.arithmetic == Arithmetic::rows && k > kLongestByteRow) {
    refuse("k is ", k, ", but ", row.name, " weights allow at most ", kLongestByteRow,
           "; use q8_0");
  }
  if (k % row.k_multiple != 0)
    refuse("k is ", k, ", but ", row.name, " needs a multiple of ", row.k_multiple);
  return row.geometry.prefix + row.bytes_of(k);
}

bool can_pack_floats(Format format) {
  const FormatRow& row = format_row(format);
  return row.dtype || row.arithmetic == Arithmetic::rows || row.quantize;
}

std::span<const Format> formats() {
  static constexpr auto kAll = [] {
    std::array<Format, kFormatCount> all = {};
    for (int i = 0; i < kFormatCount; ++i) all[i] = kRows[i].format;
    return all;
  }();
  return kAll;
}

}  // namespace samebit
