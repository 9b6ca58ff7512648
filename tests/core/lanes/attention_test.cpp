// Attention's check values, every lane against portable, and what must not change its bits.
#include "core/support/attention.hpp"

#include <cmath>
#include <numeric>

#include "api/state.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Attending);

TEST_P(Attending, GivesTheCheckValues) {
  struct Pinned {
    Index keys;
    float scale;
    bool causal;
    std::uint32_t crc;
    float first;
  };
  for (const Pinned& pinned : {Pinned{300, 0.125F, false, 0xe26c3fea, -0.00133038627F},
                               Pinned{300, 0.125F, true, 0xd9acc7c9, 0.00219221436F},
                               Pinned{5000, 1, false, 0x1078983b, 0.0345189646F}}) {
    const Array y(5, 48);
    runtime().attention(random_array(5, 64, 1), random_array(pinned.keys, 64, 2),
                        random_array(pinned.keys, 48, 3), y,
                        {.scale = pinned.scale, .causal = pinned.causal});
    EXPECT_EQ(crc_of(y), pinned.crc);
    EXPECT_EQ(get(y, 0, 0), pinned.first);
  }
}

/// Options of every kind, with the operands that they point at.
struct AnyOptions : AttentionOptions {
  AnyOptions(Random& random, Index heads, Index queries, Index rows) {
    Index keys = rows;
    if (random.one_in(3)) {
      // Runs of rows, as pages are, and then padding.
      keys = random.between(1, rows + 20);
      list.resize(keys, -1);
      for (Index j = 0, length = keys - random.between(0, keys / 4); j < length; ++j)
        list[j] =
            j == 0 || random.one_in(90) ? random.between(0, rows - 1) : (list[j - 1] + 1) % rows;
      key_rows = IndexView{list.data(), 1, keys};
    }
    if (random.one_in(2)) scale = random.value() * (random.one_in(3) ? 40.0F : 1.0F);
    causal = random.one_in(2);
    if (random.one_in(3)) window = random.between(1, keys);
    if (random.one_in(4)) softcap = 1.5F + random.value();
    const auto for_each_head = [&] {
      return as_heads(arrays.emplace_back(random_array(heads, 1, random.next())), heads);
    };
    if (random.one_in(4)) slopes = for_each_head();
    if (random.one_in(4)) sinks = for_each_head();

    // Masks hide long runs of keys from all queries, and single ones from some.
    const Index run = random.between(1, 150);
    const auto hidden = [&](Index j) { return j / run % 2 == 1 || random.one_in(5); };
    if (random.one_in(3)) {
      const Index count = random.one_in(2) ? heads : 1;
      const Array added = arrays.emplace_back(random_array(
          count * queries, keys, random.next(), random.pick(kDTypes), random.pick(kLayouts)));
      for (Index i = 0; i < added.rows * keys; ++i) {
        if (hidden(i % keys)) set(added, i / keys, i % keys, -INFINITY);
      }
      mask = as_heads(added, count);
      if (random.one_in(2)) mask_scales = for_each_head();
    }
    if (random.one_in(3)) {
      flags = Buffer(queries * keys);
      const bool by_rows = random.one_in(2);
      for (Index i = 0; i < queries * keys; ++i)
        flags[i] = std::byte{!hidden(by_rows ? i % keys : i / queries)};
      visible = BoolView{reinterpret_cast<bool*>(flags.data()), random.one_in(3) ? 1 : queries,
                         keys, by_rows ? keys : 1, by_rows ? 1 : queries};
    }
  }

  std::vector<Index> list;
  std::vector<Array> arrays;
  Buffer flags{0};
};

TEST_P(Attending, GivesPortablesBitsWithAnyShapeAndOptions) {
  if (GetParam() == "portable") GTEST_SKIP() << "it is the reference";
  // More seeds than an emulator has time for are worth running after a change.
  const char* wanted = std::getenv("SAMEBIT_TEST_SEEDS");
  for (int seed = 0; seed < (wanted ? std::stoi(wanted) : 60); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto depth = [&] {
      return seed % 20 == 0     ? random.between(250, 600)
             : random.one_in(2) ? 16 * random.between(1, 5)
                                : random.between(1, 70);
    };
    const Index cache_heads = random.between(1, 2);
    const Index heads = cache_heads * random.between(1, 3);
    const Index queries =
        seed % 20 == 0 || random.one_in(2) ? random.between(1, 3) : random.between(4, 20);
    const Index rows = random.between(1, queries < 4 ? 330 : 140);
    const auto any_cache = [&](Index cols) {
      const Format format = random.pick(kCacheFormats);
      const Layout layout = random.one_in(2) ? Layout::row_major : random.pick(kLayouts);
      return OwnedCache(random_cache(cache_heads * rows, cols, format, random.next(), layout),
                        cache_heads, format);
    };
    const OwnedCache k = any_cache(depth());
    const OwnedCache v = any_cache(depth());
    const Array q = random_array(heads * queries, k.floats.cols, random.next(),
                                 random.pick(kDTypes), random.pick(kLayouts));
    const AnyOptions options(random, heads, queries, rows);
    const DType dtype = random.pick(kDTypes);
    const Array expected = attend(portable(), q, heads, k, v, options, dtype);
    ASSERT_TRUE(all_finite(expected));
    const Index band_rows = random.between(1, 60);
    for (const Runtime& rt : runtimes()) {
      cpu::Tuning& tuning = detail::Access::state(rt).tuning;
      tuning.shared_work = seed % 2 ? 20 : 4000;
      tuning.band_rows = band_rows;
      tuning.widening_queries = seed % 3 ? 192 : 13;
      ASSERT_TRUE(attend(rt, q, heads, k, v, options, dtype).holds(expected))
          << rt.threads() << " threads";
    }
  }
}

