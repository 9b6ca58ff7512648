// A lane's kernels for attention and the operations along rows. It is plain data, as in
// core/matrix.hpp. Each takes `n` neighbouring floats, and touches no others unless it says so.
#pragma once

#include "cpu/lane.hpp"
#include "samebit/layers.hpp"

namespace samebit::cpu {

/// What a softmax gathers from its exponentials.
struct Totals {
  Index units = 0;
  // These two only with sizes.
  Index count = 0;
  float largest = 0;
};

/// What turns dot products into scores. A pointer may be null.
struct Scoring {
  float scale;
  float softcap;
  const float* mask;
  const float* mask_scale;
  const std::byte* visible;
  const float* slope;
  int distance;  ///< The first key's position, less the query's.
};

/// The ways in which a cache's rows are stored: first the DTypes, then its two kinds of blocks.
enum class Stored { f32, f16, bf16, bytes, nibbles };

/// Rows to prefetch. They need not exist.
struct LaterRows {
  std::uintptr_t first = 0;
  Index stride = 0;
  Index bytes = 0;
};

/// What a kernel prefetches while it works: `count` rows of each.
struct Ahead {
  LaterRows keys;
  LaterRows values;
  Index count = 0;
};

/// The most queries that `sweep` and `mix` take, and the steps in which `sweep` takes their depth.
inline constexpr int kSweptQueries = 4;
inline constexpr int kSweptDepth = 8;

struct Sweep {
  int queries;
  const std::byte* inputs;  ///< Their floats, kInputBytes apart.
  float* dots;
  Index dot_stride;
  bool adds;  ///< Whether `dots` has the sums of earlier chunks.
  Ahead ahead;
};

struct Mixing {
  int queries;
  const float* weights;
  Index weight_stride;
  std::int32_t* sums;
  Index sum_stride;
  Ahead ahead;
};

/// For code outside a lane's file.
inline Stored stored_as(const FormatRow& blocks) {
  return blocks.geometry.words == kBlock / 4 ? Stored::bytes : Stored::nibbles;
}

/// Marks a key that has a value which is not finite.
inline constexpr float kBadSize = -1;

/// A sum of products that starts here gains exactly each one's nearest integer.
inline constexpr float kSumStart = 0x1.8p23F;

struct RowKernels {
  /// `y = function(x) * gate`. `exponent` is for pow, and `gate` may be null.
  void (*map)(Function function, const float* x, const float* exponent, const float* gate, float* y,
              Index n);
  /// Adds `x * factor`, or `x` if that is null, to the kStrands sums of a row.
  void (*add_products)(const float* x, const float* factor, Index n, float* strands);
  /// The same for `(x - mean)^2`.
  void (*add_squares)(const float* x, float mean, Index n, float* strands);
  /// `y = (x - mean) * scale * weight + bias`. The last two may be null.
  void (*normalize)(const float* x, float mean, float scale, const float* weight, const float* bias,
                    float* y, Index n);
  /// `cos` and `sin` have an entry for each pair of halves, or for each of two neighbours, of which
  /// the first has the sine negated.
  void (*rotate)(Pairing pairing, const float* x, const float* cos, const float* sin, float* y,
                 Index n);
  /// Writes one record, or returns false if the block cannot be quantized.
  bool (*quantize)(Stored kind, const float* block, std::byte* record);

  /// The greatest of the scores, or NaN if one is that.
  float (*greatest)(const float* scores, Index n);
  /// The exponential of each `score * scale - top`. `sizes` may be null. With them, it prefetches
  /// the scores that are `later` floats further on.
  void (*exponentials)(const float* scores, float scale, float top, const float* sizes, float* e,
                       Index n, Index later, Totals& totals);
  /// `y = x / divisor`, which is a number.
  void (*divide)(const float* x, float divisor, float* y, Index n);

  // The rest are attention's alone. In the last six, n is a multiple of kPanel.

  /// The dot products with one chunk of whole panels of contiguous keys, which are floats.
  void (*sweep)(const Matrix& keys, Index count, Index depth, const Sweep& sweep);
  void (*score)(const Scoring& scoring, float* dots, Index n);
  /// The size of each row, or kBadSize, to the end of a panel of them. Returns whether one is bad.
  /// A row is contiguous. Those of floats have 64 bytes or more, and those of blocks come in whole
  /// blocks and panels.
  bool (*measure)(Stored kind, const Matrix& rows, Index count, Index depth, const Ahead& ahead,
                  float* sizes);
  /// As Lane::widen, for rows of blocks. It writes whole blocks.
  void (*decode)(Stored kind, const Matrix& rows, Index count, Index depth, const Panels& to);
  /// Adds the weighted values of up to a chunk of contiguous rows, whose depth is whole blocks.
  void (*mix)(Stored kind, const Matrix& rows, Index count, Index depth, const Mixing& mixing);
  /// The sum, in units, of `e * size * scale`.
  Index (*mass)(const float* e, const float* sizes, float scale, Index n);
  /// Turns each `e` into its weight.
  void (*weigh)(float* e, float gain, Index n);
  /// The first key whose weight times its size is too much for one step, or n.
  Index (*find_heavy)(const float* weights, const float* sizes, Index n);
  /// Adds the nearest integer to each `weight * value`.
  void (*add_heavy)(float weight, const float* values, std::int32_t* sums, Index n);
  /// Adds what each float has gained since it was kSumStart.
  void (*add_gains)(const float* floats, std::int32_t* sums, Index n);
  /// `y = sum / gain / total`.
  void (*average)(const std::int32_t* sums, float gain, float total, float* y, Index n);
};

}  // namespace samebit::cpu
