// Casts, and weights that go to a device and come back.
#include <algorithm>
#include <bit>
#include <cmath>

#include "device/fixture.hpp"

namespace samebit::test {
namespace {

SAMEBIT_DEVICE_SUITE(Values, first_target());

std::vector<std::byte> stored_form(const Runtime& runtime, const Weights& weights) {
  std::vector<std::byte> bytes(weights.n() * row_bytes(weights.format(), weights.k()));
  runtime.read_rows(weights, 0, bytes);
  return bytes;
}

TEST_P(Values, CastsBetweenAnyLayoutsAndTypes) {
  for (int seed = 0; seed < 18 * effort(); ++seed) {
    Random random(seed);
    const Index rows = random.between(1, seed % 9 == 0 ? 300 : 9);
    const Index cols = random.between(1, seed % 9 == 1 ? 1500 : 40);
    const Array from = random_array(rows, cols, seed, kDTypes[seed % 3], random.pick(kLayouts));
    const Array to(rows, cols, kDTypes[seed / 3 % 3], random.pick(kLayouts));
    ASSERT_TRUE(agrees([&](Side& on) { on->cast(on(from), on(to)); })) << "; seed " << seed;
  }
}

TEST_P(Values, CastsOfBatchesAndOfNothing) {
  const Array from = random_array(12, 9, 1);
  const Array to(12, 9, DType::f16);
  const Array shuffled(12, 9, DType::bf16);
  const auto batch = [](const View& v) { return corner(v, 2, 9).batched({3, 18}, {}, {2, 54}); };
  EXPECT_TRUE(agrees_everywhere([&](Side& on) {
    on->cast(batch(on(from)), batch(on(to)));
    on->cast(batch(on(from)), on.pointers(batch(on(shuffled))));
    on->cast(corner(on(from), 0, 9), corner(on(to), 0, 9));
  }));
}

TEST_P(Values, EveryHalfWidensAndEveryTieRoundsToEven) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const int step = effort() > 1 ? 1 : 7;
    const Array halves(1, 65536 / step, dtype);
    const Array near(3, halves.cols);
    // The half of a step that f32 can hold and this type cannot.
    const std::uint32_t tie = dtype == DType::f16 ? 0x1000 : 0x8000;
    for (Index i = 0; i < halves.cols; ++i) {
      static_cast<std::uint16_t*>(halves.data)[i] = i * step;
      const std::uint32_t middle = std::bit_cast<std::uint32_t>(get(halves, 0, i)) + tie;
      for (Index row = 0; row < 3; ++row) {
        static_cast<std::uint32_t*>(near.data)[row * near.cols + i] = middle + row - 1;
      }
    }
    const Array wide(1, halves.cols);
    const Array narrow(3, halves.cols, dtype);
    EXPECT_TRUE(agrees(Place::tensors, [&](Side& on) {
      on->cast(on(halves), on(wide));
      on->cast(on(near), on(narrow));
    }));
  }
}

TEST_P(Values, ReadRowsGivesBackTheOriginalBytes) {
  Random random(1);
  for (const Format format : formats()) {
    const Stored stored(format, 37, fitting_k(format, 301));
    for (std::byte& byte : stored.memory) byte = static_cast<std::byte>(random.next() >> 56);
    const Weights weights = runtime().pack(stored);
    EXPECT_EQ(weights.device(), runtime().device());
    EXPECT_EQ(weights.nbytes(), runtime().packed_size(format, stored.n, stored.k));
    EXPECT_TRUE(std::ranges::equal(stored_form(runtime(), weights), stored.bytes)) << name(format);
    for (const auto& [first, count] : {std::pair<Index, Index>{15, 3}, {33, 4}, {37, 0}}) {
      const Buffer some(stored.rows(first, count).bytes.size());
      runtime().read_rows(weights, first, some);
      EXPECT_TRUE(std::ranges::equal(some, stored.rows(first, count).bytes)) << name(format);
    }
  }
}

TEST_P(Values, FloatsPackAlikeFromTheHostAndFromATensor) {
  Random random(1);
  for (const Format format : formats()) {
    if (!can_pack_floats(format)) continue;
    const Array w = any_input(random, 21, fitting_k(format, 70));
    const auto expected = stored_form(portable(), portable().pack(w, format));
    for (const Place place : {Place::host, Place::odd_tensors}) {
      Side on(runtime(), place, 1);
      EXPECT_TRUE(stored_form(runtime(), runtime().pack(on(w), format)) == expected)
          << name(format);
    }
  }
}

TEST_P(Values, TheCallersOwnI8CodesAndScales) {
  const std::array<std::int8_t, 6> codes = {-128, 127, 1, 0, -1, 2};
  const std::array<float, 2> scales = {0.5F, -3};
  const Array y(1, 2);
  runtime().linear(row_of({127, 2, -4}), runtime().pack(Int8Rows{codes, scales, 3}), y);
  EXPECT_TRUE(y.holds(row_of({-8003, 30})));
}

TEST_P(Values, DequantizeWholeOrByRowIntoAnyView) {
  Random random(1);
  const std::vector<Index> rows = {18, 0, 18, 7};
  for (const Format format : formats()) {
    const Stored stored = random_stored(format, 19, fitting_k(format, 261), 1);
    const Array all = any_output(random, stored.n, stored.k);
    const Array some = any_output(random, std::ssize(rows), stored.k);
    const auto calls = [&](Side& on) {
      on->dequantize(on(stored), on(all));
      on->dequantize(on(stored), on(some), rows);
    };
    EXPECT_TRUE(agrees(Place::tensors, calls)) << "; " << name(format);
    EXPECT_TRUE(agrees(Place::mixed, calls)) << "; " << name(format);
  }
}

}  // namespace
}  // namespace samebit::test
