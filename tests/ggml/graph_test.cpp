#include <gmock/gmock.h>

#include <cstring>
#include <functional>

#include "ggml/harness.hpp"
#include "samebit/runtime.hpp"

namespace samebit::test {
namespace {

/// What the library gives for a product, one row at a time. `matrix(i1, i2, i3)` picks the
/// weights of each row from those `stored`, or none if it is negative.
Bytes expected(const ggml_tensor* node, const Stored& stored,
               const std::function<Index(Index, Index, Index)>& matrix = nullptr) {
  static const Runtime runtime({.threads = 1});
  const ggml_tensor* x = node->src[1];
  const Index n = node->ne[0];
  Bytes bytes(ggml_nbytes(node));
  auto* y = reinterpret_cast<float*>(bytes.data());
  for (Index i3 = 0; i3 < node->ne[3]; ++i3) {
    for (Index i2 = 0; i2 < node->ne[2]; ++i2) {
      for (Index i1 = 0; i1 < node->ne[1]; ++i1, y += n) {
        const Index chosen = matrix ? matrix(i1, i2, i3) : 0;
        if (chosen < 0) continue;
        const auto* row = static_cast<const float*>(x->data) +
                          (i1 % x->ne[1] * x->nb[1] + i2 * x->nb[2] + i3 * x->nb[3]) / 4;
        runtime.linear({row, 1, stored.k}, runtime.borrow(stored.rows(chosen * n, n)), {y, 1, n});
      }
    }
  }
  return bytes;
}

TEST_F(Ggml, GivesTheLibrarysBitsInEveryFormatAtAnyTokenAndThreadCount) {
  for (const Format format : ggml_formats()) {
    const Stored stored = random_stored(format, 150, fitting_k(format, 576), 1);
    ggml_tensor* w = weights(stored);
    for (const auto& [tokens, threads] : {std::pair{1, 2}, {3, 1}, {70, 3}}) {
      SCOPED_TRACE(testing::Message() << name(format) << ", " << tokens << " tokens");
      ggml_tensor* y = ggml_mul_mat(context, w, input(stored.k, tokens));
      ASSERT_EQ(run({y}, threads), GGML_STATUS_SUCCESS) << log;
      EXPECT_EQ(bytes_of(y), expected(y, stored));
    }
  }
}

TEST_F(Ggml, CopiesNeitherInputsNorResults) {
  ggml_tensor* x = ggml_sqr(context, input(64, 4));
  ggml_tensor* y = ggml_mul_mat(context, weights(random_stored(Format::q4_0, 48, 64, 2)), x);
  ggml_tensor* z = ggml_sqr(context, y);
  ASSERT_EQ(run({z}), GGML_STATUS_SUCCESS) << log;
  EXPECT_EQ(splits(), 1);
  EXPECT_EQ(y->src[1], x);  // The scheduler would have put a copy in its place.
  EXPECT_EQ(z->src[0], y);
}

TEST_F(Ggml, ComputesProductsThatShareAnInputOrFeedEachOther) {
  const Stored first = random_stored(with_header(), 64, 256, 3);
  const Stored second = random_stored(Format::f16, 20, 256, 4);
  const Stored third = random_stored(Format::q8_0, 33, 64, 5);
  ggml_tensor* x = input(256, 5);
  ggml_tensor* a = ggml_mul_mat(context, weights(first), x);
  ggml_tensor* b = ggml_mul_mat(context, weights(second), x);
  ggml_tensor* c = ggml_mul_mat(context, weights(third), a);
  ASSERT_EQ(run({a, b, c}), GGML_STATUS_SUCCESS) << log;
  EXPECT_EQ(bytes_of(a), expected(a, first));
  EXPECT_EQ(bytes_of(b), expected(b, second));
  EXPECT_EQ(bytes_of(c), expected(c, third));
}

TEST_F(Ggml, DoesNotMoveAProductPastAChangeToItsInput) {
  const Stored stored = random_stored(Format::q8_0, 64, 64, 13);
  ggml_tensor* w = weights(stored);
  for (const auto add : {ggml_add, ggml_add_inplace}) {
    ggml_tensor* x = ggml_mul_mat(context, w, input(64, 1));
    ggml_tensor* step = add(context, x, ggml_mul_mat(context, w, x));
    ggml_tensor* second = ggml_mul_mat(context, w, x);
    ASSERT_EQ(run({x, step, second}), GGML_STATUS_SUCCESS) << log;
    EXPECT_EQ(bytes_of(second), expected(second, stored));
  }
}

TEST_F(Ggml, DoesNotMoveAProductIntoMemoryThatIsStillInUse) {
  const Stored stored = random_stored(Format::q8_0, 64, 64, 14);
  const Stored other = random_stored(Format::q8_0, 64, 64, 15);
  ggml_tensor* x = input(64, 1);
  ggml_tensor* first = ggml_mul_mat(context, weights(stored), x);
  ggml_tensor* step = ggml_swiglu(context, first);
  ggml_tensor* second = ggml_mul_mat(context, weights(other), x);
  ggml_tensor* same = input(64, 1);
  ggml_backend_tensor_set(same, expected(first, stored).data(), 0, ggml_nbytes(same));
  ggml_tensor* theirs = ggml_swiglu(context, same);
  ASSERT_EQ(run({step, second, theirs}), GGML_STATUS_SUCCESS) << log;
  ASSERT_EQ(second->data, first->data);
  EXPECT_EQ(bytes_of(step), bytes_of(theirs));
  EXPECT_EQ(bytes_of(second), expected(second, other));
}

TEST_F(Ggml, BroadcastsAStackOfMatricesOverAPermutedInput) {
  const Stored stored = random_stored(with_offset(), 3 * 19, 96, 6);
  ggml_tensor* x = ggml_permute(context, input(96, 6, 4, 2), 0, 2, 1, 3);
  ggml_tensor* y = ggml_mul_mat(context, weights(stored, 3), x);
  ASSERT_EQ(run({y}), GGML_STATUS_SUCCESS) << log;
  EXPECT_EQ(bytes_of(y), expected(y, stored, [](Index, Index i2, Index) { return i2 / 2; }));
}

TEST_F(Ggml, RoutesTokensToExperts) {
  const std::vector<std::int32_t> chosen = {4, 0, 0, 3, -1, 4, 3, 3};  // Two for each token.
  for (const Format format : ggml_formats()) {
    for (const Index inputs : {1, 2}) {
      SCOPED_TRACE(testing::Message() << name(format) << ", " << inputs << " inputs a token");
      const Stored stored = random_stored(format, 5 * 24, 256, 7);
      ggml_tensor* y =
          ggml_mul_mat_id(context, weights(stored, 5), input(256, inputs, 4), indices(chosen, 4));
      ASSERT_EQ(run({y}), GGML_STATUS_SUCCESS) << log;
      const auto expert = [&](Index slot, Index token, Index) { return chosen[token * 2 + slot]; };
      EXPECT_EQ(bytes_of(y), expected(y, stored, expert));
    }
  }
}

TEST_F(Ggml, LooksUpTiedEmbeddingsWithGgmlsValues) {
  for (const Format format : ggml_formats()) {
    SCOPED_TRACE(name(format));
    const Stored stored = random_stored(format, 50, 256, 8);
    ggml_tensor* tied = weights(stored);
    ggml_tensor* tokens = indices({49, 0, 17, 17});
    ggml_tensor* rows = ggml_get_rows(context, tied, tokens);
    ggml_tensor* logits = ggml_mul_mat(context, tied, rows);
    ggml_tensor* borrowed =
        ggml_get_rows(context, weights(stored, 1, ggml_backend_cpu_buffer_type()), tokens);
    ASSERT_EQ(run({rows, logits, borrowed}), GGML_STATUS_SUCCESS) << log;
    std::vector<float> theirs(ggml_nelements(rows));
    const auto to_float = ggml_get_type_traits(tied->type)->to_float;
    for (float* to = theirs.data(); const Index token : {49, 0, 17, 17}) {
      const std::byte* row = stored.rows(token, 1).bytes.data();
      to_float ? to_float(row, to, 256) : void(std::memcpy(to, row, 1024));
      to += 256;
    }
    EXPECT_EQ(bytes_of(logits), expected(logits, stored));
    EXPECT_EQ(values_of<float>(rows), theirs);
    EXPECT_EQ(values_of<float>(borrowed), theirs);
  }
}

TEST_F(Ggml, BorrowsTheHostsWeights) {
  const Stored stored = random_stored(with_multipliers(), 40, 256, 9);
  ggml_tensor* x = input(256, 3);
  ggml_tensor* y = ggml_mul_mat(context, weights(stored, 1, ggml_backend_cpu_buffer_type()), x);
  ASSERT_EQ(run({y}), GGML_STATUS_SUCCESS) << log;
  EXPECT_EQ(bytes_of(y), expected(y, stored));
}

TEST_F(Ggml, TakesViewsOfWholeMatricesAndUnpacksOthers) {
  const Stored stored = random_stored(Format::f32, 3 * 20, 64, 10);
  ggml_tensor* x = input(64, 2);
  const auto product = [&](ggml_tensor* w, Index first, Index rows) {
    return ggml_mul_mat(context, ggml_view_2d(context, w, 64, rows, w->nb[1], first * w->nb[1]), x);
  };
  ggml_tensor* w = weights(stored, 3);
  ggml_tensor* whole = product(w, 40, 20);
  ggml_tensor* part = product(w, 13, 20);
  ggml_tensor* plain = product(weights(stored, 3, ggml_backend_cpu_buffer_type()), 13, 20);
  ASSERT_EQ(run({whole, part, plain}), GGML_STATUS_SUCCESS) << log;
  EXPECT_EQ(whole->src[0]->view_src, w);
  EXPECT_EQ(bytes_of(whole), expected(whole, stored, [](Index, Index, Index) { return 2; }));
  EXPECT_EQ(bytes_of(part), bytes_of(plain));
}

TEST_F(Ggml, KeepsTheInputInFloatsWhereTheGraphAsksForThat) {
  const Runtime runtime({.threads = 1});
  const Stored stored = random_stored(Format::q4_0, 300, 64, 16);
  ggml_tensor* x = input(64, 3);
  ggml_tensor* y = ggml_mul_mat(context, weights(stored), x);
  ggml_prec_set_src(y, GGML_PREC_F32, 1);
  ASSERT_EQ(run({y}), GGML_STATUS_SUCCESS) << log;
  std::vector<float> values(300 * 64);
  std::vector<float> product(3 * 300);
  runtime.dequantize(runtime.borrow(stored), {values.data(), 300, 64});
  runtime.linear({static_cast<float*>(x->data), 3, 64},
                 runtime.pack({values.data(), 300, 64}, Format::f32), {product.data(), 3, 300});
  EXPECT_EQ(values_of<float>(y), product);
}

TEST_F(Ggml, FailsClearlyOnAnExpertOrARowThatDoesNotExist) {
  const Stored stored = random_stored(Format::q4_0, 32, 64, 11);
  ggml_tensor* y = ggml_mul_mat_id(context, weights(stored, 2), input(64, 1), indices({2}));
  EXPECT_EQ(run({ggml_set_name(y, "ffn")}), GGML_STATUS_FAILED);
  EXPECT_THAT(log, testing::HasSubstr("'ffn': it asks for expert 2 of 2"));
  EXPECT_EQ(run({ggml_get_rows(context, weights(stored), indices({32}))}), GGML_STATUS_FAILED);
  EXPECT_THAT(log, testing::HasSubstr("is 32, but the matrix has 32 rows"));
}

}  // namespace
}  // namespace samebit::test
