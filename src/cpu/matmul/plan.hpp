// Deciding how a problem is run. Nothing decided here can change a result's bits.
#pragma once

#include "cpu/threads/context.hpp"
#include "ops/matmul/problem.hpp"

namespace samebit::cpu {

/// The loop that computes a task.
enum class Route : std::uint8_t {
  reference,  ///< There are no tiles.
  zeros,      ///< k is 0, so there is only the epilogue.
  nest,       ///< Tiles, in blocks that suit the caches.
  small,      ///< Tiles alone, since there is one chunk and nothing to prepare or finish.
  sweep,      ///< For few rows and a large matrix: along its rows, a few at a time.
  swapped,    ///< The nest on the transpose, whose rows are a few packed columns of floats.
  chunks,     ///< There are few outputs, so vectors run across chunks, and not through tiles.
};

/// How tiles read their weights.
enum class Reading : std::uint8_t {
  packed,       ///< From Weights, as they are.
  borrowed,     ///< From stored rows of blocks, packed a piece at a time.
  staged,       ///< From a matrix, widened into panels a chunk at a time.
  in_place,     ///< From a matrix whose n is contiguous.
  transposing,  ///< From a matrix whose k is contiguous, for few rows.
};

/// Where they find their input rows, which are in the form that the problem's Arithmetic takes.
enum class Inputs : std::uint8_t {
  in_place,  ///< In the caller's memory.
  shared,    ///< Prepared for all tasks, in a step before.
  own,       ///< Prepared by each task, a chunk at a time.
};

struct Plan {
  Route route;
  Reading reading = Reading::in_place;
  Inputs inputs = Inputs::in_place;
  bool paired = false;  ///< It takes PairKernels.
};

/// How a part of a problem is cut into tasks, along each axis.
struct Grid {
  Index items;
  Index rows;
  Index cols;
  Index row_unit;   ///< Tasks start at multiples of this row,
  Index col_unit;   ///< and of this column,
  Index col_units;  ///< at one of this many.

  [[nodiscard]] Index tasks() const { return items * rows * cols; }
};

/// One worker's scratch: the sizes of its three areas, in bytes.
struct WorkerSizes {
  Index sums = 0;
  Index weights = 0;
  Index inputs = 0;

  [[nodiscard]] Index total() const { return sums + weights + inputs; }
};

/// Unless they are swapped, rows are cut at multiples of this, which most tiles' heights divide.
inline constexpr Index kRowUnit = 12;
/// Input rows that meet a piece of weights while it is in L1. One chunk of them stays in L2.
inline constexpr Index kRowBlock = 240;
/// The most columns whose sums a task keeps at once, and the most rows if it has to stage weights.
/// The more there are, the less often each operand is read or staged.
inline constexpr Index kColumnBlock = 1024;
inline constexpr Index kStagedRows = 1056;

/// The fewest whole chunks for Route::chunks: as many as any lane transposes at once.
inline constexpr Index kFewestChunks = 8;
/// With more outputs, tiles have enough sums to hide the latency of each.
inline constexpr Index kMostChunkedOutputs = 48;

/// From one staged panel to the next. Pairs take a line more than half of it.
constexpr Index staged_floats(int depth) { return Index{depth < 2 ? 2 : depth} * kPanel; }

/// The widest tile.
inline constexpr Index kWidest = kNarrowest << (kWidths - 1);

/// About how many nanoseconds `rows` of the problem take one core.
double estimate(const Problem& problem, Index rows);

/// These two never shrink as a problem grows, so a call no larger than another fits its scratch.
WorkerSizes worker_sizes(const Problem& problem);
double prepared_bytes(const Problem& problem);

/// Whether Route::swapped has room for the packed columns as f32, and rows enough to repay a copy.
bool copies_swapped_columns(const Problem& problem);

/// `shared_bytes` is the room for prepared rows.
Plan make_plan(const Context& context, const Problem& problem, Index shared_bytes, int workers);

/// Cuts `rows` of the problem into about `wanted` tasks, or fewer if more would repeat much work.
Grid make_grid(const Tuning& tuning, const Problem& problem, const Plan& plan, Index rows,
               Index wanted, int workers);

}  // namespace samebit::cpu
