// The C interface: making weights, and reading them back.
#include "api/c/handles.hpp"
#include "core/sizes.hpp"

using namespace samebit;
using namespace samebit::c;

namespace {

Blocks blocks_of(const samebit_blocks* given, const Path& path) {
  const samebit_blocks from = load(kBlocks, given, path);
  return {span_of(static_cast<const std::byte*>(from.data), from.size, {"data", &path}),
          static_cast<Format>(from.format), from.n, from.k};
}

PackedMemory memory_of(const samebit_packed_memory* given) {
  const Path path = {"memory"};
  const samebit_packed_memory from = load(kPackedMemory, given, path);
  return {span_of(static_cast<std::byte*>(from.data), from.size, {"data", &path}),
          static_cast<Format>(from.format), from.n, from.k};
}

template <class Source>
samebit_weights* borrow(samebit_runtime* runtime, const Source& source, void (*release)(void*),
                        void* context) {
  return with_owner(release, context, [&](const auto& owner) {
    return new samebit_weights{runtime_of(runtime).borrow(source, owner)};
  });
}

}  // namespace

samebit_status samebit_row_bytes(samebit_format format, int64_t k, size_t* size) {
  return guard(size, "size", [&] { return row_bytes(static_cast<Format>(format), k); });
}

samebit_status samebit_pack(samebit_runtime* runtime, const samebit_view* w, samebit_format format,
                            const samebit_call_options* options, samebit_weights** weights) {
  return guard(weights, "weights", [&] {
    const Call call(runtime, options);
    std::optional<Format> wanted;
    if (format != SAMEBIT_FORMAT_NONE) wanted = static_cast<Format>(format);
    return new samebit_weights{call.runtime.pack(view_of(w, {"w"}), wanted, call.options)};
  });
}

samebit_status samebit_pack_blocks(samebit_runtime* runtime, const samebit_blocks* blocks,
                                   const samebit_call_options* options, samebit_weights** weights) {
  return guard(weights, "weights", [&] {
    const Call call(runtime, options);
    return new samebit_weights{call.runtime.pack(blocks_of(blocks, {"blocks"}), call.options)};
  });
}

samebit_status samebit_pack_int8(samebit_runtime* runtime, const int8_t* codes, const float* scales,
                                 int64_t n, int64_t k, const samebit_call_options* options,
                                 samebit_weights** weights) {
  return guard(weights, "weights", [&] {
    const Call call(runtime, options);
    if (n < 0 || k < 0) refuse("n is ", n, " and k is ", k, ", but sizes cannot be negative");
    const Int8Rows rows = {span_of(codes, checked_product(n, k, "the size of codes"), {"codes"}),
                           span_of(scales, n, {"scales"}), k};
    return new samebit_weights{call.runtime.pack(rows, call.options)};
  });
}

samebit_status samebit_borrow_blocks(samebit_runtime* runtime, const samebit_blocks* blocks,
                                     void (*release)(void* owner), void* owner,
                                     samebit_weights** weights) {
  return guard(weights, "weights",
               [&] { return borrow(runtime, blocks_of(blocks, {"blocks"}), release, owner); });
}

samebit_status samebit_packed_size(samebit_runtime* runtime, samebit_format format, int64_t n,
                                   int64_t k, size_t* size) {
  return guard(size, "size",
               [&] { return runtime_of(runtime).packed_size(static_cast<Format>(format), n, k); });
}

samebit_status samebit_pack_rows(samebit_runtime* runtime, const samebit_packed_memory* memory,
                                 int64_t first_row, const samebit_view* rows,
                                 const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.pack_rows(memory_of(memory), first_row, view_of(rows, {"rows"}), call.options);
  });
}

samebit_status samebit_pack_block_rows(samebit_runtime* runtime,
                                       const samebit_packed_memory* memory, int64_t first_row,
                                       const samebit_blocks* rows,
                                       const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.pack_rows(memory_of(memory), first_row, blocks_of(rows, {"rows"}), call.options);
  });
}

samebit_status samebit_borrow_packed(samebit_runtime* runtime, const samebit_packed_memory* memory,
                                     void (*release)(void* owner), void* owner,
                                     samebit_weights** weights) {
  return guard(weights, "weights",
               [&] { return borrow(runtime, memory_of(memory), release, owner); });
}

samebit_status samebit_read_rows(samebit_runtime* runtime, const samebit_weights* weights,
                                 int64_t first_row, void* bytes, size_t size,
                                 const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.read_rows(required(weights, {"weights"})->weights, first_row,
                           span_of(static_cast<std::byte*>(bytes), size, {"bytes"}), call.options);
  });
}

samebit_status samebit_dequantize(samebit_runtime* runtime, const samebit_weights* weights,
                                  const samebit_view* out, const int64_t* rows, int64_t row_count,
                                  const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.dequantize(required(weights, {"weights"})->weights, view_of<void>(out, {"out"}),
                            list_of(rows, row_count, {"rows"}), call.options);
  });
}

void samebit_weights_free(samebit_weights* weights) { delete weights; }

int64_t samebit_weights_n(const samebit_weights* weights) {
  return weights ? weights->weights.n() : 0;
}

int64_t samebit_weights_k(const samebit_weights* weights) {
  return weights ? weights->weights.k() : 0;
}

samebit_format samebit_weights_format(const samebit_weights* weights) {
  if (!weights) return SAMEBIT_FORMAT_NONE;
  return static_cast<samebit_format>(weights->weights.format());
}

size_t samebit_weights_nbytes(const samebit_weights* weights) {
  return weights ? weights->weights.nbytes() : 0;
}

const char* samebit_weights_device(const samebit_weights* weights) {
  return weights ? weights->weights.device().data() : "";
}
