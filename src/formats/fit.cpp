#include "formats/fit.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "formats/description.hpp"

namespace samebit {
namespace {

// Four floats are what every CPU has, and sums keep that many strands.
using Four = float __attribute__((vector_size(16)));
using FourInts = std::int32_t __attribute__((vector_size(16)));

Four four_at(const float* values) { return read<Four>(reinterpret_cast<const std::byte*>(values)); }
Four least(Four a, Four b) { return a < b ? a : b; }
Four greatest(Four a, Four b) { return a > b ? a : b; }
Four within(Four x, float low, float high) {
  return least(greatest(x, low + Four{}), high + Four{});
}
float total(Four x) { return (x[0] + x[2]) + (x[1] + x[3]); }

struct Range {
  float low;
  float high;
};

inline Range range_of(const float* values, int count) {
  Four lows = four_at(values);
  Four highs = lows;
  for (int i = 4; i < count; i += 4)
    lows = least(four_at(values + i), lows), highs = greatest(four_at(values + i), highs);
  const auto across = [](Four x, auto pick) {
    const Four two = pick(x, __builtin_shufflevector(x, x, 2, 3, 0, 1));
    return pick(two, __builtin_shufflevector(two, two, 1, 0, 3, 2))[0];
  };
  return {across(lows, [](Four a, Four b) { return least(a, b); }),
          across(highs, [](Four a, Four b) { return greatest(a, b); })};
}

/// The first value of the greatest magnitude.
inline float peak_of(const float* values, int count) {
  const auto [low, high] = range_of(values, count);
  if (-low != high) [[likely]]
    return std::copysign(std::max(-low, high), low + high);
  while (std::abs(*values) != high) ++values;
  return *values;
}

/// A finite f16 near `value`. A subnormal one is coarse, so it is rounded up, lest weights be
/// clipped.
f16 usable_f16(float value) {
  const float size = std::min(std::abs(value), 65504.0F);
  return to_f16(
      std::copysign(size < 0x1p-14F ? std::ceil(size * 0x1p24F) * 0x1p-24F : size, value));
}

int nearest_within(float value, int low, int high) {
  const float bounded = std::clamp(value, static_cast<float>(low), static_cast<float>(high));
  return static_cast<int>(bounded + 0x1.8p23F - 0x1.8p23F);
}

// A grid has the levels that codes stand for, from `low` to `high`.

struct EvenGrid {
  float low;
  float high;

  [[nodiscard]] Four level(Four x) const { return within(x, low, high) + 0x1.8p23F - 0x1.8p23F; }
  [[nodiscard]] FourInts code(Four x) const {
    return __builtin_convertvector(level(x) - low, FourInts);
  }
};

struct BookGrid {
  const Levels& levels;
  float low = levels.values.front();
  float high = levels.values.back();

  [[nodiscard]] FourInts code(Four x) const {
    const auto steps = __builtin_convertvector(2 * within(x, low, high) + 256, FourInts);
    const auto& of = levels.nearest;
    return FourInts{of[steps[0]], of[steps[1]], of[steps[2]], of[steps[3]]};
  }
  [[nodiscard]] Four level(Four x) const {
    const FourInts codes = code(x);
    const auto& of = levels.values;
    return Four{of[codes[0]], of[codes[1]], of[codes[2]], of[codes[3]]};
  }
};

/// A weight is `scale * level - minimum`.
struct Line {
  float scale = 0;
  float minimum = 0;
};

/// Weights that share a line, each with the importance of its error.
template <int Count>
class Sample {
 public:
  explicit Sample(const float* values) : peak_(peak_of(values, Count)) {
    const float inverse = inverse_of(peak_);
    Four squares = {};
    for (int i = 0; i < kFours; ++i) {
      x_[i] = four_at(values + 4 * i);
      importance_[i] = x_[i] * inverse * (x_[i] * inverse);
      squares += importance_[i];
    }
    const float mean_square = total(squares) / Count;
    for (Four& importance : importance_) importance = importance + 2 * mean_square;
  }

  /// The best scale among those that put the peak near an end of the grid.
  template <class Grid>
  [[nodiscard]] float best_scale(const Grid& grid, std::span<const float> ends) const {
    float best = 0;
    float most_gain = 0;
    for (const float end : ends) {
      const Moments sums = moments(grid, {peak_ / end});
      if (sums.squares == 0) continue;
      const float scale = sums.products / sums.squares;
      if (scale * sums.products <= most_gain) continue;
      most_gain = scale * sums.products;
      best = scale;
    }
    return best;
  }

