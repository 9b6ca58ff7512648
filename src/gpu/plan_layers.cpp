// The launches of attention, and of the operations along rows.
#include <algorithm>

#include "core/sizes.hpp"
#include "gpu/kernels/layer_arguments.hpp"
#include "gpu/plan_members.hpp"
#include "ops/rows/rotation.hpp"
#include "platform/float_mode.hpp"

namespace samebit::gpu {
namespace {

/// How a kernel's groups cover a row.
struct Cover {
  const char* kernel;
  Index stretches = 1;
  Index together = kernels::kWarps;  ///< The stretches that one group takes.
};

kernels::Cut whole_cut(Index rows, const BatchIndex& batch) {
  return {0, rows * items_in(batch), rows, {batch[1], batch[2]}, 1};
}

/// Adds the launches for the rows of `arguments.cut`.
template <class Arguments>
void add_launches(const Cover& cover, Arguments arguments, std::vector<Launch>& launches) {
  if (cover.stretches == 0) return;
  kernels::Cut& cut = arguments.cut;
  cut.stretches = cover.stretches;
  const Index most_rows = std::max<Index>(kMostGroups * cover.together / cover.stretches, 1);
  for (const Index end = cut.end; cut.first < end; cut.first = cut.end) {
    cut.end = std::min(cut.first + most_rows, end);
    const Index groups = ceil_div((cut.end - cut.first) * cover.stretches, cover.together);
    const auto bytes = std::as_bytes(std::span(&arguments, 1));
    launches.push_back({cover.kernel,
                        {static_cast<std::uint32_t>(groups), 1, 1},
                        kernels::kThreads,
                        true,
                        {bytes.begin(), bytes.end()}});
  }
}

Cover cover_for(const RowOperation& op) {
  using Kind = RowOperation::Kind;
  if (op.kind == Kind::softmax) return {"softmax", 1, 1};
  if (op.kind == Kind::elementwise) return {"elementwise", ceil_div(op.cols, kernels::kMappedCols)};
  return {op.kind == Kind::rope ? "rope" : "sum_rows"};
}

kernels::CachePlanes cache_planes(const Cache& cache) {
  return {planes_of(cache.memory), static_cast<int>(cache.depth), cache.blocks != nullptr,
          cache.blocks ? cache.blocks->format : Format{}};
}

/// As kernels::Kept has it.
Index kept_bytes(const Attention& op) {
  return 16 + 8 * round_up(op.keys, 4) +
         4 * ceil_div(op.keys, kernels::kMixedKeys) * round_up(op.v.depth, 4);
}

}  // namespace

std::vector<Launch> plan(const RowOperation& op) {
  kernels::RowArguments arguments = {};
  arguments.cut = whole_cut(op.rows, op.batch);
  arguments.x = planes_of(op.x);
  arguments.y = planes_of(op.y);
  arguments.factor = planes_of(op.factor);
  arguments.extra = planes_of(op.extra);
  arguments.positions = planes_of(op.positions);
  arguments.cols = op.cols;
  arguments.normalizes = op.kind != RowOperation::Kind::sum;
  arguments.centres = op.kind == RowOperation::Kind::layer_norm;
  arguments.eps = op.eps;
  arguments.function = op.function;
  if (op.rope) {
    const platform::StandardFloatMode mode;
    arguments.pairing = op.rope->pairing;
    arguments.dims = static_cast<int>(op.dims);
    arguments.base = op.rope->base;
    arguments.ramp = ramp_of(op);
  }
  std::vector<Launch> launches;
  add_launches(cover_for(op), arguments, launches);
  return launches;
}

std::vector<Launch> plan(const Quantize& op) {
  kernels::RowArguments arguments = {};
  arguments.cut = whole_cut(op.rows, op.batch);
  arguments.x = planes_of(op.from);
  arguments.y = planes_of(op.to);
  arguments.cols = op.cols;
  arguments.y_rows = address_of(op.to_rows);
  arguments.format = op.format->format;
  std::vector<Launch> launches;
  add_launches({"quantize", ceil_div(op.cols, kernels::kQuantizedCols)}, arguments, launches);
  return launches;
}

Index scratch_size(const Attention& op) {
  if (op.empty()) return 0;
  const Index each = kept_bytes(op);
  const Index queries = std::min(op.queries * items_in(op.batch), kScratchBudget);
  return std::max(each, std::min(queries * each, kScratchBudget));
}

std::vector<Launch> plan(const Attention& op, std::span<std::byte> scratch) {
  const kernels::Cut whole = whole_cut(op.queries, op.batch);
  kernels::AttentionArguments arguments = {
      .cut = whole,
      .y = planes_of(op.y),
      .q = planes_of(op.q),
      .k = cache_planes(op.k),
      .v = cache_planes(op.v),
      .visible = planes_of(op.visible),
      .mask = planes_of(op.mask),
      .mask_scales = planes_of(op.mask_scales),
      .slopes = planes_of(op.slopes),
      .sinks = planes_of(op.sinks),
      .key_rows = planes_of(op.key_rows),
      .sharing = {op.batch[0] / op.cache_batch[0], op.batch[1] / op.cache_batch[1],
                  op.batch[2] / op.cache_batch[2]},
      .cache_rows = op.k.rows,
      .window = op.window,
      .keys = static_cast<int>(op.keys),
      .causal = op.causal,
      .scale = op.scale,
      .softcap = op.softcap,
      .scratch = address_of(scratch.data()),
      .first_kept = 0,
      .kept_bytes = kept_bytes(op)};
  const Index slab = std::ssize(scratch) / arguments.kept_bytes;
  if (slab == 0) refuse("the scratch is too small for ", op.keys, " keys");
  std::vector<Launch> launches;
  for (Index first = 0; first < whole.end; first += slab) {
    arguments.first_kept = arguments.cut.first = first;
    arguments.cut.end = std::min(first + slab, whole.end);
    for (const Cover& cover : {Cover{"attention_scores", ceil_div(op.keys, kernels::kWarp)},
                               Cover{"attention_weights", 1, 1},
                               Cover{"attention_values", ceil_div(op.keys, kernels::kMixedKeys)},
                               Cover{"attention_results", ceil_div(op.v.depth, 4)}}) {
      add_launches(cover, arguments, launches);
    }
  }
  return launches;
}

}  // namespace samebit::gpu
