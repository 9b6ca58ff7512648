#include "buffer.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <exception>
#include <vector>

#include "backend.hpp"
#include "ggml-backend-impl.h"
#include "ggml-impl.h"
#include "pages.hpp"
#include "team.hpp"
#include "tensors.hpp"

namespace samebit::ggml {
namespace {

/// A mapped file is released this much at a time, so that no more than this is held twice.
constexpr std::size_t kStepBytes = 8 << 20;
/// Less than this is not worth starting threads for.
constexpr std::size_t kSharedBytes = 128 << 10;

/// A buffer's context.
struct Memory {
  std::span<std::byte> bytes;
  std::atomic<bool> was_used = false;
};

std::atomic<int> live_buffers = 0;

Memory& memory_of(ggml_backend_buffer_t buffer) { return *static_cast<Memory*>(buffer->context); }

/// Some of a tensor's bytes, as ggml counts them: whole rows of one matrix, or part of one row.
struct Piece {
  PackedMemory matrix;
  std::int64_t row;
  std::size_t row_bytes;
  std::size_t skipped;  ///< The bytes of the row before it.
  std::size_t size;

  [[nodiscard]] bool whole() const { return size >= row_bytes; }
  [[nodiscard]] Blocks blocks(const std::byte* data, std::size_t bytes) const {
    return {{data, bytes}, matrix.format, static_cast<std::int64_t>(bytes / row_bytes), matrix.k};
  }
  [[nodiscard]] std::vector<std::byte> read_row(const CallOptions& options) const {
    std::vector<std::byte> bytes(row_bytes);
    runtime().read_rows(runtime().borrow(matrix), row, bytes, options);
    return bytes;
  }
};

/// Calls `body(piece, done, options)` over a range of `tensor`, of which `done` bytes come before
/// the piece. Returns false if the tensor is not packed.
template <class Body>
bool for_each_piece(const ggml_tensor& tensor, std::size_t offset, std::size_t size,
                    const Body& body) try {
  const auto packed = PackedTensor::of(owner(tensor));
  if (!packed) return false;
  const std::size_t row_bytes = owner(tensor).nb[1];
  const std::size_t step = std::max<std::size_t>(kStepBytes / row_bytes / 64, 1) * 64 * row_bytes;
  // ggml gives its number of threads only to a back end, and a model is loaded before there is one.
  with_threads(size < kSharedBytes ? 1 : runtime().threads(), [&](Executor& team) {
    for (std::size_t done = 0; done < size;) {
      const std::size_t start = tensor.view_offs + offset + done;
      const std::size_t within = start % packed->matrix_bytes();
      const std::size_t skipped = within % row_bytes;
      std::size_t bytes = std::min({size - done, packed->matrix_bytes() - within, step});
      bytes = skipped > 0 || bytes < row_bytes ? std::min(bytes, row_bytes - skipped)
                                               : bytes / row_bytes * row_bytes;
      body(Piece{packed->matrix(start / packed->matrix_bytes()),
                 static_cast<std::int64_t>(within / row_bytes), row_bytes, skipped, bytes},
           done, CallOptions{.executor = &team});
      done += bytes;
    }
  });
  return true;
} catch (const std::exception& error) {
  // These hooks have no way to fail, and to go on would compute with the wrong weights.
  GGML_ABORT("samebit cannot copy %s: %s", tensor.name, error.what());
}

void set_tensor(ggml_backend_buffer_t buffer, ggml_tensor* tensor, const void* data,
                std::size_t offset, std::size_t size) {
  const auto pack = [&](const Piece& piece, std::size_t done, const CallOptions& options) {
    const std::byte* from = static_cast<const std::byte*>(data) + done;
    if (piece.whole()) {
      populate(memory_of(buffer).bytes,
               piece.matrix.bytes.subspan(piece.row * piece.row_bytes, piece.size),
               *options.executor);
      runtime().pack_rows(piece.matrix, piece.row, piece.blocks(from, piece.size), options);
      return release_if_mapped({from, piece.size});
    }
    std::vector<std::byte> row = piece.read_row(options);
    std::memcpy(&row[piece.skipped], from, piece.size);
    runtime().pack_rows(piece.matrix, piece.row, piece.blocks(row.data(), row.size()), options);
  };
  if (!for_each_piece(*tensor, offset, size, pack)) {
    std::memcpy(static_cast<std::byte*>(tensor->data) + offset, data, size);
  }
}

void get_tensor(ggml_backend_buffer_t /*buffer*/, const ggml_tensor* tensor, void* data,
                std::size_t offset, std::size_t size) {
  const auto unpack = [&](const Piece& piece, std::size_t done, const CallOptions& options) {
    std::byte* to = static_cast<std::byte*>(data) + done;
    if (piece.whole()) {
      runtime().read_rows(runtime().borrow(piece.matrix), piece.row, {to, piece.size}, options);
    } else {
      std::memcpy(to, &piece.read_row(options)[piece.skipped], piece.size);
    }
  };
  if (!for_each_piece(*tensor, offset, size, unpack)) {
    std::memcpy(data, static_cast<const std::byte*>(tensor->data) + offset, size);
  }
}

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, std::size_t size) {
  const std::span<std::byte> bytes = map_pages(size);
  if (bytes.empty()) return nullptr;
  advise_huge_pages(bytes);
  ++live_buffers;
  ggml_backend_buffer_i hooks = {};
  hooks.free_buffer = [](ggml_backend_buffer_t buffer) {
    unmap_pages(memory_of(buffer).bytes);
    delete &memory_of(buffer);
    --live_buffers;
  };
  hooks.get_base = [](ggml_backend_buffer_t buffer) -> void* {
    return memory_of(buffer).bytes.data();
  };
  hooks.set_tensor = set_tensor;
  hooks.get_tensor = get_tensor;
  // Packing only moves bytes, so it leaves a buffer of one value as it is.
  hooks.clear = [](ggml_backend_buffer_t buffer, std::uint8_t value) {
    std::memset(memory_of(buffer).bytes.data(), value, buffer->size);
  };
  return ggml_backend_buffer_init(type, hooks, new Memory{bytes}, size);
}

}  // namespace

