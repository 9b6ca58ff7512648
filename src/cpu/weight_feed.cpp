#include "cpu/weight_feed.hpp"

#include "cpu/features.hpp"
#include "cpu/packing.hpp"
#include "formats/format.hpp"

namespace samebit::cpu {
namespace {

/// The second half of the buffer is for expanded pieces.
constexpr Index kExpandedAt = kWidest / kPanel * kPieceBytes;

/// The most rows for which each strip of packed weights runs through all of k before the next.
constexpr Index kStreamedRows = 12;
/// The largest strip that can be fetched whole while L2 still holds the one before.
constexpr Index kMostFetched = 192 << 10;

}  // namespace

WeightFeed::WeightFeed(const Task& task, const BatchIndex& item, Source source)
    : lane_(task.lane),
      problem_(task.problem),
      source_(source),
      streams_(source == Source::borrowed || source == Source::transposing ||
               (source == Source::packed && task.window.rows <= kStreamedRows)),
      buffer_(task.scratch + task.sizes.sums),
      b_(problem_.b.at(item)) {
  const Tiles& tiles = *lane_.tiles;
  if (!problem_.weights) {
    const int dtype = static_cast<int>(source == Source::staged ? DType::f32 : b_.dtype);
    family_ =
        source == Source::transposing ? tiles.transposing[dtype] : tiles.formats[dtype].direct;
    return;
  }
  const FormatKernels& kernels = tiles.formats[static_cast<int>(problem_.weights->format)];
  const bool many = kernels.expanded && task.window.rows >= kernels.expand_rows;
  family_ = many ? kernels.expanded : kernels.direct;
  expand_ = many ? kernels.expand : nullptr;
  const Geometry& geometry = info(problem_.weights->format).geometry;
  prefix_ = geometry.prefix;
  chunk_bytes_ = kChunk / geometry.weights * geometry.bytes;
}

void WeightFeed::begin_chunk(Spot first, Index cols, int depth) {
  if (source_ != Source::staged) return;
  staged_col_ = first.col;
  const Panels to = {reinterpret_cast<float*>(buffer_), kPanel, Index{depth} * kPanel};
  // Tiles read to the end of a panel, where stale subnormals would slow some CPUs.
  if (cols % kPanel) std::fill_n(to.data + cols / kPanel * to.panel_stride, to.panel_stride, 0.0F);
  lane_.widen(from(b_, first.k, first.col), depth, cols, to);
}

void WeightFeed::feed(const Strip& strip, Spot spot, Spot next, Tile& tile) const {
  switch (source_) {
    case Source::packed:
      feed_packed(strip, spot, next, tile);
      break;
    case Source::borrowed: {
      pack_borrowed(strip, spot, tile);
      // The next strip's rows are one run of memory, of which each chunk fetches its share.
      const WeightMatrix& weights = *problem_.weights;
      const Index bytes = chunk_bytes_ * kPanel;
      tile.ahead =
          ahead(weights.data, (spot.col + strip.width) * weights.stride + spot.k / kChunk * bytes,
                bytes, kPanel * weights.stride);
      break;
    }
    case Source::staged: {
      const Index bytes = Index{tile.depth} * kPanel * 4;
      const auto offset = [&](Index col) {
        return (col - staged_col_) / kPanel * bytes + (col - staged_col_) % kPanel * 4;
      };
      tile.w = buffer_ + offset(spot.col);
      tile.w_stride = Index{kPanel} * 4;
      tile.w_panel_stride = bytes;
      tile.ahead = ahead(buffer_, next.k == spot.k && next.col > spot.col ? offset(next.col) : 0,
                         bytes, bytes);
      break;
    }
    case Source::transposing:
      feed_transposing(strip, spot, tile);
      break;
    default:
      tile.w = address(b_, spot.k, spot.col);
      tile.w_stride = b_.row_stride;
      tile.w_panel_stride = kPanel * b_.col_stride;
      tile.ahead = ahead(tile.w, 0, 0, 0);
  }

  if (strip.tiles > 1) tile.ahead.bytes = (tile.ahead.bytes + strip.tiles - 1) / strip.tiles;
  if (expand_) expand(strip, tile);
}

void WeightFeed::feed_transposing(const Strip& strip, Spot spot, Tile& tile) const {
  const Index size = b_.row_stride;
  const Index row_bytes = problem_.k * size;
  const Index next_strip = strip.width * b_.col_stride;
  tile.w = address(b_, spot.k, spot.col);
  tile.w_stride = b_.col_stride;
  const bool fits = strip.width * row_bytes <= kMostFetched;
  if (fits && b_.col_stride == row_bytes) {
    // As for borrowed rows, the next strip is one run of memory. With short rows it is too near.
    const Index lead = std::max(next_strip, 2 * kStreamLead);
    tile.ahead = ahead(tile.w, lead + 3 * spot.k * size, 4 * kChunk * size, 4 * row_bytes);
    tile.fetch_turn = 0;
  } else {
    tile.ahead = ahead(tile.w, fits ? next_strip : 256, kChunk * size, 4 * b_.col_stride);
    tile.fetch_turn = b_.col_stride;
  }
}

void WeightFeed::feed_packed(const Strip& strip, Spot spot, Spot next, Tile& tile) const {
  const WeightMatrix& weights = *problem_.weights;
  const auto offset = [&](Spot at) {
    return at.col / kPanel * weights.stride + (prefix_ + at.k / kChunk * chunk_bytes_) * kPanel;
  };
  // Only floats have tiles that start within a panel.
  tile.w = weights.data + offset(spot) + spot.col % kPanel * chunk_bytes_ / kChunk;
  tile.w_stride = chunk_bytes_ * kPanel / kChunk;
  tile.w_panel_stride = weights.stride;
  tile.column_scales = weights.data + spot.col / kPanel * weights.stride;
  const Index panels = ceil_div(strip.width, kPanel);
  // The hardware keeps up only with loads that come quickly, and in order, which q6_k's do not.
  static const int fewest = read_unaided_streams();
  const bool unaided = fewest > 0 && panels >= fewest;
  tile.fetch_far = unaided ? kStreamLead : 0;
  if (unaided && strip.tiles == 1 && strip.height <= std::min<Index>(4, chunk_bytes_ / 64) &&
      weights.format != Format::q6_k) {
    tile.ahead = ahead(tile.w, 0, chunk_bytes_ * kPanel, weights.stride);
    return;
  }
  // A strip that runs through all of k reads each panel as a stream. One panel leads straight into
  // the next, but several have to jump to the next strip.
  const bool follows = streams_ && (panels == 1 || !tile.last);
  // The first of several tiles reads the whole piece.
  const Index lead = std::max(kStreamLead / panels, strip.tiles > 1 ? chunk_bytes_ * kPanel : 0);
  tile.ahead = ahead(weights.data, follows ? offset(spot) + lead : offset(next),
                     chunk_bytes_ * kPanel, weights.stride);
}

void WeightFeed::pack_borrowed(const Strip& strip, Spot spot, Tile& tile) const {
  const WeightMatrix& weights = *problem_.weights;
  for (Index col = 0; col < strip.width; col += kPanel) {
    std::byte* panel = buffer_ + col / kPanel * kPieceBytes;
    const auto pack = [&](StoredRows rows, Index offset) {
      if (tile.last) pack_prefixes(weights.format, rows, panel);
      rows.data += offset;
      pack_chunk(lane_, weights.format, rows, tile.depth, panel + prefix_ * kPanel);
    };
    const Index row = spot.col + col;
    const auto count = static_cast<int>(std::min<Index>(kPanel, weights.n - row));
    pack({weights.data + row * weights.stride, weights.stride, 0, count},
         prefix_ + spot.k / kChunk * chunk_bytes_);
    if (count < kPanel) pack(padding_rows(count), 0);
  }
  tile.column_scales = buffer_;
  tile.w = buffer_ + prefix_ * kPanel;
  tile.w_panel_stride = kPieceBytes;
}

void WeightFeed::expand(const Strip& strip, Tile& tile) const {
  std::byte* pieces = buffer_ + kExpandedAt;
  for (Index panel = 0; panel * kPanel < strip.width; ++panel) {
    expand_(tile.w + panel * tile.w_panel_stride, tile.depth, pieces + panel * kPieceBytes);
  }
  tile.w = pieces;
  tile.w_stride = Index{kPanel} * 4;
  tile.w_panel_stride = kPieceBytes;
}

}  // namespace samebit::cpu
