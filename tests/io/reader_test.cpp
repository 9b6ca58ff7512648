#include <sys/stat.h>

#include "io/files.hpp"

namespace samebit::io::test {
namespace {

using testing::ElementsAre;
using Reader = FileTest;

constexpr std::uint32_t gguf_f32 = 0;
constexpr std::uint32_t gguf_q4_0 = 2;

std::string text(const Blocks& blocks) {
  return {reinterpret_cast<const char*>(blocks.bytes.data()), blocks.bytes.size()};
}

std::string safetensors(const std::string& fields, const std::string& data) {
  return counted(R"({"__metadata__": {"format": "pt"}, "w": {)" + fields + "}}") + data;
}

/// One valid file of each kind.
std::vector<std::string> samples() {
  return {
      npy(npy_dict("<f4", "(2, 1, 3)", true), ramp<float>(6)),
      safetensors(R"("dtype": "F64", "shape": [2, 3], "data_offsets": [0, 48])", ramp<double>(6)),
      gguf({counted("list") + u32(9) + u32(8) + u64(2) + counted("a") + counted("b")},
           {gguf_tensor("f", {8}, gguf_f32, 0), gguf_tensor("q", {32, 1, 2}, gguf_q4_0, 32)},
           ramp<char>(32 + 36))};
}

TEST_F(Reader, UsesAlignedFloatsInPlaceInEitherOrder) {
  const File file = open(npy(npy_dict("<f4", "(2, 3)", true), ramp<float>(6)));
  const Matrix matrix = file.matrix();
  EXPECT_THAT(values(matrix.view), ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_EQ(matrix.view.data, file.matrix().view.data);
  EXPECT_EQ(text(file.blocks().blocks), bytes<float>({0, 2, 4, 1, 3, 5}));
}

TEST_F(Reader, AlignsUnalignedData) {
  for (int shift = 1; shift < 4; ++shift) {
    const Matrix matrix = open(npy(npy_dict("<f4", "(3,)"), ramp<float>(3), shift)).matrix();
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(matrix.view.data) % 4, 0U);
    EXPECT_EQ(matrix.view.rows, 1);
    EXPECT_THAT(values(matrix.view), ElementsAre(0, 1, 2));
  }
}

TEST_F(Reader, SwapsBytesWithoutChangingANaN) {
  const File file = open(npy(npy_dict(">f4", "()"), std::string("\x7f\x80\0\1", 4)));
  EXPECT_EQ(text(file.blocks().blocks), u32(0x7f800001));
}

TEST_F(Reader, AMatrixOutlivesItsFile) {
  const Matrix matrix = open(npy(npy_dict("<f4", "(2,)"), ramp<float>(2))).matrix();
  const StoredMatrix stored = open(samples()[2]).blocks("q");
  EXPECT_THAT(values(matrix.view), ElementsAre(0, 1));
  EXPECT_EQ(text(stored.blocks), ramp<char>(50).substr(32));
}

TEST_F(Reader, NumbersSlicesInRowMajorOrderWhateverTheStorage) {
  const File c_order = open(npy(npy_dict("<i8", "(2, 3, 1, 2)"), ramp<std::int64_t>(12)));
  const File fortran = open(npy(npy_dict("<f4", "(2, 3, 1, 2)", true), ramp<float>(12)));
  EXPECT_EQ(c_order.tensors()[0].slices, 6);
  EXPECT_THAT(values(c_order.matrix("", 4).view), ElementsAre(8, 9));
  EXPECT_THAT(values(fortran.matrix("", 4).view), ElementsAre(3, 9));
  for (const int slice : {-1, 6}) {
    EXPECT_THAT([&] { return fortran.matrix("", slice); },
                Refuses(ErrorCode::invalid_argument, "no slice " + std::to_string(slice)));
  }
}

TEST_F(Reader, ReadsHeadersAsOtherWritersSpellThem) {
  const File file =
      open(npy(R"({"shape":(1L,2L),"fortran_order":False,"descr":"|u1"})", ramp<char>(2)));
  EXPECT_EQ(file.tensors()[0].type, "uint8");
  EXPECT_THAT(values(file.matrix().view), ElementsAre(0, 1));

  const File annotated = open(counted(R"( {"w": {"data_offsets": [0, 2], "note": {"shape": [7]},
      "shape": [2], "dtype": "U8", "more": [null, -1.5]}, "__metadata__": {"shape": "x"}}  )") +
                              ramp<char>(2));
  EXPECT_EQ(annotated.tensors().size(), 1);
  EXPECT_THAT(values(annotated.matrix("w").view), ElementsAre(0, 1));
}

