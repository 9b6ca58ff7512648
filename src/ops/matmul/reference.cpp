// The arithmetic of docs/numerics.md, plainly written. Every other lane is tested against it.
#include "ops/matmul/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/rounding.hpp"
#include "core/sizes.hpp"
#include "ops/matmul/epilogue.hpp"

namespace samebit::reference {
namespace {

// Outputs are computed a few at a time, only so that each chunk need not be read for every one.
constexpr int kRows = 8;
constexpr int kCols = 64;

using Floats = std::array<float, kChunk>;

struct Factors {
  const Problem& problem;
  Matrix a;
  Matrix b;

  /// One chunk of input row `i`, padded with zeros.
  [[nodiscard]] Floats input(Index i, Index k, int depth) const {
    Floats values = {};
    for (int p = 0; p < depth; ++p) values[p] = load(a, problem.a_row(i), k + p);
    return values;
  }

  [[nodiscard]] StoredChunk stored(Index j, Index k, int depth) const {
    StoredChunk bytes;
    read_chunk(*problem.weights, j, k, depth, bytes);
    return bytes;
  }
};

/// Float operands: a chain of fused multiply-adds for each chunk.
struct FloatSums : Factors {
  using Sum = float;

  [[nodiscard]] Floats weights(Index j, Index k, int depth) const {
    Floats values;
    if (problem.weights) {
      read_values(*problem.weights, j, k, depth, values.data());
    } else {
      for (int p = 0; p < depth; ++p) values[p] = load(b, k + p, j);
    }
    return values;
  }

  static float part(const Floats& x, const Floats& w, int depth) {
    float part = 0;
    for (int p = 0; p < depth; ++p) part = std::fma(x[p], w[p], part);
    return part;
  }

  static float total(float sum, Index /*i*/, Index /*j*/) { return sum; }
};

/// Block formats: an exact integer dot product for each block, then a float step.
struct BlockSums : Factors {
  using Sum = float;
  using Chunk = std::array<Block, kChunk / kBlock>;

  const FormatRow& format;

  [[nodiscard]] Chunk input(Index i, Index k, int depth) const {
    const Floats values = Factors::input(i, k, depth);
    Chunk blocks;
    for (int block = 0; block * kBlock < depth; ++block) {
      const float* group = &values[block * kBlock];
      const auto rounding = Rounding<Scalar>::of(absmax(group, kBlock));
      blocks[block].scales.fill(rounding.scale);
      for (int p = 0; p < kBlock; ++p) {
        blocks[block].codes[p] = static_cast<std::int16_t>(rounding.code(group[p]));
      }
    }
    return blocks;
  }

  [[nodiscard]] Chunk weights(Index j, Index k, int depth) const {
    const StoredChunk bytes = stored(j, k, depth);
    Chunk blocks;
    for (int block = 0; block * kBlock < depth; ++block) {
      blocks[block] = format.block(bytes.data(), block);
    }
    return blocks;
  }

  [[nodiscard]] float part(const Chunk& x, const Chunk& w, int depth) const {
    float part = 0;
    for (int block = 0; block * kBlock < depth; ++block) {
      const float scale = x[block].scales[0];
      int dot = 0;
      int code_sum = 0;
      for (int side = 0; side < 2; ++side) {
        int half_sum = 0;
        for (int p = side * kHalfBlock; p < (side + 1) * kHalfBlock; ++p) {
          dot += w[block].codes[p] * x[block].codes[p];
          half_sum += x[block].codes[p];
        }
        code_sum += w[block].minimums[side] * half_sum;
        if (side == 0 && format.scaling != Scaling::halves) continue;
        part = std::fma(static_cast<float>(dot), w[block].scales[side] * scale, part);
        dot = 0;
      }
      if (format.has_offset())
        part = std::fma(w[block].offset, scale * static_cast<float>(code_sum), part);
    }
    return part;
  }