TEST_P(Attending, GivesPortablesBitsWhenHeadsShareTheCachesRows) {
  if (GetParam() == "portable") GTEST_SKIP() << "it is the reference";
  for (int seed = 0; seed < 15; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Index cache_heads = random.between(2, 5);
    const Index heads = cache_heads * random.between(1, 4);
    const Index queries = random.between(1, 2);
    const Index rows = random.between(1, 270);
    const Format format = kCacheFormats[seed % kCacheFormats.size()];
    const auto woven_cache = [&] {
      const Index depth = 32 * random.between(1, 2);
      OwnedCache cache(random_cache(cache_heads * rows, depth, format, random.next()), cache_heads,
                       format);
      std::visit(
          [&](auto& view) {
            view = view.batched({}, {cache_heads, view.row_stride});
            view.row_stride *= cache_heads;
          },
          cache.view);
      return cache;
    };
    const OwnedCache k = woven_cache();
    const OwnedCache v = woven_cache();
    const Array q = random_array(heads * queries, k.floats.cols, random.next());
    const AnyOptions options(random, heads, queries, rows);
    const Array expected = attend(portable(), q, heads, k, v, options);
    for (const Runtime& rt : runtimes()) {
      detail::Access::state(rt).tuning.abreast_keys = 0;
      ASSERT_TRUE(attend(rt, q, heads, k, v, options).holds(expected))
          << rt.threads() << " threads";
    }
  }
}

TEST_P(Attending, GivesPortablesBitsAtGreatDepths) {
  if (GetParam() == "portable") GTEST_SKIP() << "it is the reference";
  for (const auto& [depth, queries] : {std::pair{576, 1}, {576, 13}, {2048, 1}, {2048, 13}}) {
    const Array q = random_array(queries, depth, 1);
    const OwnedCache k(random_cache(40, depth, Format::f16, 2), 1, Format::f16);
    const OwnedCache v(random_cache(40, depth, Format::f16, 3), 1, Format::f16);
    EXPECT_TRUE(attend(runtime(), q, 1, k, v, {}).holds(attend(portable(), q, 1, k, v, {})))
        << queries << " queries of depth " << depth;
  }
}

/// A problem on either side of 4,096 keys, a few of which matter far more than the rest.
struct LongProblem {
  explicit LongProblem(int seed)
      : random(seed),
        format(kCacheFormats[seed % kCacheFormats.size()]),
        keys(seed % 2 ? random.between(4097, 4600) : random.between(3500, 4096)),
        q(random_array(seed % 3 ? 2 : 13, random.between(1, 20), random.next())),
        k(random_cache(keys, q.cols, format, random.next())),
        v(random_cache(keys, seed % 4 < 2 ? 32 : random.between(1, 40), format, random.next())) {
    for (int i = 0; i < 20; ++i) set(v, random.between(0, keys - 1), 0, 3000 * random.value());
  }

  [[nodiscard]] Array result(const Runtime& rt, const View& queries, const Array& own_k,
                             const Array& own_v, AttentionOptions options = {}) const {
    options.scale = 2;
    return attend(rt, queries, 1, {own_k, 1, format}, {own_v, 1, format}, options);
  }

  Random random;
  Format format;
  Index keys;
  Array q;
  Array k;
  Array v;
};

