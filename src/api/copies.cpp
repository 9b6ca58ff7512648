// The calls that copy values: between views, and out of weights.
#include "api/call.hpp"
#include "api/weights.hpp"
#include "core/sizes.hpp"
#include "cpu/rows/cast.hpp"
#include "cpu/weights/read.hpp"

namespace samebit {
namespace {

const WeightMatrix& reachable_matrix(const Weights& weights, const gpu::Gpu* gpu) {
  const WeightMatrix& matrix = matrix_of(weights, {"weights"});
  check_device(matrix.storage, gpu, {"weights"});
  return matrix;
}

}  // namespace

void Runtime::cast(const ConstView& from, const View& to, const CallOptions& options) const {
  run_without_scratch(*state_, options, describe_cast(from, to, Call::output_name(options, "to")));
}

void Runtime::dequantize(const Weights& weights, const View& out, std::optional<RowList> rows,
                         const CallOptions& options) const {
  const WeightMatrix& matrix = reachable_matrix(weights, state_->gpu());
  Dequantize op = describe_dequantize(matrix, out, rows, Call::output_name(options, "out"));
  if (!state_->device || matrix.storage) return run_without_scratch(*state_, options, op);

  // Only the values that are wanted make the trip to a GPU, not the whole matrix.
  check_memory(List(op), {}, state_->gpu(), state_->scratch);
  const Memory memory = samebit::allocate(out.rows * out.cols * sizeof(float), "the values");
  const View values(memory.get(), DType::f32, out.rows, out.cols, out.cols);
  op.out = describe_matrix(values, {op.out_name});
  if (!op.empty()) cpu::run(state_->context(options), op);
  cast(values, out, options);
}

void Runtime::read_rows(const Weights& weights, std::int64_t first_row, std::span<std::byte> bytes,
                        const CallOptions& options) const {
  const WeightMatrix& matrix = reachable_matrix(weights, state_->gpu());
  const auto stride = static_cast<Index>(row_bytes(matrix.format->format, matrix.k));
  const Index count = stride > 0 ? std::ssize(bytes) / stride : 0;
  if (count * stride != std::ssize(bytes)) {
    refuse("bytes has ", bytes.size(), " bytes, which is not a whole number of rows of ", stride);
  }
  check_range(first_row, count, matrix.n);
  if (count > 0 && !bytes.data()) refuse("bytes is null");
  if (!matrix.storage &&
      Region(bytes.data(), std::ssize(bytes)).overlaps({matrix.data, matrix.bytes}))
    refuse("bytes overlaps the weights");
  const cpu::Context context = state_->context(options);
  if (!matrix.storage || count == 0)
    return cpu::read_rows(context, matrix, first_row, count, bytes.data());

  const Index first_panel = first_row / kPanel;
  const std::size_t size = (ceil_div(first_row + count, kPanel) - first_panel) * matrix.stride;
  const Memory panels = samebit::allocate(size, "a copy of the weights");
  needing_memory("a read", [&] {
    state_->device->read(*matrix.storage, first_panel * matrix.stride, {panels.get(), size});
  });
  WeightMatrix copy = matrix;
  copy.data = panels.get();
  cpu::read_rows(context, copy, first_row % kPanel, count, bytes.data());
}

}  // namespace samebit
