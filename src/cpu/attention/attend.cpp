// Sharing attention among workers. Most bands are each one worker's. If that would leave workers
// idle, the last few are shared by their keys, which exact sums allow. So are bands that are
// abreast.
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

/// Bands from `first` on: no more than the workers, or those that are abreast.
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
  const Index groups = count / layout.abreast;
  const Index cuts = 2 * context.workers / std::gcd<Index>(groups, context.workers);
  // Calls `body(band, its place in the group, first page, end)` on one cut of one group.
  const auto for_each_stretch = [&](Index task, const auto& body) {
    const Index leader = task / cuts * layout.abreast;
    Index pages = 0;
    for (Index i = 0; i < layout.abreast; ++i) pages = std::max(pages, band(leader + i).pages());
    const Index end = share(pages, cuts, task % cuts + 1);
    const Index step = layout.abreast > 1 ? 1 : pages;
    for (Index page = share(pages, cuts, task % cuts); page < end; page += step) {
      for (Index i = 0; i < layout.abreast; ++i)
        body(band(leader + i), i, page, std::min({page + step, end, band(leader + i).pages()}));
    }
  };
  const auto for_each_row = [&](double nanoseconds, const auto& body) {
    const Index rows = count * layout.rows;
    context.for_each(rows, static_cast<double>(rows) * nanoseconds, [&](Index i, int worker) {
      Band& one = band(i / layout.rows);
      if (i % layout.rows < one.rows()) body(one, i % layout.rows, own(worker));
    });
  };
  context.run(groups * cuts, true, [&](Index task, int worker) {
    for_each_stretch(task, [&](Band& one, Index, Index begin, Index end) {
      one.score(begin, end, own(worker));
    });
  });
  for_each_row(static_cast<double>(op.keys) / 2,
               [](Band& one, Index row, std::byte* room) { one.weigh(row, room); });
  context.run(groups * cuts, true, [&](Index task, int worker) {
    auto* const parts = reinterpret_cast<std::int32_t*>(own(worker) + layout.own_sums);
    const Index each = layout.rows * layout.value_stride;
    std::fill_n(parts, layout.abreast * each, 0);
    for_each_stretch(task, [&](Band& one, Index i, Index begin, Index end) {
      one.mix(begin, end, own(worker), parts + i * each);
    });
    for (Index turn = 0; turn < layout.abreast; ++turn) {
      const Index i = (turn + share(layout.abreast, context.workers, worker)) % layout.abreast;
      band(task / cuts * layout.abreast + i).add_part(parts + i * each);
    }
  });
  for_each_row(static_cast<double>(op.v.depth),
               [](Band& one, Index row, std::byte* room) { one.finish(row, room); });
}

}  // namespace

std::size_t scratch_size(const Context& context, const Attention& op) {
  const AttentionLayout layout(context, op);
  // Room for woven heads even where it goes unused, so that a smaller call never needs more.
  return std::max(context.workers * layout.bytes,
                  std::min(layout.woven * layout.bytes, context.workers * kWorkerBudget)) +
         63;
}

void run(const Context& context, const Attention& op, std::byte* scratch) {
  const AttentionLayout layout(context, op);
  scratch += -reinterpret_cast<std::uintptr_t>(scratch) & 63;
  if (!context.lane.tiles) return run_reference(context, op, scratch, layout.bytes);

  if (layout.abreast > 1) {
    for (Index first = 0; first < layout.stacks; first += layout.abreast)
      share_bands(context, op, layout, first, layout.abreast, scratch);
    return;
  }

  for (Index worker = 0; worker < context.workers; ++worker)
    new (scratch + worker * layout.bytes + layout.measured) Band::Measured;
  const Index bands = layout.stacks * layout.bands;
  const double each = nanoseconds_for(op, layout.rows);
  // Sharing a band takes three more steps.
  const bool shares = bands < 8 * Index{context.workers} && each > 4 * context.tuning.shared_work;
  // With just one for each of many workers, a slow core would hold up all the others.
  const bool one_each = bands == context.workers && bands > 2;
  const Index whole = bands - (!shares ? 0 : one_each ? bands : bands % context.workers);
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
      band.mix(0, band.pages(), own);
      for (Index row = 0; row < band.rows(); ++row) band.finish(row, own);
      measured = band.measured();
    }
  });
  if (whole < bands) share_bands(context, op, layout, whole, bands - whole, scratch);
}

}  // namespace samebit::cpu
