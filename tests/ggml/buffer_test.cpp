#ifdef __linux__
#include <sys/mman.h>
#endif

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "core/support/random.hpp"
#include "ggml/harness.hpp"
#include "samebit/runtime.hpp"

namespace samebit::test {
namespace {

Bytes copy(std::span<const std::byte> bytes) { return {bytes.begin(), bytes.end()}; }

TEST_F(Ggml, PacksWeightsOnceAndReadsThemBack) {
  const Runtime runtime;
  for (const Format format : ggml_formats()) {
    SCOPED_TRACE(name(format));
    const Stored stored = random_stored(format, 32, 512, 1);
    const ggml_tensor* w = weights(stored);
    EXPECT_EQ(ggml_backend_buffer_get_size(w->buffer), stored.bytes.size());
    Bytes packed(stored.bytes.size());
    runtime.pack_rows({packed, format, 32, 512}, 0, stored);
    EXPECT_EQ(std::memcmp(w->data, packed.data(), packed.size()), 0);
    EXPECT_EQ(bytes_of(w), copy(stored.bytes));
  }
}

TEST_F(Ggml, TakesAndGivesAnyPiecesInAnyOrder) {
  Random random(1);
  for (const Format format : ggml_formats()) {
    SCOPED_TRACE(name(format));
    const Stored stored = random_stored(format, 3 * 21, 256, 2);
    const Index size = std::ssize(stored.bytes);
    std::vector<std::pair<Index, Index>> pieces;
    for (Index start = 0; start < size; start += pieces.back().second) {
      const Index most = random.one_in(2) ? 100 : size / 4;
      pieces.emplace_back(start, std::min(random.between(1, most), size - start));
    }
    for (auto& piece : pieces) std::swap(piece, pieces[random.between(0, std::ssize(pieces) - 1)]);

    ggml_tensor* w = allocate(ggml_new_tensor_3d(context, ggml_type_of(format), 256, 21, 3));
    for (const auto& [at, count] : pieces) ggml_backend_tensor_set(w, &stored.bytes[at], at, count);
    EXPECT_EQ(bytes_of(w), copy(stored.bytes));
    Bytes read(size);
    for (const auto& [at, count] : pieces) ggml_backend_tensor_get(w, &read[at], at, count);
    EXPECT_EQ(read, copy(stored.bytes));
  }
}

TEST_F(Ggml, ReadsAndFillsThroughViews) {
  const Stored stored = random_stored(Format::q4_0, 40, 64, 3);
  ggml_tensor* w = weights(stored);
  ggml_tensor* view = ggml_view_2d(context, w, 64, 20, w->nb[1], 7 * w->nb[1]);
  ggml_backend_view_init(view);
  EXPECT_EQ(bytes_of(view), copy(stored.rows(7, 20).bytes));

  ggml_backend_tensor_memset(view, 9, 5, 100);
  Bytes expected = copy(stored.bytes);
  std::fill_n(&expected[7 * w->nb[1] + 5], 100, std::byte{9});
  EXPECT_EQ(bytes_of(w), expected);

  ggml_backend_buffer_clear(w->buffer, 4);
  EXPECT_EQ(bytes_of(w), Bytes(expected.size(), std::byte{4}));
}

TEST_F(Ggml, KeepsOtherTypesAsTheyAre) {
  ggml_tensor* w = allocate(ggml_new_tensor_2d(context, GGML_TYPE_I8, 64, 3));
  const Stored any = random_stored(Format::q8_0, 1, 256, 4);
  ggml_backend_tensor_set(w, any.bytes.data(), 0, ggml_nbytes(w));
  EXPECT_EQ(bytes_of(w), copy(any.bytes.first(ggml_nbytes(w))));
}

#ifdef __linux__

/// One of the kernel's figures for the mapping that holds `address`.
Index kilobytes(const std::string& field, const void* address) {
  std::ifstream maps("/proc/self/smaps");
  std::string word;
  const auto holds = [&, place = reinterpret_cast<std::uintptr_t>(address)] {
    char* end = nullptr;
    return std::strtoull(word.c_str(), &end, 16) <= place && *end == '-' &&
           place < std::strtoull(end + 1, nullptr, 16);
  };
  while (maps >> word && !holds()) maps.ignore(4096, '\n');
  while (maps >> word && word != field) maps.ignore(4096, '\n');
  Index figure = -1;
  maps >> figure;
  return figure;
}

TEST_F(Ggml, ReleasesAMappedFileButLosesNoByteOfAnyMemory) {
  const Stored stored = random_stored(Format::q8_0, 2048, 4096, 5);  // More than one step.
  const std::size_t size = stored.bytes.size();
  const Bytes original = copy(stored.bytes);
  std::FILE* file = std::tmpfile();
  ASSERT_EQ(std::fwrite(original.data(), 1, size, file), size);
  ASSERT_EQ(std::fflush(file), 0);
  auto* mapped = static_cast<std::byte*>(
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(file), 0));
  const Blocks blocks = {{mapped, size}, stored.format, stored.n, stored.k};

  EXPECT_TRUE(bytes_of(weights(blocks)) == original);
  const Index kept = kilobytes("Rss:", mapped);
  EXPECT_EQ(std::memcmp(mapped, original.data(), size), 0);
  EXPECT_LT(kept, kilobytes("Rss:", mapped) / 2);

  // Neither a private change to the file nor the heap could be read again.
  const std::byte changed = mapped[50'000] = ~mapped[50'000];
  weights(blocks);
  EXPECT_EQ(mapped[50'000], changed);
  weights(stored);
  EXPECT_EQ(std::memcmp(stored.bytes.data(), original.data(), size), 0);
  munmap(mapped, size);
  std::fclose(file);
}

TEST_F(Ggml, LocksItsWeightsOnlyIfTheHostsAreLocked) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer makes mlock do nothing";
#endif
  for (const bool locked : {false, true}) {
    ggml_tensor* norm =
        weights(random_stored(Format::f32, 1, 64, 6), 1, ggml_backend_cpu_buffer_type());
    ggml_tensor* w = weights(random_stored(Format::q8_0, 256, 64, 7));
    if (locked) {
      ASSERT_EQ(mlock(norm->data, 1), 0);
    }
    ASSERT_EQ(run({ggml_mul_mat(context, w, ggml_mul(context, input(64, 1), norm))}),
              GGML_STATUS_SUCCESS);
    EXPECT_EQ(kilobytes("Locked:", w->data) > 0, locked);
  }
  munlockall();
}

#endif

}  // namespace
}  // namespace samebit::test
