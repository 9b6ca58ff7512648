// Two projections, of which the first gates the second.
#include "device/fixture.hpp"

namespace samebit::test {
namespace {

SAMEBIT_DEVICE_SUITE(GatedPairs, exact_targets());

TEST_P(GatedPairs, HaveTheCpusBits) {
  for (const Format format : {Format::bf16, Format::q4_0}) {
    const Stored up = random_stored(format, 19, 64, 2);
    const Stored gate = random_stored(Format::q8_0, 19, 64, 3);
    for (const Index m : kTokenCounts) {
      const Array x = random_array(m, up.k, 1);
      const Array h(m, up.n);
      const Array apart(m, up.n);
      pick_kernels(m);
      for (const Array* y : {&h, &apart}) {
        ASSERT_TRUE(agrees_everywhere([&](Side& on) {
          on->linear(on(x), {{on(up), on(h)},
                             {on(gate), on(*y), {.activation = Activation::silu, .gate = on(h)}}});
        })) << "; "
            << name(format) << ", m " << m << (y == &h ? ", in place" : ", apart");
      }
    }
  }
}

TEST_P(GatedPairs, MayBeExperts) {
  const Stored up = random_stored(Format::q4_0, 19, 64, 2);
  const Stored gate = random_stored(Format::q4_0, 19, 64, 3);
  const Array x = random_array(5, up.k, 1);
  const Array h = random_array(6, up.n, 4);
  const std::array<Index, 2> first = {4, 0};
  const std::array<Index, 2> second = {1, 3};
  pick_kernels(2);
  EXPECT_TRUE(agrees_everywhere([&](Side& on) {
    const Epilogue gated = {.activation = Activation::gelu, .gate = on(h)};
    on->linear(on(x), {{on(up), on(h), {}, first, second},
                       {on(gate), on(h), gated, first, second},
                       {on(gate), on(h), {}, second, first},
                       {on(up), on(h), gated, second, first}});
  }));
}

}  // namespace
}  // namespace samebit::test
