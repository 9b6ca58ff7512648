// What the three header parsers produce.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/contents.hpp"
#include "io/cursor.hpp"
#include "io/elements.hpp"
#include "io/metadata.hpp"
#include "samebit/io.hpp"

namespace samebit::io {

/// NumPy's own limit.
inline constexpr std::size_t max_axes = 64;

/// Throws if a name or a .npy header is absurdly long. A damaged length may well fit in a large
/// file.
std::string_view short_text(std::string_view text, const char* what);

struct Tensor {
  TensorInfo info;
  const ElementType* element = nullptr;  ///< Null for blocks and for unknown types.
  std::uint64_t offset = 0;              ///< From the start of the file.
  const std::byte* data = nullptr;       ///< Set once it is known to lie inside the file.
  bool fortran_order = false;
  bool big_endian = false;
  std::string_view advice;  ///< What to do if it cannot be read, where there is something to say.
};

/// A tensor that is not yet readable. Throws if the shape is too large for the arithmetic on it.
Tensor make_tensor(std::string_view name, std::string_view type,
                   std::span<const std::uint64_t> shape);

/// Makes the tensor readable as elements of `type`.
void set_element_type(Tensor& tensor, const ElementType& type);

/// Makes the tensor readable as weights in `format`. Throws unless its rows are whole blocks.
void set_block_format(Tensor& tensor, Format format);

/// `start + offset`, or a position past any file's end if that overflows.
std::uint64_t position_after(std::uint64_t start, std::uint64_t offset);

/// How a message refers to the tensor.
std::string describe(const TensorInfo& info);

/// A GGUF file's place in a split model. A whole model has a count of 0 or 1.
struct Split {
  std::uint64_t number = 0;  ///< Counted from 0.
  std::uint64_t count = 0;
  std::optional<std::uint64_t> tensors;  ///< In all the parts.

  bool operator==(const Split&) const = default;
};

inline constexpr std::uint32_t gguf_alignment = 32;

struct GgufHeader {
  std::uint32_t alignment;
  std::optional<Entries> metadata = {};
  Split split = {};
  std::vector<Tensor> tensors = {};
};

// Each parser reads only a header. open_model checks that the tensors lie inside the file.
std::vector<Tensor> parse_npy(Cursor file);
std::vector<Tensor> parse_safetensors(Cursor file);
/// `alignment` holds unless the file states its own.
GgufHeader parse_gguf(Cursor file, std::uint32_t alignment);

}  // namespace samebit::io
