// Attention has the CPU's bits, with every option and every kind of cache.
#include <cmath>

#include "device/fixture.hpp"

namespace samebit::test {
namespace {

SAMEBIT_DEVICE_SUITE(Attend, first_target());

/// Keys or values for some heads, in floats of any layout or in blocks at an odd address.
struct AnyCache {
  AnyCache(Format its_format, Index head_count, Index rows, Index depth, Random& random)
      : format(its_format),
        heads(head_count),
        floats(random_array(heads * rows, depth, random.next(),
                            format_info(format).dtype.value_or(DType::f32), any_layout(random))),
        bytes(filled_array(1, floats.rows * stride() / 4 + 1, 0)) {
    if (!format_info(format).dtype) portable().quantize(floats, blocks(bytes, floats.rows));
  }

  [[nodiscard]] Index stride() const {
    return static_cast<Index>(row_bytes(format, floats.cols)) + 1;
  }

  [[nodiscard]] BlockView blocks(const View& in, Index rows) const {
    return {in.data, format, rows, floats.cols, stride(), {}, in.tensor};
  }

  CacheView operator()(Side& on) const {
    const Index rows = floats.rows / heads;
    if (!format_info(format).dtype)
      return ConstBlockView(blocks(on(bytes), rows).batched({heads, rows * stride()}));
    return ConstView(
        corner(on(floats), rows, floats.cols).batched({heads, rows * floats.row_stride}));
  }

