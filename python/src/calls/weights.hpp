// samebit.Weights, and the ways to make and read one.
#pragma once

#include <optional>
#include <string_view>

#include "calls/threads.hpp"

namespace samebit::python {

struct Packed {
  Weights weights;
  Engine engine;
  std::shared_ptr<const Array> borrowed = {};  ///< The caller's blocks, if they are used in place.
};

/// The weights' own runtime, or if nobody chose that, one on the stream of a CUDA `array`.
const Engine& engine_for(const Packed& packed, const Array& array);

Packed pack(nb::handle w, std::optional<std::string_view> format, const Engine* given);

/// The number of values in a row of whole blocks that takes `bytes`.
std::int64_t row_length(const char* argument, Format format, std::int64_t bytes);

/// With `borrow`, the weights keep `blocks` alive and use it.
Packed from_gguf(nb::handle blocks, nb::handle format, bool borrow, const Engine* given);

/// Weights from their pickled state, on the one runtime that is like the pickled one.
Packed restore(nb::handle blocks, std::string_view format, std::int64_t k, const Engine& like);

/// The values of the listed rows, or of all.
nb::object dequantize(const Packed& packed, nb::handle out, std::optional<RowList> rows);

/// Rows in stored form, as a NumPy array of bytes. With no `count`, all from `first` on.
nb::object read_rows(const Packed& packed, std::int64_t first, std::optional<std::int64_t> count);

}  // namespace samebit::python
