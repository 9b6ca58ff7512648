// A band's first product: its queries times the keys, which are the tiles' columns.
#include "cpu/attention/band.hpp"
#include "cpu/matmul/strips.hpp"

namespace samebit::cpu {

void Band::score(Index first, Index end, std::byte* own) {
  for (Index page = first; page < end; ++page) {
    multiply_page(page, own);
    measure_page(page, own);
  }
}

void Band::multiply_page(Index page, std::byte* own) {
  const Tiles& tiles = *lane_.tiles;
  const Page keys(keys_, op_.k, keys_.k, pages_[page], own + layout_.gathered);
  const Index cols = round_up(keys.count, kPanel);
  const Index stride = keys.rows.row_stride;
  std::byte* const staged = own + layout_.staged;
  for (Index k = 0; k < op_.k.depth; k += kChunk) {
    Tile tile = {};
    tile.depth = depth_at(k, op_.k.depth);
    // While tiles work, they fetch keys that come later.
    const auto later = [&](Index offset) {
      return reinterpret_cast<std::uintptr_t>(keys.rows.data) + offset +
             tuning_.prefetched_keys * stride;
    };
    if (const FormatRow* format = op_.k.blocks) {
      const FormatKernels& kernels = tiles.formats[static_cast<int>(format->format)];
      const bool many = row_count_ >= kernels.expand_rows;
      std::byte* const pieces =
          many && kernels.expand ? staged + kPage / kPanel * kPieceBytes : staged;
      for (Index col = 0; col < cols; col += kPanel) {
        const StoredRows rows = {address(keys.rows, col, format->offset_of(k)), stride, 0,
                                 static_cast<int>(std::min<Index>(kPanel, keys.count - col))};
        const Index offset = col / kPanel * kPieceBytes;
        pack_chunk(tiles.interleave, *format, rows, tile.depth, staged + offset);
        if (pieces != staged) kernels.expand(staged + offset, tile.depth, pieces + offset);
      }
      tile.w = {pieces, 0, kPieceBytes, 0, nullptr};
      const auto bytes = static_cast<std::uintptr_t>(format->bytes_of(kChunk) * kPanel);
      if (!many && stride == op_.k.cols) tile.prefetch = {later(0), bytes, 0, 0, 0};
      multiply_strips(many ? *kernels.expanded : *kernels.direct, tile, page, cols, k, own);
    } else if (row_count_ <= tuning_.transposing_rows && keys.is_contiguous() &&
               cols == keys.count) {
      const Index size = keys.rows.col_stride;
      tile.w = {address(keys.rows, 0, k), stride, kPanel * stride, 0, nullptr};
      tile.prefetch = {later(k * size), static_cast<std::uintptr_t>(kChunk * size),
                       static_cast<std::uintptr_t>(4 * stride), stride, 0};
      multiply_strips(*tiles.transposing[static_cast<int>(keys.rows.dtype)], tile, page, cols, k,
                      own);
    } else {
      const Index panel = Index{tile.depth} * kPanel;
      lane_.widen(transposed(from(keys.rows, 0, k)), tile.depth, keys.count,
                  {reinterpret_cast<float*>(staged), kPanel, panel});
      tile.w = {staged, Index{kPanel} * 4, panel * 4, 0, nullptr};
      multiply_strips(*tiles.formats[static_cast<int>(DType::f32)].direct, tile, page, cols, k,
                      own);
    }
  }
}

/// `tile` has one chunk of the page's keys, and what to prefetch along with the first of them.
void Band::multiply_strips(const Family& family, Tile& tile, Index page, Index cols, Index k,
                           std::byte* own) {
  const bool last = k + kChunk >= op_.k.depth;
  const Panels parts = {at<float>(own, layout_.parts), kPanel, row_count_ * kPanel};
  const std::span<const Row> rows(rows_.data(), row_count_);
  const std::byte* const keys = tile.w.data;
  const bool prefetches = tile.prefetch.bytes > 0;
  const std::uintptr_t prefetched = tile.prefetch.address;
  tile.x.row_stride = kInputBytes;
  tile.sums.panel_stride = parts.panel_stride;
  const Index widest = Strip(family, row_count_, kPage).width;
  for (Index col = 0, width = 0; col < cols; col += width) {
    // Only some rows see a strip at the edge of what is visible.
    const Index left = page * kPage + col;
    width = std::min(widest, cols - col);
    const Index first = rows.front().end > left
                            ? 0
                            : std::ranges::upper_bound(rows, left, {}, &Row::end) - rows.begin();
    const Index end =
        rows.back().begin < left + width
            ? row_count_
            : std::ranges::lower_bound(rows, left + width, {}, &Row::begin) - rows.begin();
    if (first >= end) continue;
    const Strip strip(family, end - first, width);
    width = strip.width;
    // Only tiles that read the keys where they lie start within a panel.
    tile.w.data = keys + col * tile.w.panel_stride / kPanel;
    tile.prefetch.address = prefetches ? prefetched + col * keys_.k.row_stride
                                       : reinterpret_cast<std::uintptr_t>(tile.w.data);
    strip.for_each_run([&](TileKernel kernel, Index offset, int height, int count) {
      const Index row = first + offset;
      float* const part =
          parts.data + col / kPanel * parts.panel_stride + row * kPanel + col % kPanel;
      tile.x.data = inputs_ + (k / kChunk * row_count_ + row) * kInputBytes;
      tile.x.step = Index{height} * kInputBytes;
      tile.sums.earlier = k > 0 ? part : nullptr;
      tile.sums.step = Index{height} * kPanel;
      tile.out.panels = last ? Panels{scores(row) + left, layout_.score_stride, kPanel}
                             : Panels{part, kPanel, parts.panel_stride};
      tile.out.step = height * tile.out.panels.row_stride;
      tile.count = count;
      kernel(tile);
    });
  }
}

void Band::measure_page(Index page, std::byte* own) {
  const Page found = values(page, own);
  const Index depth = op_.v.depth;
  float* const sizes = sizes_ + page * kPage;
  bool bad = false;
  if (found.is_contiguous() && (op_.v.blocks ? depth % kBlock == 0 : depth >= 32)) {
    bad = kernels_.measure(found.kind, found.rows, found.count, depth,
                           tuning_.prefetched_keys * found.rows.row_stride, sizes);
  } else {
    const Panels rows = {at<float>(own, layout_.staged), layout_.value_stride, kPanel};
    found.widen(lane_, rows);
    const Index padded = round_up(depth, kPanel);
    for (Index j = 0; j < found.count; ++j)
      std::fill_n(rows.data + j * rows.row_stride + depth, padded - depth, 0.0F);
    bad = kernels_.measure(Stored::f32, {own + layout_.staged, 4 * rows.row_stride, 4, DType::f32},
                           found.count, padded, 0, sizes);
  }
  if (bad) has_bad_key_ = true;
}

}  // namespace samebit::cpu