  /// The best line with no negative minimum, from several ways to spread the range over the grid.
  [[nodiscard]] Line best_line(const EvenGrid& grid) const {
    Four count = {};
    Four sum = {};
    for (int i = 0; i < kFours; ++i) count += importance_[i], sum += importance_[i] * x_[i];
    const Range values = range_of(reinterpret_cast<const float*>(x_), Count);
    const float low = std::min(values.low, 0.0F);
    const float range = values.high - low;
    Line best = {range / grid.high, -low};
    float most_gain = 0;
    const auto refine = [&, n = total(count), s = total(sum)](Line start) {
      const Moments sums = moments(grid, start);
      const float determinant = n * sums.squares - sums.levels * sums.levels;
      if (determinant <= 1e-3F * n * n) return;  // All its levels are one.
      Line line = {(n * sums.products - sums.levels * s) / determinant,
                   (sums.levels * sums.products - sums.squares * s) / determinant};
      if (line.minimum < 0) line = {sums.products / sums.squares, 0};
      const float gain = line.scale * sums.products - line.minimum * s;
      if (gain > most_gain) most_gain = gain, best = line;
    };
    for (const float below : {-0.4F, 0.0F, 0.4F}) {
      for (const float beyond : {-0.8F, -0.4F, 0.0F, 0.4F, 0.8F}) {
        const float scale = range / (grid.high + below + beyond);
        refine({scale, -low - below * scale});
      }
    }
    refine(best);
    return best;
  }

  template <class Grid>
  [[nodiscard]] float error(const Grid& grid, Line line) const {
    const float inverse = inverse_of(line.scale);
    Four sum = {};
    for (int i = 0; i < kFours; ++i) {
      const Four raised = x_[i] + line.minimum;
      const Four miss = raised - grid.level(raised * inverse) * line.scale;
      sum += importance_[i] * miss * miss;
    }
    return total(sum);
  }

  template <class Grid>
  void encode(const Grid& grid, Line line, std::uint8_t* codes) const {
    const float inverse = inverse_of(line.scale);
    for (int i = 0; i < kFours; ++i) {
      const FourInts four = grid.code((x_[i] + line.minimum) * inverse);
      for (int j = 0; j < 4; ++j) codes[4 * i + j] = static_cast<std::uint8_t>(four[j]);
    }
  }

 private:
  static constexpr int kFours = Count / 4;

  /// What least squares needs of the levels that a line gives the weights.
  struct Moments {
    float levels;
    float squares;
    float products;
  };

  template <class Grid>
  [[nodiscard]] Moments moments(const Grid& grid, Line line) const {
    const float inverse = inverse_of(line.scale);
    Four levels = {};
    Four squares = {};
    Four products = {};
    for (int i = 0; i < kFours; ++i) {
      const Four level = grid.level((x_[i] + line.minimum) * inverse);
      const Four weighted = importance_[i] * level;
      levels += weighted, squares += weighted * level, products += weighted * x_[i];
    }
    return {total(levels), total(squares), total(products)};
  }

  float peak_;
  Four x_[kFours];
  Four importance_[kFours];
};

template <int Count, std::size_t... I>
std::array<Sample<Count>, sizeof...(I)> groups_of(const float* values,
                                                  std::index_sequence<I...> /*i*/) {
  return {Sample<Count>(values + I * Count)...};
}

template <int Count>
auto groups_of(const float* values) {
  return groups_of<Count>(values, std::make_index_sequence<kChunk / Count>{});
}

/// One scale, and for each group a multiplier from `-reach` to `reach - 1`.
template <int Count, class Grid>
Fit<kChunk> search_multiplied(const float* values, const Grid& grid, std::span<const float> ends,
                              int reach) {
  const auto groups = groups_of<Count>(values);
  std::array<float, kChunk / Count> scales;
  for (std::size_t g = 0; g < groups.size(); ++g) scales[g] = groups[g].best_scale(grid, ends);
  Fit<kChunk> fit = {};
  fit.scale = usable_f16(peak_of(scales.data(), scales.size()) / static_cast<float>(-reach));
  const float unit = widen(fit.scale);
  const auto line = [&](int multiplier) { return Line{unit * static_cast<float>(multiplier)}; };
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const int low = nearest_within(scales[g] * inverse_of(unit) - 0.5F, -reach, reach - 2);
    const bool up = groups[g].error(grid, line(low + 1)) < groups[g].error(grid, line(low));
    fit.multipliers[g] = static_cast<std::int8_t>(low + up);
    groups[g].encode(grid, line(low + up), &fit.codes[g * Count]);
  }
  return fit;
}

std::array<float, 12> ends_of(const BookGrid& grid) {
  std::array<float, 12> ends;
  for (int i = 0; i < 12; ++i)
    ends[i] = (i % 2 ? grid.high : grid.low) * (0.9F + 0.04F * static_cast<float>(i >> 1));
  return ends;
}

/// In two loops, each of which the compiler can vectorize.
void truncate(Fit<kBlock>& fit, int largest, const auto& value) {
  std::array<std::int16_t, kBlock> whole;
  for (int i = 0; i < kBlock; ++i) whole[i] = static_cast<std::int16_t>(value(i));
  for (int i = 0; i < kBlock; ++i)
    fit.codes[i] =
        static_cast<std::uint8_t>(std::min(whole[i], static_cast<std::int16_t>(largest)));
}

}  // namespace

