// Lane cublaslt's algorithms, workspace and weights.
#include "cuda/cublaslt.hpp"

#include "cuda/against_f64.hpp"
#include "cuda/slab.hpp"
#include "formats/panels.hpp"

namespace samebit::test::cuda {
namespace {

using CublasLt = CudaTest;
using enum DType;

TEST_F(CublasLt, HalvesBehindPointerArraysWithTheCallersWorkspace) {
  const Runtime runtime = open_fast();
  const auto halves = [&](std::initializer_list<float> values) {
    const Array rounded(1, 8, f16);
    portable().cast(row_of(values), rounded);
    return Resident(runtime, rounded);
  };
  const std::array all = {halves({1, 3, 2, 4, 2, 4, 1, 3}), halves({1, 1, 1, 1, 1, 2, 3, 4}),
                          halves({0, 0, 0, 0, 0, 0, 0, 0}), halves({9, 9, 9, 9, 9, 9, 9, 9})};
  const Tensor arrays = runtime.allocate(8 * sizeof(void*));
  std::array<View, 4> views;
  for (std::size_t i = 0; i < 4; ++i) {
    const std::array entries = {all[i].data, slice(all[i], {0, 1, 4, 4}).data};
    runtime.write(arrays, std::as_bytes(std::span(entries)), i * sizeof entries);
    views[i] =
        View(nullptr, f16, 2, 2, 1, 2).batched(static_cast<void**>(arrays.data()) + 2 * i, 2);
    views[i].tensor = arrays.view().tensor;
  }
  const auto& [a, b, c, d] = views;
  const Epilogue epilogue = {.alpha = 1, .beta = 1, .c = c};
  const Tensor workspace = runtime.allocate(runtime.scratch_size(a, b, d, epilogue));
  runtime.matmul(a, b, d, epilogue, {.scratch_tensor = &workspace});

  EXPECT_TRUE(all[3].fetch(runtime).holds(halves({3, 7, 3, 7, 4, 10, 10, 24}).host));
  EXPECT_EQ(counts().matmuls, 1);
  EXPECT_EQ(counts().kernels, 0);
  EXPECT_EQ(counts().last_workspace, workspace.data());
}

TEST_F(CublasLt, AWorkspaceAtAnyAddressIsAlignedWithinItself) {
  const Runtime runtime = open_fast();
  const Case it = plain_case(5, 7, 9);
  const auto floats = static_cast<Index>(runtime.scratch_size(it.a, it.b, it.d) + 3) / 4;
  DeviceMemory memory = own_memory(4 + 4 * floats);
  memory.offset = 4;
  const Tensor workspace = runtime.wrap(memory, f32, 1, floats);
  EXPECT_TRUE(takes(1, runtime, it, {.scratch_tensor = &workspace}));
  EXPECT_EQ(counts().last_workspace, static_cast<std::byte*>(memory.handle) + 256);
}

TEST_F(CublasLt, AnAlgorithmIsKeptForItsShapeAndAlignments) {
  const Runtime runtime = open_fast();
  Case it = plain_case(4, 64, 64);
  it.c = random_array(4, 64, 3);
  it.bias = random_array(1, 64, 4);
  for (const float beta : {1.0F, 2.0F}) {
    it.beta = beta;
    EXPECT_TRUE(takes(1, runtime, it));
    EXPECT_EQ(counts().heuristics, 1);
  }
  // The double's algorithms need all the alignment that they were promised.
  for (std::size_t which = 0; which < it.skipped.size(); ++which) {
    it.skipped = {};
    it.skipped[which] = which == 4 ? 8 : 4;
    for (int again = 0; again < 2; ++again) EXPECT_TRUE(takes(1, runtime, it));
    EXPECT_EQ(counts().heuristics, 2 + which);
  }
}

TEST_F(CublasLt, OnlySoManyAlgorithmsAreKept) {
  constexpr auto kMost = static_cast<Index>(samebit::cuda::CublasLt::kMostShapes);
  const Runtime runtime = open_fast();
  const Resident factor(runtime, random_array(1, kMost + 1, 1));
  const Resident d(runtime, Array(1, 1));
  const auto multiply = [&](Index k) {
    runtime.matmul(corner(factor, 1, k), corner(factor, 1, k).t(), d);
    return counts().heuristics;
  };
  for (Index k = 2; k <= kMost; ++k) multiply(k);  // The self-test has one shape kept already.
  EXPECT_EQ(multiply(2), kMost - 1);
  EXPECT_EQ(multiply(kMost + 1), kMost);
  EXPECT_EQ(multiply(3), kMost + 1);
}

TEST_F(CublasLt, WithNoAlgorithmOurKernelsRunAndItIsNotAskedAgain) {
  const Runtime turing = open_fast("cuda:1");
  for (int again = 0; again < 2; ++again)
    EXPECT_TRUE(takes(0, turing, plain_case(5, 7, 9, bf16, bf16)));
  EXPECT_TRUE(takes(1, turing, plain_case(5, 7, 9, f16, f16)));
  settings().has_algorithms = false;
  for (int again = 0; again < 2; ++again) EXPECT_TRUE(takes(0, turing, plain_case(5, 7, 9)));
  EXPECT_EQ(counts().heuristics, 3);
}

TEST_F(CublasLt, WhatItTurnsDownAtTheLastMomentIsOursFromThenOn) {
  const Runtime runtime = open_fast();
  Case weights = plain_case(128, 3, 5, f16, f16);
  weights.format = Format::f16;
  for (const bool declines : {true, false}) {
    settings().declines_algorithms = declines;
    EXPECT_TRUE(takes(0, runtime, plain_case(5, 7, 9)));
    EXPECT_TRUE(takes(0, runtime, weights));
  }
}

TEST_F(CublasLt, AGroupIsSharedWithOurKernels) {
  const Runtime runtime = open_fast();
  const Array a = row_of({1, 2});
  const Array b = row_of({3, 4});
  const std::array d = {Array(1, 1), Array(1, 1), Array(1, 1)};
  runtime.matmul({{a, a.t(), d[0]}, {a, b.t(), d[1], {.gate = row_of({2})}}, {b, b.t(), d[2]}});
  EXPECT_EQ(get(d[0], 0, 0), 5);
  EXPECT_EQ(get(d[1], 0, 0), 22);
  EXPECT_EQ(get(d[2], 0, 0), 25);
  EXPECT_EQ(counts().matmuls, 2);
}

TEST_F(CublasLt, FloatWeightsAreUnpackedForManyRowsIfThatLosesNothing) {
  const Runtime runtime = open_fast();
  const auto layer = [](Index m, DType input, DType weights) {
    Case it = {random_array(m, 21, 1, input), random_array(21, 19, 2, weights), {m, 19, input}};
    it.bias = random_array(1, 19, 3, input);
    it.format = format_of(weights);
    return it;
  };
  for (const DType weights : kDTypes) {
    for (const DType input : kDTypes)
      EXPECT_TRUE(takes(input == f32 || input == weights, runtime, layer(128, input, weights)));
  }
  EXPECT_TRUE(takes(0, runtime, layer(127, f16, f16)));
  Case gated = layer(128, f16, f16);
  gated.gate = random_array(128, 19, 4);
  EXPECT_TRUE(takes(0, runtime, gated));
}

// Multiplying more than one slab would take the doubles minutes.
TEST_F(CublasLt, LargeWeightsAreUnpackedInSlabsOfWholePanels) {
  constexpr Index kN = 5000;
  constexpr Index kK = 4000;
  const Index panel = panel_bytes(format_row(Format::f16), kK);
  const Buffer packed((kN / kPanel + 1) * panel);
  const Array y(128, kN);
  const WeightMatrix weights = {packed.data(), &format_row(Format::f16), kN, kK, true,
                                panel,         std::ssize(packed)};
  Problem whole = {};
  whole.m = 128;
  whole.n = kN;
  whole.k = kK;
  whole.weights = &weights;
  whole.b = weights.memory();
  whole.d.first = {y.memory.data(), 4 * kN, 4, f32};

  const samebit::cuda::Slab first(whole, 0);
  EXPECT_EQ(first.problem().n, 4096);
  EXPECT_EQ(first.unpacked_bytes(), 4096 * kK * 4);
  const samebit::cuda::Slab second(whole, 4096);
  const Problem& rest = second.problem();
  EXPECT_EQ(rest.n, kN - 4096);
  EXPECT_EQ(rest.weights->n, rest.n);
  EXPECT_EQ(rest.b.first.data, packed.data() + 4096 / kPanel * panel);
  EXPECT_EQ(rest.d.first.data, slice(y, {0, 1, 4096, 1}).data);
}

}  // namespace
}  // namespace samebit::test::cuda
