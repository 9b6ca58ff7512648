// Each CPU's tuning takes routes that this one's never would, so tests set the values themselves.
#include "api/state.hpp"
#include "core/support/lanes.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Tunings);

cpu::Tuning any_tuning(Random& random) {
  const auto either = [&](Index low, Index high) { return random.between(0, 1) ? low : high; };
  return {.shared_work = static_cast<double>(either(50, 4000)),
          .swept_rows = either(0, 40),
          .transposing_rows = either(0, 40),
          .swapped_columns = either(0, kPanel),
          .in_place_span = either(0, 1 << 30),
          .l1_bytes = either(0, 1 << 30),
          .streamed_rows = either(0, 40),
          .expanded_rows = either(1, 100),
          .prefetch_lead = either(64, 1 << 20),
          .woven_bytes = either(1, 1 << 30),
          .most_prefetched = either(0, 1 << 30),
          .unaided_panels = either(1, 4),
          .cached_bytes = 0,
          .prefetching_f32_rows = either(1, 5),
          .prefetching_half_rows = either(1, 5)};
}

TEST_P(Tunings, ChangeNoBit) {
  Random random(1);
  for (int round = 0; round < 30; ++round) {
    SCOPED_TRACE(round);
    const cpu::Tuning tuning = any_tuning(random);
    for (const Runtime& rt : runtimes()) detail::Access::state(rt).tuning = tuning;
    const Format format = round % 3 == 0 ? Format::f32 : formats()[round % formats().size()];
    const Index n = random.between(1, round % 2 ? 140 : kPanel);
    const Index k = fitting_k(format, random.between(1, 300));
    const Array a = random_array(random.between(1, 30), k, random.next());
    const Layout layout = round % 4 < 2 ? Layout::row_major : Layout::col_major;
    ASSERT_TRUE(matmul_agrees(a, random_array(k, n, random.next(), random.pick(kDTypes), layout)));
    ASSERT_TRUE(linear_agrees(a, random_stored(format, n, k, random.next())));
  }
}

TEST_P(Tunings, OneRowMayReadSeveralRunsOfPanelsByTurns) {
  Random random(1);
  for (const Runtime& rt : runtimes()) detail::Access::state(rt).tuning = {.woven_bytes = 1};
  for (const Format format : quantized_formats()) {
    const Index n = format == Format::i8 ? 1100 : random.between(64, 160);
    const Index k = fitting_k(format, random.between(1, 600));
    ASSERT_TRUE(linear_agrees(random_array(1, k, 1), random_stored(format, n, k, 2),
                              random_epilogue(random, 1, n)));
  }
}

}  // namespace
}  // namespace samebit::test
