// Attention, and the operations along rows.
#include "api/call.hpp"
#include "cpu/attention/attend.hpp"
#include "cpu/rows/rows.hpp"

namespace samebit {
namespace {

void require_cpu(const detail::RuntimeState& state, const char* operation) {
  if (!state.device) return;
  fail(ErrorCode::unsupported, operation, " runs only on the CPU, but the runtime is on ",
       state.device_name(), "; open a CPU runtime for it");
}

template <class Op>
void run_rows(detail::RuntimeState& state, const CallOptions& given, const char* operation, Op op) {
  require_cpu(state, operation);
  const CallOptions options = Call::without_scratch(given);
  const Call call(state, options);
  call.check(List(op));
  call.run_on_cpu([&](const cpu::Context& context) {
    if (!op.empty()) cpu::run(context, op);
  });
}

const char* y_name(const CallOptions& options) { return Call::output_name(options, "y"); }

}  // namespace

void Runtime::attention(const ConstView& q, const CacheView& k, const CacheView& v, const View& y,
                        const AttentionOptions& attention, const CallOptions& options) const {
  require_cpu(*state_, "attention");
  Attention op = describe_attention(q, k, v, y, attention, y_name(options));
  const Call call(*state_, options);
  call.check(List(op));
  check_key_rows(op);
  call.run_on_cpu([&](const cpu::Context& context) { return cpu::scratch_size(context, op); },
                  [&](const cpu::Context& context, std::byte* scratch) {
                    if (!op.empty()) cpu::run(context, op, scratch);
                  });
}

std::size_t Runtime::scratch_size(const ConstView& q, const CacheView& k, const CacheView& v,
                                  const View& y, const AttentionOptions& attention,
                                  const CallOptions& options) const {
  require_cpu(*state_, "attention");
  return cpu::scratch_size(state_->context(options),
                           describe_attention(q, k, v, y, attention, y_name(options)));
}

void Runtime::softmax(const ConstView& x, const View& y, const CallOptions& options) const {
  run_rows(*state_, options, "softmax", describe_softmax(x, y, y_name(options)));
}

void Runtime::row_sums(const ConstView& x, const View& y, const std::optional<ConstView>& factor,
                       const CallOptions& options) const {
  run_rows(*state_, options, "row_sums", describe_sum(x, factor, y, y_name(options)));
}

void Runtime::rms_norm(const ConstView& x, const View& y, const NormOptions& norm,
                       const CallOptions& options) const {
  run_rows(*state_, options, "rms_norm",
           describe_norm(RowOperation::Kind::rms_norm, x, y, norm, y_name(options)));
}

void Runtime::layer_norm(const ConstView& x, const View& y, const NormOptions& norm,
                         const CallOptions& options) const {
  run_rows(*state_, options, "layer_norm",
           describe_norm(RowOperation::Kind::layer_norm, x, y, norm, y_name(options)));
}

void Runtime::rope(const ConstView& x, const IndexView& positions, const View& y,
                   const RopeOptions& rope, const CallOptions& options) const {
  run_rows(*state_, options, "rope", describe_rope(x, positions, y, rope, y_name(options)));
}

void Runtime::elementwise(Function function, const ConstView& x, const View& y,
                          const ElementwiseOptions& operands, const CallOptions& options) const {
  run_rows(*state_, options, "elementwise",
           describe_elementwise(function, x, y, operands, y_name(options)));
}

void Runtime::quantize(const ConstView& from, const BlockView& to, std::optional<RowList> to_rows,
                       const CallOptions& options) const {
  run_rows(*state_, options, "quantize",
           describe_quantize(from, to, to_rows, Call::output_name(options, "to")));
}

}  // namespace samebit
