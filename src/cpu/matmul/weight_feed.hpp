// Bringing weights to the tiles of one task, in each way of Reading.
#pragma once

#include "cpu/matmul/strips.hpp"
#include "cpu/matmul/task.hpp"

namespace samebit::cpu {

/// A place in the weights: a column, and the start of a chunk.
struct Spot {
  Index col;
  Index k;
};

/// `base + offset` need not be a valid address.
inline Prefetch prefetch_from(const std::byte* base, Index offset, Index bytes, Index gap) {
  return {reinterpret_cast<std::uintptr_t>(base) + offset, static_cast<std::uintptr_t>(bytes),
          static_cast<std::uintptr_t>(gap), 0, 0};
}

class WeightFeed {
 public:
  WeightFeed(const Task& task, const BatchIndex& item, Reading reading);

  [[nodiscard]] const Family& family() const { return *family_; }

  /// Whether each strip should run through all of k: with few rows, or weights that are read along
  /// their rows.
  [[nodiscard]] bool streams() const { return streams_; }

  /// The bytes between chunks if tiles read the weights where they lie, or else 0.
  [[nodiscard]] Index chunk_step() const {
    if (reading_ == Reading::transposing || reading_ == Reading::in_place)
      return kChunk * b_.row_stride;
    return reading_ == Reading::packed && !expand_ ? chunk_bytes_ * kPanel : 0;
  }

  /// The bytes between strips of that width, in the same case. Packed ones are whole panels.
  [[nodiscard]] Index strip_step(Index width) const {
    return problem_.weights ? width / kPanel * problem_.weights->stride : width * b_.col_stride;
  }

  /// Whether `repack` serves tiles of that width.
  [[nodiscard]] bool repacks(Index width) const {
    return reading_ == Reading::borrowed && !expand_ && width == kPanel;
  }

  /// As `feed`, for a whole chunk of a whole panel, and a tile that has been fed before. It is
  /// apart since such a piece may take only 60 ns.
  void repack(Index col, Index chunk, Tile& tile) const {
    const WeightMatrix& weights = *problem_.weights;
    const std::byte* const rows = weights.data + col * weights.stride;
    interleave_(weights.format->geometry, rows + prefix_ + chunk * chunk_bytes_, weights.stride,
                records_, buffer_ + prefix_ * kPanel);
    tile.prefetch.address =
        reinterpret_cast<std::uintptr_t>(rows) + (weights.stride + chunk * chunk_bytes_) * kPanel;
  }

  /// Call it before the strips of each chunk of each block of columns.
  void begin_chunk(Spot first, Index cols, int depth);

  /// Points `tile` at the weights of the strip at `spot`, and at those of the one after it.
  void feed(const Strip& strip, Spot spot, Spot next, Tile& tile) const;

 private:
  void feed_transposing(const Strip& strip, Spot spot, Tile& tile) const;
  void feed_packed(const Strip& strip, Spot spot, Spot next, Tile& tile) const;
  void pack_borrowed(const Strip& strip, Spot spot, Tile& tile) const;
  void expand(const Strip& strip, Tile& tile) const;

  const Lane& lane_;
  const Tuning& tuning_;
  const Problem& problem_;
  Reading reading_;
  bool streams_;
  bool out_of_order_ = false;
  std::byte* buffer_;
  Matrix b_;
  const Family* family_;
  void (*expand_)(const std::byte*, int, std::byte*) = nullptr;
  const PairKernels* pairs_;  ///< If the plan takes them.
  Interleaver interleave_ = nullptr;
  Index prefix_ = 0;       ///< Bytes before a stored row's first chunk.
  Index chunk_bytes_ = 0;  ///< Bytes in one chunk of a stored row.
  int records_ = 0;        ///< In one chunk.
  Index staged_col_ = 0;
};

}  // namespace samebit::cpu
