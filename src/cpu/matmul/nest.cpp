// The one loop nest, for every format and every lane with tiles:
//
//   for each block of columns            its sums stay in scratch until the last chunk
//     for each chunk
//       for each block of rows           one chunk of them stays in L2
//         for each strip of columns      one chunk of its weights stays in L1
//           for each tile down the strip
#include <algorithm>
#include <array>

#include "core/sizes.hpp"
#include "cpu/matmul/inputs.hpp"
#include "cpu/matmul/strips.hpp"
#include "cpu/matmul/task.hpp"
#include "cpu/matmul/weight_feed.hpp"

namespace samebit::cpu {
namespace {

constexpr Index kNarrowBlock = kColumnBlock / 4;

class Nest {
 public:
  Nest(const Task& task, const BatchIndex& item, Reading reading)
      : task_(task),
        problem_(task.problem),
        reading_(reading),
        inputs_(task, item),
        weights_(task, item, reading),
        output_(problem_.output(item)),
        rows_(task.window.rows),
        stores_directly_(stores_directly(problem_)) {
    tile_.sums.panel_stride = rows_ * kPanel;
  }

  [[nodiscard]] const Family& family() const { return weights_.family(); }

  /// Computes the task's rows in columns `first` to `end`.
  void run(Index first, Index end) {
    const Index block = column_block(end - first);
    const Index row_block = rows_ <= kRowBlock
                                ? rows_
                                : round_up(ceil_div(rows_, ceil_div(rows_, kRowBlock)), kRowUnit);
    for (Index left = stream(first, end, block); left < end; left += block) {
      const Index right = std::min(end, left + block);
      for (Index k = 0; k < problem_.k; k += kChunk) {
        tile_.depth = depth_at(k, problem_.k);
        tile_.last = k + kChunk >= problem_.k;
        weights_.begin_chunk({left, k}, right - left, tile_.depth);
        const Spot after =
            !tile_.last ? Spot{left, k + kChunk} : Spot{right < problem_.n ? right : left, 0};
        for (Index row = 0; row < rows_; row += row_block) {
          const Index rows = std::min(row_block, rows_ - row);
          const std::byte* x = inputs_.feed(row, rows, k, tile_);
          Strip strip(family(), rows, padded(right - left));
          for (Index col = left; col < right; col += strip.width) {
            if (col + strip.width > right) strip = Strip(family(), rows, padded(right - col));
            weights_.feed(strip, {col, k},
                          col + strip.width < right ? Spot{col + strip.width, k} : after, tile_);
            run_strip(strip, x,
                      {task_.window.row + row, rows, col, std::min(strip.width, right - col)},
                      sums_at(row, col - left), k > 0);
          }
        }
      }
    }
  }

 private:
  /// The columns that tiles may read, and had best: panels are padded, unlike the caller's matrix.
  [[nodiscard]] Index padded(Index cols) const {
    const bool panels = reading_ == Reading::packed || reading_ == Reading::staged;
    return panels && cols > family().vector ? round_up(cols, family().vector) : cols;
  }

  /// How many columns have their sums in scratch together.
  [[nodiscard]] Index column_block(Index cols) const {
    // L1 has no room for many rows that are 4 KiB apart. A few long rows of f32 keep up with
    // memory, which delivers more of them more slowly.
    const Matrix& b = problem_.b.first;
    if (reading_ == Reading::transposing &&
        (b.col_stride % 4096 == 0 || (b.dtype == DType::f32 && problem_.k > kChunk)))
      return Strip(family(), kTallest, kWidest).width;
    if (weights_.streams()) return Strip(family(), rows_, kWidest).width;
    // Each block reads the inputs again, and prepares them again if they are the task's own.
    const bool wide = task_.plan.inputs == Inputs::own || rows_ > kRowBlock / 2;
    const Index most = wide ? kColumnBlock : kNarrowBlock;
    return cols <= most ? most : round_up(ceil_div(cols, ceil_div(cols, most)), kWidest);
  }

