// Metal's TensorOps kernels on the emulator, and which products reach them.
#include <gmock/gmock.h>

#include <cmath>
#include <string>

#include "api/weights.hpp"
#include "core/support/lanes.hpp"
#include "gpu/plan.hpp"
#include "metal/shader_runner.hpp"
#include "metal/shaders/library.hpp"
#include "ops/matmul/describe.hpp"

namespace samebit::test {
namespace {

using testing::StartsWith;

gpu::Launch plan(const Problem& problem, Math math) {
  return gpu::plan_products({gpu::Tiles::metal_tensorops, 1}, {1, math, 0}, {&problem, 1}, {})
      .at(0);
}

std::vector<metal::Touch> run(const gpu::Launch& launch) {
  EXPECT_TRUE(metal::has_kernel(samebit::metal::library_of(launch.kernel), launch.kernel));
  return metal::run_kernel(launch.kernel, launch.groups, launch.threads, launch.arguments.data());
}

msl::Coverage self_test_of(const char* lane) {
  msl::coverage() = {};
  const Runtime tested({.device = "metal", .lane = lane});
  return msl::coverage();
}

/// `a` times a matrix in each form that TensorOps take, by the kernels `tensor_NAME_*`.
/// A tolerance of 0 asks for portable's bits.
void expect_each_form(const std::string& name, const Array& a, DType dtype, Index n,
                      double tolerance, Random& random) {
  const Index k = a.cols;
  const Array b = random_array(k, n, random.next(), dtype, Layout::padded_rows);
  const Array columns = copy_of(b, random.pick(std::array{Layout::col_major, Layout::padded_cols}));
  const Weights weights = portable().pack(b.t(), format_of(dtype));
  for (const std::string form : {"along_k", "along_n", "packed"}) {
    SCOPED_TRACE(name + " " + form + ": " + describe(a) + " times " + describe(b));
    OwnedEpilogue epilogue = tolerance == 0 ? random_epilogue(random, a.rows, n) : OwnedEpilogue{};
    epilogue.alpha = 0.7F;
    const Array d(a.rows, n, tolerance == 0 ? random.pick(kDTypes) : DType::f32,
                  random.pick(kLayouts));
    const gpu::Launch launch = plan(
        form == "packed" ? describe_projection(a, matrix_of(weights, {}), d, epilogue, {}, {}, {})
                         : describe_product(a, form == "along_k" ? columns : b, d, epilogue, {}),
        name == "exact" ? Math::exact : Math::fast);
    ASSERT_EQ(launch.kernel, "tensor_" + name + "_" + form);
    run(launch);
    const Array expected = portable_matmul(a, b, epilogue, d.dtype);
    if (tolerance == 0) {
      EXPECT_TRUE(d.holds(expected));
    }
    for (Index i = 0; tolerance > 0 && i < d.rows * n; ++i) {
      ASSERT_NEAR(get(d, i / n, i % n), get(expected, i / n, i % n), tolerance) << "output " << i;
    }
  }
}

TEST(TensorOps, ExactMathHasPortablesBitsInFormsThatTheSelfTestReaches) {
  msl::coverage() = {};
  Random random(1);
  for (const auto [m, n, k] : {std::array<Index, 3>{64, 64, 32},
                               {2, 2, 1056},
                               {67, 35, 544},
                               {33, 81, 256},
                               {130, 15, 96}}) {
    const Array a = random_array(m, k, random.next(), DType::f32,
                                 m % 2 ? Layout::row_major : Layout::padded_rows);
    expect_each_form("exact", a, DType::f32, n, 0, random);
  }
  const auto forms = msl::coverage().unrelaxed_forms;
  EXPECT_EQ(forms.size(), 6U);
  EXPECT_EQ(self_test_of("metal_tensorops").unrelaxed_forms, forms);
}

// Each lane has its own verdict, although TensorOps leave much to the other's kernels.
TEST(MetalSelfTest, ReachesEveryKernelThatComputesInExactMath) {
  for (const char* lane : {"metal_simdgroup", "metal_tensorops"}) {
    const msl::Coverage reached = self_test_of(lane);
    for (const auto& [name, entry] : msl::simdgroup_entries()) {
      if (name == "cast" || name == "dequantize") continue;
      EXPECT_THAT(reached.kernels, testing::Contains(name)) << lane;
    }
  }
}

TEST(TensorOps, FastMathTakesEachPairOfTypesAndAnyDepth) {
  const std::tuple<const char*, DType, DType> products[] = {{"f32", DType::f32, DType::f32},
                                                            {"f16", DType::f16, DType::f16},
                                                            {"bf16", DType::bf16, DType::bf16},
                                                            {"f32_f16", DType::f32, DType::f16},
                                                            {"f32_bf16", DType::f32, DType::bf16}};
  Random random(2);
  for (const auto& [name, a_type, b_type] : products) {
    for (const auto [m, n, k] : {std::array<Index, 3>{67, 35, 7}, {9, 17, 301}}) {
      // Only f32 loses bits before it is multiplied.
      const double tolerance = std::sqrt(k) * (a_type == DType::f32 ? 2e-3 : 1e-6);
      expect_each_form(name, random_array(m, k, random.next(), a_type), b_type, n, tolerance,
                       random);
    }
  }
}

TEST(TensorOps, LeaveToSimdgroupMatricesWhatTheyCannotTake) {
  const Array a(40, 64);
  const Array b(64, 40);
  const Array d(40, 40);
  const auto kernel = [&](const ConstView& left, const ConstView& right, Math math = Math::exact) {
    return plan(describe_product(left, right, d, {}, {}), math).kernel;
  };
  const auto simdgroup = StartsWith("simdgroup_floats");
  EXPECT_STREQ(kernel(a, b), "tensor_exact_along_n");
  EXPECT_THAT(kernel(corner(a, 40, 48), corner(b, 48, 40)), simdgroup);
  EXPECT_THAT(kernel(a, Array(64, 40, DType::bf16)), simdgroup);
  EXPECT_THAT(kernel(Array(40, 64, DType::f16), b, Math::fast), simdgroup);
  EXPECT_THAT(kernel(Array(40, 64, DType::f32, Layout::col_major), b), simdgroup);
  for (const Layout layout : {Layout::upside_down, Layout::reversed, Layout::scattered}) {
    EXPECT_THAT(kernel(Array(40, 64, DType::f32, layout), b), simdgroup);
    EXPECT_THAT(kernel(a, Array(64, 40, DType::f32, layout)), simdgroup);
  }
  // Planning reads nothing, so these rows may repeat, overlap or lie far beyond the array.
  for (const Index stride : {0, 39, 1 << 21}) {
    EXPECT_THAT(kernel(a, ConstView(b.data, DType::f32, 64, 40, stride)), simdgroup) << stride;
  }
  Problem listed = describe_product(a, b, d, {}, {});
  const Index rows[40] = {};
  listed.a_rows = rows;
  EXPECT_THAT(plan(listed, Math::exact).kernel, simdgroup);
}

// The stand-in Metal finds missing barriers and buffers that are not resident by these.
TEST(ShaderRunner, ReportsExactlyTheMemoryThatADispatchTouches) {
  for (const Index k : {32, 33}) {
    const Array a = random_array(9, k, 1);
    const Array b = random_array(k, 5, 2);
    const Array d(9, 7, DType::f16);
    using Range = std::tuple<const void*, Index, bool>;
    std::vector<Range> expected = {{a.data, 9 * k * 4, false}, {b.data, k * 5 * 4, false}};
    for (Index row = 0; row < 9; ++row)
      expected.emplace_back(static_cast<f16*>(d.data) + 7 * row, 5 * 2, true);
    std::vector<Range> found;
    for (const auto& touch :
         run(plan(describe_product(a, b, corner(d, 9, 5), {}, {}), Math::exact))) {
      found.emplace_back(touch.begin, touch.size, touch.writes);
    }
    EXPECT_THAT(found, testing::UnorderedElementsAreArray(expected));
  }
}

}  // namespace
}  // namespace samebit::test
