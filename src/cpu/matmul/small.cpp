// Products of one chunk, whose operands tiles use where they lie.
#include <algorithm>
#include <array>
#include <bit>

#include "cpu/matmul/multiply.hpp"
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

/// The tiles of all products that have one shape and one layout.
class Cover {
 public:
  Cover(const Tiles& tiles, const SmallProduct& like)
      : family_(*tiles.formats[static_cast<int>(like.b.dtype)].direct), m_(like.m), n_(like.n) {
    tile.x.row_stride = like.a.row_stride;
    tile.x.k_stride = like.a.col_stride == 4 ? 0 : like.a.col_stride;
    tile.w.stride = like.b.row_stride;
    tile.w.panel_stride = kPanel * like.b.col_stride;
    tile.sums = {};
    tile.out.bias = nullptr;
    tile.depth = static_cast<int>(like.k);
    tile.last = true;
  }

  [[nodiscard]] Strip strip_for(Index cols) const {
    return {family_, m_, std::min<Index>(n_ & -kNarrowest, std::bit_ceil<std::uint64_t>(cols))};
  }

  /// Calls `body(strip, first column)`. A last strip that would pass the edge is moved back, and
  /// computes some outputs again.
  template <class Body>
  void for_each_strip(const Body& body) const {
    for (Index col = 0; col < n_;) {
      const Strip strip = strip_for(n_ - col);
      col = std::min(col, n_ - strip.width);
      body(strip, col);
      col += strip.width;
    }
  }

  void run(TileKernel kernel, const SmallProduct& product, Index row, Index col) {
    tile.x.data = address(product.a, row, 0);
    tile.w.data = address(product.b, 0, col);
    tile.out.panels = as_panels(product.d, row, col);
    kernel(tile);
  }

  Tile tile;  ///< Zeroing all of it would take as long as a product.

 private:
  const Family& family_;
  Index m_;
  Index n_;
};

SmallProduct product_at(const Task& task, const BatchIndex& item) {
  const Problem& problem = task.problem;
  const Window& window = task.window;
  return {from(problem.a.at(item), window.row, 0),
          from(problem.b.at(item), 0, window.col),
          from(problem.d.at(item), window.row, window.col),
          window.rows,
          window.cols,
          problem.k};
}

/// Products may take a hundred cycles each, so one kernel call walks through several of them.
void run_batch(const Task& task, const SmallProduct& like) {
  const Problem& problem = task.problem;
  Cover cover(*task.lane.tiles, like);
  cover.tile.x.step = problem.a.batch[2];
  cover.tile.w.step = problem.b.batch[2];
  cover.tile.out.step = problem.d.batch[2] / 4;

  // Products that are walked together must stay in L1 until their last tile.
  const bool strided = !problem.a.indirect && !problem.b.indirect && !problem.d.indirect;
  const Index together = strided ? 1 + 2560 / ((like.m + like.n) * like.k + like.m * like.n) : 1;
  NextFactors next(problem, cover.strip_for(like.n), like.n, together);
  for (Index number = task.first_item; number < task.end_item; number += cover.tile.count) {
    const BatchIndex item = problem.item(number);
    cover.tile.count = std::min({together, task.end_item - number, problem.batch[2] - item[2]});
    next.begin(problem, problem.item(std::min(number + cover.tile.count, task.end_item - 1)));
    const SmallProduct product = product_at(task, item);
    cover.for_each_strip([&](const Strip& strip, Index col) {
      strip.for_each_tile([&](TileKernel kernel, Index row, int /*height*/) {
        cover.tile.prefetch = next.take();
        cover.run(kernel, product, row, col);
      });
    });
  }
}

}  // namespace

void multiply_small(const Tiles& tiles, const SmallProduct& product) {
  Cover cover(tiles, product);
  cover.tile.w.step = 0;
  cover.tile.prefetch = {reinterpret_cast<std::uintptr_t>(product.b.data), 0, 0, 0, 0};
  cover.for_each_strip([&](const Strip& strip, Index col) {
    strip.for_each_run([&](TileKernel kernel, Index row, int height, int count) {
      cover.tile.count = count;
      cover.tile.x.step = height * product.a.row_stride;
      cover.tile.out.step = height * product.d.row_stride / 4;
      cover.run(kernel, product, row, col);
    });
  });
}

void run_small(const Task& task) {
  const SmallProduct first = product_at(task, task.problem.item(task.first_item));
  if (task.end_item - task.first_item > 1) return run_batch(task, first);
  multiply_small(*task.lane.tiles, first);
}

}  // namespace samebit::cpu
