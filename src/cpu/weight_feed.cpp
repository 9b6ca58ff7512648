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

void WeightFeed::begin_chunk(Spot first, Index cols, int depth, Spot next) {
  if (source_ != Source::staged) return;
  staged_col_ = first.col;
  const Panels to = {reinterpret_cast<float*>(buffer_), kPanel, Index{depth} * kPanel};
  // Tiles read to the end of a panel, where stale subnormals would slow some CPUs.
  if (cols % kPanel) std::fill_n(to.data + cols / kPanel * to.panel_stride, to.panel_stride, 0.0F);
  lane_.widen(from(b_, first.k, first.col), depth, cols, to);

  // A small matrix is likely in a cache, and a wide block leaves no room in L2 for the next.
  const auto size = static_cast<Index>(size_of(b_.dtype));
  staged_cols_ = cols;
  next_ = {};
  if (problem_.k * problem_.n * size < kCached || cols > kNarrowBlock) return;
  const Index next_depth = depth_at(next.k, problem_.k);
  const std::byte* start = address(b_, next.k, next.col);
  if (b_.col_stride == size) next_ = {start, next_depth, cols * size, b_.row_stride};
  if (b_.row_stride == size) next_ = {start, cols, next_depth * size, b_.col_stride};
}

/// Each strip fetches its share of the runs, so that staging does not wait for memory.
void WeightFeed::fetch_source(const Strip& strip, Spot spot, Tile& tile) const {
  Stripes runs = next_;
  runs.start += next_.count * (spot.col - staged_col_) / staged_cols_ * next_.pitch;
  runs.count = ceil_div(next_.count * strip.width, staged_cols_);
  tile.ahead = ahead(runs, strip, tile.depth);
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
      if (next_.count > 0) return fetch_source(strip, spot, tile);
      tile.ahead = ahead(buffer_, next.k == spot.k && next.col > spot.col ? offset(next.col) : 0,
                         bytes, bytes);
      break;
    }
    case Source::transposing: {
      tile.w = address(b_, spot.k, spot.col);
      tile.w_stride = b_.col_stride;
      // Each row is a stream, which is fetched at least one strip ahead.
      const Index strips = ceil_div(kStreamLead, strip.width * problem_.k * b_.row_stride);
      tile.ahead = ahead(tile.w, strips * strip.width * b_.col_stride + 0, kChunk * b_.row_stride,
                         b_.col_stride + 0);
      break;
    }
    default:
      tile.w = address(b_, spot.k, spot.col);
      tile.w_stride = b_.row_stride;
      tile.w_panel_stride = kPanel * b_.col_stride;
      tile.ahead = ahead(tile.w, 0, 0, 0);
  }

  if (strip.tiles > 1) tile.ahead.bytes = (tile.ahead.bytes + strip.tiles - 1) / strip.tiles;
  if (expand_) expand(strip, tile);
}

/// The hardware keeps up only with loads that come in order, and quickly.
bool WeightFeed::unaided(const Strip& strip, Index panels) const {
  static const int fewest0 = read_unaided_streams();
  const int fewest = fewest0;
  return fewest > 0 && panels >= fewest && strip.tiles == 1 &&
         strip.height <= std::min<Index>(4, chunk_bytes_ / 64) &&
         problem_.weights->format != Format::q6_k;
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
  if (unaided(strip, panels)) {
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
