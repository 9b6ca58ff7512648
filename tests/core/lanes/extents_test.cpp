// Operands at the limits: beside unmapped pages, too large for scratch, and far apart.
#include "core/support/lanes.hpp"
#include "platform/pages.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Extents);

TEST_P(Extents, MatricesBesideUnmappedPages) {
  for (Index size = 1; size <= 33; ++size) {
    for (const DType dtype : kDTypes) {
      // Each axis takes every size, beside different ones on the other axes.
      const Index m = size;
      const Index n = size * 7 % 33 + 1;
      const Index k = size * 13 % 33 + 1;
      const Array a = random_array(m, k, 1, dtype);
      const Array b = random_array(k, n, 2, dtype);
      const Array c = random_array(m, n, 3, dtype);
      const Array plain = portable_matmul(a, b, {}, dtype);
      const Array fused = portable_matmul(a, b, {.c = c, .bias = c, .gate = c}, dtype);
      for (int choice = 0; choice < 16; ++choice) {
        const Guard guard = choice & 8 ? Guard::before : Guard::after;
        const auto layout = [&](int bit) { return kLayouts[choice >> bit & 1]; };
        const Array left = copy_of(a, layout(0), guard);
        const Array right = copy_of(b, layout(1), guard);
        const Array extra = copy_of(c, layout(2), guard);
        const Array d(m, n, dtype, layout(2), guard);
        runtime().matmul(left, right, d);
        ASSERT_TRUE(d.holds(plain));
        runtime().matmul(left, right, d, {.c = extra, .bias = extra, .gate = extra});
        ASSERT_TRUE(d.holds(fused));
      }
    }
  }
}

TEST_P(Extents, WeightsBesideUnmappedPages) {
  for (Index size = 1; size <= 33; ++size) {
    for (const Format format : formats()) {
      const Index m = size * 7 % 11 + 1;
      const Index k = fitting_k(format, size * 13 % 33 + 1);
      const Guard guard = size % 4 == 3 ? Guard::before : Guard::after;
      const Array x = copy_of(random_array(m, k, 1, kDTypes[size % 3]), Layout::row_major, guard);
      const Stored stored = random_stored(format, size, k, 2, guard);
      const Buffer bytes(runtime().packed_size(format, size, k), guard);
      const PackedMemory packed = {bytes, format, size, k};
      runtime().pack_rows(packed, 0, stored);
      const Array expected = portable_linear(x, stored);
      for (const Weights& weights : {runtime().borrow(stored), runtime().borrow(packed)}) {
        const Array y(m, size, DType::f32, Layout::row_major, guard);
        runtime().linear(x, weights, y);
        ASSERT_TRUE(y.holds(expected)) << "; " << name(format);
      }
    }
  }
}

// However short a row is, it takes a whole chunk's room in scratch.
TEST_P(Extents, MoreRowsThanScratchHolds) {
  const Array x = random_array(12007, 3, 1, DType::bf16);
  EXPECT_TRUE(matmul_agrees(x, random_array(3, 9, 2)));
  EXPECT_TRUE(linear_agrees(x, random_stored(Format::i8, 3, 3, 2)));

  const Stored floats = random_stored(Format::f16, 2, 3, 2);
  const Stored blocks = random_stored(with_offset(), 3, 3, 3);
  for (const Runtime& one : runtimes()) {
    const Array first(x.rows, floats.n);
    const Array second(x.rows, blocks.n);
    one.linear(x, {{one.pack(floats), first}, {one.pack(blocks), second}});
    EXPECT_TRUE(first.holds(portable_linear(x, floats)));
    EXPECT_TRUE(second.holds(portable_linear(x, blocks)));
  }
}

TEST_P(Extents, RowsTooLongToPrepareMany) {
  const Array x = random_array(41, 50021, 1, DType::bf16);
  const Stored stored = random_stored(Format::bf16, 2, x.cols, 2);
  const Array expected = portable_linear(x, stored);
  for (const Weights& weights : {runtime().pack(stored), runtime().borrow(stored)}) {
    const Array y(x.rows, stored.n);
    runtime().linear(x, weights, y);
    EXPECT_TRUE(y.holds(expected));
  }
}

TEST_P(Extents, ARowTooLongToPrepareWhole) {
  // Either form of the shorter row fits in one worker's scratch, but not both.
  for (const Index k : {1'000'003, 2'000'003}) {
    const Array x = random_array(1, k, 1, DType::f16);
    const Stored floats = random_stored(Format::bf16, 1, k, 2);
    const Stored blocks = random_stored(Format::q4_0, 1, k, 3);
    const Array first(1, 1);
    const Array second(1, 1);
    runtime().linear(x, {{runtime().borrow(floats), first}, {runtime().borrow(blocks), second}});
    EXPECT_TRUE(first.holds(portable_linear(x, floats)));
    EXPECT_TRUE(second.holds(portable_linear(x, blocks)));
  }
}

TEST_P(Extents, StridesBeyond32Bits) {
  constexpr Index kSize = 17;
  constexpr Index kStride = Index{1} << 31;
  constexpr std::size_t kBytes = kSize * kStride * sizeof(float);
  const std::shared_ptr<void> pages = platform::reserve_pages(kBytes);
  if (!pages) GTEST_SKIP() << "this process may not reserve " << kBytes << " bytes";
  const View all(static_cast<float*>(pages.get()), kSize, 3 * kSize, kStride);
  for (Index i = 0; i < kSize; ++i) {
    ASSERT_TRUE(platform::open_pages(slice(all, {i, 1, 0, 1}).data, 4 * all.cols));
  }
  runtime().cast(random_array(kSize, all.cols, 1), all);
  for (int choice = 0; choice < 16; ++choice) {
    const auto operand = [&](int i) {
      const View square = slice(all, {0, kSize, i * kSize, kSize});
      return choice >> i & 1 ? square.t() : square;
    };
    const Index m = choice & 8 ? 2 : kSize;
    const View a = corner(operand(0), m, kSize);
    const View d = corner(operand(2), m, kSize);
    runtime().matmul(a, operand(1), d);
    EXPECT_TRUE(same_bits(d, portable_matmul(copy_of(a), copy_of(operand(1)))));
  }
}

}  // namespace
}  // namespace samebit::test
