// Times every tile kernel of every lane that can run here, on one thread, with its weights in L1,
// in L2 and in memory. Names are lane/format/family/ROWSxCOLUMNS/level, for --benchmark_filter.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "cpu/lanes/list.hpp"
#include "cpu/matmul/plan.hpp"
#include "formats/panels.hpp"
#include "measure/random.hpp"
#include "platform/features.hpp"
#include "samebit/samebit.hpp"

namespace samebit::bench {
namespace {

struct Level {
  const char* name;
  Index bytes;  ///< The kernel goes round this many bytes of weights, or stays on one chunk.
};

constexpr Level kLevels[] = {{"L1", 0}, {"L2", 192 << 10}, {"memory", rotation_bytes}};

enum class Kind { direct, expanded, transposing };

struct Case {
  const cpu::Lane* lane;
  Format format;
  Kind kind;
  cpu::TileKernel kernel;
  int rows;
  int cols;
  Level level;
};

/// One chunk of one panel of random weights, as the case's kernel takes it.
std::vector<std::byte> make_piece(const Case& one) {
  const Runtime runtime({.lane = one.lane->name, .threads = 1});
  const Buffer rows = random_rows(runtime, one.format, kPanel, kChunk, 1);
  if (one.kind == Kind::transposing) return {rows.data(), rows.data() + rows.size()};
  std::vector<std::byte> packed(runtime.packed_size(one.format, kPanel, kChunk));
  runtime.pack_rows({packed, one.format, kPanel, kChunk}, 0,
                    {rows.bytes(), one.format, kPanel, kChunk});
  const auto expand = one.lane->tiles->formats[static_cast<int>(one.format)].expand;
  if (one.kind == Kind::direct || !expand) return packed;
  std::vector<std::byte> piece(cpu::kPieceBytes);
  expand(packed.data(), kChunk, piece.data());
  while (std::count(piece.end() - 64, piece.end(), std::byte{}) == 64)
    piece.resize(piece.size() - 64);
  return piece;
}

Buffer make_inputs(const Case& one) {
  const Arithmetic arithmetic = format_info(one.format).arithmetic;
  Buffer values = random_floats(Index{one.rows} * cpu::kInputBytes / 4, 2);
  if (arithmetic == Arithmetic::floats) return values;
  Buffer rounded(values.size());
  for (Index at = 0; at < Index{one.rows} * cpu::kInputBytes; at += cpu::kInputBytes) {
    const cpu::Unrounded chunk = {values.as<float>() + at / 4, kChunk, 1, rounded.data() + at};
    one.lane->tiles->round(&chunk, 1, arithmetic == Arithmetic::rows);
  }
  return rounded;
}

void time_kernel(benchmark::State& state, const Case& one) {
  // Each panel is one long run of copies of a piece, as in packed weights with a large k.
  static const Buffer weights(rotation_bytes);
  static std::string filled_for;
  const std::vector<std::byte> piece = make_piece(one);
  const Index piece_bytes = std::ssize(piece);
  const Index panels = (one.cols + kPanel - 1) / kPanel;
  const Index chunks = std::max<Index>(1, one.level.bytes / piece_bytes / panels);
  const std::string filling =
      std::to_string(panels * chunks) +
      std::string(reinterpret_cast<const char*>(piece.data()), piece.size());
  if (std::exchange(filled_for, filling) != filling) {
    for (Index i = 0; i < panels * chunks; ++i)
      std::memcpy(weights.data() + i * piece_bytes, piece.data(), piece_bytes);
  }

  const Buffer inputs = make_inputs(one);
  const Buffer sums(std::size_t{4} * one.rows * panels * kPanel);
  cpu::Tile tile = {};
  tile.x.data = inputs.data();
  tile.x.row_stride = cpu::kInputBytes;
  tile.w.stride = piece_bytes / (one.kind == Kind::transposing ? kPanel : kChunk);
  tile.w.panel_stride = chunks * piece_bytes;
  tile.depth = kChunk;
  tile.out.panels = {sums.as<float>(), kPanel, Index{one.rows} * kPanel};
  const int streams = one.kind == Kind::transposing ? one.cols / 4 : 1;
  tile.prefetch.bytes = piece_bytes / streams;
  tile.prefetch.gap = streams > 1 ? tile.prefetch.bytes : tile.w.panel_stride;
  tile.count = 1;
  const Index lead = chunks == 1   ? 0
                     : streams > 1 ? piece_bytes
                                   : cpu::Tuning().prefetch_lead / panels;

  static Index chunk = 0;  // Goes on from the run before, whose weights may still be in a cache.
  chunk %= chunks;
  for ([[maybe_unused]] auto _ : state) {
    tile.w.data = weights.data() + chunk * piece_bytes;
    chunk = chunk + 1 < chunks ? chunk + 1 : 0;
    tile.prefetch.address = reinterpret_cast<std::uintptr_t>(tile.w.data) + lead;
    one.kernel(tile);
  }
  const auto rate = [](Index each) {
    return benchmark::Counter(static_cast<double>(each),
                              benchmark::Counter::kIsIterationInvariantRate);
  };
  state.counters["op"] = rate(Index{2} * one.rows * one.cols * kChunk);
  state.counters["bytes"] = rate(piece_bytes * one.cols / kPanel);
}

void add_family(const cpu::Lane* lane, Format format, Kind kind, const cpu::Family* family) {
  constexpr const char* kKinds[] = {"direct", "expanded", "transposing"};
  for (int width = 0; family && width < cpu::kWidths; ++width) {
    for (int rows = 1; rows <= family->heights[width]; ++rows) {
      for (const Level& level : kLevels) {
        const Case one = {
            lane, format, kind, family->kernels[width][rows - 1], rows, cpu::kNarrowest << width,
            level};
        const std::string title = std::string(lane->name) + "/" + name(format).data() + "/" +
                                  kKinds[static_cast<int>(kind)] + "/" + std::to_string(rows) +
                                  "x" + std::to_string(one.cols) + "/" + level.name;
        benchmark::RegisterBenchmark(title.c_str(), time_kernel, one)->MinTime(0.01);
      }
    }
  }
}

void add_lanes() {
  for (const cpu::Lane* lane : cpu::lanes()) {
    if (!lane->tiles || !platform::missing_features(lane->needs).empty()) continue;
    for (const Format format : formats()) {
      const auto number = static_cast<int>(format);
      add_family(lane, format, Kind::direct, lane->tiles->formats[number].direct);
      if (format_info(format).dtype) {  // The expanded family of floats is f32's.
        add_family(lane, format, Kind::transposing, lane->tiles->transposing[number]);
      } else if (format_info(format).arithmetic != Arithmetic::floats) {
        add_family(lane, format, Kind::expanded, lane->tiles->formats[number].expanded);
      }
    }
  }
}

}  // namespace
}  // namespace samebit::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  samebit::bench::add_lanes();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