  Format format;
  Index heads;
  Array floats;
  Array bytes;
};

View by_head(const View& all, Index heads) {
  const Index rows = all.rows / heads;
  return corner(all, rows, all.cols).batched({heads, rows * all.row_stride});
}

TEST_P(Attend, WithAnyOptionsAndCache) {
  const std::array formats = {Format::f32, Format::f16, Format::bf16, Format::q8_0, Format::q4_0};
  for (int seed = 0; seed < 15 * effort(); ++seed) {
    Random random(seed);
    const Index shared = random.between(1, 2);
    const Index heads = shared * random.between(1, 2);
    const Index queries = random.between(1, 3);
    const Index rows = random.between(1, seed % 4 ? 70 : 300);
    const Index depth = random.between(1, seed % 7 == 3 ? 300 : 70);
    const AnyCache k(formats[seed % 5], shared, rows, depth, random);
    const AnyCache v(formats[seed / 3 % 5], shared, rows, random.between(1, seed % 6 ? 40 : 140),
                     random);
    const Array q = any_input(random, heads * queries, depth);
    const Array y = any_output(random, heads * queries, v.floats.cols);

    const bool listed = random.one_in(2);
    const Index keys = listed ? random.between(1, 80) : rows;
    std::vector<Index> list(keys);
    const Index length = random.between(keys / 2, keys);
    for (Index j = 0; j < keys; ++j) list[j] = j < length ? random.between(0, rows - 1) : -1;
    const Array visible = filled_array(queries, keys, 0);
    for (Index i = 0; i < queries * keys; ++i)
      static_cast<bool*>(visible.data)[i] = !random.one_in(4);
    const Array mask = any_input(random, queries, keys);
    set(mask, 0, keys / 2, -INFINITY);
    const Array each = any_input(random, heads * queries, 1);
    const std::uint64_t picks = random.next() >> 8;

    ASSERT_TRUE(agrees([&](Side& on) {
      AttentionOptions options = {.scale = 1.5F, .causal = (picks & 1) != 0};
      if (picks & 2) options.window = 20;
      if (picks & 4) options.softcap = 2;
      if (picks & 8) options.mask = on(mask);
      if ((picks & 24) == 24) options.mask_scales = by_head(on(each), heads);
      if (picks & 32) options.slopes = by_head(on(each), heads);
      if (picks & 64) options.sinks = by_head(on(each), heads);
      if (picks & 128) options.visible = strided<bool>(on(visible), queries, keys);
      if (listed) options.key_rows = IndexView{list.data(), 1, keys};
      on->attention(by_head(on(q), heads), k(on), v(on), by_head(on(y), heads), options);
    })) << "; seed "
        << seed;
  }
}

// Past 4,096 keys, one heavy key's products pass 2^22.
TEST_P(Attend, OneKeyMayOutweighThousands) {
  const Array k = random_array(9000, 2, 1);
  const Array v = random_array(9000, 5, 2);
  set(k, 1234, 0, 14);
  const Array q = row_of({1, 0.5F});
  const Array y(1, 5);
  EXPECT_TRUE(agrees([&](Side& on) { on->attention(on(q), on(k), on(v), on(y), {.scale = 1}); }));
}

TEST_P(Attend, ValuesThatAreNotFiniteSpoilOnlyTheQueriesThatSeeThem) {
  for (const float bad : {NAN, INFINITY}) {
    for (const bool in_keys : {false, true}) {
      const Array k = random_array(3, 8, 1);
      const Array v = random_array(3, 8, 2);
      set(in_keys ? k : v, 2, 5, bad);
      const Array q = random_array(5, 8, 3);  // The first two see no key.
      const Array sink = row_of({0.5F});
      const Array y(5, 8);
      EXPECT_TRUE(agrees([&](Side& on) {
        on->attention(on(q), on(k), on(v), on(y), {.causal = true, .sinks = on(sink)});
      }));
    }
  }
}

TEST_P(Attend, NoKeysGiveZeros) {
  const Array q = random_array(2, 8, 1);
  const Array y(2, 8);
  EXPECT_TRUE(agrees([&](Side& on) {
    const View none = corner(on(q), 0, 8);
    on->attention(on(q), none, none, on(y));
  }));
}

TEST_P(Attend, AListMayBeInATensor) {
  const Runtime& rt = runtime();
  const Array cache = random_array(6, 8, 1);
  const Array q = random_array(2, 8, 2);
  std::array<Index, 5> rows = {5, 0, 3, 1, -1};
  const Tensor list = rt.allocate(sizeof rows);
  const auto attend = [&](const Runtime& on, const IndexView& key_rows) {
    const Array y(2, 8);
    on.attention(q, cache, cache, y, {.causal = true, .key_rows = key_rows});
    return y;
  };
  rt.write(list, std::as_bytes(std::span(rows)));
  const Array expected = attend(portable(), {rows.data(), 1, 5});
  EXPECT_TRUE(attend(rt, strided<Index>(list.view(), 1, 5)).holds(expected));
  EXPECT_REFUSED(attend(rt, strided<Index>(list.view(), 1, 6)), "key_rows is out of bounds");

  rows[3] = 6;
  rt.write(list, std::as_bytes(std::span(rows)));
  if (!on_gpu()) {
    EXPECT_REFUSED(attend(rt, strided<Index>(list.view(), 1, 5)), "key_rows[3] is 6");
    return;
  }
  const Array y = attend(rt, strided<Index>(list.view(), 1, 5));
  EXPECT_TRUE(same_bits(corner(y, 1, 8), corner(expected, 1, 8)));
  EXPECT_TRUE(std::isnan(get(y, 1, 0)));
}

TEST_P(Attend, TakesTheCallersScratch) {
  const Runtime& rt = runtime();
  const Array x = random_array(5, 8, 1);
  const Array expected(5, 8);
  const Array y(5, 8);
  portable().attention(x, x, x, expected);
  const Tensor scratch = rt.allocate(rt.scratch_size(x, CacheView(x), CacheView(x), y));
  const Tensor small = rt.allocate(8);
  EXPECT_REFUSED(rt.attention(x, x, x, y, {}, {.scratch_tensor = &small}), "this call needs");
  rt.attention(x, x, x, y, {}, {.scratch_tensor = &scratch});
  EXPECT_TRUE(y.holds(expected));
}

}  // namespace
}  // namespace samebit::test