Fit<kBlock> round_about_zero(const float* values, int zero) {
  const float scale = peak_of(values, kBlock) / static_cast<float>(-zero);
  const float inverse = inverse_of(scale);
  const float shift = static_cast<float>(zero) + 0.5F;
  Fit<kBlock> fit = {};
  fit.scale = to_f16(scale);
  truncate(fit, 2 * zero - 1, [&](int i) { return values[i] * inverse + shift; });
  return fit;
}

Fit<kBlock> round_over_range(const float* values, int largest) {
  const Range range = range_of(values, kBlock);
  const float scale = (range.high - range.low) / static_cast<float>(largest);
  const float inverse = inverse_of(scale);
  Fit<kBlock> fit = {};
  fit.scale = to_f16(scale), fit.offset = to_f16(range.low);
  truncate(fit, largest, [&](int i) { return (values[i] - range.low) * inverse + 0.5F; });
  return fit;
}

Fit<kChunk> search_with_minimums(const float* values, int largest) {
  const EvenGrid grid = {0, static_cast<float>(largest)};
  const auto groups = groups_of<kBlock>(values);
  std::array<Line, kChunk / kBlock> lines;
  Line most;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    lines[g] = groups[g].best_line(grid);
    most = {std::max(most.scale, lines[g].scale), std::max(most.minimum, lines[g].minimum)};
  }
  Fit<kChunk> fit = {};
  fit.scale = usable_f16(most.scale / 63), fit.offset = usable_f16(most.minimum / 63);
  const Line unit = {widen(fit.scale), widen(fit.offset)};
  const auto line = [&](int multiplier, int minimum) {
    return Line{unit.scale * static_cast<float>(multiplier),
                unit.minimum * static_cast<float>(minimum)};
  };
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const int multiplier = nearest_within(lines[g].scale * inverse_of(unit.scale) - 0.5F, 0, 62);
    const int minimum = nearest_within(lines[g].minimum * inverse_of(unit.minimum), 1, 62) - 1;
    float least_error = INFINITY;
    for (int i = 0; i < 6; ++i) {
      const float error = groups[g].error(grid, line(multiplier + i % 2, minimum + i / 2));
      if (error >= least_error) continue;
      least_error = error;
      fit.multipliers[g] = static_cast<std::int8_t>(multiplier + i % 2);
      fit.minimums[g] = static_cast<std::int8_t>(minimum + i / 2);
    }
    groups[g].encode(grid, line(fit.multipliers[g], fit.minimums[g]), &fit.codes[g * kBlock]);
  }
  return fit;
}

Fit<kChunk> search_with_multipliers(const float* values) {
  static constexpr std::array kEnds = {-32.4F, -32.0F, -31.6F, -31.2F, -30.8F, -30.4F,
                                       -30.0F, -29.6F, -29.2F, -28.8F, -28.4F, -28.0F};
  return search_multiplied<kHalfBlock>(values, EvenGrid{-32, 31}, kEnds, 128);
}

Fit<kBlock> search_block(const float* values, const Levels& levels) {
  const BookGrid grid = {levels};
  const Sample<kBlock> group(values);
  Fit<kBlock> fit = {};
  fit.scale = usable_f16(group.best_scale(grid, ends_of(grid)));
  group.encode(grid, {widen(fit.scale)}, fit.codes.data());
  return fit;
}

Fit<kChunk> search_chunk(const float* values, const Levels& levels) {
  const BookGrid grid = {levels};
  return search_multiplied<kBlock>(values, grid, ends_of(grid), 32);
}

}  // namespace samebit
