// Small tensor files, built byte by byte so that tests can damage any field.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "core/support/system.hpp"
#include "samebit/io.hpp"

namespace samebit::io::test {

template <class T>
std::string bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string u32(std::uint32_t value) { return bytes<std::uint32_t>({value}); }
inline std::string u64(std::uint64_t value) { return bytes<std::uint64_t>({value}); }
inline std::string counted(const std::string& text) { return u64(text.size()) + text; }

/// 0, 1, 2 and so on.
template <class T>
std::string ramp(int count) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<T>(i);
  return bytes(values);
}

/// The data starts at byte 128 + `shift`.
inline std::string npy(std::string dict, const std::string& data, int shift = 0) {
  dict.resize(118 + shift, ' ');
  return std::string("\x93NUMPY\1\0", 8) + u32(dict.size()).substr(0, 2) + dict + data;
}

inline std::string npy_dict(const std::string& descr, const std::string& shape,
                            bool fortran = false) {
  return "{'descr': '" + descr + "', 'fortran_order': " + (fortran ? "True" : "False") +
         ", 'shape': " + shape + ", }";
}

/// `sizes` has the innermost axis first, as the file does.
inline std::string gguf_tensor(const std::string& name, const std::vector<std::uint64_t>& sizes,
                               std::uint32_t type, std::uint64_t offset) {
  return counted(name) + u32(sizes.size()) + bytes(sizes) + u32(type) + u64(offset);
}

inline std::string gguf(const std::vector<std::string>& metadata,
                        const std::vector<std::string>& tensors, const std::string& data,
                        std::size_t alignment = 32) {
  std::string file = "GGUF" + u32(3) + u64(tensors.size()) + u64(metadata.size());
  for (const std::string& entry : metadata) file += entry;
  for (const std::string& tensor : tensors) file += tensor;
  file.resize((file.size() + alignment - 1) / alignment * alignment);
  return file + data;
}

/// The elements of an f32 view, row by row.
inline std::vector<float> values(const ConstView& view) {
  EXPECT_EQ(view.dtype, DType::f32);
  std::vector<float> result;
  for (std::int64_t i = 0; i < view.rows; ++i) {
    for (std::int64_t j = 0; j < view.cols; ++j) {
      result.push_back(
          static_cast<const float*>(view.data)[i * view.row_stride + j * view.col_stride]);
    }
  }
  return result;
}

/// Matches a function that throws Error with this code, and with `text` in its message.
inline auto Refuses(ErrorCode code, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(text))));
}

/// Gives each test a directory of its own.
class FileTest : public testing::Test {
 protected:
  ~FileTest() override { std::filesystem::remove_all(directory_); }

  [[nodiscard]] std::string path(const std::string& name) const {
    return platform::to_text(directory_) + "/" + name;
  }

  /// Each file has a new name, since earlier ones may still be mapped.
  File open(const std::string& contents) {
    const std::string name = path(std::to_string(files_++));
    std::ofstream(name, std::ios::binary) << contents;
    return File(name);
  }

  void expect_damaged(const std::string& contents, const std::string& reason) {
    EXPECT_THAT([&] { open(contents); }, Refuses(ErrorCode::io, reason));
  }

 private:
  std::filesystem::path directory_ = samebit::test::fresh_folder();
  int files_ = 0;
};

}  // namespace samebit::io::test
