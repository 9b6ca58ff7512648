// Each member of a batch or a group has the bits of the same product alone.
#include "core/support/lanes.hpp"
#include "ops/matmul/problem.hpp"

namespace samebit::test {
namespace {

SAMEBIT_LANE_SUITE(Batches);

template <class Body>
void for_each_item(const BatchIndex& counts, const Body& body) {
  for (Index i = 0; i < counts[0] * counts[1] * counts[2]; ++i) {
    body(BatchIndex{i / counts[2] / counts[1], i / counts[2] % counts[1], i % counts[2]});
  }
}

/// A batch whose matrices are stacked in one array, which may be reached through pointers.
struct Batch {
  /// An input may repeat along some axes. Only a `plain` one has rows that always follow on.
  Batch(Random& random, Index rows, Index cols, BatchIndex counts, bool input, bool plain)
      : stack(0, 0) {
    std::array<Axis, 3> axes;
    const Index height = rows + (!plain && random.one_in(2));
    Index matrices = 1;
    const bool last_is_inner = plain || random.one_in(2);
    for (int i = 0; i < 3; ++i) {
      const int axis = last_is_inner ? 2 - i : i;
      if (input && random.one_in(3)) {
        axes[axis] = {random.one_in(2) ? 1 : counts[axis], 0};
      } else {
        axes[axis] = {counts[axis], matrices};
        matrices *= counts[axis];
      }
    }
    const DType dtype = plain ? DType::f32 : random.pick(kDTypes);
    const Layout layout = plain ? Layout::row_major : random.pick(kLayouts);
    stack = input ? random_array(matrices * height, cols, random.next(), dtype, layout)
                  : Array(matrices * height, cols, dtype, layout);
    view = strided = corner(stack, rows, cols).batched(axes[0], axes[1], axes[2]);
    for (Axis& axis : strided.batch) axis.stride *= height * stack.row_stride;
    if (!random.one_in(5)) {
      view = strided;
      return;
    }
    for (Index i = 0; i < matrices; ++i)
      pointers.push_back(slice(stack, {i * height, 1, 0, 1}).data);
    view.data = nullptr;
    view.pointers = pointers.data();
  }

  View operator[](const BatchIndex& item) const { return item_of(strided, item); }

