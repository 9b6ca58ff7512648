#include "cpu/matmul/weight_feed.hpp"

namespace samebit::cpu {
namespace {

/// The second half of the buffer is for expanded pieces.
constexpr Index kExpandedAt = kWidest / kPanel * kPieceBytes;

}  // namespace

WeightFeed::WeightFeed(const Task& task, const BatchIndex& item, Reading reading)
    : lane_(task.lane),
      tuning_(task.tuning),
      problem_(task.problem),
      reading_(reading),
      streams_(reading == Reading::borrowed || reading == Reading::transposing ||
               (reading == Reading::packed && task.window.rows <= tuning_.streamed_rows)),
      buffer_(task.scratch + task.sizes.sums),
      b_(problem_.b.at(item)),
      pairs_(task.plan.paired ? lane_.tiles->pairs : nullptr) {
  const Tiles& tiles = *lane_.tiles;
  if (!problem_.weights) {
    const int dtype = static_cast<int>(reading == Reading::staged ? DType::f32 : b_.dtype);
    family_ =
        reading == Reading::transposing ? tiles.transposing[dtype] : tiles.formats[dtype].direct;
    if (pairs_) family_ = pairs_->tiles;
    return;
  }
  const FormatKernels& kernels = tiles.formats[static_cast<int>(problem_.weights->format->format)];
  const bool many =
      kernels.expanded &&
      task.window.rows >= (tuning_.expanded_rows ? tuning_.expanded_rows : kernels.expand_rows);
  family_ = many ? kernels.expanded : kernels.direct;
  expand_ = many ? kernels.expand : nullptr;
  if (pairs_) family_ = pairs_->tiles, expand_ = pairs_->pair_packed;
  interleave_ = kernels.interleave;
  out_of_order_ = kernels.out_of_order;
  const Geometry& geometry = problem_.weights->format->geometry;
  prefix_ = geometry.prefix;
  records_ = kChunk / geometry.weights;
  chunk_bytes_ = Index{records_} * geometry.bytes;
}

void WeightFeed::begin_chunk(Spot first, Index cols, int depth) {
  if (reading_ != Reading::staged) return;
  staged_col_ = first.col;
  const Panels to = {reinterpret_cast<float*>(buffer_), kPanel, staged_floats(depth)};
  // Tiles read to the end of a panel, where stale subnormals would slow some CPUs.
  if (cols % kPanel) std::fill_n(to.data + cols / kPanel * to.panel_stride, to.panel_stride, 0.0F);
  const Matrix chunk = from(b_, first.k, first.col);
  // Where k is contiguous, each pair is a word already, and moves as an f32 would.
  const bool words = pairs_ && chunk.row_stride == 2 && depth % 2 == 0;
  lane_.widen(words ? Matrix{chunk.data, 4, chunk.col_stride, DType::f32} : chunk,
              words ? depth / 2 : depth, cols, to);
  for (Index panel = 0; pairs_ && panel * kPanel < cols; ++panel) {
    std::byte* const piece = buffer_ + 4 * panel * to.panel_stride;
    words ? pairs_->pair_words(piece, depth) : pairs_->pair_staged(piece, depth, piece);
  }
}

void WeightFeed::feed(const Strip& strip, Spot spot, Spot next, Tile& tile) const {
  switch (reading_) {
    case Reading::packed:
      feed_packed(strip, spot, next, tile);
      break;
    case Reading::borrowed: {
      pack_borrowed(strip, spot, tile);
      // The next strip's rows are one run of memory, of which each chunk fetches its share.
      const WeightMatrix& weights = *problem_.weights;
      const Index bytes = chunk_bytes_ * kPanel;
      tile.prefetch = prefetch_from(
          weights.data, (spot.col + strip.width) * weights.stride + spot.k / kChunk * bytes, bytes,
          kPanel * weights.stride);
      break;
    }
    case Reading::staged: {
      const Index bytes = 4 * staged_floats(tile.depth);
      const auto offset = [&](Index col) {
        return (col - staged_col_) / kPanel * bytes + (col - staged_col_) % kPanel * 4;
      };
      tile.w.data = buffer_ + offset(spot.col);
      tile.w.stride = Index{kPanel} * 4;
      tile.w.panel_stride = bytes;
      tile.prefetch =
          prefetch_from(buffer_, next.k == spot.k && next.col > spot.col ? offset(next.col) : 0,
                        pairs_ ? bytes / 2 : bytes, bytes);
      break;
    }
    case Reading::transposing:
      feed_transposing(strip, spot, tile);
      break;
    case Reading::in_place:
      tile.w.data = address(b_, spot.k, spot.col);
      tile.w.stride = b_.row_stride;
      tile.w.panel_stride = kPanel * b_.col_stride;
      tile.prefetch = prefetch_from(tile.w.data, 0, 0, 0);
  }

  if (strip.tiles > 1) tile.prefetch.bytes = (tile.prefetch.bytes + strip.tiles - 1) / strip.tiles;
  if (expand_) expand(strip, tile);
}

void WeightFeed::feed_transposing(const Strip& strip, Spot spot, Tile& tile) const {
  const Index size = b_.row_stride;
  const Index row_bytes = problem_.k * size;
  const Index next_strip = strip.width * b_.col_stride;
  tile.w.data = address(b_, spot.k, spot.col);
  tile.w.stride = b_.col_stride;
  const bool fits = strip.width * row_bytes <= tuning_.most_prefetched;
  if (fits && b_.col_stride == row_bytes) {
    // As for borrowed rows, the next strip is one run of memory. With short rows it is too near.
    const Index lead = std::max(next_strip, 2 * tuning_.prefetch_lead);
    tile.prefetch =
        prefetch_from(tile.w.data, lead + 3 * spot.k * size, 4 * kChunk * size, 4 * row_bytes);
  } else {
    tile.prefetch = prefetch_from(tile.w.data, fits ? next_strip : 2 * kChunk * size, kChunk * size,
                                  4 * b_.col_stride);
    tile.prefetch.turn = b_.col_stride;
  }
}

void WeightFeed::feed_packed(const Strip& strip, Spot spot, Spot next, Tile& tile) const {
  const WeightMatrix& weights = *problem_.weights;
  const auto offset = [&](Spot at) {
    return at.col / kPanel * weights.stride + (prefix_ + at.k / kChunk * chunk_bytes_) * kPanel;
  };
  // Only floats have tiles that start within a panel.
  tile.w.data = weights.data + offset(spot) + spot.col % kPanel * chunk_bytes_ / kChunk;
  tile.w.stride = chunk_bytes_ * kPanel / kChunk;
  tile.w.panel_stride = weights.stride;
  tile.w.scales = weights.data + spot.col / kPanel * weights.stride;
  const Index panels = ceil_div(strip.width, kPanel);
  // The hardware keeps up only with loads that come quickly, and in order.
  const bool unaided = panels >= tuning_.unaided_panels;
  if (unaided && strip.tiles == 1 && strip.height <= std::min<Index>(4, chunk_bytes_ / 64) &&
      !out_of_order_) {
    tile.prefetch = prefetch_from(tile.w.data, 0, chunk_bytes_ * kPanel, weights.stride);
    return;
  }
  // A strip that runs through all of k reads each panel as a stream. One panel leads straight into
  // the next, but several have to jump to the next strip.
  const bool follows = streams_ && (panels == 1 || !tile.last);
  // The first of several tiles reads the whole piece.
  const Index lead =
      std::max(tuning_.prefetch_lead / panels, strip.tiles > 1 ? chunk_bytes_ * kPanel : 0);
  tile.prefetch = prefetch_from(weights.data, follows ? offset(spot) + lead : offset(next),
                                chunk_bytes_ * kPanel, weights.stride);
  if (unaided) tile.prefetch.far = tuning_.prefetch_lead;
}

void WeightFeed::pack_borrowed(const Strip& strip, Spot spot, Tile& tile) const {
  const WeightMatrix& weights = *problem_.weights;
  for (Index col = 0; col < strip.width; col += kPanel) {
    std::byte* panel = buffer_ + col / kPanel * kPieceBytes;
    const Index row = spot.col + col;
    const auto pack = [&](StoredRows rows, Index offset) {
      if (tile.last) pack_prefixes(*weights.format, rows, panel);
      rows.data += offset;
      pack_chunk(interleave_, *weights.format, rows, tile.depth, panel + prefix_ * kPanel);
    };
    const auto count = static_cast<int>(std::min<Index>(kPanel, weights.n - row));
    pack({weights.data + row * weights.stride, weights.stride, 0, count},
         prefix_ + spot.k / kChunk * chunk_bytes_);
    if (count < kPanel) pack(padding_rows(count), 0);
  }
  tile.w.scales = buffer_;
  tile.w.data = buffer_ + prefix_ * kPanel;
  tile.w.stride = chunk_bytes_ * kPanel / kChunk;
  tile.w.panel_stride = kPieceBytes;
}

void WeightFeed::expand(const Strip& strip, Tile& tile) const {
  std::byte* pieces = buffer_ + kExpandedAt;
  for (Index panel = 0; panel * kPanel < strip.width; ++panel) {
    expand_(tile.w.data + panel * tile.w.panel_stride, tile.depth, pieces + panel * kPieceBytes);
  }
  tile.w.data = pieces;
  tile.w.stride = Index{kPanel} * 4;
  tile.w.panel_stride = kPieceBytes;
}

}  // namespace samebit::cpu
