#include "cpu/plan.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/sizes.hpp"
#include "formats/format.hpp"

namespace samebit::cpu {
namespace {

// The thresholds were measured on Zen 3, Zen 5 and Skylake, and are guesses elsewhere.

/// The most rows for which staging a plain matrix costs more than it saves.
constexpr Index kSweptRows = 12;
constexpr Index kTransposingRows = 8;
/// The most packed columns for which transposing the input costs less than padding them.
constexpr Index kSwappedColumns = 4;
/// The most bytes that a chunk of a matrix may span for tiles to read it where it lies.
constexpr Index kInPlaceSpan = 96 << 10;
/// Weights that many tiles read must fit in L1 too.
constexpr Index kL1Bytes = 32 << 10;

Index element_size(const Operand& operand) {
  return static_cast<Index>(size_of(operand.first.dtype));
}

/// The bytes that one chunk spans, if k steps by `stride`.
Index chunk_span(const Problem& problem, Index stride) {
  return std::abs(stride) * std::min<Index>(problem.k - 1, kChunk);
}

/// Whether each of `count` rows is one run through k, or all of them together are.
bool runs_through_k(const Matrix& rows, Index count) {
  const auto size = static_cast<Index>(size_of(rows.dtype));
  return rows.col_stride == size || (rows.row_stride == size && rows.col_stride == count * size);
}

Source choose_source(const Tiles& tiles, const Problem& problem) {
  // A lane with more registers has taller tiles of 32 columns, and so does without copies longer.
  const Index tall = tiles.formats[0].direct->heights[2];
  if (problem.weights) {
    if (!problem.weights->packed) return Source::borrowed;
    const bool narrow = problem.n <= std::max(kSwappedColumns, tall) && problem.m >= kPanel &&
                        problem.weights->format == Format::f32;
    return narrow && problem.a.first.col_stride == element_size(problem.a) && !problem.a_rows &&
                   !problem.d_rows
               ? Source::swapped
               : Source::packed;
  }
  const Matrix& b = problem.b.first;
  if (problem.k >= kFewestChunks * kChunk && std::max(problem.m, problem.n) < kNarrowest &&
      !problem.a_rows && runs_through_k(problem.a.first, problem.m) &&
      runs_through_k(transposed(b), problem.n)) {
    return Source::chunks;
  }
  if (b.col_stride == element_size(problem.b)) {
    if (chunk_span(problem, b.row_stride) <=
        (problem.m <= 2 * kSweptRows ? kInPlaceSpan : kL1Bytes)) {
      return Source::in_place;
    }
    if (problem.m <= std::max(kSweptRows, 2 * tall)) return Source::swept;
  } else if (b.row_stride == element_size(problem.b) &&
             problem.m <= std::max(kTransposingRows, 2 * tall)) {
    return Source::transposing;
  }
  return Source::staged;
}

bool reads_in_place(const Problem& problem, Source source) {
  const Matrix& a = problem.a.first;
  if (a.dtype != DType::f32 || problem.a_rows) return false;
  if (a.col_stride != 4) {
    const bool f32_tiles = source == Source::staged ||
                           (source == Source::in_place && problem.b.first.dtype == DType::f32);
    return f32_tiles && a.row_stride == 4 && a.col_stride != 0 &&
           chunk_span(problem, a.col_stride) <= kInPlaceSpan;
  }
  // Rows that are used often are copied if they would crowd each other out of the caches.
  return problem.m <= 2 || problem.n <= 64 || std::abs(a.row_stride) <= 2048 ||
         (problem.m <= kRowBlock / 2 && a.row_stride % 4096 != 0);
}

/// How many columns' time a task loses by starting from cold memory.
double cold_columns(const Problem& problem, Source source, Index rows) {
  if (source == Source::swept) return 512;  // Each of its runs through memory starts anew.
  if (source != Source::packed) return 0;
  return static_cast<double>(kStreamLead * kPanel) / static_cast<double>(problem.weights->stride) /
         static_cast<double>(rows);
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
          cols(longer, kColumnBlock) * std::min<Index>(problem.k, kChunk) * 4,
          std::min(longer, kRowBlock) * kInputBytes};
}

double prepared_bytes(const Problem& problem) {
  const Index rows = problem.weights ? problem.m : std::max(problem.m, problem.n);
  return static_cast<double>(rows) * static_cast<double>(ceil_div(problem.k, kChunk)) * kInputBytes;
}

Plan make_plan(const Lane& lane, const Problem& problem, Index shared_bytes, int workers) {
  if (!lane.tiles) return {Source::portable, Form::floats, Place::in_place};
  if (problem.k == 0) return {Source::staged, Form::floats, Place::in_place};
  const Source source = choose_source(*lane.tiles, problem);
  const Format format = problem.weights ? problem.weights->format : Format::f32;
  const Form form = is_float(format)       ? Form::floats
                    : format == Format::i8 ? Form::rows
                                           : Form::blocks;
  if (source == Source::swapped || source == Source::chunks ||
      (form == Form::floats && reads_in_place(problem, source))) {
    return {source, form, Place::in_place};
  }

  // A task with a large block of its own loses little by preparing its rows, and finds them in L2.
  const bool large = source == Source::staged && problem.m > kRowBlock / 2 &&
                     (workers == 1 || problem.m * problem.n / workers >= 100'000);
  if (large) return {source, form, Place::own};

  // Each slab of prepared rows reads all the weights again, and stages them again if they need it.
  const Index least = form != Form::floats ? 1 : problem.weights ? 48 : kStagedRows;
  const Index fitting = shared_bytes / kInputBytes / ceil_div(problem.k, kChunk);
  const bool shared = problem.items() == 1 && fitting >= std::min(problem.m, least);
  return {source, form, shared ? Place::shared : Place::own};
}

Grid make_grid(const Problem& problem, const Plan& plan, Index rows, Index wanted, int workers) {
  // The widest tiles are the fastest, even at the cost of fewer tasks.
  Grid grid = {std::min(problem.items(), wanted),
               ceil_div(rows, problem.weights ? kRowBlock : kStagedRows), 1,
               problem.n >= 2 * kWidest * std::min<Index>(wanted, workers) ? kWidest : kPanel};
  if (wanted == 1) return grid;

  // Each cut across the rows handles the weights once more, and each cut down the columns the
  // inputs. These are the costs of that, in multiply-adds for each element.
  const double weight_cost = plan.source == Source::in_place ? 1
                             : plan.source == Source::packed ? 4
                                                             : 16;
  const double input_cost = plan.place == Place::own ? 16 : 1;
  const double row_cut = weight_cost / static_cast<double>(rows);
  const double col_cut =
      (input_cost + cold_columns(problem, plan.source, rows)) / static_cast<double>(problem.n);
  const Index most_rows = ceil_div(rows, kRowUnit);
  const Index most_cols = ceil_div(problem.n, grid.col_unit);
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
