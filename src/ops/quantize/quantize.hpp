#pragma once

#include <algorithm>

#include "core/rounding.hpp"
#include "formats/blocks.hpp"

namespace samebit {

/// Writes each row of `from` as blocks, for each place in the batch.
struct Quantize {
  const FormatRow* format;
  Index rows;
  Index cols;
  BatchIndex batch;
  Matrices to;
  Matrices from;
  const Index* to_rows;  ///< If set, where the rows go.
  const char* to_name;

  [[nodiscard]] bool empty() const { return !to.used || !from.used; }

  [[nodiscard]] std::array<Operand, 2> operands() {
    return {{{to_name, Role::output, &to, &batch, rows, format->bytes_of(cols), &to_rows},
             {"from", Role::input, &from, &batch, rows, cols}}};
  }
};

inline Quantize describe_quantize(const ConstView& from, const BlockView& to,
                                  const std::optional<RowList>& to_rows, const char* to_name) {
  const BatchIndex batch = batch_of(to);
  Quantize op = {&cache_format(to, {to_name}),
                 from.rows,
                 from.cols,
                 batch,
                 describe_blocks(to, {to_name}, batch),
                 {},
                 to_rows ? to_rows->data() : nullptr,
                 to_name};
  describe_view(from, {"from"}, batch, op.from);
  if (from.cols != to.cols || (!to_rows && from.rows != to.rows)) {
    refuse("from is ", shape_of(from), " and ", to_name, " is ", shape_of(to),
           ", but they must match");
  }
  if (!to_rows) return op;
  if (std::ssize(*to_rows) != from.rows)
    refuse("to_rows has ", to_rows->size(), " rows, but from has ", from.rows);
  check_rows(*to_rows, {"to_rows"}, to.rows, to_name);
  return op;
}

/// Whether a block with this largest magnitude has a finite scale.
inline bool can_quantize(const FormatRow& format, float largest) {
  return largest / format.largest_code < 65520;
}

/// The record of a block that has none. All its values are NaN, so that nothing is quietly lost.
inline void write_nan_block(const FormatRow& format, std::byte* record) {
  std::fill_n(record, format.geometry.bytes, std::byte{0});
  write(record + format.scales[0].offset, to_f16(SAMEBIT_NAN));
}

}  // namespace samebit
