// Sharing attention among workers. Most bands are each one worker's. If that would leave workers
// idle, the last few are shared by their keys, which exact sums allow.
#include "cpu/attention/attend.hpp"

#include <numeric>

#include "cpu/attention/band.hpp"
#include "ops/attention/reference.hpp"

namespace samebit::cpu {
namespace {

/// About how many nanoseconds `rows` queries take one core.
double nanoseconds_for(const Attention& op, Index rows) {
  const Index keys = std::min(op.keys, 2 * op.window) + kPage;
  return static_cast<double>(rows + 4) * static_cast<double>(keys * (op.k.depth + op.v.depth)) *
         0.025;
}

void run_reference(const Context& context, const Attention& op, std::byte* scratch, Index bytes) {
  const Index count = items_in(op.batch) * op.queries;
  context.for_each(count, 100 * nanoseconds_for(op, count), [&](Index i, int worker) {
    reference::attend(op, item_in(op.batch, i / op.queries), i % op.queries,
                      reinterpret_cast<float*>(scratch + worker * bytes));
  });
}

/// Bands from `first` on, which are fewer than the workers. Each is kept in one worker's scratch.
void share_bands(const Context& context, const Attention& op, const AttentionLayout& layout,
                 Index first, Index count, std::byte* scratch) {
  const auto own = [&](Index worker) { return scratch + worker * layout.bytes; };
  const auto band = [&](Index i) -> Band& {
    return *std::launder(reinterpret_cast<Band*>(own(i)));
  };
  const bool tall = layout.rows > kTallest;
  context.run(count, tall,
              [&](Index i, int) { new (own(i)) Band(context, op, layout, first + i, {}); });

  // Two tasks for each worker, or more, and the same number for each.
  const Index cuts = 2 * context.workers / std::gcd<Index>(count, context.workers);
  const auto for_each_part = [&](const auto& body) {
    context.run(count * cuts, true, [&](Index task, int worker) {
      Band& one = band(task / cuts);
      const Index begin = share(one.pages(), cuts, task % cuts);
      const Index end = share(one.pages(), cuts, task % cuts + 1);
      if (begin < end) body(one, begin, end, own(worker));
    });
  };
  const auto for_each_row = [&](double nanoseconds, const auto& body) {
    const Index rows = count * layout.rows;
    context.for_each(rows, static_cast<double>(rows) * nanoseconds, [&](Index i, int worker) {
      Band& one = band(i / layout.rows);
      if (i % layout.rows < one.rows()) body(one, i % layout.rows, own(worker));
    });
  };
  for_each_part(
      [](Band& one, Index begin, Index end, std::byte* room) { one.score(begin, end, room); });
  for_each_row(static_cast<double>(op.keys) / 2,
               [](Band& one, Index row, std::byte* room) { one.weigh(row, room); });
  for_each_part(
      [](Band& one, Index begin, Index end, std::byte* room) { one.mix(begin, end, room, false); });
  for_each_row(static_cast<double>(op.v.depth),
               [](Band& one, Index row, std::byte* room) { one.finish(row, room); });
}

}  // namespace

std::size_t scratch_size(const Context& context, const Attention& op) {
  return context.workers * AttentionLayout(context, op).bytes + 63;
}

void run(const Context& context, const Attention& op, std::byte* scratch) {
  const AttentionLayout layout(context, op);
  scratch += -reinterpret_cast<std::uintptr_t>(scratch) & 63;
  if (!context.lane.tiles) return run_reference(context, op, scratch, layout.bytes);

  for (Index worker = 0; worker < context.workers; ++worker)
    new (scratch + worker * layout.bytes + layout.measured) Band::Measured;
  const Index bands = layout.stacks * layout.bands;
  const double each = nanoseconds_for(op, layout.rows);
  // Sharing a band takes three more steps.
  const bool shares = bands < 8 * Index{context.workers} && each > 4 * context.tuning.shared_work;
  const Index whole = bands - (shares ? bands % context.workers : 0);
  const Index tasks = std::min(whole, context.tasks_for(each * static_cast<double>(whole)));
  context.run(tasks, true, [&](Index task, int worker) {
    std::byte* const own = scratch + worker * layout.bytes;
    Band::Measured& measured =
        *std::launder(reinterpret_cast<Band::Measured*>(own + layout.measured));
    for (Index number = share(whole, tasks, task); number < share(whole, tasks, task + 1);
         ++number) {
      Band& band = *new (own) Band(context, op, layout, number, measured);
      band.score(0, band.pages(), own);
      for (Index row = 0; row < band.rows(); ++row) band.weigh(row, own);
      band.mix(0, band.pages(), own, true);
      for (Index row = 0; row < band.rows(); ++row) band.finish(row, own);
      measured = band.measured();
    }
  });
  if (whole < bands) share_bands(context, op, layout, whole, bands - whole, scratch);
}

}  // namespace samebit::cpu