TEST_P(Attending, DependsOnTheKeysThatAQuerySeesAndOnNothingElse) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    LongProblem problem(seed);
    const Array expected = problem.result(portable(), problem.q, problem.k, problem.v);
    ASSERT_TRUE(all_finite(expected));

    // The keys are shuffled among hidden ones that are full of NaN.
    const Index rows = problem.keys + 500;
    std::vector<Index> places(rows);
    std::iota(places.begin(), places.end(), 0);
    for (Index i = rows - 1; i > 0; --i) std::swap(places[i], places[problem.random.between(0, i)]);
    const Array k = filled_array(rows, problem.k.cols, NAN, problem.k.dtype);
    const Array v = filled_array(rows, problem.v.cols, NAN, problem.v.dtype);
    const Array mask = filled_array(1, rows, -INFINITY);
    for (Index j = 0; j < problem.keys; ++j) {
      portable().cast(slice(problem.k, {j, 1, 0, k.cols}), slice(k, {places[j], 1, 0, k.cols}));
      portable().cast(slice(problem.v, {j, 1, 0, v.cols}), slice(v, {places[j], 1, 0, v.cols}));
      set(mask, 0, places[j], 0);
    }
    const Runtime& rt = runtimes()[seed % runtimes().size()];
    EXPECT_TRUE(problem.result(rt, problem.q, k, v, {.mask = mask}).holds(expected));
    if (GetParam() == "portable") continue;
    const IndexView listed = {places.data(), 1, problem.keys};
    EXPECT_TRUE(problem.result(rt, problem.q, k, v, {.key_rows = listed}).holds(expected));

    for (const Runtime& each : runtimes()) {
      EXPECT_TRUE(problem.result(each, problem.q, problem.k, problem.v).holds(expected));
      const View alone = slice(problem.q, {1, 1, 0, k.cols});
      EXPECT_TRUE(problem.result(each, alone, problem.k, problem.v)
                      .holds(slice(expected, {1, 1, 0, v.cols})));
    }
  }
}

TEST_P(Attending, GivesAPromptTheBitsOfOneTokenAtATime) {
  const Array q = random_array(150, 32, 1);
  const Array k = random_array(150, 32, 2, DType::f16);
  const Array v = random_array(150, 16, 3, DType::f16);
  const AttentionOptions options = {.causal = true, .window = 70};
  const Array prompt(150, 16);
  runtime().attention(q, k, v, prompt, options);
  const Array tokens(150, 16);
  for (Index i = 0; i < q.rows; ++i) {
    runtime().attention(slice(q, {i, 1, 0, 32}), corner(k, i + 1, 32), corner(v, i + 1, 16),
                        slice(tokens, {i, 1, 0, 16}), options);
  }
  EXPECT_TRUE(tokens.holds(prompt));
}

TEST_P(Attending, GivesEachSequenceItsOwnRowsOfASharedCache) {
  const Array q = random_array(2 * 3, 8, 1);
  const Array k = random_array(9, 8, 2);
  const Array v = random_array(9, 4, 3);
  const std::array<Index, 10> lists = {0, 1, 2, 3, 4, 5, 6, 7, -1, -1};
  const Array y(2 * 3, 4);
  runtime().attention(
      as_heads(q, 2), k, v, as_heads(y, 2),
      {.causal = true, .key_rows = IndexView{lists.data(), 1, 5}.batched({}, {2, 5})});
  const Array expected(2 * 3, 4);
  for (const auto [query, key, count] : {std::array<Index, 3>{0, 0, 5}, {3, 5, 3}}) {
    portable().attention(slice(q, {query, 3, 0, 8}), slice(k, {key, count, 0, 8}),
                         slice(v, {key, count, 0, 4}), slice(expected, {query, 3, 0, 4}),
                         {.causal = true});
  }
  EXPECT_TRUE(y.holds(expected));
}

TEST_P(Attending, GivesZerosWithNoKeyAndNanWithABadOne) {
  const Array q = filled_array(6, 1, 1);
  const Array k = filled_array(5, 1, 0);
  const Array v = filled_array(5, 40, 2);
  set(v, 1, 39, INFINITY);
  set(k, 2, 0, NAN);
  set(k, 3, 0, INFINITY);
  // With a window of 1, query i sees only key i - 1.
  const Array y(6, 40);
  runtime().attention(q, k, v, y, {.causal = true, .window = 1});
  const std::array<float, 6> expected = {0, 2, NAN, NAN, NAN, 2};
  for (Index i = 0; i < y.rows; ++i)
    EXPECT_TRUE(same_bits(slice(y, {i, 1, 0, 40}), filled_array(1, 40, expected[i]))) << i;

  runtime().attention(q, corner(k, 0, 1), corner(v, 0, 40), y, {.sinks = row_of({NAN})});
  EXPECT_TRUE(y.holds(filled_array(6, 40, 0)));
  // A key that is visible, but too unlikely to count, may hold anything.
  set(k, 1, 0, -81);
  runtime().attention(q, corner(k, 2, 1), corner(v, 2, 40), y);
  EXPECT_TRUE(y.holds(filled_array(6, 40, 2)));
}

}  // namespace
}  // namespace samebit::test