ggml_backend_buffer_type_t buffer_type() {
  static ggml_backend_buffer_type type = [] {
    ggml_backend_buffer_type_i hooks = {};
    hooks.get_name = [](ggml_backend_buffer_type_t) { return "samebit"; };
    hooks.alloc_buffer = allocate;
    hooks.get_alignment = [](ggml_backend_buffer_type_t) { return kAlignment; };
    hooks.get_alloc_size = [](ggml_backend_buffer_type_t, const ggml_tensor* tensor) {
      const auto packed = PackedTensor::of(*tensor);
      return packed ? packed->size() : ggml_nbytes(tensor);
    };
    // `--fit` sizes a model without allocating it, and counts only the host's buffer types. Until
    // there is a buffer, there is nothing that another back end could misread.
    hooks.is_host = [](ggml_backend_buffer_type_t) { return live_buffers == 0; };
    return ggml_backend_buffer_type{hooks, nullptr, nullptr};
  }();
  return &type;
}

void lock_like_host(const ggml_cgraph& graph) {
  std::vector<const ggml_tensor*> hosts;
  std::vector<std::span<std::byte>> fresh;
  for (const ggml_tensor* node : std::span(graph.nodes, graph.n_nodes)) {
    for (const ggml_tensor* source : node->src) {
      if (!source || !source->buffer || !source->data) continue;
      if (source->buffer->usage != GGML_BACKEND_BUFFER_USAGE_WEIGHTS) continue;
      if (is_on_host(*source)) hosts.push_back(source);
      if (is_ours(*source) && !memory_of(source->buffer).was_used.exchange(true))
        fresh.push_back(memory_of(source->buffer).bytes);
    }
  }
  for (const std::span<std::byte> bytes : fresh) {
    if (std::ranges::any_of(hosts, [](auto* host) { return is_locked(host->data); }) &&
        !lock_pages(bytes)) {
      GGML_LOG_WARN("samebit cannot lock its %zu bytes of weights in memory: %s\n", bytes.size(),
                    std::strerror(errno));
    }
  }
}

}  // namespace samebit::ggml
