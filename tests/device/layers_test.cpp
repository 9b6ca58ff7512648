// The parts of a transformer: a GPU runs a gated pair, and refuses those that only the CPU has.
#include "device/fixture.hpp"

namespace samebit::test {
namespace {

SAMEBIT_DEVICE_SUITE(Layers, first_target());
SAMEBIT_DEVICE_SUITE(GatedPairs, exact_targets());

TEST_P(Layers, RunOnTheCpuAndAreRefusedByAGpuWithNothingWritten) {
  const Array input = random_array(4, 32, 1);
  const Array before = random_array(4, 32, 2);
  const Index position = 3;
  const Runtime& rt = runtime();
  using Operation = std::function<void(const ConstView& x, const View& y)>;
  const std::map<std::string, Operation> operations = {
      {"attention", [&](auto& x, auto& y) { rt.attention(x, x, x, y); }},
      {"softmax", [&](auto& x, auto& y) { rt.softmax(x, y); }},
      {"row_sums", [&](auto& x, auto& y) { rt.row_sums(x, corner(y, 4, 1)); }},
      {"rms_norm", [&](auto& x, auto& y) { rt.rms_norm(x, y); }},
      {"layer_norm", [&](auto& x, auto& y) { rt.layer_norm(x, y); }},
      {"rope",
       [&](auto& x, auto& y) {
         rt.rope(x, {&position, 1, 1}, y);
       }},
      {"elementwise", [&](auto& x, auto& y) { rt.elementwise(Function::exp, x, y); }},
      {"quantize", [&](auto& x, auto& y) {
         rt.quantize(x, {y.data, Format::q8_0, 4, 32, 34});
       }}};
  for (const auto& [name, operation] : operations) {
    SCOPED_TRACE(name);
    const Array host = random_array(4, 32, 2);
    const Tensor x = upload(rt, input);
    const Tensor y = upload(rt, before);
    if (on_gpu()) {
      const std::string why =
          name + " runs only on the CPU, but the runtime is on " + GetParam().device;
      EXPECT_REFUSED(operation(input, host), why, ErrorCode::unsupported);
      EXPECT_REFUSED(operation(x.view(), y.view()), why, ErrorCode::unsupported);
    } else {
      operation(input, host);
      operation(x.view(), y.view());
    }
    EXPECT_EQ(static_cast<bool>(host.holds(before)), on_gpu());
    EXPECT_EQ(static_cast<bool>(download(rt, y).holds(before)), on_gpu());
  }
  if (!on_gpu()) return;
  const ConstView x = input;
  EXPECT_REFUSED(rt.scratch_size(x, CacheView(x), CacheView(x), before),
                 "attention runs only on the CPU", ErrorCode::unsupported);
  EXPECT_EQ(rt.counters().calls, 0);
}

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
