// Builds a lane's table, at compile time, from its vector operations and its tile shapes.
#pragma once

#include <type_traits>

#include "cpu/attention/kernels.hpp"
#include "cpu/attention/sweep_kernel.hpp"
#include "cpu/kernels/chunk_products.hpp"
#include "cpu/kernels/finish.hpp"
#include "cpu/kernels/float_tile.hpp"
#include "cpu/kernels/interleave.hpp"
#include "cpu/kernels/quantized_tile.hpp"
#include "cpu/kernels/reuse.hpp"
#include "cpu/kernels/widen.hpp"
#include "cpu/rows/kernels.hpp"
#include "platform/features.hpp"

namespace samebit::cpu {

/// The most rows for tiles that are 8, 16, 32 and 64 columns wide, and the rows of the best tile.
/// Quantized weights need the width of one panel.
template <int Rows8, int Rows16, int Rows32, int Rows64, int Tall>
struct Shapes {
  static constexpr int kHeights[kWidths] = {Rows8, Rows16, Rows32, Rows64};
  static constexpr int kTall = Tall;
};

template <class V, class Kernel, class Shape, class Theirs, int Entry = 0>
consteval Family make_family(Family family = {}) {
  if constexpr (Entry < kWidths * kTallest) {
    constexpr int kWidth = Entry / kTallest;
    constexpr int kRows = Entry % kTallest + 1;
    if constexpr (kRows <= Shape::kHeights[kWidth]) {
      constexpr int kVectors = (kNarrowest << kWidth) / V::kWidth;
      if constexpr (Theirs::kAll || kVectors == 0) {
        family.kernels[kWidth][kRows - 1] = Theirs::template run<kWidth, kRows>;
      } else {
        family.kernels[kWidth][kRows - 1] = Kernel::template run<kRows, kVectors>;
      }
      family.heights[kWidth] = kRows;
    }
    return make_family<V, Kernel, Shape, Theirs, Entry + 1>(family);
  } else {
    family.tall = Shape::kTall;
    family.vector = V::kWidth;
    return family;
  }
}

/// V names the Shapes of each kind of kernel, and the rows from which expanding pays.
template <class V, class Lesser>
struct Table {
  template <class Kernel, class Shape, class Theirs = NoTiles>
  static constexpr Family kFamily = make_family<V, Kernel, Shape, Theirs>();

  template <DType T>
  static consteval auto float_shapes() {
    if constexpr (T == DType::bf16 && requires { typename V::Bf16Shapes; }) {
      return typename V::Bf16Shapes{};
    } else {
      return typename V::FloatShapes{};
    }
  }

  static_assert(V::FloatShapes::kHeights[0] > 0, "small products count on the narrowest tiles");

  template <DType T, Format Name = format_of(T)>
  static constexpr const Family* kContiguous =
      &kFamily<FloatTile<V, Contiguous<V, T>>, decltype(float_shapes<T>()),
               typename Lesser::template TilesOf<kContiguousTiles, Name>>;

  template <DType T>
  static constexpr const Family* kTransposing =
      &kFamily<FloatTile<V, Transposing<V, T>>, typename V::template TransposingShapes<T>,
               typename Lesser::template TilesOf<kTransposingTiles, T>>;

  template <class Layout, class Shape, class Theirs = NoTiles>
  static constexpr const Family* kQuantized = &kFamily<QuantizedTile<V, Layout>, Shape, Theirs>;

  template <Format Name, class Layout>
  static constexpr const Family* kDecoding = kQuantized<
      Layout,
      std::conditional_t<Layout::kOneRow, Shapes<0, 1, 0, 0, 1>, typename V::DecodingShapes>,
      std::conditional_t<Lesser::has(kDecodingTiles),
                         typename Lesser::template TilesOf<kDecodingTiles, Name>, NoTiles>>;

  /// A Dot that wants expanded codes in a form of its own names that layout.
  template <class Layout>
  static constexpr bool kOwnExpansion = requires {
    typename V::Dot::template Expansion<Layout>;
  };

  template <class Layout>
  static consteval auto expansion() {
    if constexpr (kOwnExpansion<Layout>) {
      return typename V::Dot::template Expansion<Layout>{};
    } else {
      return Expanded<V, WiderClass<typename Layout::Codes>>{};
    }
  }

  template <class Codes>
  static consteval auto expanded_shapes() {
    if constexpr (Codes::kBytes) {
      return typename V::ByteShapes{};
    } else if constexpr (Codes::kReach > 32 && requires { typename V::Dot::QuarterShapes; }) {
      return typename V::Dot::QuarterShapes{};
    } else if constexpr (Codes::kHalves && requires { typename V::HalfBlockShapes; }) {
      return typename V::HalfBlockShapes{};
    } else {
      return typename V::ExpandedShapes{};
    }
  }

