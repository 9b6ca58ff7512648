#include "gpu/plan_kernels.hpp"

#include <algorithm>
#include <cmath>

#include "core/sizes.hpp"
#include "gpu/kernels/metal_tiles.hpp"
#include "gpu/plan_tensors.hpp"

namespace samebit::gpu {
namespace {

using namespace kernels;

// Rates are multiply-adds for each core in each cycle. They are estimates from counts of
// instructions, and only their ratios matter.
constexpr double kFewFloatsRate = 35;
constexpr double kFewQuantizedRate = 130;

/// Of the few-row and one-row kernels: as many as their registers allow.
constexpr int kGroupsForEachCore = 2;

struct Tile {
  Tiles family;
  bool quantized;
  Choice choice;
  double rate;
};

constexpr Choice kLarge = {"float_tile_large", kThreads, kLargeFloatTile, kLargeFloatTile};
constexpr Choice kSmall = {"float_tile_small", kThreads, kSmallFloatTile, kSmallFloatTile};

constexpr Choice quantized_tile(const char* kernel) {
  return {kernel, kQuantizedTileThreads, kQuantizedTileRows, kQuantizedTileCols};
}

constexpr Choice metal_tile(const char* kernel, Index rows, Index cols) {
  return {kernel, kMetalTileThreads, rows, cols};
}

constexpr Tile kTiles[] = {
    {Tiles::cuda_dp4a, false, kLarge, 110},
    {Tiles::cuda_dp4a, false, kSmall, 70},
    {Tiles::cuda_dp4a, true, quantized_tile("quantized_tile_dp4a"), 300},
    {Tiles::cuda_mma, false, kLarge, 110},
    {Tiles::cuda_mma, false, kSmall, 70},
    {Tiles::cuda_mma, true, quantized_tile("quantized_tile_mma"), 750},
    {Tiles::cuda_mma,
     true,
     {"quantized_strip_mma", kThreads, kQuantizedWarpRows, kPanel, kWarps},
     400},
    {Tiles::metal_simdgroup, false,
     metal_tile("simdgroup_floats_large", kLargeSimdgroupTile, kLargeSimdgroupTile), 100},
    {Tiles::metal_simdgroup, false,
     metal_tile("simdgroup_floats_small", kSmallSimdgroupTile, kSmallSimdgroupTile), 70},
    // It is nearer 100, but with no dot product of bytes the few-row kernel is as much slower.
    {Tiles::metal_simdgroup, true,
     metal_tile("simdgroup_quantized", kSimdgroupQuantizedRows, kSimdgroupQuantizedCols), 400},
};

/// The tile kernels that can take a problem. What TensorOps cannot is left to simdgroup matrices.
std::vector<Tile> tiles_for(Tiles family, Math math, const Problem& problem) {
  if (family == Tiles::metal_tensorops) {
    if (const char* kernel = tensor_kernel(problem, math)) {
      return {{family, false, metal_tile(kernel, kTensorTile, kTensorTile),
               math == Math::exact ? 150.0 : 400.0}};
    }
    family = Tiles::metal_simdgroup;
  }
  std::vector<Tile> tiles;
  for (const Tile& tile : kTiles) {
    if (tile.family == family && tile.quantized == is_quantized(problem)) tiles.push_back(tile);
  }
  return tiles;
}

/// As a double, since the batch and the tiles may each be huge.
double groups_of(const Choice& choice, const Problem& problem, Index m) {
  return static_cast<double>(problem.items()) * static_cast<double>(ceil_div(m, choice.rows)) *
         static_cast<double>(ceil_div(problem.n, choice.cols));
}

/// Warps share outputs only as far as that is needed to keep every core busy.
Choice choose_few(const Profile& profile, const Problem& problem, Index m) {
  const bool quantized = is_quantized(problem);
  Choice choice = {quantized ? "few_quantized" : "few_floats", kThreads, kFewRows,
                   Index{kWarps} * (quantized ? kPanel : kWarp)};
  const int most_ways = power_of_two_from(ceil_div(problem.k, kChunk), kWarps);
  while (choice.ways < most_ways &&
         groups_of(choice, problem, m) < kGroupsForEachCore * profile.cores) {
    choice.ways *= 2;
    choice.cols /= 2;
  }
  return choice;
}

/// Wider groups round the row less often, but there must be enough of them to fill every core.
Choice choose_one(const Profile& profile, const Problem& problem) {
  Choice choice = {"one_quantized", kThreads, 1, kMostOneRowCols};
  while (choice.cols > kPanel && groups_of(choice, problem, 1) < kGroupsForEachCore * profile.cores)
    choice.cols /= 2;
  return choice;
}

bool suits_half_strip(const Profile& profile, Method method, const Problem& problem, Index m) {
  constexpr Index kFewestRows = 16;
  return profile.tiles == Tiles::cuda_mma && method.math == Math::fast && m >= kFewestRows &&
         problem.weights && problem.weights->format->dtype.value_or(DType::f32) != DType::f32;
}

double cycles(const Profile& profile, const Choice& choice, double rate, const Problem& problem,
              Index m) {
  const Index depth = round_up(problem.k, Index{choice.ways} * kChunk);
  return std::ceil(groups_of(choice, problem, m) / profile.cores) *
         static_cast<double>(choice.rows * choice.cols) * static_cast<double>(depth) / rate;
}

}  // namespace

Choice choose_product(const Profile& profile, Method method, const Problem& problem, Index m) {
  const bool quantized = is_quantized(problem);
  if (m == 1 && quantized) return choose_one(profile, problem);
  Choice best = choose_few(profile, problem, m);
  // Only the few-row kernel takes a k of 0.
  if (m == 1 || problem.k == 0 || method.tile == kNoTile) return best;
  if (suits_half_strip(profile, method, problem, m))
    return {"half_strip_mma", kThreads, kHalfStripSide, kHalfStripSide};
  const std::vector<Tile> tiles = tiles_for(profile.tiles, method.math, problem);
  if (method.tile >= 0) return tiles[method.tile % tiles.size()].choice;
  if (m <= kFewRows) return best;
  double least = cycles(profile, best, quantized ? kFewQuantizedRate : kFewFloatsRate, problem, m);
  for (const Tile& tile : tiles) {
    const double time = cycles(profile, tile.choice, tile.rate, problem, m);
    if (time >= least) continue;
    least = time;
    best = tile.choice;
  }
  return best;
}

Choice choose_rounding(const Problem& problem) {
  if (problem.arithmetic() == Arithmetic::rows) return {"round_rows", kThreads, 1, problem.k};
  return {"round_blocks", kThreads, kWarps, kChunk};
}

}  // namespace samebit::gpu
