#include <atomic>
#include <cstdlib>
#include <new>

#include "c/fixture.hpp"

namespace {

std::atomic<long> allocations = 0;
/// The allocation that has this number fails.
std::atomic<long> failing = -1;

void* allocate(std::size_t size, std::size_t alignment) noexcept {
  void* memory = nullptr;
  return allocations++ != failing && posix_memalign(&memory, alignment, size) == 0 ? memory
                                                                                   : nullptr;
}

}  // namespace

void* operator new(std::size_t size) {
  if (void* memory = allocate(size, 16)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return allocate(size, 16); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  if (void* memory = allocate(size, static_cast<std::size_t>(alignment))) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

namespace samebit::c_test {
namespace {

void count_release(void* count) { ++*static_cast<int*>(count); }

class CWeights : public C {
 protected:
  /// The fixture's weights in stored form.
  samebit_blocks stored() {
    samebit_blocks blocks = made(samebit_blocks_init);
    EXPECT_EQ(samebit_row_bytes(SAMEBIT_FORMAT_Q4_0, k, &row_size), SAMEBIT_OK);
    bytes.resize(n * row_size);
    EXPECT_EQ(samebit_read_rows(runtime, weights, 0, bytes.data(), bytes.size(), nullptr), 0);
    return {blocks.header, bytes.data(), bytes.size(), SAMEBIT_FORMAT_Q4_0, n, k};
  }

  /// Frees `other` too.
  void expect_the_same_product(samebit_weights* other) {
    d.values.assign(m * n, 0);
    ASSERT_OK(samebit_linear(runtime, &a.c, other, &d.c, nullptr, nullptr));
    reference.linear(a.cpp, reference.pack(w.cpp, Format::q4_0), expected.cpp);
    EXPECT_EQ(d.values, expected.values);
    samebit_weights_free(other);
  }

  std::size_t row_size = 0;
  std::vector<char> bytes;
};

TEST_F(CWeights, DescribeThemselves) {
  EXPECT_EQ(samebit_weights_n(weights), n);
  EXPECT_EQ(samebit_weights_k(weights), k);
  EXPECT_EQ(samebit_weights_format(weights), SAMEBIT_FORMAT_Q4_0);
  EXPECT_EQ(samebit_weights_nbytes(weights), reference.packed_size(Format::q4_0, n, k));
  samebit_weights_free(weights);
  w.c.dtype = SAMEBIT_DTYPE_BF16;
  ASSERT_OK(samebit_pack(runtime, &w.c, SAMEBIT_FORMAT_NONE, nullptr, &weights));
  EXPECT_EQ(samebit_weights_format(weights), SAMEBIT_FORMAT_BF16);
  for (const Format format : formats()) {
    if (can_pack_floats(format)) continue;
    const auto number = static_cast<samebit_format>(format);
    EXPECT_TRUE(failed(samebit_pack(runtime, &w.c, number, nullptr, &weights),
                       SAMEBIT_ERROR_UNSUPPORTED, samebit_format_name(number)));
  }
}

TEST_F(CWeights, ComeFromBlocksPackedOrBorrowed) {
  samebit_blocks blocks = stored();
  samebit_weights* other = nullptr;
  ASSERT_OK(samebit_pack_blocks(runtime, &blocks, nullptr, &other));
  expect_the_same_product(other);
  int releases = 0;
  ASSERT_OK(samebit_borrow_blocks(runtime, &blocks, count_release, &releases, &other));
  EXPECT_EQ(releases, 0);
  expect_the_same_product(other);
  EXPECT_EQ(releases, 1);
  --blocks.size;
  EXPECT_TRUE(refused(samebit_borrow_blocks(runtime, &blocks, count_release, &releases, &other),
                      "blocks has"));
  EXPECT_EQ(releases, 1);
}

TEST_F(CWeights, ArePackedInPiecesIntoTheCallersMemory) {
  samebit_packed_memory memory = made(samebit_packed_memory_init);
  memory = {memory.header, nullptr, 0, SAMEBIT_FORMAT_Q4_0, n, k};
  ASSERT_OK(samebit_packed_size(runtime, memory.format, n, k, &memory.size));
  std::vector<char> storage(memory.size);
  memory.data = storage.data();
  samebit_blocks tail = stored();
  tail = {tail.header, &bytes[7 * row_size], (n - 7) * row_size, tail.format, n - 7, k};
  const samebit_view head = samebit_matrix(w.values.data(), SAMEBIT_DTYPE_F32, 7, k);
  ASSERT_OK(samebit_pack_block_rows(runtime, &memory, 7, &tail, nullptr));
  ASSERT_OK(samebit_pack_rows(runtime, &memory, 0, &head, nullptr));
  samebit_weights* other = nullptr;
  ASSERT_OK(samebit_borrow_packed(runtime, &memory, nullptr, nullptr, &other));
  expect_the_same_product(other);
}

TEST_F(CWeights, ComeFromInt8AndGiveTheirValuesBack) {
  const std::int8_t codes[] = {1, -128, 3, 4, 5, 127};
  const float scales[] = {2, 0.5F};
  samebit_weights_free(weights);
  ASSERT_OK(samebit_pack_int8(runtime, codes, scales, 2, 3, nullptr, &weights));
  const Floats out(2, 3);
  ASSERT_OK(samebit_dequantize(runtime, weights, &out.c, nullptr, SAMEBIT_NO_LIST, nullptr));
  EXPECT_EQ(out.values, (std::vector<float>{2, -256, 6, 2, 2.5F, 63.5F}));
  const std::int64_t rows[] = {1, 0};
  ASSERT_OK(samebit_dequantize(runtime, weights, &out.c, rows, 2, nullptr));
  EXPECT_EQ(out.values, (std::vector<float>{2, 2.5F, 63.5F, 2, -256, 6}));
  EXPECT_TRUE(refused(samebit_pack_int8(runtime, codes, scales, -2, -3, nullptr, &weights), "-2"));
  EXPECT_TRUE(refused(samebit_pack_int8(runtime, codes, scales, INT64_MAX, 3, nullptr, &weights),
                      "overflows"));
}

TEST_F(C, ARepeatedCallAllocatesNothing) {
  std::vector<Floats> outputs;
  std::vector<samebit_product> group;
  std::vector<samebit_projection> projections(40, made(samebit_projection_init));
  outputs.reserve(projections.size());
  for (samebit_projection& projection : projections) {
    projection.weights = weights;
    projection.y = &outputs.emplace_back(m, n).c;
    group.push_back({made(samebit_product_init).header, &a.c, &b.c, projection.y, nullptr});
  }
  const auto allocations_for = [&](std::size_t count) {
    const long before = allocations;
    EXPECT_EQ(samebit_matmul(runtime, &a.c, &b.c, &d.c, nullptr, nullptr), SAMEBIT_OK);
    EXPECT_EQ(samebit_linear(runtime, &a.c, weights, &d.c, nullptr, nullptr), SAMEBIT_OK);
    EXPECT_EQ(samebit_matmul_group(runtime, group.data(), count, nullptr), SAMEBIT_OK);
    EXPECT_EQ(samebit_linear_group(runtime, &a.c, projections.data(), count, nullptr), SAMEBIT_OK);
    return allocations - before;
  };
  EXPECT_GT(allocations_for(40), 0);
  EXPECT_EQ(allocations_for(40), 0);
  EXPECT_EQ(allocations_for(3), 0);
}

TEST_F(CWeights, EachAllocationMayFail) {
  const samebit_blocks blocks = stored();
  samebit_projection projection = made(samebit_projection_init);
  projection.y = &d.c;
  int failures = 0;
  for (long point = 0; failing < allocations; ++point) {
    samebit_runtime* other = nullptr;
    samebit_weights *packed = nullptr, *borrowed = nullptr;
    int releases = 0;
    failing = allocations + point;
    samebit_status status = samebit_runtime_open(nullptr, &other);
    if (!status) status = samebit_pack_blocks(other, &blocks, nullptr, &packed);
    if (!status)
      status = samebit_borrow_blocks(other, &blocks, count_release, &releases, &borrowed);
    projection.weights = packed;
    if (!status) status = samebit_linear_group(other, &a.c, &projection, 1, nullptr);
    samebit_runtime_free(other);
    samebit_weights_free(packed);
    const int handed_over = borrowed != nullptr;
    samebit_weights_free(borrowed);
    EXPECT_EQ(releases, handed_over);
    if (status == SAMEBIT_OK) continue;
    EXPECT_TRUE(failed(status, SAMEBIT_ERROR_OUT_OF_MEMORY, "out of memory"));
    ++failures;
  }
  failing = -1;
  EXPECT_GE(failures, 8);
}

}  // namespace
}  // namespace samebit::c_test