  Array stack;
  std::vector<void*> pointers;
  View strided;
  View view;
};

TEST_P(Batches, RandomStridesBroadcastsAndPointers) {
  for (int seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const bool plain = seed % 2 == 0;
    const bool dots = seed % 25 == 0;  // Few outputs of many chunks.
    const Index m = random.one_in(3) ? 1 : random.between(1, dots ? 3 : 14);
    const Index n =
        !dots && random.one_in(2) ? 8 * random.between(1, 3) : random.between(1, dots ? 3 : 20);
    const Index k = dots ? 2100 : random.one_in(12) ? 270 : random.between(1, 20);
    BatchIndex counts;
    for (Index& count : counts) count = random.between(1, 3);
    const Batch a(random, m, k, counts, true, plain);
    const Batch b(random, k, n, counts, true, plain);
    const Batch d(random, m, n, counts, false, plain);
    const Batch bias(random, 1, n, counts, true, plain);
    const Batch c(random, m, n, counts, true, plain);
    const Batch gate(random, m, 1, counts, true, plain);
    const Index steps = random.one_in(2) ? 0 : random.between(1, 7);
    const auto epilogue = [&](const View& its_bias, const View& its_c, const View& its_gate) {
      Epilogue chosen;
      if (steps & 1) chosen.bias = its_bias;
      if (steps & 2) chosen.c = its_c;
      if (steps & 4) chosen.gate = its_gate;
      return chosen;
    };

    random.pick(runtimes()).matmul(a.view, b.view, d.view, epilogue(bias.view, c.view, gate.view));

    const Array expected(d.stack.rows, n, d.stack.dtype);
    View places = d.strided;
    places.data = expected.data;
    places.row_stride = n;
    places.col_stride = 1;
    for (Axis& axis : places.batch) axis.stride = axis.stride / d.stack.row_stride * n;
    for_each_item(counts, [&](const BatchIndex& i) {
      portable().matmul(a[i], b[i], item_of(places, i), epilogue(bias[i], c[i], gate[i]));
    });
    ASSERT_TRUE(d.stack.holds(expected)) << "; seed " << seed;
  }
}

TEST_P(Batches, ManySmallProducts) {
  for (const auto& [size, count] :
       {std::pair<Index, Index>{2, 65536}, {8, 301}, {16, 45}, {19, 20}, {32, 9}, {64, 3}}) {
    const Array a = random_array(count * size, size, 1);
    const Array b = random_array(count * size, size, 2);
    const Array expected(count * size, size);
    for (Index row = 0; row < a.rows; row += size) {
      const Window one = {row, size, 0, size};
      portable().matmul(slice(a, one), slice(b, one), slice(expected, one));
    }
    const Axis axis = {count, size * size};
    const auto batch = [&](const View& v) { return corner(v, v.cols, v.cols).batched(axis); };
    for (const Runtime& one : {runtime(), runtimes().back()}) {
      const Array d(a.rows, size);
      one.matmul(batch(a), batch(b), batch(d));
      ASSERT_TRUE(d.holds(expected));
    }
  }
}

TEST_P(Batches, AGroupWhoseSizesDiffer) {
  Random random(1);
  std::vector<Product> group;
  std::vector<OwnedEpilogue> epilogues;
  std::vector<Array> factors;
  std::vector<Array> expected;
  for (int i = 0; i < 150; ++i) {  // More than a call takes on at once. Some are empty.
    const Index m = random.between(0, 15);
    const Index n = random.between(0, 40);
    const Index k = random.between(0, i % 10 == 0 ? 600 : 20);
    const Array a = random_array(m, k, i, kDTypes[i % 3], random.pick(kLayouts));
    const Array b = random_array(k, n, ~i, kDTypes[i % 2], random.pick(kLayouts));
    factors.insert(factors.end(), {a, b});
    const Epilogue& epilogue = epilogues.emplace_back(random_epilogue(random, m, n));
    group.push_back({a, b, {}, epilogue});
    expected.push_back(portable_matmul(a, b, epilogue));
  }
  for (const Runtime& one : runtimes()) {
    std::vector<Array> outputs;
    for (Product& product : group) {
      product.d =
          outputs.emplace_back(product.a.rows, product.b.cols, DType::f32, random.pick(kLayouts));
    }
    one.matmul(group);
    for (std::size_t i = 0; i < group.size(); ++i) {
      ASSERT_TRUE(outputs[i].holds(expected[i])) << "; member " << i;
    }
  }
}

TEST_P(Batches, GroupedQueryAttentionOnAStridedF16Cache) {
  constexpr Index kSequences = 2;
  constexpr Index kKvHeads = 2;
  constexpr Index kGroup = 3;
  constexpr Index kSize = 40;
  constexpr Index kUsed = 261;
  constexpr Index kCapacity = 300;
  constexpr BatchIndex kCounts = {kSequences, kKvHeads, kGroup};
  // The cache is [sequence, position, key or value, head, size].
  const Array cache = random_array(kSequences * kCapacity, 2 * kKvHeads * kSize, 1, DType::f16);
  const auto cached = [&](Index half) {
    return slice(cache, {0, kUsed, half * kKvHeads * kSize, kSize})
        .batched({kSequences, kCapacity * cache.cols}, {kKvHeads, kSize}, {kGroup, 0});
  };
  const View keys = cached(0);
  const View values = cached(1);

  for (const Index tokens : {1, 5}) {
    // These are [sequence, token, head, size].
    const auto by_head = [&](const View& all) {
      const Index size = all.cols / (kKvHeads * kGroup);
      return corner(all, tokens, size)
          .batched({kSequences, tokens * all.cols}, {kKvHeads, kGroup * size}, {kGroup, size});
    };
    const Array q = random_array(kSequences * tokens, kKvHeads * kGroup * kSize, 2);
    const Epilogue scaled = {.alpha = 0.158F};
    for (const Runtime& one : {runtime(), runtimes().back()}) {
      const Array scores(q.rows, kKvHeads * kGroup * kUsed);
      const Array mixed(q.rows, q.cols);
      one.matmul(by_head(q), keys.t(), by_head(scores), scaled);
      one.matmul(by_head(scores), values, by_head(mixed));
      for_each_item(kCounts, [&](const BatchIndex& i) {
        const Array head = portable_matmul(item_of(by_head(q), i), item_of(keys, i).t(), scaled);
        EXPECT_TRUE(same_bits(item_of(by_head(scores), i), head));
        EXPECT_TRUE(
            same_bits(item_of(by_head(mixed), i), portable_matmul(head, item_of(values, i))));
      });
    }
  }
}

}  // namespace
}  // namespace samebit::test