  static float total(float sum, Index /*i*/, Index /*j*/) { return sum; }
};

/// One exact integer dot product, and one scale for each whole row.
struct RowSums : Factors {
  using Sum = std::int32_t;
  using Codes = std::array<std::int8_t, kChunk>;

  Index first_row;
  std::array<Rounding<Scalar>, kRows> roundings = {};

  RowSums(const Factors& factors, const Window& window) : Factors(factors), first_row(window.row) {
    for (int i = 0; i < window.rows; ++i) {
      float largest = 0;
      for (Index k = 0; k < problem.k; k += kChunk) {
        largest = absmax(Factors::input(first_row + i, k, depth_at(k, problem.k)).data(), kChunk,
                         largest);
      }
      roundings[i] = Rounding<Scalar>::of(largest);
    }
  }

  [[nodiscard]] Codes input(Index i, Index k, int depth) const {
    Codes codes;
    std::ranges::transform(Factors::input(i, k, depth), codes.begin(), [&](float value) {
      return static_cast<std::int8_t>(roundings[i - first_row].code(value));
    });
    return codes;
  }

  [[nodiscard]] StoredChunk weights(Index j, Index k, int depth) const {
    return stored(j, k, depth);
  }

  static std::int32_t part(const Codes& x, const StoredChunk& w, int depth) {
    std::int32_t dot = 0;
    for (int p = 0; p < depth; ++p) dot += static_cast<std::int8_t>(w[p]) * x[p];
    return dot;
  }

  [[nodiscard]] float total(std::int32_t dot, Index i, Index j) const {
    return static_cast<float>(dot) *
           (row_scale(*problem.weights, j) * roundings[i - first_row].scale);
  }
};

/// Adds up each output's chunks, in order.
template <class Sums>
void add_chunks(const Sums& sums, const Window& window, const Output& output) {
  std::array<typename Sums::Sum, kRows* kCols> sum = {};
  for (Index k = 0; k < sums.problem.k; k += kChunk) {
    const int depth = depth_at(k, sums.problem.k);
    std::array<decltype(sums.input(0, 0, 0)), kRows> x;
    for (int i = 0; i < window.rows; ++i) x[i] = sums.input(window.row + i, k, depth);
    for (int j = 0; j < window.cols; ++j) {
      const auto w = sums.weights(window.col + j, k, depth);
      for (int i = 0; i < window.rows; ++i) sum[i * kCols + j] += sums.part(x[i], w, depth);
    }
  }
  for (int i = 0; i < window.rows; ++i) {
    for (int j = 0; j < window.cols; ++j) {
      const Index row = window.row + i;
      const Index col = window.col + j;
      finish(sums.total(sum[i * kCols + j], row, col), row, col, output);
    }
  }
}

}  // namespace

void finish(float sum, Index i, Index col, const Output& output) {
  const Index row = output.rows ? output.rows[i] : i;
  float value[1] = {sum};
  epilogue<Scalar>(output, value, [&](const Matrix& matrix, float* operand) {
    *operand = load(matrix, row, col);
  });
  store(output.d, row, col, value[0]);
}

void multiply(const Problem& problem, const BatchIndex& item, const Window& window) {
  const Factors factors = {problem, problem.a.at(item), problem.b.at(item)};
  const Output output = problem.output(item);
  for (Index i = 0; i < window.rows; i += kRows) {
    for (Index j = 0; j < window.cols; j += kCols) {
      const Window few = {window.row + i, std::min<Index>(kRows, window.rows - i), window.col + j,
                          std::min<Index>(kCols, window.cols - j)};
      if (problem.arithmetic() == Arithmetic::floats) {
        add_chunks(FloatSums{factors}, few, output);
      } else if (problem.arithmetic() == Arithmetic::rows) {
        add_chunks(RowSums(factors, few), few, output);
      } else {
        add_chunks(BlockSums{factors, *problem.weights->format}, few, output);
      }
    }
  }
}

}  // namespace samebit::reference