TEST_F(Reader, GivesQuantizedSlicesAsBlocks) {
  const File file = open(samples()[2] + std::string(100, '\0'));
  EXPECT_EQ(file.kind(), "gguf");
  EXPECT_THAT(file.find("q")->shape, ElementsAre(2, 1, 32));
  const Blocks blocks = file.blocks("q", 1).blocks;
  EXPECT_EQ(blocks.format, Format::q4_0);
  EXPECT_EQ(blocks.n, 1);
  EXPECT_EQ(blocks.k, 32);
  EXPECT_EQ(text(blocks), ramp<char>(68).substr(50));
  EXPECT_THAT([&] { return file.matrix("q"); }, Refuses(ErrorCode::invalid_argument, "q4_0"));
}

TEST_F(Reader, RefusesOnlyTheTensorOfAnUnknownType) {
  const File file =
      open(gguf({counted("general.alignment") + u32(4) + u32(256)},
                {gguf_tensor("new", {64}, 999, 256), gguf_tensor("f", {2}, gguf_f32, 0)},
                ramp<float>(2), 256));
  EXPECT_THAT(values(file.matrix("f").view), ElementsAre(0, 1));
  EXPECT_FALSE(file.find("new")->readable);
  EXPECT_THAT([&] { return file.blocks("new"); },
              Refuses(ErrorCode::unsupported, "tensor 'new' has the type 'gguf_type_999'"));
  EXPECT_EQ(file.find("absent"), nullptr);
  EXPECT_THAT([&] { return file.matrix("absent"); },
              Refuses(ErrorCode::invalid_argument, "no tensor 'absent'"));
}

TEST_F(Reader, ReadsAnEmptyTensorOfHugeExtentAtOnce) {
  const Matrix matrix = open(npy(npy_dict("<f8", "(1000000000000000, 0)"), "")).matrix();
  EXPECT_EQ(matrix.view.rows, 1000000000000000);
  EXPECT_EQ(matrix.view.cols, 0);
}

TEST_F(Reader, TakesNoHeaderLengthForAnotherKindOfFile) {
  // These lengths start as JSON, a pickle and a gzip file do.
  for (const std::size_t size : {0x227b, 0x280, 0x088b1f}) {
    EXPECT_EQ(open(counted("{}" + std::string(size - 2, ' '))).kind(), "safetensors");
  }
}

TEST_F(Reader, OpensAMergedGgufAloneAndRefusesAbsurdParts) {
  const auto part = [](std::uint64_t number, std::uint64_t count) {
    return gguf({counted("split.no") + u32(10) + u64(number),
                 counted("split.count") + u32(10) + u64(count)},
                {gguf_tensor("w", {1}, gguf_f32, 0)}, u32(0));
  };
  for (const int count : {0, 1}) EXPECT_EQ(open(part(0, count)).tensors().size(), 1);
  expect_damaged(part(2, 2), "split.no is not below split.count");
  expect_damaged(part(0, 1'000'000), "must end in -00001-of-1000000.gguf");
  expect_damaged(gguf({counted("split.count") + u32(8) + counted("2")}, {}, ""),
                 "must be a uint16");
}

TEST_F(Reader, RefusesWhatIsNoTensorFile) {
  expect_damaged("", "empty");
  expect_damaged("1,2,3\n4,5,6\n", "not a .npy, safetensors or GGUF file");
  expect_damaged("PK\3\4 and so on", "zip archive");
  expect_damaged("version https://git-lfs.github.com/spec/v1\n", "Git LFS");
#ifdef _WIN32
  const std::string device = "NUL";
#else
  const std::string device = path("pipe");
  ASSERT_EQ(mkfifo(device.c_str(), 0600), 0);
#endif
  EXPECT_THAT([&] { return File(device); }, Refuses(ErrorCode::io, "pipe or device"));
  EXPECT_THAT([&] { return File(path("")); }, Refuses(ErrorCode::io, "directory"));
  EXPECT_THAT([&] { return File(path("absent")); },
              Refuses(ErrorCode::io, path("absent") + ": cannot open: No such file"));
}

