// A band's first product: its queries times the keys, which are the tiles' columns.
#include "cpu/attention/band.hpp"
#include "cpu/matmul/strips.hpp"

namespace samebit::cpu {

Ahead Band::ahead_of(Index page, Index first, Index count) const {
  // Listed rows are fetched as they are gathered.
  if (keys_.list.data) return {};
  const Index row = pages_[page] * kPage + tuning_.prefetched_keys;
  const auto later = [&](const Cache& cache, const Matrix& matrix) {
    if (layout_.abreast == 1) return later_rows(cache, matrix, row + first);
    // The heads fetch a page in the order of its bytes, each an equal stretch of it.
    LaterRows rows = later_rows(cache, matrix, row);
    rows.first += (stack_ % layout_.abreast * (kPage - 1) + first) * rows.bytes;
    rows.stride = rows.bytes;
    return rows;
  };
  return {later(op_.k, keys_.k), later(op_.v, keys_.v), count};
}

void Band::score(Index first, Index end, std::byte* own) {
  const bool few = row_count_ <= tuning_.swept_rows;
  for (Index page = first; page < end; ++page) {
    const Page keys(keys_, op_.k, keys_.k, pages_[page], own + layout_.gathered);
    const bool measures = page >= measured_;
    const bool sweeps = few && !op_.k.blocks && keys.is_contiguous() && keys.count % kPanel == 0 &&
                        op_.k.depth % kSweptDepth == 0;
    // The product fetches this many of a page of later rows, and measuring fetches the rest.
    const Index early = !measures ? kPage : sweeps ? 3 * kPage / 4 : few ? 0 : kPage;
    const Ahead ahead = ahead_of(page, 0, early);
    if (sweeps) {
      sweep_page(keys, page, ahead);
    } else {
      multiply_page(
          keys, page,
          Lookahead(measures ? ahead.values : ahead.keys, early, row_count_ * kPage * op_.k.depth),
          own);
    }
    if (!measures) continue;
    // Tiles fetch one stream, so with many rows they take the values and leave the keys.
    Ahead rest = ahead_of(page, few ? early : 0, few ? kPage - early : kPage);
    if (!few && rest.values.stride == rest.values.bytes) rest.values = {};
    measure_page(values(page, own), page, rest, own);
  }
}

void Band::sweep_page(const Page& keys, Index page, Ahead ahead) {
  for (Index k = 0; k < op_.k.depth; k += kChunk) {
    for (Index row = 0; row < row_count_; row += kSweptQueries) {
      kernels_.sweep(
          from(keys.rows, 0, k), keys.count, depth_at(k, op_.k.depth),
          {static_cast<int>(std::min<Index>(kSweptQueries, row_count_ - row)),
           inputs_ + (k / kChunk * row_count_ + row) * kInputBytes, scores(row) + page * kPage,
           layout_.score_stride, k > 0, std::exchange(ahead, {})});
    }
  }
}

void Band::multiply_page(const Page& keys, Index page, Lookahead lookahead, std::byte* own) {
  const Tiles& tiles = *lane_.tiles;
  const Index cols = round_up(keys.count, kPanel);
  const Index stride = keys.rows.row_stride;
  const FormatRow& format = op_.k.blocks ? *op_.k.blocks : format_row(format_of(keys.rows.dtype));
  std::byte* const staged = own + layout_.staged;
  for (Index k = 0; k < op_.k.depth; k += kChunk) {
    Tile tile = {};
    tile.depth = depth_at(k, op_.k.depth);
    const Family* family = tiles.formats[static_cast<int>(Format::f32)].direct;
    const Index piece = round_up(format.bytes_of(tile.depth) * kPanel, 64) + 64;
    if (keys.is_contiguous()) {
      // The keys are packed as borrowed weights are.
      const FormatKernels& kernels = tiles.formats[static_cast<int>(format.format)];
      const bool many = kernels.expanded && row_count_ >= (format.dtype ? tuning_.widening_queries
                                                                        : kernels.expand_rows);
      std::byte* const expanded = staged + kPage / kPanel * (kPieceBytes + 64);
      for (Index col = 0; col < cols; col += kPanel) {
        const StoredRows rows = {keys.rows.data + col * stride + format.offset_of(k), stride, 0,
                                 static_cast<int>(std::min<Index>(kPanel, keys.count - col))};
        std::byte* const packed = staged + col / kPanel * piece;
        pack_chunk(kernels.interleave, format, rows, tile.depth, packed);
        if (many && kernels.expand)
          kernels.expand(packed, tile.depth, expanded + col / kPanel * kPieceBytes);
      }
      family = many ? kernels.expanded : kernels.direct;
      tile.w =
          many && kernels.expand
              ? Tile::Weights{expanded, Index{kPanel} * 4, kPieceBytes, 0, nullptr}
              : Tile::Weights{staged, Index{kPanel} * format.geometry.bytes, piece, 0, nullptr};
    } else {
      const Index panel = Index{tile.depth} * kPanel;
      lane_.widen(transposed(from(keys.rows, 0, k)), tile.depth, keys.count,
                  {reinterpret_cast<float*>(staged), kPanel, panel});
      tile.w = {staged, Index{kPanel} * 4, panel * 4, 0, nullptr};
    }
    multiply_strips(*family, tile, page, cols, k, lookahead, own);
  }
}

/// `tile` has one chunk of the page's keys.
void Band::multiply_strips(const Family& family, Tile& tile, Index page, Index cols, Index k,
                           Lookahead& lookahead, std::byte* own) {
  const bool last = k + kChunk >= op_.k.depth;
  const Panels parts = {at<float>(own, layout_.parts), kPanel, row_count_ * kPanel};
  const std::span<const Row> rows(rows_.data(), row_count_);
  const std::byte* const keys = tile.w.data;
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
    tile.w.data = keys + col / kPanel * tile.w.panel_stride;
    strip.for_each_run([&](TileKernel kernel, Index offset, int height, int count) {
      const Index row = first + offset;
      float* const part = parts.data + col / kPanel * parts.panel_stride + row * kPanel;
      tile.x.data = inputs_ + (k / kChunk * row_count_ + row) * kInputBytes;
      tile.x.step = Index{height} * kInputBytes;
      tile.sums.earlier = k > 0 ? part : nullptr;
      tile.sums.step = Index{height} * kPanel;
      tile.out.panels = last ? Panels{scores(row) + left, layout_.score_stride, kPanel}
                             : Panels{part, kPanel, parts.panel_stride};
      tile.out.step = height * tile.out.panels.row_stride;
      tile.count = count;
      tile.prefetch = lookahead.take(tile, height, width);
      kernel(tile);
    });
  }
}

void Band::measure_page(const Page& found, Index page, const Ahead& ahead, std::byte* own) {
  const Index depth = op_.v.depth;
  float* const sizes = sizes_ + page * kPage;
  bool bad = false;
  if (found.is_contiguous() &&
      (op_.v.blocks ? depth % kBlock == 0 && found.count % kPanel == 0 : depth >= 32)) {
    bad = kernels_.measure(found.kind, found.rows, found.count, depth, ahead, sizes);
  } else {
    const Panels rows = {at<float>(own, layout_.staged), layout_.value_stride, kPanel};
    found.widen(lane_, rows);
    const Index padded = round_up(depth, kPanel);
    for (Index j = 0; j < found.count; ++j)
      std::fill_n(rows.data + j * rows.row_stride + depth, padded - depth, 0.0F);
    bad = kernels_.measure(Stored::f32, {own + layout_.staged, 4 * rows.row_stride, 4, DType::f32},
                           found.count, padded, ahead, sizes);
  }
  if (bad) has_bad_key_ = true;
}

}  // namespace samebit::cpu
