// Products of one chunk, whose operands tiles use where they lie.
#include <algorithm>
#include <array>
#include <bit>

#include "cpu/matmul/strips.hpp"
#include "cpu/matmul/task.hpp"

namespace samebit::cpu {

namespace {

/// What the tiles of some products fetch of the next ones: by turns, a share of a and a share of b.
class NextFactors {
 public:
  NextFactors(const Problem& problem, const Strip& strip, Index cols, Index together) {
    const Index turns = std::max<Index>(1, ceil_div(cols, strip.width) * strip.tiles / 2);
    panels_ = ceil_div(strip.width, kPanel);
    // What each k takes if there are no gaps. If there are, fetching the wrong lines does no harm.
    const std::array<Index, 2> bytes = {problem.m * 4, problem.n * problem.b.first.col_stride};
    for (int i = 0; i < 2; ++i) {
      shares_[i].bytes = bytes[i] * kChunk / (turns * panels_);
      shares_[i].gap = shares_[i].bytes * together * problem.k / kChunk;
    }
  }

  void begin(const Problem& problem, const BatchIndex& next) {
    shares_[0].address = reinterpret_cast<std::uintptr_t>(problem.a.at(next).data);
    shares_[1].address = reinterpret_cast<std::uintptr_t>(problem.b.at(next).data);
    turn_ = 0;
  }

  Prefetch take() {
    Prefetch& share = shares_[turn_++ % 2];
    const Prefetch taken = share;
    share.address += share.gap * panels_;
    return taken;
  }

 private:
  std::array<Prefetch, 2> shares_ = {};
  Index panels_ = 0;
  unsigned turn_ = 0;
};

/// The tiles of a task's products, which all have one shape and one layout.
class Cover {
 public:
  explicit Cover(const Task& task)
      : family_(*task.lane.tiles->formats[static_cast<int>(task.problem.b.first.dtype)].direct),
        problem_(task.problem),
        window_(task.window) {
    const Matrix& a = problem_.a.first;
    const Matrix& b = problem_.b.first;
    tile.x.row_stride = a.row_stride;
    tile.x.k_stride = a.col_stride == 4 ? 0 : a.col_stride;
    tile.w.stride = b.row_stride;
    tile.w.panel_stride = kPanel * b.col_stride;
    tile.sums = {};
    tile.out.bias = nullptr;
    tile.depth = static_cast<int>(problem_.k);
    tile.last = true;
  }

  [[nodiscard]] Strip strip_for(Index cols) const {
    const Index widest = window_.cols & -kNarrowest;
    return {family_, window_.rows, std::min<Index>(widest, std::bit_ceil<std::uint64_t>(cols))};
  }

  /// Calls `body(strip, run)` for each strip of a product, where `run(kernel, row)` computes tiles.
  /// A last strip that would pass the edge is moved back, and computes some outputs again.
  template <class Body>
  void for_each_strip(const BatchIndex& item, const Body& body) {
    const Matrix a = from(problem_.a.at(item), window_.row, 0);
    const Matrix b = from(problem_.b.at(item), 0, window_.col);
    const Matrix d = from(problem_.d.at(item), window_.row, window_.col);
    for (Index col = 0; col < window_.cols;) {
      const Strip strip = strip_for(window_.cols - col);
      col = std::min(col, window_.cols - strip.width);
      tile.w.data = address(b, 0, col);
      body(strip, [&](TileKernel kernel, Index row) {
        tile.x.data = address(a, row, 0);
        tile.out.panels = as_panels(d, row, col);
        kernel(tile);
      });
      col += strip.width;
    }
  }

  Tile tile;  ///< Zeroing all of it would take as long as a product.

 private:
  const Family& family_;
  const Problem& problem_;
  const Window& window_;
};

/// Products may take a hundred cycles each, so one kernel call walks through several of them.
[[gnu::noinline]] void run_batch(const Task& task) {
  const Problem& problem = task.problem;
  const Index m = task.window.rows;
  const Index n = task.window.cols;
  Cover cover(task);
  cover.tile.x.step = problem.a.batch[2];
  cover.tile.w.step = problem.b.batch[2];
  cover.tile.out.step = problem.d.batch[2] / 4;

  // Products that are walked together must stay in L1 until their last tile.
  const bool strided = !problem.a.indirect && !problem.b.indirect && !problem.d.indirect;
  const Index together = strided ? 1 + 2560 / ((m + n) * problem.k + m * n) : 1;
  NextFactors next(problem, cover.strip_for(n), n, together);
  for (Index number = task.first_item; number < task.end_item; number += cover.tile.count) {
    const BatchIndex item = problem.item(number);
    cover.tile.count = std::min({together, task.end_item - number, problem.batch[2] - item[2]});
    next.begin(problem, problem.item(std::min(number + cover.tile.count, task.end_item - 1)));
    cover.for_each_strip(item, [&](const Strip& strip, const auto& run) {
      strip.for_each_tile([&](TileKernel kernel, Index row, int /*height*/) {
        cover.tile.prefetch = next.take();
        run(kernel, row);
      });
    });
  }
}

}  // namespace

void run_small(const Task& task) {
  if (task.end_item - task.first_item > 1) return run_batch(task);
  Cover cover(task);
  Tile& tile = cover.tile;
  tile.w.step = 0;
  tile.prefetch = {reinterpret_cast<std::uintptr_t>(&tile), 0, 0, 0, 0};
  cover.for_each_strip(
      task.problem.item(task.first_item), [&](const Strip& strip, const auto& run) {
        strip.for_each_run([&](TileKernel kernel, Index row, int height, int count) {
          tile.count = count;
          tile.x.step = height * tile.x.row_stride;
          tile.out.step = height * task.problem.d.first.row_stride / 4;
          run(kernel, row);
        });
      });
}

}  // namespace samebit::cpu
