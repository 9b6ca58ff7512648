#ifndef _WIN32
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <array>
#include <csignal>
#include <iterator>

#include "core/storage.hpp"
#include "io/files.hpp"

namespace samebit::io::test {
namespace {

using testing::ElementsAre;
namespace fs = std::filesystem;

class Writer : public FileTest {
 protected:
  [[nodiscard]] auto file_count() const {
    return std::distance(fs::directory_iterator(platform::to_path(path(""))),
                         fs::directory_iterator());
  }

  const std::vector<float> six = {0, 1, 2, 3, 4, 5};
  const ConstView matrix = {six.data(), 2, 3};
  const std::string out = path("out.npy");
};

TEST_F(Writer, WritesAnyStridesInCOrder) {
  write_npy(out, ConstView(&six[2], 3, 2, -1, 3));
  const File file(out);
  EXPECT_THAT(file.tensors()[0].shape, ElementsAre(3, 2));
  EXPECT_THAT(values(file.matrix().view), ElementsAre(2, 5, 1, 4, 0, 3));
  EXPECT_EQ(fs::file_size(platform::to_path(out)), 128U + 24U);
}

TEST_F(Writer, RecordsAnotherShape) {
  write_npy(out, matrix, std::array<std::int64_t, 3>{3, 1, 2});
  EXPECT_THAT(values(File(out).matrix("", 2).view), ElementsAre(4, 5));
}

#ifdef _WIN32
TEST_F(Writer, KeepsAFileThatIsStillMappedAndReplacesItAfterwards) {
  write_npy(out, matrix);
  {
    const Matrix old = File(out).matrix();
    EXPECT_THAT([&] { write_npy(out, old.view.t()); }, Refuses(ErrorCode::io, "may be open"));
    EXPECT_EQ(values(old.view), six);
    EXPECT_EQ(file_count(), 1);
  }
  write_npy(out, matrix.t());
  EXPECT_THAT(values(File(out).matrix().view), ElementsAre(0, 3, 1, 4, 2, 5));
}
#else
TEST_F(Writer, ReplacesAFileThatIsStillMapped) {
  write_npy(out, matrix);
  const Matrix old = File(out).matrix();
  write_npy(out, old.view.t());
  EXPECT_EQ(values(old.view), six);
  EXPECT_THAT(values(File(out).matrix().view), ElementsAre(0, 3, 1, 4, 2, 5));
}

TEST_F(Writer, KeepsALinkAndItsFilesMode) {
  write_npy(out, matrix);
  fs::permissions(out, fs::perms::owner_all);
  fs::create_symlink(out, path("link"));
  write_npy(path("link"), matrix.t());
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(File(out).tensors()[0].rows, 3);
  EXPECT_EQ(fs::status(out).permissions(), fs::perms::owner_all);
}

TEST_F(Writer, NeverReplacesALink) {
  fs::create_symlink("new", path("ahead"));
  write_npy(path("ahead"), matrix);
  EXPECT_EQ(File(path("new")).tensors()[0].rows, 2);

  fs::create_symlink("loop", path("loop"));
  EXPECT_THAT([&] { write_npy(path("loop"), matrix); }, Refuses(ErrorCode::io, "cannot write"));

  // As /dev/stdout is, when a parent collects it in a temporary file.
  const int nameless = ::open(path("new").c_str(), O_RDWR | O_TRUNC);
  fs::remove(path("new"));
  fs::create_symlink("/dev/fd/" + std::to_string(nameless), path("stdout"));
  write_npy(path("stdout"), matrix);
  EXPECT_EQ(lseek(nameless, 0, SEEK_END), 128 + 6 * sizeof(float));
  close(nameless);
  for (const char* link : {"ahead", "loop", "stdout"}) EXPECT_TRUE(fs::is_symlink(path(link)));
}
#endif

TEST_F(Writer, NeverReplacesAModel) {
  for (const std::string& model : {gguf({}, {}, ""), counted("{}")}) {
    std::ofstream(out, std::ios::binary) << model;
    EXPECT_THAT([&] { check_output(out); }, Refuses(ErrorCode::io, out + ": will not write over"));
    EXPECT_THAT([&] { write_npy(out, matrix); }, Refuses(ErrorCode::io, "will not write over"));
    EXPECT_EQ(fs::file_size(platform::to_path(out)), model.size());
    EXPECT_EQ(file_count(), 1);
  }
}

TEST_F(Writer, WritesNothingWhenItRefuses) {
  const auto expect_refused = [&](const ConstView& view, const std::string& reason) {
    EXPECT_THAT([&] { write_npy(out, view, std::array<std::int64_t, 1>{6}); },
                Refuses(ErrorCode::invalid_argument, reason));
  };
  expect_refused({six.data(), DType::bf16, 2, 3, 3}, "bf16");
  expect_refused({nullptr, DType::f32, 2, 3, 3}, "null");
  expect_refused({six.data(), -2, -3}, "cannot have the shape (-2, -3)");
  expect_refused({six.data(), 2, 2}, "(6,) does not fit");
  expect_refused(matrix.batched({2, 0}), "batch");
  samebit::detail::Storage on_gpu;
  on_gpu.memory.kind = DeviceKind::cuda;
  on_gpu.device = "cuda:0";
  ConstView remote = matrix;
  remote.tensor = &on_gpu;
  expect_refused(remote, "is on cuda:0");
  EXPECT_THAT([&] { write_npy(path("absent/out.npy"), matrix); },
              Refuses(ErrorCode::io, "there is no directory"));
  EXPECT_EQ(file_count(), 0);
}

#ifndef _WIN32
TEST_F(Writer, KeepsTheOldFileWhenSpaceRunsOut) {
  write_npy(out, matrix);
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small = {200, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);

  // The short one fails only when it is flushed.
  for (const std::int64_t rows : {20, 100000}) {
    const auto write_with_little_space = [&] {
      const std::shared_ptr<void> restore(nullptr, [&](void*) { setrlimit(RLIMIT_FSIZE, &usual); });
      setrlimit(RLIMIT_FSIZE, &small);
      write_npy(out, ConstView(six.data(), rows, 6, 0));
    };
    EXPECT_THAT(write_with_little_space, Refuses(ErrorCode::io, out + ": cannot write"));
    EXPECT_EQ(values(File(out).matrix().view), six);
    EXPECT_EQ(file_count(), 1);
  }
  std::signal(SIGXFSZ, handler);
}
#endif

}  // namespace
}  // namespace samebit::io::test
