#include <gmock/gmock.h>

#include <cstdlib>

#include "core/support/system.hpp"
#include "ggml-version.h"
#include "ggml/harness.hpp"

// On Windows, a program cannot stand in for a DLL's function.
#ifndef _WIN32
namespace {

const char* pretended_version = GGML_VERSION;
const char* pretended_commit = GGML_COMMIT;

}  // namespace

// The plug-in finds these before ggml's own.
const char* ggml_version() { return pretended_version; }
const char* ggml_commit() { return pretended_commit; }
#endif

namespace samebit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

#ifndef _WIN32
/// What the plug-in says when it declines to load.
std::string refusal() {
  static std::string log;
  log_to(log);
  const std::size_t devices = ggml_backend_dev_count();
  log.clear();
  EXPECT_EQ(ggml_backend_load(PLUGIN), nullptr);
  EXPECT_EQ(ggml_backend_dev_count(), devices);
  return log;
}

TEST(GgmlLoading, DeclinesAnotherVersion) {
  pretended_version = "0.9.4";
  EXPECT_THAT(refusal(), AllOf(HasSubstr("built for ggml " GGML_VERSION),
                               HasSubstr("has ggml 0.9.4"), HasSubstr("SAMEBIT_GGML_BUILD")));
  pretended_version = GGML_VERSION;
}

TEST(GgmlLoading, DeclinesAnotherCommitOfTheSameVersion) {
  pretended_commit = "0123abc";
  EXPECT_THAT(refusal(), HasSubstr("has ggml " GGML_VERSION " (commit 0123abc)"));
  pretended_commit = GGML_COMMIT;
}
#endif

TEST(GgmlLoading, DeclinesALaneThatDoesNotExist) {
  // The lane is read once, so this needs a process that has not loaded the plug-in.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto load = [] {
    set_variable("SAMEBIT_LANE", "abacus");
    ggml_backend_load_all_from_path(GGML_FOLDER);
    std::exit(ggml_backend_load(PLUGIN) != nullptr);
  };
  EXPECT_EXIT(load(), testing::ExitedWithCode(0), "samebit is not used: .*abacus");
}

TEST(GgmlLoading, DeclinesToComeBeforeTheCpusBackEnd) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::exit(ggml_backend_load(PLUGIN) != nullptr), testing::ExitedWithCode(0),
              "CPU back end must be loaded first");
}

TEST_F(Ggml, IsAnAcceleratorWhoseWeightsTheHostCannotSee) {
  EXPECT_EQ(ggml_backend_dev_type(device), GGML_BACKEND_DEVICE_TYPE_ACCEL);
  ggml_backend_buffer_type_t type = ggml_backend_dev_buffer_type(device);
  EXPECT_EQ(ggml_backend_buft_get_device(type), device);
  EXPECT_TRUE(ggml_backend_buft_is_host(type));  // `--fit` counts only such types, while empty.
  weights(random_stored(Format::q4_0, 16, 32, 1));
  EXPECT_FALSE(ggml_backend_buft_is_host(type));
}

}  // namespace
}  // namespace samebit::test
