// Planning reads no operand, so these problems have made-up addresses and any size.
#include "gpu/plan.hpp"

#include <gmock/gmock.h>

#include <cstring>
#include <string>

#include "gpu/plan_members.hpp"
#include "samebit/error.hpp"

namespace samebit::gpu {
namespace {

using testing::ElementsAre;

constexpr Profile kLargeGpu = {Tiles::cuda_mma, 132};
constexpr Method kExact = {0, Math::exact};

std::byte* made_up(std::uintptr_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

Matrices rows_of(Index length) {
  Matrices operand = {};
  operand.first = {made_up(Index{1} << 40), 4 * length, 4, DType::f32};
  operand.used = true;
  return operand;
}

Problem product(Index m, Index n, Index k) {
  Problem problem = {};
  problem.m = m;
  problem.n = n;
  problem.k = k;
  problem.batch = {1, 1, 1};
  problem.a = rows_of(k);
  problem.b = problem.d = rows_of(n);
  return problem;
}

WeightMatrix square(Format format, Index side = 4096) {
  return {made_up(4096), &format_row(format), side, side, true, 0, 0};
}

Problem linear(Index m, const WeightMatrix& weights, bool shares_input = false) {
  Problem problem = product(m, weights.n, weights.k);
  problem.b = weights.memory();
  problem.weights = &weights;
  problem.shares_input = shares_input;
  return problem;
}

std::vector<Launch> plan(const std::vector<Problem>& problems, const Profile& profile = kLargeGpu,
                         Method method = kExact) {
  const auto size = static_cast<std::size_t>(scratch_size(problems));
  return plan_products(profile, method, problems, {made_up(256), size});
}

/// With a plus sign before each that does not wait.
std::vector<std::string> names(const std::vector<Launch>& launches) {
  std::vector<std::string> all;
  all.reserve(launches.size());
  for (const Launch& launch : launches)
    all.push_back(std::string(!launch.waits, '+') + launch.kernel);
  return all;
}

kernels::Arguments arguments_of(const Launch& launch) {
  kernels::Arguments arguments;
  std::memcpy(&arguments, launch.arguments.data(), sizeof arguments);
  return arguments;
}

TEST(GpuPlan, ChoosesKernelsBySize) {
  EXPECT_THAT(names(plan({product(1, 4096, 4096)})), ElementsAre("few_floats"));
  EXPECT_THAT(names(plan({product(640, 640, 640)})), ElementsAre("float_tile_small"));
  EXPECT_THAT(names(plan({product(4096, 4096, 4096)})), ElementsAre("float_tile_large"));
  EXPECT_THAT(names(plan({product(32, 32, 1 << 20)})), ElementsAre("few_floats"));
  EXPECT_THAT(names(plan({product(4096, 4096, 0)})), ElementsAre("few_floats"));

  const WeightMatrix q4 = square(Format::q4_0);
  const WeightMatrix i8 = square(Format::i8);
  EXPECT_THAT(names(plan({linear(1, square(Format::q4_0, 8192))})), ElementsAre("one_quantized"));
  EXPECT_THAT(names(plan({linear(1, i8)})), ElementsAre("one_quantized"));
  EXPECT_THAT(names(plan({linear(2, i8)})), ElementsAre("round_rows", "few_quantized"));
  EXPECT_THAT(names(plan({linear(8, q4)})), ElementsAre("round_blocks", "few_quantized"));
  EXPECT_THAT(names(plan({linear(32, q4)})), ElementsAre("round_blocks", "quantized_strip_mma"));
  EXPECT_THAT(names(plan({linear(512, q4)})), ElementsAre("round_blocks", "quantized_tile_mma"));
  EXPECT_THAT(names(plan({linear(512, q4)}, {Tiles::cuda_dp4a, 40})),
              ElementsAre("round_blocks", "quantized_tile_dp4a"));
}

TEST(GpuPlan, GivesOneRowAGroupForEveryPlaceOnTheDevice) {
  for (const Index side : {8192, 14336, 128256}) {
    const Launch launch = plan({linear(1, square(Format::q4_0, side))})[0];
    EXPECT_GE(launch.groups[0], 2 * kLargeGpu.cores);
  }
}

TEST(GpuPlan, TakesFastHalvesToTensorCoresFromSixteenRows) {
  const WeightMatrix halves = square(Format::bf16);
  const auto kernel = [&](Index m, Math math, Tiles tiles = Tiles::cuda_mma) {
    return names(plan({linear(m, halves)}, {tiles, 132}, {0, math}))[0];
  };
  EXPECT_EQ(kernel(16, Math::fast), "half_strip_mma");
  EXPECT_NE(kernel(15, Math::fast), "half_strip_mma");
  EXPECT_NE(kernel(16, Math::exact), "half_strip_mma");
  EXPECT_NE(kernel(16, Math::fast, Tiles::cuda_dp4a), "half_strip_mma");
}

TEST(GpuPlan, LetsATestNameItsTile) {
  const auto with = [](int tile) {
    return names(plan({product(2, 2, 2)}, kLargeGpu, {0, Math::exact, tile}));
  };
  EXPECT_THAT(with(kNoTile), ElementsAre("few_floats"));
  EXPECT_THAT(with(0), ElementsAre("float_tile_large"));
  EXPECT_THAT(with(1), ElementsAre("float_tile_small"));
  EXPECT_THAT(with(2), ElementsAre("float_tile_large"));
}

TEST(GpuPlan, SplitsKOnlyToFillTheDevice) {
  const auto ways = [](Index n, Index k) {
    return arguments_of(plan({product(1, n, k)})[0]).members[0].ways;
  };
  EXPECT_EQ(ways(4096, 4096), 8);
  EXPECT_EQ(ways(4096, 512), 2);
  EXPECT_EQ(ways(1 << 20, 4096), 1);
}

TEST(GpuPlan, RoundsASharedInputOnceForEachKind) {
  const WeightMatrix q4 = square(first_format_with(Scaling::offset, kChunk));
  const WeightMatrix q6 = square(first_format_with(Scaling::multipliers, kChunk));
  const WeightMatrix i8 = square(Format::i8);
  const WeightMatrix f16 = square(Format::f16);
  const auto launches =
      plan({linear(4, q4), linear(4, f16, true), linear(4, i8, true), linear(4, q6, true)});
  ASSERT_THAT(names(launches),
              ElementsAre("round_blocks", "+round_rows", "few_floats", "+few_quantized"));
  EXPECT_EQ(arguments_of(launches[0]).ends[1], 0);
  const kernels::Arguments products = arguments_of(launches[3]);
  EXPECT_EQ(products.members[0].rounded, products.members[1].rounded);
  EXPECT_NE(products.members[0].rounded, products.members[2].rounded);
}

TEST(GpuPlan, PutsSeveralExpertsInOneLaunch) {
  const WeightMatrix q4 = square(Format::q4_0);
  EXPECT_THAT(names(plan(std::vector(9, linear(2, q4)))),
              ElementsAre("round_blocks", "+round_blocks", "few_quantized", "+few_quantized"));
}

TEST(GpuPlan, KeepsScratchModestByWorkingInSlabs) {
  constexpr Index kRows = 3'000'001;
  const WeightMatrix q4 = square(Format::q4_0);
  const Problem problem = linear(kRows, q4);
  EXPECT_EQ(scratch_size({&problem, 1}), 32 << 20);
  Index done = 0;
  for (const Launch& launch : plan({problem})) {
    ASSERT_TRUE(launch.waits);
    if (launch.kernel == std::string("round_blocks")) continue;
    const kernels::Member member = arguments_of(launch).members[0];
    ASSERT_EQ(member.d.data, (Index{1} << 40) + done * 4 * 4096);
    done += member.m;
  }
  EXPECT_EQ(done, kRows);
}

TEST(GpuPlan, HasScratchForTheLongestRow) {
  const WeightMatrix q8 = {made_up(4096), &format_row(Format::q8_0), 1, 1 << 24, true, 0, 0};
  const Problem problem = linear(9, q8);
  EXPECT_EQ(scratch_size({&problem, 1}), 10 << 24);
  EXPECT_EQ(plan({problem}).size(), 4);
  EXPECT_THROW(plan_products(kLargeGpu, kExact, {&problem, 1}, {made_up(256), 256}), Error);
}

TEST(GpuPlan, SplitsAGridThatIsTooLarge) {
  Problem problem = product(1, 1, 1);
  problem.batch = {2, 3, kMostGroups / 2 + 1};
  for (const auto& launches :
       {plan({problem}), gpu::plan(Cast{1, 1, problem.batch, problem.a, problem.d, "to"})}) {
    Index done = 0;
    for (const Launch& launch : launches) {
      EXPECT_EQ(arguments_of(launch).first_group, done);
      EXPECT_LE(launch.groups[0], kMostGroups);
      done += launch.groups[0];
    }
    EXPECT_EQ(done, problem.items());
  }
}

}  // namespace
}  // namespace samebit::gpu
