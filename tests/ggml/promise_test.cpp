// What must not change a graph's bits, and what is said about nodes that are outside the promise.
#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <functional>

#include "core/support/system.hpp"
#include "ggml-backend-impl.h"
#include "ggml/harness.hpp"

namespace samebit::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// Is given each node of a graph but the last.
using Mark = std::function<ggml_tensor*(ggml_tensor*)>;

class Fusing : public Ggml {
 protected:
  /// A node that is an output cannot be fused with the next.
  void expect_same_bits(const std::function<ggml_tensor*(const Mark&)>& build) {
    ggml_tensor* fused = build([](ggml_tensor* node) { return node; });
    ASSERT_EQ(run({fused}, 3), GGML_STATUS_SUCCESS) << log;
    const Bytes bytes = bytes_of(fused);
    ggml_tensor* apart = build([](ggml_tensor* node) { return ggml_set_output(node), node; });
    ASSERT_EQ(run({apart}, 1), GGML_STATUS_SUCCESS) << log;
    EXPECT_EQ(bytes, bytes_of(apart));
    EXPECT_EQ(log, "");
  }
};

TEST_F(Fusing, ChangesNoBitOfAnMlp) {
  ggml_tensor* gate = weights(random_stored(Format::q4_0, 96, 64, 1));
  ggml_tensor* up = weights(random_stored(Format::q8_0, 96, 64, 2));
  ggml_tensor* down = weights(random_stored(Format::f16, 64, 96, 3));
  ggml_tensor* scale = input(64, 1);
  ggml_tensor* bias = input(64, 1);
  for (const auto glu : {ggml_swiglu_split, ggml_geglu_split, ggml_reglu_split}) {
    for (const auto norm : {ggml_rms_norm, ggml_norm}) {
      for (const Index tokens : {1, 37}) {
        ggml_tensor* x = input(64, tokens);
        expect_same_bits([&](const Mark& mark) {
          ggml_tensor* h = mark(ggml_mul(context, mark(norm(context, x, 1e-5F)), scale));
          h = mark(ggml_add(context, h, bias));
          h = glu(context, mark(ggml_mul_mat(context, gate, h)),
                  mark(ggml_mul_mat(context, up, h)));
          return ggml_add(context, mark(ggml_mul_mat(context, down, mark(h))), x);
        });
      }
    }
  }
}

TEST_F(Fusing, ChangesNoBitOfExperts) {
  ggml_tensor* gate = weights(random_stored(Format::q4_0, 3 * 64, 32, 4), 3);
  ggml_tensor* up = weights(random_stored(Format::q4_0, 3 * 64, 32, 5), 3);
  ggml_tensor* down = weights(random_stored(Format::q8_0, 3 * 32, 64, 6), 3);
  ggml_tensor* chosen = indices({2, 0, 1, 2, 0, 1}, 3);
  ggml_tensor* x = input(32, 1, 3);
  ggml_tensor* shares = input(1, 2, 3);
  expect_same_bits([&](const Mark& mark) {
    const auto product = [&](ggml_tensor* w, ggml_tensor* in) {
      return mark(ggml_mul_mat_id(context, w, in, chosen));
    };
    ggml_tensor* h = mark(ggml_swiglu_split(context, product(gate, x), product(up, x)));
    return ggml_mul(context, product(down, h), shares);
  });
}

TEST_F(Fusing, DoesNotWriteOverWeightsThatTheGraphComputed) {
  ggml_tensor* values = input(64, 64);
  ggml_tensor* x = input(64, 64);
  expect_same_bits([&](const Mark& mark) {
    ggml_tensor* w = mark(ggml_sqr(context, values));
    return ggml_add(context, w, mark(ggml_mul_mat(context, w, x)));
  });
}

