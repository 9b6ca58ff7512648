// What the gguf package cannot write, and the errors. tests/gguf has the files that it does write.
#include <thread>

#include "io/files.hpp"

namespace samebit::io::test {
namespace {

using GgufMetadata = FileTest;

std::string metadata_entry(const std::string& key, std::uint32_t type, const std::string& value) {
  return counted(key) + u32(type) + value;
}

std::string with_some_metadata() {
  return gguf({metadata_entry("count", 4, u32(7)), metadata_entry("minus", 5, u32(-1)),
               metadata_entry("huge", 10, u64(-1)), metadata_entry("half", 6, u32(0x3F000000)),
               metadata_entry("none", 9, u32(8) + u64(0)),
               metadata_entry("words", 9, u32(8) + u64(2) + counted("a") + counted("bc"))},
              {}, "");
}

auto RefusesToRead(const std::string& text) { return Refuses(ErrorCode::invalid_argument, text); }

TEST_F(GgufMetadata, ConvertsOnlyWhatKeepsItsMeaning) {
  const File file = open(with_some_metadata());
  EXPECT_EQ(file.value("count").integer(), 7);
  EXPECT_EQ(file.value("minus").number(), -1);
  EXPECT_EQ(file.value("huge").number(), 0x1p64);
  EXPECT_THAT([&] { return file.value("minus").unsigned_integer(); },
              RefusesToRead(path("0") + ": metadata 'minus' is -1, which is out of range"));
  EXPECT_THAT([&] { return file.value("huge").integer(); },
              RefusesToRead("is 18446744073709551615, which is out of range for int64"));
  EXPECT_THAT([&] { return file.value("half").integer(); },
              RefusesToRead("'half' has the type f32, so it is not an integer"));
  EXPECT_THAT([&] { return file.value("count").boolean(); }, RefusesToRead("not a bool"));
  EXPECT_THAT([&] { return file.value("words").text(); }, RefusesToRead("not a string"));
  EXPECT_THAT([&] { return file.value("count").size(); }, RefusesToRead("not an array"));
  EXPECT_THAT([&] { return file.value("count").at(0); }, RefusesToRead("not an array"));
  EXPECT_THAT([&] { return file.value("words").at(0).number(); },
              RefusesToRead("an item of metadata 'words' has the type string"));
}

TEST_F(GgufMetadata, NamesAMissingKeyOrItem) {
  const File file = open(with_some_metadata());
  EXPECT_TRUE(file.has("none"));
  EXPECT_FALSE(file.has("non"));
  EXPECT_THAT([&] { return file.value("non"); },
              RefusesToRead(path("0") + ": there is no metadata key 'non'"));
  EXPECT_EQ(file.value("none").size(), 0);
  EXPECT_THAT([&] { return file.value("none").at(0); }, RefusesToRead("no item 0: it has 0"));
  EXPECT_THAT([&] { return file.value("words").at(2); }, RefusesToRead("no item 2: it has 2"));

  const File array = open(npy(npy_dict("<f4", "()"), u32(0)));
  EXPECT_TRUE(array.keys().empty());
  EXPECT_FALSE(array.has("count"));
  EXPECT_THAT([&] { return array.value("count"); }, RefusesToRead("only from GGUF files"));
}

TEST_F(GgufMetadata, AValueOutlivesItsFileAndServesManyThreads) {
  const Value words = open(with_some_metadata()).value("words");
  const File file = open(with_some_metadata());
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      EXPECT_EQ(words.at(1).text(), "bc");
      EXPECT_EQ(file.value("words").at(0).text(), "a");
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(GgufMetadata, RefusesOnlyTheKeyThatIsRepeated) {
  const File file = open(gguf({metadata_entry("a", 4, u32(1)), metadata_entry("b", 4, u32(2)),
                               metadata_entry("a", 4, u32(3))},
                              {}, ""));
  EXPECT_EQ(file.keys().size(), 2);
  EXPECT_EQ(file.value("b").integer(), 2);
  EXPECT_THAT([&] { return file.value("a"); }, Refuses(ErrorCode::io, "'a' more than once"));
}

TEST_F(GgufMetadata, BeyondItsLimitsLeavesTheTensorsReadable) {
  const auto expect_refused = [&](const std::vector<std::string>& entries, const char* reason) {
    const File file = open(gguf(entries, {gguf_tensor("w", {2}, 0, 0)}, ramp<float>(2)));
    EXPECT_THAT([&] { return file.keys(); }, Refuses(ErrorCode::io, reason));
    EXPECT_EQ(values(file.matrix("w").view), (std::vector<float>{0, 1}));
  };
  expect_refused({metadata_entry(std::string(65'536, 'k'), 0, "x")}, "key has 65536 bytes");
  expect_refused(std::vector(1'000'001, metadata_entry("", 0, "x")), "has 1000001 keys");
}

}  // namespace
}  // namespace samebit::io::test
