// Builds a lane's table, at compile time, from its vector operations and its tile shapes.
#pragma once

#include <type_traits>

#include "cpu/kernels/chunk_products.hpp"
#include "cpu/kernels/finish.hpp"
#include "cpu/kernels/float_tile.hpp"
#include "cpu/kernels/interleave.hpp"
#include "cpu/kernels/quantized_tile.hpp"
#include "cpu/kernels/reuse.hpp"
#include "cpu/kernels/widen.hpp"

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
    return family;
  }
}

inline constexpr int kNever = 0;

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

  template <DType T>
  static constexpr const Family* kContiguous =
      &kFamily<FloatTile<V, Contiguous<V, T>>, decltype(float_shapes<T>()),
               typename Lesser::template TilesOf<kContiguousTiles, T>>;

  template <DType T>
  static constexpr const Family* kTransposing =
      &kFamily<FloatTile<V, Transposing<V, T>>, typename V::template TransposingShapes<T>,
               typename Lesser::template TilesOf<kTransposingTiles, T>>;

  template <class Layout, class Shape, class Theirs = NoTiles>
  static constexpr const Family* kQuantized = &kFamily<QuantizedTile<V, Layout>, Shape, Theirs>;

  template <Format Name, class Layout>
  static constexpr const Family* kDecoding = kQuantized<
      Layout, typename V::DecodingShapes,
      std::conditional_t<Lesser::has(kDecodingTiles),
                         typename Lesser::template TilesOf<kDecodingTiles, Name>, NoTiles>>;

  /// A Dot that wants expanded codes in a form of its own names that layout.
  template <class Layout>
  static constexpr bool kOwnForm = requires {
    typename V::Dot::template Form<Layout>;
  };

  template <class Layout>
  static consteval auto decoded() {
    if constexpr (kOwnForm<Layout>) {
      return typename V::Dot::template Form<Layout>{};
    } else {
      return Expanded<V, typename Layout::Codes>{};
    }
  }

  template <DType T>
  static consteval FormatKernels halves() {
    if constexpr (V::kExpandHalvesFrom == kNever) {
      return {kContiguous<T>, 0, nullptr, nullptr};
    } else {
      return {kContiguous<T>, V::kExpandHalvesFrom, expand_floats<V, T>, kContiguous<DType::f32>};
    }
  }

  template <class Codes>
  static consteval auto expanded_shapes() {
    if constexpr (Codes::kTop == kSigned) {
      return typename V::ByteShapes{};
    } else if constexpr (Codes::kMultipliers && requires { typename V::HalfBlockShapes; }) {
      return typename V::HalfBlockShapes{};
    } else {
      return typename V::ExpandedShapes{};
    }
  }

  template <Format Name, class Layout>
  static consteval FormatKernels blocks() {
    using Decoded = decltype(decoded<Layout>());
    using Shape = decltype(expanded_shapes<typename Layout::Codes>());
    // Codes of five or six bits cost too much to decode for a second tile.
    constexpr bool kSplitCodes = Layout::kBlockLines > 5 && Layout::Codes::kTop != kSigned;
    return {kDecoding<Name, Layout>,
            kSplitCodes ? V::DecodingShapes::kTall + 1 : V::kExpandBlocksFrom,
            Decoded::template from<Layout>, kQuantized<Decoded, Shape>};
  }

  /// Bytes have nothing to decode, but many rows still do best with tiles of their own.
  template <Format Name, class Layout>
  static consteval FormatKernels bytes() {
    if constexpr (kOwnForm<Layout>) {
      return blocks<Name, Layout>();
    } else {
      return {kDecoding<Name, Layout>, V::DecodingShapes::kTall + 1, nullptr,
              kQuantized<Layout, typename V::ByteShapes>};
    }
  }

  static consteval auto interleave() {
    if constexpr (Lesser::has(kInterleave)) {
      return Lesser::interleave;
    } else {
      return Interleave<V>::run;
    }
  }

  static consteval Tiles tiles() {
    return {top<V>,
            round<V>,
            interleave(),
            multiply_chunks<V>,
            {
                {kContiguous<DType::f32>, 0, nullptr, nullptr},
                halves<DType::f16>(),
                halves<DType::bf16>(),
                bytes<Format::i8, Bytes<V, 0>>(),
                bytes<Format::q8_0, Bytes<V, 2>>(),
                blocks<Format::q4_0, Centred<V, 4>>(),
                blocks<Format::q4_1, Shifted<V, 4>>(),
                blocks<Format::q5_0, Centred<V, 5>>(),
                blocks<Format::q5_1, Shifted<V, 5>>(),
                blocks<Format::q4_k, ShiftedK<V, 4>>(),
                blocks<Format::q5_k, ShiftedK<V, 5>>(),
                blocks<Format::q6_k, Q6K<V>>(),
                blocks<Format::iq4_nl, Iq4Nl<V>>(),
                blocks<Format::iq4_xs, Iq4Xs<V>>(),
                blocks<Format::mxfp4, Mxfp4<V>>(),
            },
            {kTransposing<DType::f32>, kTransposing<DType::f16>, kTransposing<DType::bf16>}};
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