TEST_F(Ggml, AttendsAlikeWithAndWithoutFlashAttentionWhereverTheKeysAre) {
  constexpr Index kDepth = 32;
  constexpr Index kKeys = 90;
  constexpr Index kQueries = 5;
  ggml_tensor* q = input(kDepth, kQueries, 4);
  ggml_tensor* keys = input(kDepth, kKeys, 2);
  ggml_tensor* values = input(kDepth, kKeys, 2);
  std::vector<Bytes> results;
  for (const Index stride : {1, 7}) {  // The key in a cell is that cell's number times this.
    std::vector<std::int32_t> held(2 * kKeys);
    std::vector<float> hidden(kQueries * kKeys);
    for (Index i = 0; i < 2 * kKeys; ++i) held[i] = static_cast<std::int32_t>(i * stride % kKeys);
    for (Index i = 0; i < std::ssize(hidden); ++i)
      hidden[i] = held[i % kKeys] > 70 + i / kKeys ? -INFINITY : 0;
    ggml_tensor* mask = input(kKeys, kQueries);
    ggml_backend_tensor_set(mask, hidden.data(), 0, ggml_nbytes(mask));
    ggml_tensor* k = ggml_get_rows(context, keys, indices(held, 2));
    ggml_tensor* v = ggml_get_rows(context, values, indices(held, 2));

    ggml_tensor* flash =
        ggml_flash_attn_ext(context, q, k, v, ggml_cast(context, mask, GGML_TYPE_F16), 0.2F, 0, 0);
    ggml_tensor* transposed = ggml_cont(context, ggml_transpose(context, v));
    ggml_tensor* mixed =
        ggml_mul_mat(context, transposed,
                     ggml_soft_max_ext(context, ggml_mul_mat(context, k, q), mask, 0.2F, 0));
    ggml_tensor* plain = ggml_cont(context, ggml_permute(context, mixed, 0, 2, 1, 3));
    ASSERT_EQ(run({flash, plain}), GGML_STATUS_SUCCESS) << log;
    results.insert(results.end(), {bytes_of(flash), bytes_of(plain)});
  }
  EXPECT_THAT(results, testing::Each(results[0]));
  EXPECT_EQ(log, "");
}

TEST_F(Ggml, GivesATieToTheFirstExpert) {
  ggml_tensor* scores = input(40, 1);
  std::vector<float> values(40, 1);
  values[30] = values[20] = 2;
  ggml_backend_tensor_set(scores, values.data(), 0, ggml_nbytes(scores));
  ggml_tensor* sorted = ggml_cont(context, ggml_argsort_top_k(context, scores, 4));
  ggml_tensor* best = ggml_top_k(context, scores, 4);
  ASSERT_EQ(run({sorted, best}), GGML_STATUS_SUCCESS) << log;
  EXPECT_THAT(values_of<std::int32_t>(sorted), ElementsAre(20, 30, 0, 1));
  EXPECT_THAT(values_of<std::int32_t>(best), ElementsAre(20, 30, 0, 1));
}

TEST_F(Ggml, NamesANodeOutsideThePromiseOnceOrRefusesIt) {
  const auto compute = [&] {
    log.clear();
    return run({ggml_set_name(ggml_group_norm(context, input(8, 2, 4), 2, 1e-5F), "groups")});
  };
  EXPECT_EQ(compute(), GGML_STATUS_SUCCESS);
  EXPECT_THAT(log, HasSubstr("GROUP_NORM (first in 'groups') is outside the promise"));
  EXPECT_EQ(compute(), GGML_STATUS_SUCCESS);
  EXPECT_EQ(log, "");
  set_variable("SAMEBIT_STRICT", "1");
  EXPECT_EQ(compute(), GGML_STATUS_FAILED);
  set_variable("SAMEBIT_STRICT");
  EXPECT_THAT(log, AllOf(HasSubstr("'groups': GROUP_NORM"), HasSubstr("SAMEBIT_STRICT is set")));
}

TEST_F(Ggml, NamesALayerThatIsBuiltForEachBatch) {
  ggml_tensor* decay = ggml_set_name(ggml_exp(context, input(8, 1)), "block_decay-0");
  EXPECT_EQ(run({decay}), GGML_STATUS_SUCCESS);
  EXPECT_THAT(log, HasSubstr("EXP in a layer that is built for each batch"));
}

TEST_F(Ggml, NamesAnotherDeviceThatWouldTakeAProduct) {
  ggml_backend_reg registry = {};
  registry.iface.get_name = [](ggml_backend_reg_t) { return "abacus"; };
  ggml_backend_device other = {{}, &registry, nullptr};
  other.iface.get_name = [](ggml_backend_dev_t) { return "abacus"; };
  other.iface.get_description = other.iface.get_name;
  other.iface.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_ACCEL; };
  other.iface.supports_op = [](ggml_backend_dev_t, const ggml_tensor*) { return true; };
  registry.context = &other;
  registry.iface.get_device_count = [](ggml_backend_reg_t) { return std::size_t{1}; };
  registry.iface.get_device = [](ggml_backend_reg_t own, std::size_t) {
    return static_cast<ggml_backend_dev_t>(own->context);
  };
  ggml_backend_register(&registry);
  ggml_tensor* packed = weights(random_stored(Format::q4_0, 16, 32, 7));
  EXPECT_EQ(run({ggml_mul_mat(context, packed, input(32, 2))}), GGML_STATUS_SUCCESS);
  EXPECT_EQ(log, "");
  EXPECT_EQ(run({ggml_mul_mat(context, input(32, 16), input(32, 2))}), GGML_STATUS_SUCCESS);
  EXPECT_THAT(log, HasSubstr("MUL_MAT on abacus"));
  ggml_backend_unload(&registry);
}

}  // namespace
}  // namespace samebit::test