  /// If one tile covers a block, two calls of its kernel compute it: one for the last chunk, and
  /// one for all those before. That spares the fastest kernels most of the nest's work. Returns the
  /// column at which the nest goes on.
  Index stream(Index first, Index end, Index block) {
    if (inputs_.chunk_step() == 0 || first == end) return first;
    const Strip strip(family(), rows_, std::min(block, end - first));
    if (strip.tiles > 1 || strip.width < std::min(block, end - first)) return first;
    if (weights_.repacks(strip.width)) return stream_borrowed(strip, first, end);
    if (weights_.chunk_step() == 0) return first;
    if (rows_ == 1 && strip.width == kPanel && problem_.arithmetic() != Arithmetic::floats) {
      first = weave(strip, first, end);
      if (first == end) return end;
    }
    // Transposing kernels may take chunks two at a time. The last call then only finishes the sums.
    const bool even = reading_ == Reading::transposing && problem_.k % (2 * kChunk) == 0;
    const Index chunks = (problem_.k - (even ? 0 : 1)) / kChunk;
    const auto tile_at = [&](Index k, Index count, bool last) {
      Tile tile = tile_;
      tile.depth = depth_at(k, problem_.k);
      tile.last = last;
      tile.count = count;
      weights_.feed(strip, {first, k}, {first + strip.width, 0}, tile);
      tile.x.data = inputs_.feed(0, rows_, k, tile);
      tile.x.step = inputs_.chunk_step();
      tile.w.step = weights_.chunk_step();
      return tile;
    };
    Tile body = tile_at(0, chunks, false);
    Tile tail = tile_at(chunks * kChunk, 1, true);
    const TileKernel kernel = strip.kernels[rows_ - 1];
    const Index step = weights_.strip_step(strip.width);

    // Packed weights are padded to whole panels.
    const bool pads = reading_ == Reading::packed && end - first < strip.width;
    const bool direct = stores_directly_ && !pads;
    const Index stop = pads ? end : end - (end - first) % strip.width;
    for (Index left = first; left < stop; left += kNarrowBlock) {
      const Index cols = std::min(kNarrowBlock, stop - left);
      std::fill_n(sums_at(0, 0).data, round_up(cols, kPanel) * rows_, 0.0F);
      for (Index col = left; col < left + cols; col += strip.width) {
        body.out.panels = sums_at(0, col - left);
        body.sums.earlier = tail.sums.earlier = body.out.panels.data;
        tail.out.panels = direct ? as_panels(output_.d, task_.window.row, col) : body.out.panels;
        tail.out.bias = direct ? bias_at(col) : nullptr;
        if (chunks > 0) kernel(body);
        kernel(tail);
        body.w.data += step;
        tail.w.data += step;
        tail.w.scales += problem_.weights ? step : 0;
        body.prefetch.address += step;
        tail.prefetch.address += step;
      }
      if (!direct) task_.lane.finish(sums_at(0, 0), {task_.window.row, rows_, left, cols}, output_);
    }
    return stop;
  }

  /// The same for stored rows, each piece of which is packed just before its tile.
  Index stream_borrowed(const Strip& strip, Index first, Index end) {
    const Index chunks = (problem_.k - 1) / kChunk;
    const std::byte* const x = inputs_.feed(0, rows_, 0, tile_);
    const Panels sums = sums_at(0, 0);
    for (; first + kPanel <= end; first += kPanel) {
      tile_.depth = kChunk;
      tile_.last = false;
      tile_.count = 1;
      tile_.out.panels = sums;
      if (chunks > 0 && !tile_.w.data) weights_.feed(strip, {first, 0}, {}, tile_);
      for (Index chunk = 0; chunk < chunks; ++chunk) {
        weights_.repack(first, chunk, tile_);
        tile_.x.data = x + chunk * inputs_.chunk_step();
        tile_.sums.earlier = chunk > 0 ? sums.data : nullptr;
        strip.kernels[rows_ - 1](tile_);
      }
      tile_.depth = depth_at(chunks * kChunk, problem_.k);
      tile_.last = true;
      weights_.feed(strip, {first, chunks * kChunk}, {}, tile_);
      run_strip(strip, x + chunks * inputs_.chunk_step(), {task_.window.row, rows_, first, kPanel},
                sums, chunks > 0);
    }
    return first;
  }

  /// Takes a chunk from each of kWoven runs of panels in turn, and returns the column after them.
  Index weave(const Strip& strip, Index first, Index end) {
    const Index run = (end - first) / (kWoven * kPanel) * kPanel;
    const Index apart = weights_.strip_step(run);
    if (apart < task_.tuning.woven_bytes) return first;
    Tile tile = tile_;
    weights_.feed(strip, {first, 0}, {first, 0}, tile);
    const Tile::Weights weights = tile.w;
    const std::byte* x = inputs_.feed(0, 1, 0, tile);
    tile.count = kWoven;
    tile.w.step = apart;
    // The tiles of one call fetch a chunk of every run, a block of each in turn. A run whose tile
    // comes later needs less of a lead, and L1 has no room for more.
    const Index bytes = weights_.chunk_step();
    const Index lead = bytes - bytes / kWoven + task_.tuning.prefetch_lead / (2 * kWoven);
    tile.prefetch = prefetch_from(nullptr, 0, bytes / kWoven, 0);
    tile.prefetch.turn = apart - bytes / kWoven - ceil_div(bytes / kWoven, kChunk / kBlock);

    for (Index left = 0; left < run; left += kColumnBlock / kWoven) {
      const Index cols = std::min(kColumnBlock / kWoven, run - left);
      tile.sums.step = tile.out.step = cols;
      for (Index col = 0; col < cols; col += kPanel) {
        tile.out.panels = sums_at(0, col);
        tile.w.scales = weights.scales + weights_.strip_step(left + col);
        for (Index chunk = 0; chunk * kChunk < problem_.k; ++chunk) {
          tile.depth = depth_at(chunk * kChunk, problem_.k);
          tile.last = (chunk + 1) * kChunk >= problem_.k;
          tile.sums.earlier = chunk > 0 ? tile.out.panels.data : nullptr;
          tile.x.data = x + chunk * inputs_.chunk_step();
          tile.w.data = weights.data + weights_.strip_step(left + col) + chunk * bytes;
          tile.prefetch.address = reinterpret_cast<std::uintptr_t>(tile.w.data) + lead;
          strip.kernels[0](tile);
        }
      }
      for (Index way = 0; way < kWoven; ++way) {
        task_.lane.finish(sums_at(0, way * cols),
                          {task_.window.row, 1, first + way * run + left, cols}, output_);
      }
    }
    return first + kWoven * run;
  }

