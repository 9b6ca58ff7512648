#include "cpu/matmul/plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "core/sizes.hpp"
#include "cpu/matmul/strips.hpp"

namespace samebit::cpu {
namespace {

/// The bytes that one chunk spans, if k steps by `stride`.
Index chunk_span(const Problem& problem, Index stride) {
  return std::abs(stride) * std::min<Index>(problem.k - 1, kChunk);
}

/// Whether each of `count` rows is one run through k, or all of them together are.
bool runs_through_k(const Matrix& rows, Index count) {
  const auto size = static_cast<Index>(size_of(rows.dtype));
  return rows.col_stride == size || (rows.row_stride == size && rows.col_stride == count * size);
}

/// The route, and how it reads the weights.
Plan choose_route(const Tiles& tiles, const Tuning& tuning, const Problem& problem) {
  // A lane with more registers has taller tiles of 32 columns, and so does without copies longer.
  const Index tall = tiles.formats[0].direct->heights[2];
  const bool few_outputs = problem.k >= kFewestChunks * kChunk && problem.m <= kNarrowest &&
                           problem.m * problem.n <= kMostChunkedOutputs && !problem.a_rows &&
                           runs_through_k(problem.a.first, problem.m);
  if (problem.weights) {
    if (!problem.weights->packed) return {Route::nest, Reading::borrowed};
    if (few_outputs && problem.weights->by_chunks) return {Route::chunks};
    const std::optional<DType> dtype = problem.weights->format->dtype;
    const bool swaps = problem.n <= std::max(tuning.swapped_columns, tall) && problem.m >= kPanel &&
                       (dtype == DType::f32 || (dtype && copies_swapped_columns(problem))) &&
                       problem.a.first.col_stride == problem.a.element && !problem.a_rows &&
                       !problem.d_rows;
    return swaps ? Plan{Route::swapped, Reading::transposing} : Plan{Route::nest, Reading::packed};
  }
  const Matrix& b = problem.b.first;
  if (few_outputs && problem.n < kNarrowest && runs_through_k(transposed(b), problem.n))
    return {Route::chunks};
  if (b.col_stride == problem.b.element) {
    if (chunk_span(problem, b.row_stride) <=
        (problem.m <= 2 * tuning.swept_rows ? tuning.in_place_span : tuning.l1_bytes)) {
      return {Route::nest};
    }
    if (problem.m <= std::max(tuning.swept_rows, 2 * tall)) return {Route::sweep};
  } else if (b.row_stride == problem.b.element &&
             problem.m <= std::max(tuning.transposing_rows, 2 * tall)) {
    return {Route::nest, Reading::transposing};
  }
  return {Route::nest, Reading::staged};
}

bool takes_pairs(const Tiles& tiles, const Tuning& tuning, const Problem& problem,
                 const Plan& plan) {
  const DType b = problem.weights ? problem.weights->format->element : problem.b.first.dtype;
  // Staging a matrix that tiles could read where it lies takes more rows to repay.
  const Index rows = tuning.paired_rows * (plan.reading == Reading::in_place ? 4 : 1);
  return tiles.pairs && rows > 0 && problem.m >= rows && problem.a.first.dtype == DType::bf16 &&
         b == DType::bf16 && problem.arithmetic() == Arithmetic::floats && problem.k >= kBlock &&
         plan.route == Route::nest;
}

bool takes_inputs_in_place(const Tuning& tuning, const Problem& problem, const Plan& plan) {
  if (plan.route == Route::swapped || plan.route == Route::chunks) return true;
  const Matrix& a = problem.a.first;
  if (a.dtype != DType::f32 || problem.a_rows || problem.arithmetic() != Arithmetic::floats)
    return false;
  if (a.col_stride != 4) {
    const bool f32_tiles = plan.reading == Reading::staged ||
                           (plan.route == Route::nest && plan.reading == Reading::in_place &&
                            problem.b.first.dtype == DType::f32);
    return f32_tiles && a.row_stride == 4 && a.col_stride != 0 &&
           chunk_span(problem, a.col_stride) <= tuning.in_place_span;
  }
  // Rows that are used often are copied if they would crowd each other out of the caches.
  return problem.m <= 2 || problem.n <= 64 || std::abs(a.row_stride) <= 2048 ||
         (problem.m <= kRowBlock / 2 && a.row_stride % 4096 != 0);
}

/// How many columns' time a task loses by starting from cold memory.
double cold_columns(const Tuning& tuning, const Problem& problem, const Plan& plan, Index rows) {
  if (plan.route == Route::sweep) return 512;  // Each of its runs through memory starts anew.
  // Only a strip fetches the next, and one that is not fetched takes three times as long.
  if (plan.reading == Reading::borrowed) return 3.0 * kPanel / static_cast<double>(rows);
  if (plan.reading != Reading::packed) return 0;
  return static_cast<double>(tuning.prefetch_lead * kPanel) /
         static_cast<double>(problem.weights->stride) / static_cast<double>(rows);
}

}  // namespace

double estimate(const Problem& problem, Index rows) {
  // A row takes 0.02 ns for each weight, and reading the weights takes as long as a few rows more.
  // Columns count as rows do, so that transposing a problem leaves its estimate alone.
  const double weights = static_cast<double>(problem.k + 16) * static_cast<double>(problem.n + 2);
  return static_cast<double>(problem.items()) *
         (20 + weights * static_cast<double>(rows + 2) * 0.02);
}

WorkerSizes worker_sizes(const Problem& problem) {
  if (problem.k == 0) return {};
  const auto cols = [](Index n, Index most) { return round_up(std::min(n, most), kWidest); };
  if (problem.weights) {
    const Index rows = std::min(problem.m, kRowBlock);
    // A piece for each panel of the widest tile, both packed and expanded.
    return {rows * cols(problem.n, kColumnBlock) * 4, 2 * kWidest / kPanel * kPieceBytes,
            rows * kInputBytes};
  }
  // A plain product may have been transposed, so m and n count alike. Sweeping keeps two sums.
  const Index longer = std::max(problem.m, problem.n);
  const Index most = kStagedRows * kColumnBlock;
  return {std::min(2 * cols(problem.m, most) * cols(problem.n, most), most) * 4,
          cols(longer, kColumnBlock) * staged_floats(depth_at(0, problem.k)) / kPanel * 4,
          std::min(longer, kRowBlock) * kInputBytes};
}

double prepared_bytes(const Problem& problem) {
  const Index rows = problem.weights ? problem.m : std::max(problem.m, problem.n);
  return static_cast<double>(rows) * static_cast<double>(ceil_div(problem.k, kChunk)) * kInputBytes;
}

bool copies_swapped_columns(const Problem& problem) {
  return problem.m >= kWidest &&
         4 * problem.n * round_up(problem.k, kPanel) <= worker_sizes(problem).inputs;
}

Plan make_plan(const Context& context, const Problem& problem, Index shared_bytes, int workers) {
  const Tiles* tiles = context.lane.tiles;
  if (!tiles) return {Route::reference};
  if (problem.k == 0) return {Route::zeros};
  Plan plan = choose_route(*tiles, context.tuning, problem);
  plan.paired = takes_pairs(*tiles, context.tuning, problem, plan);
  if (plan.paired && !problem.weights) plan.reading = Reading::staged;
  if (takes_inputs_in_place(context.tuning, problem, plan)) {
    if (plan.route == Route::nest && plan.reading == Reading::in_place && problem.k <= kChunk &&
        problem.n >= kNarrowest && !problem.bias.used && stores_directly(problem)) {
      plan.route = Route::small;
    }
    return plan;
  }

  // A task with a large block of its own loses little by preparing its rows, and finds them in L2.
  const bool large = plan.reading == Reading::staged && problem.m > kRowBlock / 2 &&
                     (workers == 1 || problem.m * problem.n / workers >= 100'000);
  // Each slab of prepared rows reads all the weights again, and stages them again if they need it.
  const Index least = problem.arithmetic() != Arithmetic::floats ? 1
                      : problem.weights                          ? 48
                                                                 : kStagedRows;
  const Index fitting = shared_bytes / kInputBytes / ceil_div(problem.k, kChunk);
  // With few columns a row is used only once, and many rows would leave L2 before that.
  const bool narrow = problem.n <= kWidest && problem.m > kRowBlock / 4;
  const bool shared =
      !large && !narrow && problem.items() == 1 && fitting >= std::min(problem.m, least);
  plan.inputs = shared ? Inputs::shared : Inputs::own;
  return plan;
}

Grid make_grid(const Tuning& tuning, const Problem& problem, const Plan& plan, Index rows,
               Index wanted, int workers) {
  // The widest tiles are the fastest, even at the cost of fewer tasks. But the more workers there
  // are, the more of them wait for one that has a unit more.
  const Index sharing = std::min<Index>(wanted, workers);
  const Index unit =
      problem.n >= kWidest * sharing * std::clamp<Index>(sharing / 4, 2, 8) ? kWidest : kPanel;
  // A small product has no other way for columns that are too few for a tile, so they join the
  // last.
  const Index units = ceil_div(problem.n - (plan.route == Route::small ? kNarrowest - 1 : 0), unit);
  Grid grid = {std::min(problem.items(), wanted),
               ceil_div(rows, problem.weights ? kRowBlock : kStagedRows),
               1,
               plan.route == Route::swapped ? kPanel : kRowUnit,
               unit,
               units};
  if (wanted == 1) return grid;

  // Each cut across the rows handles the weights once more, and each cut down the columns the
  // inputs. These are the costs of that, in multiply-adds for each element.
  const bool in_place = plan.route == Route::small ||
                        (plan.route == Route::nest && plan.reading == Reading::in_place);
  const double weight_cost = in_place ? 1 : plan.reading == Reading::packed ? 4 : 16;
  const double input_cost = plan.inputs == Inputs::own ? 16 : 1;
  const double row_cut = weight_cost / static_cast<double>(rows);
  const double col_cut =
      (input_cost + cold_columns(tuning, problem, plan, rows)) / static_cast<double>(problem.n);
  const Index most_rows = ceil_div(rows, grid.row_unit);
  const Index most_cols = grid.col_units;
  while (grid.tasks() < wanted && (grid.rows < most_rows || grid.cols < most_cols)) {
    const double row_waste = row_cut * static_cast<double>(grid.rows);
    const double col_waste = col_cut * static_cast<double>(grid.cols);
    // Stop once repeated work outweighs what finer tasks could win back from uneven progress.
    const double unevenness = 0.04 * workers / static_cast<double>(grid.tasks());
    if (grid.tasks() % workers == 0 && std::min(row_waste, col_waste) > unevenness) break;
    const bool cut_cols =
        grid.cols < most_cols && (col_waste <= row_waste || grid.rows >= most_rows);
    ++(cut_cols ? grid.cols : grid.rows);
  }
  return grid;
}

}  // namespace samebit::cpu
