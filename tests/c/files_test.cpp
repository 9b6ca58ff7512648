#include "io/files.hpp"
#include "c/fixture.hpp"
#include "samebit/io.h"

namespace samebit::c_test {
namespace {

using CFiles = io::test::FileTest;

TEST_F(CFiles, AWrittenArrayIsReadBackAndOutlivesItsFile) {
  const Floats written(6, 4);
  const std::int64_t shape[] = {2, 3, 4};
  ASSERT_OK(samebit_write_npy(path("x.npy").c_str(), &written.c, shape, 3));
  samebit_file* file = nullptr;
  ASSERT_OK(samebit_file_open(path("x.npy").c_str(), &file));
  EXPECT_STREQ(samebit_file_kind(file), "npy");
  EXPECT_EQ(samebit_file_tensor_count(file), 1);

  samebit_file_tensor_info info = made(samebit_file_tensor_info_init);
  ASSERT_OK(samebit_file_tensor_at(file, 0, &info));
  EXPECT_EQ(std::vector(info.shape, info.shape + info.rank), (std::vector<std::int64_t>{2, 3, 4}));
  EXPECT_EQ(std::tie(info.slices, info.rows, info.cols, info.nbytes), std::tuple(2, 3, 4, 96U));

  samebit_view view = made(samebit_view_init);
  void* owner = nullptr;
  EXPECT_TRUE(refused(samebit_file_matrix(file, 1, 0, &view, &owner), "there are 1 tensors"));
  EXPECT_TRUE(refused(samebit_file_matrix(file, 0, 2, &view, &owner), "no slice 2"));
  EXPECT_TRUE(refused(samebit_file_matrix(file, 0, 1, &view, nullptr), "owner is null"));
  EXPECT_EQ(view.data, nullptr);
  ASSERT_OK(samebit_file_matrix(file, 0, 1, &view, &owner));
  samebit_file_free(file);
  view = samebit_transposed(view);
  ASSERT_OK(samebit_write_npy(path("y.npy").c_str(), &view, nullptr, SAMEBIT_NO_LIST));
  samebit_file_release(owner);
  EXPECT_EQ(io::test::values(io::File(path("y.npy")).matrix().view.t()),
            std::vector(written.values.begin() + 12, written.values.end()));
}

TEST_F(CFiles, AFolderOfShardsOpensAsOneModel) {
  for (const char name : {'a', 'b'}) {
    const std::string key = {'"', name, '"'};
    std::ofstream(path(name + std::string(".safetensors")), std::ios::binary)
        << io::test::counted("{" + key +
                             R"(: {"dtype": "U8", "shape": [], "data_offsets": [0, 1]}})")
        << name;
  }
  samebit_file* file = nullptr;
  EXPECT_TRUE(failed(samebit_file_open(path("").c_str(), &file), SAMEBIT_ERROR_IO, "2 models"));
  std::ofstream(path("model.safetensors.index.json"))
      << R"({"weight_map": {"b": "b.safetensors", "a": "a.safetensors"}})";
  ASSERT_OK(samebit_file_open(path("").c_str(), &file));
  EXPECT_STREQ(samebit_file_kind(file), "safetensors");
  EXPECT_EQ(samebit_file_tensor_count(file), 2);

  std::size_t index = 0;
  samebit_view view = made(samebit_view_init);
  void* owner = nullptr;
  ASSERT_OK(samebit_file_find(file, "b", &index));
  ASSERT_OK(samebit_file_matrix(file, index, 0, &view, &owner));
  samebit_file_free(file);
  EXPECT_EQ(*static_cast<const float*>(view.data), 'b');
  EXPECT_TRUE(
      failed(samebit_write_npy(path("a.safetensors").c_str(), &view, nullptr, SAMEBIT_NO_LIST),
             SAMEBIT_ERROR_IO, "will not write over a safetensors file"));
  samebit_file_release(owner);
}

TEST_F(CFiles, WeightsBorrowATensorFoundByName) {
  const std::string block = std::string("\0\x40", 2) + std::string(32, '\3');  // 2 times 3.
  std::ofstream(path("model"), std::ios::binary) << io::test::gguf(
      {}, {io::test::gguf_tensor("odd", {1}, 999, 64), io::test::gguf_tensor("w", {32, 1}, 8, 0)},
      block + std::string(64, '\0'));
  samebit_file* file = nullptr;
  EXPECT_TRUE(failed(samebit_file_open(path("absent").c_str(), &file), SAMEBIT_ERROR_IO, "absent"));
  ASSERT_OK(samebit_file_open(path("model").c_str(), &file));
  std::size_t index = 0;
  EXPECT_TRUE(refused(samebit_file_find(file, "v", &index), "model: there is no tensor 'v'"));
  ASSERT_OK(samebit_file_find(file, "w", &index));

  samebit_file_tensor_info info = made(samebit_file_tensor_info_init);
  ASSERT_OK(samebit_file_tensor_at(file, 0, &info));
  EXPECT_EQ(std::string(info.name, info.name_size), "odd");
  EXPECT_EQ(std::tie(info.format, info.readable), std::tuple(-1, 0));
  ASSERT_OK(samebit_file_tensor_at(file, index, &info));
  EXPECT_STREQ(info.type, "q8_0");
  EXPECT_EQ(std::tie(info.format, info.readable), std::tuple(+SAMEBIT_FORMAT_Q8_0, 1));

  samebit_blocks blocks = made(samebit_blocks_init);
  void* owner = nullptr;
  samebit_runtime* runtime = nullptr;
  samebit_weights* weights = nullptr;
  ASSERT_OK(samebit_file_blocks(file, index, 0, &blocks, &owner));
  samebit_file_free(file);
  ASSERT_OK(samebit_runtime_open(nullptr, &runtime));
  ASSERT_OK(samebit_borrow_blocks(runtime, &blocks, samebit_file_release, owner, &weights));
  const Floats out(1, 32);
  ASSERT_OK(samebit_dequantize(runtime, weights, &out.c, nullptr, SAMEBIT_NO_LIST, nullptr));
  EXPECT_EQ(out.values, std::vector<float>(32, 6));
  samebit_weights_free(weights);
  samebit_runtime_free(runtime);
}

TEST_F(CFiles, MetadataOutlivesItsFileAndARefusalWritesNothing) {
  using io::test::counted, io::test::u32, io::test::u64;
  std::ofstream(path("model"), std::ios::binary)
      << io::test::gguf({counted("words") + u32(9) + u32(8) + u64(1) + counted("one")}, {}, "");
  samebit_file* file = nullptr;
  const char* text = nullptr;
  samebit_value* words = nullptr;
  ASSERT_OK(samebit_file_open(path("model").c_str(), &file));
  EXPECT_TRUE(refused(samebit_file_key_at(file, 1, &text), "there are 1 keys"));
  EXPECT_TRUE(refused(samebit_file_value(file, "word", &words), "no metadata key 'word'"));
  EXPECT_TRUE(refused(samebit_file_value(file, nullptr, &words), "key is null"));
  EXPECT_EQ(words, nullptr);
  ASSERT_OK(samebit_file_value(file, "words", &words));
  samebit_file_free(file);

  samebit_value* word = nullptr;
  EXPECT_TRUE(refused(samebit_value_at(words, 1, &word), "no item 1"));
  ASSERT_OK(samebit_value_at(words, 0, &word));
  samebit_value_free(words);
  std::size_t size = 9;
  EXPECT_TRUE(refused(samebit_value_size(word, &size), "not an array"));
  EXPECT_TRUE(refused(samebit_value_text(nullptr, &text, &size), "value is null"));
  EXPECT_TRUE(refused(samebit_value_text(word, nullptr, &size), "text is null"));
  EXPECT_TRUE(refused(samebit_value_text(word, &text, nullptr), "size is null"));
  EXPECT_EQ(size, 9);
  EXPECT_EQ(text, nullptr);
  ASSERT_OK(samebit_value_text(word, &text, &size));
  EXPECT_EQ(std::string(text, size), "one");
  samebit_value_free(word);
  samebit_value_free(nullptr);
  EXPECT_STREQ(samebit_value_type(nullptr), "");
}

}  // namespace
}  // namespace samebit::c_test