  void run_strip(const Strip& strip, const std::byte* x, const Window& window, const Panels& sums,
                 bool adds) {
    const bool direct = tile_.last && stores_directly_ && window.cols == strip.width;
    const Panels out = direct ? as_panels(output_.d, window.row, window.col) : sums;
    tile_.out.bias = direct ? bias_at(window.col) : nullptr;
    strip.for_each_run([&](TileKernel kernel, Index row, int height, int count) {
      tile_.x.data = x + row * tile_.x.row_stride;
      tile_.sums.earlier = adds ? sums.data + row * kPanel : nullptr;
      tile_.out.panels = {out.data + row * out.row_stride, out.row_stride, out.panel_stride};
      tile_.count = count;
      tile_.x.step = height * tile_.x.row_stride;
      tile_.sums.step = Index{height} * kPanel;
      tile_.out.step = height * out.row_stride;
      kernel(tile_);
      tile_.prefetch.address += count * tile_.prefetch.bytes;
    });
    if (tile_.last && !direct) task_.lane.finish(sums, window, output_);
  }

  [[nodiscard]] const float* bias_at(Index col) const {
    return output_.bias.data ? as_panels(output_.bias, 0, col).data : nullptr;
  }

  [[nodiscard]] Panels sums_at(Index row, Index col) const {
    const Index offset = col / kPanel * tile_.sums.panel_stride + row * kPanel + col % kPanel;
    return {reinterpret_cast<float*>(task_.scratch) + offset, kPanel, tile_.sums.panel_stride};
  }

  const Task& task_;
  const Problem& problem_;
  Reading reading_;
  InputFeed inputs_;
  WeightFeed weights_;
  Output output_;
  Index rows_;
  bool stores_directly_;
  Tile tile_ = {};
};

}  // namespace

void run_nest(const Task& task, const BatchIndex& item) {
  const Reading reading = task.plan.reading;
  Nest nest(task, item, reading);
  Index edge = task.window.col + task.window.cols;
  if (reading == Reading::in_place || reading == Reading::transposing)
    edge -= task.window.cols % narrowest(nest.family());
  nest.run(task.window.col, edge);
  run_edge(task, item, edge);
}

void run_edge(const Task& task, const BatchIndex& item, Index first) {
  const Index end = task.window.col + task.window.cols;
  if (first < end) Nest(task, item, Reading::staged).run(first, end);
}

void run_swapped(const Task& task, const BatchIndex& item) {
  // One panel of packed floats is a plain matrix.
  Problem problem = task.problem;
  const DType dtype = problem.weights->format->element;
  const auto size = static_cast<Index>(size_of(dtype));
  problem.weights = nullptr;
  problem.b.first = {problem.b.first.data, kPanel * size, size, dtype};
  problem.transpose();
  // Tiles take f32 inputs. A copy of a few columns also takes less of L1 than the whole panel.
  if (dtype != DType::f32 || (problem.m <= 2 && copies_swapped_columns(task.problem))) {
    std::byte* const copy = task.scratch + task.sizes.sums + task.sizes.weights;
    const Index stride = round_up(problem.k, kPanel);
    task.lane.widen(problem.a.first, problem.m, problem.k,
                    {reinterpret_cast<float*>(copy), stride, kPanel});
    problem.a.first = {copy, 4 * stride, 4, DType::f32};
  }
  const Window& window = task.window;
  run_nest({task.lane,
            task.tuning,
            problem,
            task.plan,
            {window.col, window.cols, window.row, window.rows},
            0,
            1,
            nullptr,
            0,
            task.scratch,
            task.sizes},
           item);
}

}  // namespace samebit::cpu
