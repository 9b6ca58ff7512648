#include "core/api/allocations.hpp"
#include "core/support/lanes.hpp"
#include "core/support/refusals.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Allocation);

TEST_P(Allocation, ACallNoLargerThanAnEarlierOneMakesNone) {
  Random random(1);
  const Array a = random_array(70, 520, 1, DType::f16);
  const Array b = random_array(520, 90, 2);
  const Array d(140, 90);
  const std::vector<Index> rows(a.rows, 0);
  for (const Runtime& rt : runtimes()) {
    for (int round = 0; round < 40; ++round) {
      const Index m = round == 0 ? a.rows : random.between(1, a.rows);
      const Index n = round == 0 ? b.cols : random.between(1, b.cols);
      const Index k = round == 0 ? a.cols : random.between(1, a.cols);
      const View x = corner(a, m, k);
      const View y = corner(d, m, n);
      const View z = slice(d, {a.rows, m, 0, n});
      const Weights w = portable().pack(corner(b, k, n).t(), Format::q4_0);
      const std::vector<Product> group = {{x, corner(b, k, n), y}, {x, corner(b, k, n), z}};
      const std::vector<Projection> list = {{w, y}, {w, z, {}, RowList(rows).first(m)}};
      const int count = count_allocations([&] {
        rt.matmul(x, corner(b, k, n), y, {.c = y, .activation = Activation::silu});
        rt.matmul(group);
        rt.linear(x, w, y);
        rt.linear(x, list);
        rt.cast(y, z);
      });
      ASSERT_EQ(count > 0, round == 0) << m << " x " << n << " x " << k;
    }
  }
}

// Scratch, too, comes from operator new, so no allocation means flat memory.
TEST(Allocations, AMillionCallsMakeNone) {
  const Runtime rt;
  const Array x = row_of({1});
  const Array y = row_of({0});
  const Weights w = rt.pack(x);
  const Epilogue add = {.c = y};
  const auto calls = [&](int count) {
    for (int i = 0; i < count; i += 2) {
      rt.matmul(x, x, y, add);
      rt.linear(x, w, y, add);
    }
  };
  calls(2);
  EXPECT_EQ(count_allocations([&] { calls(999'998); }), 0);
  EXPECT_EQ(get(y, 0, 0), 1e6F);
}

TEST_P(Allocation, ASmallCallAlongsideALargeOneDoesNotHideItsScratch) {
  struct Interrupting : Backwards {
    explicit Interrupting(const Runtime& runtime) : Backwards(2), rt(runtime) {}
    void run(std::int64_t tasks, TaskBody body) override {
      if (steps == 0) rt.matmul(row_of({1}), row_of({1}), Array(1, 1));
      Backwards::run(tasks, body);
    }
    Runtime rt;
  } executor(runtime());
  const Array a = random_array(60, 300, 1);
  const Array d(60, 60);
  const auto call = [&] { runtime().matmul(a, a.t(), d, {}, {.executor = &executor}); };
  call();
  ASSERT_GT(executor.steps, 0);
  EXPECT_EQ(count_allocations(call), 0);
}

TEST_P(Allocation, ACallWithItsOwnScratchAndExecutorMakesNone) {
  const Array a = random_array(40, 300, 1, DType::f16);
  const Array d(40, 40);
  const Runtime& rt = runtimes().back();
  const Buffer scratch(rt.scratch_size(a, a.t(), d));
  EXPECT_EQ(count_allocations([&] { rt.matmul(a, a.t(), d, {}, {.scratch = scratch}); }), 0);
}

TEST_P(Allocation, WeightsLargerThanMemoryAreAnErrorAndTheRuntimeGoesOn) {
  const float one = 1;
  for (const Format format : {Format::f32, Format::q4_0}) {
    EXPECT_REFUSED(runtime().pack({&one, 1 << 24, 1 << 24, 0, 0}, format),
                   "bytes for packed weights", ErrorCode::out_of_memory);
  }
  EXPECT_TRUE(linear_agrees(random_array(2, 32, 1), random_stored(Format::q4_0, 3, 32, 2)));
}

TEST_P(Allocation, WhenScratchIsShortFewerWorkersGiveTheSameBits) {
  const Array x = random_array(40, 300, 1, DType::f16);
  const Array w = random_array(200, 300, 2);
  const Array expected(40, 200);
  portable().linear(x, portable().pack(w, Format::q8_0), expected);
  Backwards executor(13);
  // The first allocation of each call is a buffer's record, and the second is its memory.
  for (const bool packs : {false, true}) {
    const Runtime rt({.lane = GetParam(), .executor = &executor});
    const Buffer bytes(rt.packed_size(Format::q8_0, 200, 300));
    const PackedMemory memory = {bytes, Format::q8_0, 200, 300};
    if (!packs) portable().pack_rows(memory, 0, w);
    const Weights weights = rt.borrow(memory);
    const Array y(40, 200);
    const int steps = executor.steps;
    EXPECT_EQ(count_allocations(
                  [&] { packs ? rt.pack_rows(memory, 0, w) : rt.linear(x, weights, y); }, 1),
              3);
    EXPECT_GT(executor.steps, steps);
    if (packs) rt.linear(x, weights, y);
    EXPECT_TRUE(y.holds(expected));
  }
}

// The pool does without threads that it cannot start. Any other failure is an Error.
TEST_P(Allocation, WhicheverOneFailsTheRuntimeGoesOn) {
  const Array x = random_array(20, 300, 1);
  const Array w = random_array(200, 300, 2);
  const Array expected(20, 200);
  portable().linear(x, portable().pack(w, Format::q8_0), expected);
  const RuntimeOptions options = {.lane = GetParam(), .threads = 3};
  int errors = 0;
  for (int failing = 0, count = 1; failing < count; ++failing) {
    std::optional<Runtime> rt;
    const Array y(20, 200);
    const std::function<void()> work = [&] {
      if (!rt) rt.emplace(options);
      rt->linear(x, rt->pack(w, Format::q8_0), y);
    };
    try {
      count = count_allocations(work, failing);
    } catch (const Error& error) {
      ++errors;
      ++count;
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory);
      EXPECT_TRUE(y.memory.unwritten());
      work();
    }
    EXPECT_TRUE(y.holds(expected)) << "; allocation " << failing;
  }
  EXPECT_GE(errors, 3);  // At least the runtime, the weights and scratch.
}

}  // namespace
}  // namespace samebit::test