  template <Format Name, class F>
  static consteval FormatKernels kernels_for() {
    if constexpr (F::Record::kBlocks == 0) {
      constexpr DType kType = F::kElement;
      if constexpr (kType == DType::f32) {
        return {kContiguous<kType>, 0, nullptr, nullptr, false};
      } else {
        constexpr int kFrom = kType == kE4m3 ? V::FloatShapes::kTall + 1 : V::kExpandHalvesFrom;
        return {kContiguous<kType, Name>, kFrom, expand_floats<V, kType>, kContiguous<DType::f32>,
                false};
      }
    } else {
      using Layout = Packed<V, F>;
      using Codes = typename F::Codes;
      using Shape = decltype(expanded_shapes<Codes>());
      constexpr int kOneTile = Layout::kOneRow ? 1 : V::DecodingShapes::kTall;
      if constexpr (Layout::kBlockLines >= 8 && !kOwnExpansion<Layout>) {
        // Plain bytes have nothing to decode, but many rows still do best with tiles of their own.
        return {kDecoding<Name, Layout>, kOneTile + 1, nullptr, kQuantized<Layout, Shape>, false};
      } else {
        using Wide = decltype(expansion<Layout>());
        // Codes whose bits lie apart cost too much to decode for a second tile.
        constexpr bool kSplit =
            Layout::kOneRow || Codes::kMultipliers || (!Codes::kBytes && Layout::kBlockLines > 5);
        return {kDecoding<Name, Layout>, kSplit ? kOneTile + 1 : V::kExpandBlocksFrom,
                Wide::template from<Layout>, kQuantized<Wide, Shape>, Layout::kOutOfOrder};
      }
    }
  }

  template <Format Name, class Record>
  static consteval Interleaver interleave() {
    if constexpr (Lesser::has(kInterleave)) {
      return Lesser::template interleave<Name>;
    } else if constexpr (Record::kBlocks > 0) {
      return InterleaveBlocks<V, Record>::run;
    } else {
      return Interleave<V>::run;
    }
  }

  static const RowKernels& rows() {
    if constexpr (Lesser::has(kRowKernels)) {
      return Lesser::rows();
    } else {
      static constexpr RowKernels kKernels = {
          AlongRows<V>::map,       AlongRows<V>::add_products, AlongRows<V>::add_squares,
          AlongRows<V>::normalize, AlongRows<V>::rotate,       AlongRows<V>::quantize,
          Softmax<V>::greatest,    Softmax<V>::exponentials,   Softmax<V>::divide,
          Sweeping<V>::run,        Attending<V>::score,        Attending<V>::measure,
          Attending<V>::decode,    Attending<V>::mix,          Attending<V>::mass,
          Attending<V>::weigh,     Attending<V>::find_heavy,   Attending<V>::add_heavy,
          Attending<V>::add_gains, Attending<V>::average};
      return kKernels;
    }
  }

  static consteval Tiles tiles() {
    Tiles table = {
        absmax_of<V>,
        Round<V>::run,
        {ChunkProducts<typename V::Narrow, kPanel / 2>::run, ChunkProducts<V, kPanel>::run},
        {},
        {kTransposing<DType::f32>, kTransposing<DType::f16>, kTransposing<DType::bf16>},
        rows,
        nullptr};
    if constexpr (requires { typename V::Pairs; }) table.pairs = &V::Pairs::kKernels;
    for (int i = 0; i < kFormatCount; ++i) {
      visit_format(static_cast<Format>(i), [&]<Format Name, class F>(Row<Name, F>) {
        table.formats[i] = kernels_for<Name, F>();
        table.formats[i].interleave = interleave<Name, typename F::Record>();
      });
    }
    return table;
  }
};

template <class V, class Lesser>
constexpr Tiles kTiles = Table<V, Lesser>::tiles();

/// The `Reused` Parts are those of the lane `From`, which must run wherever this one does.
template <class V, const Lane* From = nullptr, unsigned Reused = 0>
consteval Lane make_lane(const char* name, unsigned needs) {
  using Lesser = Reuse<V, From, Reused>;
  Lane lane = {name, needs, nullptr, nullptr, &kTiles<V, Lesser>};
  if constexpr (Lesser::has(kWiden)) {
    lane.widen = Lesser::widen;
  } else if constexpr (V::kWidth == kPanel) {
    lane.widen = widen_lines<V, Lesser>;
  } else {
    lane.widen = widen<V>;
  }
  if constexpr (Lesser::has(kFinish)) {
    lane.finish = Lesser::finish;
  } else {
    lane.finish = finish<V>;
  }
  return lane;
}

}  // namespace samebit::cpu
