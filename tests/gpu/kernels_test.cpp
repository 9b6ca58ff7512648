// Plans run straight on the emulator, for what a runtime's choices would keep out of reach: each
// kernel on every shape, slabs of a few rows, and launches that start in the middle of a problem.
#include <algorithm>
#include <cstring>

#include "api/weights.hpp"
#include "core/support/lanes.hpp"
#include "gpu/cases.hpp"
#include "gpu/kernels/arguments.hpp"
#include "ops/matmul/describe.hpp"

namespace samebit::test {
namespace {

/// Each launch runs in two halves, the last first.
void run(const std::vector<gpu::Launch>& launches) {
  for (const gpu::Launch& launch : launches) {
    gpu::kernels::Arguments arguments;
    if (launch.arguments.size() != sizeof arguments) {  // A layer's, which counts rows instead.
      emulate(launch, launch.groups[0], launch.arguments.data());
      continue;
    }
    std::memcpy(&arguments, launch.arguments.data(), sizeof arguments);
    const std::uint32_t half = launch.groups[0] / 2;
    arguments.first_group += half;
    emulate(launch, launch.groups[0] - half, &arguments);
    emulate(launch, half, launch.arguments.data());
  }
}

/// `scratch_bytes` of 0 gives all that is asked for.
void multiply(const Case& one, const Problem& problem, Index scratch_bytes = 0) {
  const Buffer scratch(scratch_bytes ? scratch_bytes : gpu::scratch_size({&problem, 1}));
  const auto launches = gpu::plan_products(one.profile, {0, Math::exact, one.tile}, {&problem, 1},
                                           {scratch.data(), scratch.size()});
  EXPECT_TRUE(std::ranges::any_of(
      launches, [&](const auto& launch) { return std::string_view(launch.kernel) == one.kernel; }));
  run(launches);
}

void expect_linear(const Case& one, Format format, Index m, Index n, Index k, Random& random,
                   Index scratch_bytes = 0) {
  SCOPED_TRACE(testing::Message() << one.kernel << " " << name(format) << " " << m << " x " << n
                                  << " x " << k);
  const Stored stored = random_stored(format, n, k, random.next());
  const Weights weights = portable().pack(stored);
  const Array x = random_array(m, k, random.next(), random.pick(kDTypes), random.pick(kLayouts));
  OwnedEpilogue epilogue = random_epilogue(random, m, n);
  epilogue.alpha = 0.3F;
  const Array y(m, n, random.pick(kDTypes), random.pick(kLayouts));
  const Problem problem = describe_projection(x, matrix_of(weights, {}), y, epilogue, {}, {}, {});
  multiply(one, problem, scratch_bytes);
  EXPECT_TRUE(y.holds(portable_linear(x, stored, epilogue, y.dtype)));
}

TEST(GpuKernels, TakeEveryLayoutOfFloats) {
  Random random(1);
  for (const Case& one : kFloatCases) {
    for (const Layout layout : kLayouts) {
      const Index m = random.between(2, one.most_rows);  // One row never takes a tile.
      const Index n = random.between(1, one.most_cols);
      const Index k =
          layout == Layout::row_major ? 528 : random.between(1, m * n < 500 ? 2400 : 70);
      const Array a = random_array(m, k, random.next(), random.pick(kDTypes), layout);
      const Array b =
          random_array(k, n, random.next(), random.pick(kDTypes), random.pick(kLayouts));
      OwnedEpilogue epilogue = random_epilogue(random, m, n);
      epilogue.alpha = 0.3F;
      const Array d(m, n, random.pick(kDTypes), random.pick(kLayouts));
      multiply(one, describe_product(a, b, d, epilogue, {}));
      EXPECT_TRUE(d.holds(portable_matmul(a, b, epilogue, d.dtype)))
          << one.kernel << ": " << describe(a) << " times " << describe(b);
    }
  }
}

TEST(GpuKernels, TakeEveryFormat) {
  Random random(2);
  for (const Format format : formats()) {
    const bool floats = format_info(format).arithmetic == Arithmetic::floats;
    for (const Case& one : floats ? kFloatCases : kQuantizedCases) {
      const Index m = random.between(one.most_rows / 2 + 1, one.most_rows);
      const Index n = random.between(one.most_cols / 2, one.most_cols);
      const Index k = m * n < 500 ? random.between(2049, 2400) : random.between(257, 600);
      expect_linear(one, format, m, n, fitting_k(format, k), random);
    }
  }
}

// Only the last group runs, and only its rows have any memory.
TEST(GpuKernels, CountRowsAndGroupsIn64Bits) {
  constexpr Index kRowsBefore = Index{1} << 32;
  constexpr BatchIndex kStrides = {Index{1} << 33, Index{1} << 35, Index{1} << 37};
  const Array a = random_array(3, 20, 5);
  const Array b = random_array(20, 5, 6);
  for (const Case& one : kFloatCases) {
    const Array d(3, 5);
    Problem problem = describe_product(a, b, d, {}, {});
    problem.m += kRowsBefore;
    problem.batch = {2, 3, 2};
    for (Matrices* operand : {&problem.a, &problem.d}) {
      operand->batch = kStrides;
      operand->first.data -=
          kRowsBefore * operand->first.row_stride + kStrides[0] + 2 * kStrides[1] + kStrides[2];
    }
    const gpu::Launch last =
        gpu::plan_products(one.profile, {0, Math::exact, one.tile}, {&problem, 1}, {}).back();
    gpu::kernels::Arguments arguments;
    std::memcpy(&arguments, last.arguments.data(), sizeof arguments);
    arguments.first_group += last.groups[0] - 1;
    emulate(last, 1, &arguments);
    EXPECT_TRUE(d.holds(portable_matmul(a, b))) << last.kernel;
  }
}

TEST(GpuKernels, WorkInSlabs) {
  Random random(3);
  for (const Format format : {Format::i8, with_offset()}) {
    expect_linear(kQuantizedCases[1], format, 17, 20, 64, random, 2 * gpu::kernels::kRecordBytes);
    expect_linear(kQuantizedCases[3], format, 300, 20, 32, random, 33 * gpu::kernels::kRecordBytes);
  }
}

TEST(GpuKernels, TakeOneLongRowThroughSeveralPanelsAtOnce) {
  Random random(4);
  Case one = kQuantizedCases[0];
  one.profile.cores = 1;
  for (const Format format : {Format::i8, with_offset()})
    expect_linear(one, format, 1, 100, fitting_k(format, 4500), random);
}

TEST(GpuKernels, AttendInSlabs) {
  const Array q = random_array(6, 8, 1);
  const Array cache = random_array(70, 8, 2);
  const Array expected(6, 8);
  const Array y(6, 8);
  const auto heads = [](const View& all) { return corner(all, 3, 8).batched({2, 24}); };
  portable().attention(heads(q), cache, cache, heads(expected), {.causal = true});
  const Attention op = describe_attention(heads(q), cache, cache, heads(y), {.causal = true}, "y");
  const Buffer scratch(gpu::scratch_size(op) / 3);
  const std::vector<gpu::Launch> launches = gpu::plan(op, {scratch.data(), scratch.size()});
  EXPECT_EQ(launches.size(), 12);
  run(launches);
  EXPECT_TRUE(y.holds(expected));
}

TEST(GpuKernels, DequantizeEveryFormat) {
  for (const Format format : formats()) {
    const Index k = fitting_k(format, 300);
    const Weights weights = portable().pack(random_stored(format, 35, k, 4));
    const Array expected(35, k);
    portable().dequantize(weights, expected);
    const Array found(35, k);
    run(gpu::plan(describe_dequantize(matrix_of(weights, {}), found, {}, "out")));
    EXPECT_TRUE(found.holds(expected)) << name(format);
  }
}

}  // namespace
}  // namespace samebit::test
