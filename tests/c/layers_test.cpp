// Attention and the operations along rows, on seeded shapes and options of which some are wrong. C
// refuses what C++ refuses, with its words and nothing written, and otherwise has portable's bits.
#include <cmath>
#include <deque>
#include <functional>

#include "c/fixture.hpp"

namespace samebit::c_test {
namespace {

class AnyLayer : public C {
 protected:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  std::int64_t size() { return pick({0, 1, 2, 5, 32, 70}); }
  /// Mostly `right`.
  std::int64_t nearly(std::int64_t right) { return random_() % 12 ? right : size(); }
  float odd(float usual) { return random_() % 8 ? usual : pick({0.0F, -1.0F, 1e38F, INFINITY}); }

  Floats& matrix(std::int64_t rows, std::int64_t cols) {
    Floats& made = held_.emplace_back(nearly(rows), nearly(cols), random_());
    if (!made.values.empty() && random_() % 8 == 0)
      made.values[random_() % made.values.size()] = pick({NAN, -INFINITY, 3e38F, 1e-42F});
    return made;
  }

  /// Each call writes `y`.
  void compare(Floats& y, const std::function<samebit_status()>& in_c,
               const std::function<void()>& in_cpp) {
    const auto bits = [&] {
      return std::string(reinterpret_cast<const char*>(y.values.data()), 4 * y.values.size());
    };
    const std::vector<float> before = y.values;
    const std::string untouched = bits();
    const samebit_status status = in_c();
    const std::string found = bits();
    std::copy(before.begin(), before.end(), y.values.begin());
    try {
      in_cpp();
      EXPECT_EQ(status, SAMEBIT_OK) << samebit_error_message();
      ++ran_;
    } catch (const Error& error) {
      EXPECT_TRUE(refused(status, error.what()));
      EXPECT_TRUE(found == untouched);
      ++refusals_;
    }
    EXPECT_TRUE(found == bits());
  }

  void for_each_seed(const std::function<void()>& body) {
    for (int seed = 0; seed < 1500 && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      random_.seed(seed);
      held_.clear();
      body();
    }
    EXPECT_GT(ran_, 200);
    EXPECT_GT(refusals_, 200);
  }

  const Runtime portable{{.lane = "portable", .threads = 1}};

 private:
  std::mt19937 random_;
  std::deque<Floats> held_;
  int ran_ = 0;
  int refusals_ = 0;
};

TEST_F(AnyLayer, Attention) {
  for_each_seed([&] {
    const std::int64_t queries = size(), keys = size(), depth = size(), width = size();
    Floats &q = matrix(queries, depth), &key = matrix(keys, depth), &value = matrix(keys, width);
    Floats &y = matrix(queries, width), &mask = matrix(queries, keys), &sinks = matrix(queries, 1);
    AttentionOptions options;
    auto same = made(samebit_attention_options_init);
    options.scale = same.scale = odd(0.3F);
    same.softcap = odd(pick({0.0F, 5.0F}));
    if (same.softcap != 0) options.softcap = same.softcap;
    same.causal = pick({0, 1});
    options.causal = same.causal != 0;
    same.window = pick({0, 0, 0, 1, 9, -1});
    if (same.window != 0) options.window = same.window;
    if (pick({0, 1})) options.mask = mask.cpp, same.mask = &mask.c;
    if (pick({0, 1})) options.sinks = sinks.cpp, same.sinks = &sinks.c;
    auto keys_c = made(samebit_cache_init);
    auto values_c = keys_c;
    keys_c.floats = &key.c;
    values_c.floats = &value.c;
    compare(
        y,
        [&] { return samebit_attention(runtime, &q.c, &keys_c, &values_c, &y.c, &same, nullptr); },
        [&] { portable.attention(q.cpp, key.cpp, value.cpp, y.cpp, options); });
  });
}

TEST_F(AnyLayer, NormsAndSoftmax) {
  for_each_seed([&] {
    const std::int64_t rows = size(), cols = size();
    Floats &x = matrix(rows, cols), &weight = matrix(1, cols);
    Floats& y = pick({0, 1}) ? x : matrix(rows, cols);
    NormOptions options = {.weight = weight.cpp};
    auto same = made(samebit_norm_options_init);
    same.weight = &weight.c;
    options.eps = same.eps = odd(1e-5F);
    compare(
        y, [&] { return samebit_rms_norm(runtime, &x.c, &y.c, &same, nullptr); },
        [&] { portable.rms_norm(x.cpp, y.cpp, options); });
    compare(
        y, [&] { return samebit_layer_norm(runtime, &x.c, &y.c, &same, nullptr); },
        [&] { portable.layer_norm(x.cpp, y.cpp, options); });
    compare(
        y, [&] { return samebit_softmax(runtime, &x.c, &y.c, nullptr); },
        [&] { portable.softmax(x.cpp, y.cpp); });
  });
}

TEST_F(AnyLayer, RopeAndFunctions) {
  for_each_seed([&] {
    const std::int64_t rows = size(), cols = size();
    Floats &x = matrix(rows, cols), &y = matrix(rows, cols);
    std::vector<std::int64_t> positions(nearly(rows));
    for (std::int64_t& position : positions)
      position = pick<std::int64_t>({0, 7, 131071, -3, INT64_MAX, INT64_MIN});
    const samebit_index_view list = samebit_indices(positions.data(), std::ssize(positions));
    RopeOptions options;
    auto same = made(samebit_rope_options_init);
    options.base = same.base = odd(500000);
    options.scale = same.scale = odd(0.25F);
    options.dims = same.dims = pick({0, 0, 2, 31, -2});
    compare(
        y, [&] { return samebit_rope(runtime, &x.c, &list, &y.c, &same, nullptr); },
        [&] {
          portable.rope(x.cpp, {positions.data(), 1, std::ssize(positions)}, y.cpp, options);
        });
    const int function = pick({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
    compare(
        y, [&] { return samebit_elementwise(runtime, function, &x.c, &y.c, nullptr, nullptr); },
        [&] { portable.elementwise(static_cast<Function>(function), x.cpp, y.cpp); });
  });
}

}  // namespace
}  // namespace samebit::c_test