TEST_F(Reader, NamesWhatIsWrongWithAHeader) {
  expect_damaged(npy(npy_dict("<f4", "(-1,)"), ""), "expected a size");
  expect_damaged(npy("{'descr': '<f4', 'shape': ()}", u32(0)), "lacks");
  expect_damaged(npy("{'descr': [('a', '<f4')]}", ""), "named fields");
  expect_damaged(counted("{\"w\": "), "not valid JSON");
  expect_damaged(counted("{\"w\": " + std::string(100000, '[') + std::string(100000, ']') + "}"),
                 "no valid dtype");
  for (const std::string shape : {"[-1]", "[1.0]", "[[1]]", "[{}]", "1", R"({"n": 1})"}) {
    expect_damaged(
        safetensors(R"("dtype": "F32", "data_offsets": [0, 4], "shape": )" + shape, u32(0)),
        "no valid shape");
  }
  const std::string entry = R"("w": {"dtype": "F32", "shape": [], "data_offsets": [0, 4]})";
  expect_damaged(counted("{" + entry + "," + entry + "}") + u32(0), "two tensors are called 'w'");
  expect_damaged(safetensors(R"("dtype": "F32", "shape": [1], "data_offsets": [4, 0])", ""),
                 "no valid data_offsets");
  expect_damaged(safetensors(R"("dtype": "F32", "shape": [2], "data_offsets": [0, 4])", u64(0)),
                 "has 4 bytes, but its type and shape need 8");
  expect_damaged("GGUF" + u32(1), "version 1");
  expect_damaged(gguf({counted("general.alignment") + u32(4) + u32(0)}, {}, ""), "alignment");
  expect_damaged(gguf({}, {gguf_tensor("w", {16}, gguf_q4_0, 0)}, ramp<char>(144)),
                 "whole number of q4_0 blocks");
  const std::string tensor = gguf_tensor("w", {1}, gguf_f32, 0);
  expect_damaged(gguf({}, {tensor, tensor}, u32(0)), "two tensors are called 'w'");

  std::string nested = counted("deep") + u32(9);
  for (int i = 0; i < 100000; ++i) nested += u32(9) + u64(1);
  expect_damaged(gguf({nested}, {}, ""), "nests arrays");
}

TEST_F(Reader, RefusesAbsurdSizesWithoutAllocatingThem) {
  constexpr std::uint64_t huge = std::uint64_t{1} << 62;
  expect_damaged(npy(npy_dict("<f4", "(1000000, 1000000)"), ""), "cut off");
  expect_damaged(npy(npy_dict("<f4", "(4294967296, 4294967296)"), ""), "impossible size");
  expect_damaged(u64(huge >> 8) + "{}", "cut off");
  expect_damaged("GGUF" + u32(3) + u64(huge) + u64(0), "cut off");
  expect_damaged("GGUF" + u32(3) + u64(0) + u64(huge), "cut off");
  expect_damaged(gguf({counted("list") + u32(9) + u32(4) + u64(huge)}, {}, ""), "cut off");
  expect_damaged(gguf({}, {gguf_tensor("w", {huge, 4}, gguf_f32, 0)}, ""), "impossible size");
  expect_damaged(gguf({}, {gguf_tensor("w", {1}, gguf_f32, -std::uint64_t{32})}, u32(0)),
                 "cut off");
}

TEST_F(Reader, RefusesAFileCutAtAnyByte) {
  for (const std::string& sample : samples()) {
    EXPECT_FALSE(open(sample).tensors().empty());
    for (std::size_t size = 9; size < sample.size(); ++size) {
      expect_damaged(sample.substr(0, size), "cut off");
    }
  }
}

TEST_F(Reader, RefusesOrStaysInsideAFileWithAnyByteChanged) {
  for (const std::string& sample : samples()) {
    int refused = 0;
    for (std::size_t at = 0; at < sample.size(); ++at) {
      for (const char byte : {'\0', '\1', '9', '\x80', '\xff'}) {
        std::string changed = sample;
        changed[at] = byte;
        try {
          const File file = open(changed);
          for (const TensorInfo& info : file.tensors()) {
            // The copy touches every byte.
            const std::string last = text(file.blocks(info.name, info.slices - 1).blocks);
            EXPECT_LE(last.size(), 4 * sample.size());
          }
        } catch (const Error&) {
          ++refused;
        }
      }
    }
    EXPECT_GT(refused, 100);
  }
}

}  // namespace
}  // namespace samebit::io::test
