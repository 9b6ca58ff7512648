// A band's second product: its weights times the values.
//
// A tile's sums start at kSumStart, where floats are 1 apart. So each of its multiply-adds gains
// exactly the product's nearest integer, and the order of the keys cannot matter.
#include "cpu/attention/band.hpp"
#include "cpu/matmul/strips.hpp"

namespace samebit::cpu {
namespace {

alignas(64) constexpr auto kStarts = [] {
  std::array<float, kTallest* kPanel> starts = {};
  starts.fill(kSumStart);
  return starts;
}();

}  // namespace

void Band::mix(Index first, Index end, std::byte* own, std::int32_t* part) {
  const Tiles& tiles = *lane_.tiles;
  std::int32_t* const to = part ? part : sums_;
  const bool few = row_count_ <= tuning_.swept_rows;
  const bool in_place = few && op_.v.depth % (op_.v.blocks ? kBlock : kPanel) == 0 &&
                        keys_.v.col_stride == op_.v.memory.element && !has_bad_key_;
  // Few rows go through the values a few times, so those should stay in L1.
  const Index together = few ? 1 : layout_.mixed_pages;
  for (Index page = first; page < end; page += together) {
    const Index stop = std::min(page + together, end);
    if (in_place && op_.v.depth % kBlock == 0) {
      // Few rows would leave memory idle, so they fetch the next stack's keys, and not their own.
      Ahead ahead = ahead_of(page, 0, kPage);
      ahead.keys = part ? LaterRows() : next_keys_;
      ahead.keys.first += pages_[page] * kPage * ahead.keys.stride;
      mix_page(page, to, ahead, own);
      continue;
    }
    Tile tile = {};
    const Lookahead lookahead(ahead_of(stop - 1, 0, kPage).values, (stop - page) * kPage,
                              row_count_ * (stop - page) * kPage * op_.v.depth);
    if (in_place) {
      const Matrix rows = values(page, own).rows;
      tile.w = {rows.data, rows.row_stride, kPanel * rows.col_stride, 0, nullptr};
      mix_strips(*tiles.formats[static_cast<int>(rows.dtype)].direct, tile, page * kPage,
                 stop * kPage, to, lookahead, own);
      continue;
    }
    const Index panel = together * kPage * kPanel;
    auto* const staged = at<float>(own, layout_.staged);
    for (Index i = page; i < stop; ++i) {
      const Page found = values(i, own);
      float* const rows = staged + (i - page) * kPage * kPanel;
      found.widen(lane_, {rows, kPanel, panel});
      // A hidden key's weight is 0, which is not enough if its values are not finite.
      for (Index j = 0; has_bad_key_ && j < found.count; ++j) {
        for (Index col = 0; sizes_[i * kPage + j] == kBadSize && col < op_.v.depth; col += kPanel)
          std::fill_n(rows + col / kPanel * panel + j * kPanel, kPanel, 0.0F);
      }
    }
    tile.w = {own + layout_.staged, Index{kPanel} * 4, panel * 4, 0, nullptr};
    mix_strips(*tiles.formats[static_cast<int>(DType::f32)].direct, tile, page * kPage,
               stop * kPage, to, lookahead, own);
  }
}

void Band::add_part(const std::int32_t* part) {
  // Atomic additions would pass each line between the cores many times.
  const std::lock_guard lock(adding_);
  auto* const sums = reinterpret_cast<std::uint32_t*>(sums_);
  std::transform(sums, sums + row_count_ * layout_.value_stride, part, sums, std::plus());
}

void Band::mix_page(Index page, std::int32_t* to, Ahead ahead, std::byte* own) {
  const Page found = values(page, own);
  for (Index row = 0; row < row_count_; row += kSweptQueries) {
    const Index count = std::min<Index>(kSweptQueries, row_count_ - row);
    const Index first = std::max(page * kPage, rows_[row].begin);
    const Index keys = std::min((page + 1) * kPage, rows_[row + count - 1].end) - first;
    if (keys <= 0) continue;
    kernels_.mix(found.kind, from(found.rows, first - page * kPage, 0), keys, op_.v.depth,
                 {static_cast<int>(count), scores(row) + first, layout_.score_stride,
                  to + row * layout_.value_stride, layout_.value_stride, std::exchange(ahead, {})});
  }
}

/// `tile` has the values of the keys from `begin` up to `end`, which are a chunk at most.
void Band::mix_strips(const Family& family, Tile tile, Index begin, Index end, std::int32_t* to,
                      Lookahead lookahead, std::byte* own) {
  const Index cols = round_up(op_.v.depth, kPanel);
  const Index stride = layout_.value_stride;
  const std::byte* const values = tile.w.data;
  auto* const parts = at<float>(own, layout_.parts);
  tile.x.row_stride = 4 * layout_.score_stride;
  tile.sums.begun = kStarts.data();
  for (Index col = 0; col < cols;) {
    // Each tile's weights stay in L1 while it goes across the values.
    const Strip strip(family, row_count_, cols - col);
    tile.count = (cols - col) / strip.width;
    tile.w.step = strip.width * tile.w.panel_stride / kPanel;
    tile.out = {{parts, stride, kPanel}, strip.width, nullptr};
    const Index width = tile.count * strip.width;
    strip.for_each_tile([&](TileKernel kernel, Index row, int height) {
      const Index first = std::max(begin, rows_[row].begin);
      tile.depth = static_cast<int>(std::min(end, rows_[row + height - 1].end) - first);
      if (tile.depth <= 0) return;
      tile.x.data = reinterpret_cast<const std::byte*>(scores(row) + first);
      tile.w.data = values + (first - begin) * tile.w.stride + col / kPanel * tile.w.panel_stride;
      tile.prefetch = lookahead.take(tile, height, strip.width);
      kernel(tile);
      if (width == stride) return kernels_.add_gains(parts, to + row * stride, height * stride);
      for (Index i = 0; i < height; ++i)
        kernels_.add_gains(parts + i * stride, to + (row + i) * stride + col, width);
    });
    col += width;
  }
}

}  // namespace samebit::cpu
