// Attention, and the operations along rows.
#include "api/call.hpp"
#include "cpu/attention/attend.hpp"
#include "cpu/rows/rows.hpp"

namespace samebit {
namespace {

const char* y_name(const CallOptions& options) { return Call::output_name(options, "y"); }

}  // namespace

void Runtime::attention(const ConstView& q, const CacheView& k, const CacheView& v, const View& y,
                        const AttentionOptions& attention, const CallOptions& options) const {
  Attention op = describe_attention(q, k, v, y, attention, y_name(options));
  const Call call(*state_, options);
  call.check(List(op));
  if (!on_gpu(op.key_rows.storage)) check_key_rows(op);
  if (call.on_gpu()) {
    return call.launch(op, gpu::with_alignment(gpu::scratch_size(op)),
                       [&](std::span<std::byte> scratch) { return gpu::plan(op, scratch); });
  }
  call.run_on_cpu([&](const cpu::Context& context) { return cpu::scratch_size(context, op); },
                  [&](const cpu::Context& context, std::byte* scratch) {
                    if (!op.empty()) cpu::run(context, op, scratch);
                  });
}

std::size_t Runtime::scratch_size(const ConstView& q, const CacheView& k, const CacheView& v,
                                  const View& y, const AttentionOptions& attention,
                                  const CallOptions& options) const {
  const cpu::Context context = state_->context(options);
  const Attention op = describe_attention(q, k, v, y, attention, y_name(options));
  return state_->device ? gpu::with_alignment(gpu::scratch_size(op))
                        : cpu::scratch_size(context, op);
}

void Runtime::softmax(const ConstView& x, const View& y, const CallOptions& options) const {
  run_without_scratch(*state_, options, describe_softmax(x, y, y_name(options)));
}

void Runtime::row_sums(const ConstView& x, const View& y, const std::optional<ConstView>& factor,
                       const CallOptions& options) const {
  run_without_scratch(*state_, options, describe_sum(x, factor, y, y_name(options)));
}

void Runtime::rms_norm(const ConstView& x, const View& y, const NormOptions& norm,
                       const CallOptions& options) const {
  run_without_scratch(*state_, options,
                      describe_norm(RowOperation::Kind::rms_norm, x, y, norm, y_name(options)));
}

void Runtime::layer_norm(const ConstView& x, const View& y, const NormOptions& norm,
                         const CallOptions& options) const {
  run_without_scratch(*state_, options,
                      describe_norm(RowOperation::Kind::layer_norm, x, y, norm, y_name(options)));
}

void Runtime::rope(const ConstView& x, const IndexView& positions, const View& y,
                   const RopeOptions& rope, const CallOptions& options) const {
  run_without_scratch(*state_, options, describe_rope(x, positions, y, rope, y_name(options)));
}

void Runtime::elementwise(Function function, const ConstView& x, const View& y,
                          const ElementwiseOptions& operands, const CallOptions& options) const {
  run_without_scratch(*state_, options,
                      describe_elementwise(function, x, y, operands, y_name(options)));
}

void Runtime::quantize(const ConstView& from, const BlockView& to, std::optional<RowList> to_rows,
                       const CallOptions& options) const {
  run_without_scratch(*state_, options,
                      describe_quantize(from, to, to_rows, Call::output_name(options, "to")));
}

}  // namespace samebit
