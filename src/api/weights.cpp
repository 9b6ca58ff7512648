// Making weights.
#include "api/weights.hpp"

#include <cmath>

#include "api/checks/addresses.hpp"
#include "api/checks/region.hpp"
#include "core/sizes.hpp"
#include "cpu/matmul/chunks.hpp"
#include "cpu/weights/pack.hpp"
#include "formats/panels.hpp"
#include "formats/table.hpp"

namespace samebit {
namespace {

using detail::Access;

Index stored_row_bytes(Format format, Index k) { return static_cast<Index>(row_bytes(format, k)); }

void check_shape(Format format, Index n, Index k) {
  row_bytes(format, k);
  if (n < 0) refuse("n is ", n, ", and cannot be negative");
  if (n >= kLimit || k >= kLimit || checked_product(n, k, "the size of the weights") >= kLimit) {
    refuse("the size of the weights overflows: they are ", Shape{n, k});
  }
}

Index packed_bytes(Format format, Index n, Index k) {
  check_shape(format, n, k);
  return checked_product(ceil_div(n, kPanel), panel_bytes(format_row(format), k),
                         "the packed size");
}

cpu::StoredSource source_of(const Blocks& blocks) {
  check_shape(blocks.format, blocks.n, blocks.k);
  const Index stride = stored_row_bytes(blocks.format, blocks.k);
  if (std::ssize(blocks.bytes) != blocks.n * stride) {
    refuse("blocks has ", blocks.bytes.size(), " bytes, but ", Shape{blocks.n, blocks.k}, " in ",
           name(blocks.format), " takes ", blocks.n * stride, ", at ", stride, " for each row");
  }
  if (blocks.bytes.empty()) return {};
  const std::byte* data = blocks.bytes.data();
  if (!data) refuse("blocks is null");
  return {data + format_row(blocks.format).geometry.prefix, stride, data, stride};
}

/// Floats to pack, in the host's memory.
struct Floats {
  Matrix matrix;
  Memory copy = {};  ///< Of a GPU's.
};

Floats source_of(const Runtime& runtime, const ConstView& view, const Name& label, Format format) {
  const Matrices operand = describe_matrix(view, label);
  if (operand.used) check_address(operand, operand.first.data, Access::state(runtime).gpu(), label);
  if (!can_pack_floats(format)) {
    std::string choices;
    for (const Format choice : formats()) {
      if (can_pack_floats(choice)) choices.append(choices.empty() ? "" : ", ").append(name(choice));
    }
    fail(ErrorCode::unsupported, "floats cannot be quantized to ", name(format),
         ", which comes only from existing blocks; choose from ", choices);
  }
  if (!operand.used || !on_gpu(operand.storage)) return {operand.first};
  Memory copy = allocate(view.rows * view.cols * size_of(view.dtype), "a copy of the weights");
  const View on_host(copy.get(), view.dtype, view.rows, view.cols, view.cols);
  runtime.cast(view, on_host);
  return {describe_matrix(on_host, label).first, std::move(copy)};
}

WeightMatrix packed_matrix(const std::byte* data, Format format, Index n, Index k) {
  return {data,
          &format_row(format),
          n,
          k,
          true,
          panel_bytes(format_row(format), k),
          packed_bytes(format, n, k)};
}

/// The weights end up on `device`, or on the CPU if that is null.
template <class Source>
Weights pack_whole(const cpu::Context& context, gpu::DeviceStream* device, Format format, Index n,
                   Index k, const Source& source) {
  WeightMatrix matrix = packed_matrix(nullptr, format, n, k);
  const auto fill = [&](std::byte* to) {
    cpu::pack(context, {to, *matrix.format, n, k, 0, n}, source);
  };
  if (device) {
    const auto resident =
        needing_memory("weights", [&] { return device->upload(matrix.bytes, fill); });
    matrix.data = resident->data;
    matrix.storage = resident.get();
    return Access::make_weights({matrix, {}, resident});
  }
  const Index copy_bytes = cpu::size_by_chunks(matrix);
  Memory memory = allocate(matrix.bytes + copy_bytes, "packed weights");
  const NodeSpread spread =
      needing_memory("packed weights", [&] { return NodeSpread(memory.get(), matrix.bytes); });
  fill(memory.get());
  matrix.data = memory.get();
  if (copy_bytes > 0) matrix.by_chunks = cpu::copy_by_chunks(matrix, memory.get() + matrix.bytes);
  return Access::make_weights({matrix, std::move(memory), {}});
}

/// Returns the bytes of `memory` that the matrix takes.
Index check_packed(const PackedMemory& memory) {
  const Index bytes = packed_bytes(memory.format, memory.n, memory.k);
  if (std::ssize(memory.bytes) < bytes) {
    refuse("memory has ", memory.bytes.size(), " bytes, but ", Shape{memory.n, memory.k}, " in ",
           name(memory.format), " packs into ", bytes);
  }
  if (bytes > 0) check_alignment(memory.bytes.data(), 4, {"memory"});
  return bytes;
}

cpu::PackTarget target_in(const PackedMemory& memory, Index first_row, const Shape& rows,
                          const Region& source) {
  const Index bytes = check_packed(memory);
  check_range(first_row, rows.rows, memory.n);
  if (rows.cols != memory.k) refuse("rows has k = ", rows.cols, ", but memory has k = ", memory.k);
  if (rows.rows > 0 && rows.cols > 0 && source.overlaps({memory.bytes.data(), bytes}))
    refuse("memory overlaps rows");
  return {memory.bytes.data(), format_row(memory.format), memory.n, memory.k, first_row, rows.rows};
}

}  // namespace

const WeightMatrix& matrix_of(const Weights& weights, const Name& name) {
  const detail::WeightsState* state = Access::state(weights);
  if (!state) refuse(name, " hold no matrix: they were never packed, or were moved from");
  return state->matrix;
}

void check_scales(const Blocks& blocks) {
  const Index stride = source_of(blocks).stride;
  const FormatRow& format = format_row(blocks.format);
  const Index step = format.block_weights > 0 ? format.geometry.bytes : stride;
  for (const auto& [type, offset] : format.scales) {
    if (type == ScaleType::exponent || type == ScaleType::e4m3) continue;
    for (Index at = offset; at < std::ssize(blocks.bytes); at += step) {
      const std::byte* field = &blocks.bytes[at];
      const float scale = type == ScaleType::f32   ? read<float>(field)
                          : type == ScaleType::f16 ? f16_at(field)
                                                   : scattered_f16_at(field);
      if (std::isfinite(scale)) continue;
      refuse("row ", at / stride, " of the ", format.name,
             " blocks has a scale that is not finite: they are damaged, of another format, or "
             "from a big-endian file");
    }
  }
}

void check_range(Index first, Index count, Index n) {
  if (first < 0 || first > n || count > n - first) {
    refuse("first_row is ", first, " and there are ", count, " rows, but the matrix has ", n);
  }
}

Weights pack_borrowed(const cpu::Context& context, const WeightMatrix& borrowed) {
  const Blocks blocks = {{borrowed.data, static_cast<std::size_t>(borrowed.bytes)},
                         borrowed.format->format,
                         borrowed.n,
                         borrowed.k};
  return pack_whole(context, nullptr, blocks.format, blocks.n, blocks.k, source_of(blocks));
}

Weights detail::Access::make_weights(WeightsState state) {
  Weights weights;
  weights.state_ = needing_memory(
      "weights", [&] { return std::make_shared<const WeightsState>(std::move(state)); });
  return weights;
}

std::int64_t Weights::n() const noexcept { return state_ ? state_->matrix.n : 0; }
std::int64_t Weights::k() const noexcept { return state_ ? state_->matrix.k : 0; }
Format Weights::format() const noexcept {
  return state_ ? state_->matrix.format->format : Format::f32;
}
std::size_t Weights::nbytes() const noexcept { return state_ ? state_->matrix.bytes : 0; }

std::string_view Weights::device() const noexcept {
  return state_ && state_->matrix.storage ? state_->matrix.storage->device : "cpu";
}

Weights Runtime::pack(const ConstView& w, std::optional<Format> format,
                      const CallOptions& options) const {
  const Floats source = source_of(*this, w, {"w"}, format.value_or(Format::f32));
  return pack_whole(state_->context(options), state_->device.get(),
                    format.value_or(format_of(w.dtype)), w.rows, w.cols, source.matrix);
}

Weights Runtime::pack(const Blocks& blocks, const CallOptions& options) const {
  return pack_whole(state_->context(options), state_->device.get(), blocks.format, blocks.n,
                    blocks.k, source_of(blocks));
}

Weights Runtime::pack(const Int8Rows& rows, const CallOptions& options) const {
  const Index n = std::ssize(rows.scales);
  check_shape(Format::i8, n, rows.k);
  if (std::ssize(rows.codes) != n * rows.k) {
    refuse("there are ", rows.codes.size(), " codes, but ", n, " scales with k = ", rows.k,
           " need ", n * rows.k);
  }
  if (!rows.codes.empty() && !rows.codes.data()) refuse("codes is null");
  if (n > 0 && !rows.scales.data()) refuse("scales is null");
  for (Index row = 0; row < n; ++row) {
    if (!std::isfinite(rows.scales[row])) refuse("row ", row, " has a scale that is not finite");
  }
  const cpu::StoredSource source = {std::as_bytes(rows.codes).data(), rows.k,
                                    std::as_bytes(rows.scales).data(), sizeof(float)};
  return pack_whole(state_->context(options), state_->device.get(), Format::i8, n, rows.k, source);
}

Weights Runtime::borrow(const Blocks& blocks, std::shared_ptr<const void> owner) const {
  const Index stride = source_of(blocks).stride;
  const FormatRow& format = format_row(blocks.format);
  if (format.dtype && !blocks.bytes.empty())
    check_alignment(blocks.bytes.data(), format.geometry.bytes, {"blocks"});
  return Access::make_weights(
      {{blocks.bytes.data(), &format, blocks.n, blocks.k, false, stride, blocks.n * stride},
       {},
       std::move(owner)});
}

std::size_t Runtime::packed_size(Format format, std::int64_t n, std::int64_t k) const {
  return packed_bytes(format, n, k);
}

void Runtime::pack_rows(const PackedMemory& memory, std::int64_t first_row, const Blocks& rows,
                        const CallOptions& options) const {
  const cpu::StoredSource source = source_of(rows);
  const cpu::PackTarget target =
      target_in(memory, first_row, {rows.n, rows.k}, {rows.bytes.data(), std::ssize(rows.bytes)});
  if (rows.format != memory.format)
    refuse("rows are ", name(rows.format), ", but memory is ", name(memory.format));
  cpu::pack(state_->context(options), target, source);
}

void Runtime::pack_rows(const PackedMemory& memory, std::int64_t first_row, const ConstView& rows,
                        const CallOptions& options) const {
  const Floats source = source_of(*this, rows, {"rows"}, memory.format);
  cpu::pack(state_->context(options),
            target_in(memory, first_row, shape_of(rows), {source.matrix, rows.rows, rows.cols}),
            source.matrix);
}

Weights Runtime::borrow(const PackedMemory& memory, std::shared_ptr<const void> owner) const {
  check_packed(memory);
  return Access::make_weights(
      {packed_matrix(memory.bytes.data(), memory.format, memory.n, memory.k),
       {},
       std::move(owner)});
}

}  // namespace samebit
