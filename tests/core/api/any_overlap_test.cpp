// Calls with any strides, lists and pointers, against a count of each byte that they use.
#include <deque>
#include <map>

#include "core/operand.hpp"
#include "core/support/lanes.hpp"
#include "core/support/refusals.hpp"

namespace samebit::test {
namespace {

/// Hands out views of one small buffer, and notes which pairs of bytes are read and written.
class Arena {
 public:
  Arena(int seed, Index spread) : random(seed), spread_(spread), memory_(spread + 2 * kMargin) {}

  View any_view(Index rows, Index cols, const BatchIndex& counts = kNoBatch) {
    const DType dtype = random.pick(kDTypes);
    View view(any_address(dtype), dtype, rows, cols, random.between(-20, 20),
              random.between(-4, 4));
    for (int axis = 0; axis < 3; ++axis) view.batch[axis] = {counts[axis], random.between(-50, 50)};
    if (counts[0] == items_in(counts) && counts[0] > 1 && random.between(0, 1)) {
      std::vector<void*>& addresses = arrays_.emplace_back(counts[0]);
      for (void*& address : addresses) address = any_address(dtype);
      view = view.batched(addresses.data(), counts[0]);
    }
    return view;
  }

  RowList any_rows(Index count, Index most) {
    std::vector<Index>& rows = lists_.emplace_back(count);
    for (Index& row : rows) row = random.between(0, most - 1);
    return rows;
  }

  void use(const View& view, bool writes, const std::optional<RowList>& rows = {}) {
    const BatchIndex counts = {view.batch[0].count, view.batch[1].count, view.batch[2].count};
    const auto size = static_cast<Index>(size_of(view.dtype)) / 2;
    for (Index number = 0; number < items_in(counts); ++number) {
      Index at = static_cast<std::uint16_t*>(view.pointers ? view.pointers[number] : view.data) -
                 memory_.data();
      for (int axis = 0; axis < 3 && !view.pointers; ++axis)
        at += item_in(counts, number)[axis] * view.batch[axis].stride * size;
      for (Index i = 0; i < (rows ? std::ssize(*rows) : view.rows) * view.cols * size; ++i) {
        const Index row = rows ? (*rows)[i / size / view.cols] : i / size / view.cols;
        Uses& uses =
            uses_[at + (row * view.row_stride + i / size % view.cols * view.col_stride) * size +
                  i % size];
        ++(writes ? uses.writes : uses.reads);
        overlaps |= uses.writes > 0 && uses.writes + uses.reads > 1;
      }
    }
  }

  Random random;
  bool overlaps = false;

 private:
  static constexpr Index kMargin = 1200;

  struct Uses {
    int reads = 0;
    int writes = 0;
  };

  void* any_address(DType dtype) {
    return &memory_[(kMargin + random.between(0, spread_)) & (dtype == DType::f32 ? -2 : -1)];
  }

  Index spread_;
  std::vector<std::uint16_t> memory_;
  std::map<Index, Uses> uses_;
  std::deque<std::vector<void*>> arrays_;
  std::deque<std::vector<Index>> lists_;
};

/// `call(arena)` makes its arguments, and returns a function that passes them.
template <class Call>
void expect_refused_just_if_overlapping(int seeds, Index spread, const Call& call) {
  int overlapping = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    Arena arena(seed, spread);
    const auto run = call(arena);
    ASSERT_EQ(static_cast<bool>(refuses(run, "")), arena.overlaps) << "seed " << seed;
    overlapping += arena.overlaps;
  }
  EXPECT_GT(overlapping, seeds / 10);
  EXPECT_LT(overlapping, seeds - seeds / 10);
}

TEST(AnyOverlap, BetweenTwoBatches) {
  expect_refused_just_if_overlapping(20000, 40, [](Arena& arena) {
    const auto size = [&](Index most) { return arena.random.between(1, most); };
    const Index rows = size(4);
    const Index cols = size(3);
    const BatchIndex counts = {size(3), size(2), size(2)};
    const View from = arena.any_view(rows, cols, counts);
    const View to = arena.any_view(rows, cols, counts);
    arena.use(from, false);
    arena.use(to, true);
    return [=] { portable().cast(from, to); };
  });
}

TEST(AnyOverlap, InAGroup) {
  expect_refused_just_if_overlapping(3000, 1500, [](Arena& arena) {
    std::vector<Product> group(arena.random.between(1, 20));
    for (Product& product : group) {
      const BatchIndex counts = {arena.random.between(1, 2), 1, 1};
      const View a = arena.any_view(2, 1, counts);
      const View b = arena.any_view(1, 1);
      const View d = arena.any_view(2, 1, counts);
      product = {a, b, d};
      if (arena.random.between(0, 1)) product.epilogue.c = d;
      arena.use(a, false);
      arena.use(b, false);
      arena.use(d, true);
    }
    return [=] { portable().matmul(group); };
  });
}

TEST(AnyOverlap, AmongExperts) {
  const Weights weights = portable().pack(random_array(2, 2, 1));
  expect_refused_just_if_overlapping(10000, 100, [&](Arena& arena) {
    const std::array views = {arena.any_view(12, 2), arena.any_view(12, 2), arena.any_view(12, 2)};
    std::vector<Projection> list(arena.random.between(1, 3));
    const Projection* unpaired = nullptr;
    for (Projection& one : list) {
      const Index count = arena.random.between(0, 3);
      one = {weights,
             arena.random.pick(views),
             {},
             arena.any_rows(count, 12),
             arena.any_rows(count, 12)};
      if (arena.random.between(0, 1)) one.epilogue.gate = one.y;
      // The two halves of a gated MLP may share their output.
      const bool pairs = unpaired && one.epilogue.gate && one.y.data == unpaired->y.data &&
                         one.y.row_stride == unpaired->y.row_stride &&
                         std::ranges::equal(*one.x_rows, *unpaired->x_rows) &&
                         std::ranges::equal(*one.y_rows, *unpaired->y_rows);
      unpaired = pairs ? nullptr : &one;
      if (pairs) continue;
      arena.use(views[0], false, one.x_rows);
      arena.use(one.y, true, one.y_rows);
    }
    return [=] { portable().linear(views[0], list); };
  });
}

}  // namespace
}  // namespace samebit::test
