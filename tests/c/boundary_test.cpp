// Struct headers, null pointers, messages and names.
#include <thread>

#include "c/fixture.hpp"

namespace samebit::c_test {
namespace {

/// A struct as a later version might have it.
template <class T>
struct Newer {
  T known;
  std::int64_t added;
};

TEST_F(C, AStructThatWasNotInitializedIsRefused) {
  for (const int fill : {0, 0x08, 0xff}) {
    std::memset(&b.c.header, fill, sizeof b.c.header);
    EXPECT_TRUE(refused(samebit_matmul(runtime, &a.c, &b.c, &d.c, nullptr, nullptr),
                        "b was not initialized: call samebit_view_init"));
  }
  b.c.header = made(samebit_epilogue_init).header;
  samebit_epilogue epilogue = made(samebit_epilogue_init);
  epilogue.gate = &b.c;
  std::vector<samebit_projection> list(2, made(samebit_projection_init));
  list[0].weights = list[1].weights = weights;
  list[0].y = list[1].y = &d.c;
  list[1].epilogue = &epilogue;
  EXPECT_TRUE(refused(samebit_linear_group(runtime, &a.c, list.data(), 2, nullptr),
                      "projections[1].epilogue.gate was not initialized"));
  list[1] = {};
  EXPECT_TRUE(refused(samebit_linear_group(runtime, &a.c, list.data(), 2, nullptr),
                      "projections[1] was not initialized"));
  samebit_lane_info info = {};
  samebit_lane_info_init(&info, 3);
  EXPECT_TRUE(refused(samebit_lane_at(0, &info), "info was not initialized"));
  EXPECT_EQ(d.values, expected.values);
}

TEST_F(C, FieldsThatAnOlderStructLacksTakeTheirDefaults) {
  samebit_view older;
  std::memset(&older, 0xff, sizeof older);
  samebit_view_init(&older, offsetof(samebit_view, col_stride));
  older.data = a.values.data();
  older.rows = m;
  older.cols = older.row_stride = k;
  ASSERT_OK(samebit_matmul(runtime, &older, &b.c, &d.c, nullptr, nullptr));
  reference.matmul(a.cpp, b.cpp, expected.cpp);
  EXPECT_EQ(d.values, expected.values);
  EXPECT_EQ(older.col_stride, -1);

  samebit_lane_info info = {{}, "", "untouched", 0, 0, ""};
  samebit_lane_info_init(&info, offsetof(samebit_lane_info, device));
  ASSERT_OK(samebit_lane_at(0, &info));
  EXPECT_STREQ(info.name, "portable");
  EXPECT_STREQ(info.device, "untouched");
}

TEST_F(C, ANewerArrayWorksUntilANewFieldIsSet) {
  const Floats second(m, n);
  Newer<samebit_product> group[2];
  std::memset(group, 0xff, sizeof group);
  for (auto& member : group) {
    samebit_product_init(&member.known, sizeof member);
    member.known = {member.known.header, &a.c, &b.c, &member == group ? &d.c : &second.c, nullptr};
  }
  ASSERT_OK(samebit_matmul_group(runtime, &group[0].known, 2, nullptr));
  reference.matmul(a.cpp, b.cpp, expected.cpp);
  EXPECT_EQ(d.values, expected.values);
  EXPECT_EQ(second.values, expected.values);

  group[1].added = 1;
  EXPECT_TRUE(failed(samebit_matmul_group(runtime, &group[0].known, 2, nullptr),
                     SAMEBIT_ERROR_UNSUPPORTED, "group[1] sets a field"));
  group[1].known.header = made(samebit_product_init).header;
  EXPECT_TRUE(refused(samebit_matmul_group(runtime, &group[0].known, 2, nullptr),
                      "group[1] was initialized with size"));
}

TEST_F(C, NullPointersAreRefusedByName) {
  EXPECT_TRUE(refused(samebit_matmul(nullptr, &a.c, &b.c, &d.c, nullptr, nullptr), "runtime is"));
  EXPECT_TRUE(refused(samebit_matmul(runtime, &a.c, &b.c, nullptr, nullptr, nullptr), "d is null"));
  EXPECT_TRUE(refused(samebit_linear(runtime, &a.c, nullptr, &d.c, nullptr, nullptr), "weights"));
  EXPECT_TRUE(refused(samebit_pack(runtime, &w.c, 0, nullptr, nullptr), "weights is null"));
  EXPECT_TRUE(refused(samebit_read_rows(runtime, weights, 0, nullptr, 8, nullptr), "bytes is"));
  EXPECT_TRUE(refused(samebit_runtime_open(nullptr, nullptr), "runtime is null"));
  EXPECT_TRUE(refused(samebit_matmul_group(runtime, nullptr, 1, nullptr), "group[0] is null"));
  EXPECT_TRUE(refused(samebit_matmul_group(runtime, nullptr, SIZE_MAX, nullptr), "overflows"));
  EXPECT_EQ(samebit_matmul_group(runtime, nullptr, 0, nullptr), SAMEBIT_OK);
  EXPECT_STREQ(samebit_runtime_lane(nullptr), "");
  EXPECT_EQ(samebit_weights_format(nullptr), SAMEBIT_FORMAT_NONE);
  samebit_view_init(nullptr, sizeof(samebit_view));
  samebit_runtime_free(nullptr);
  samebit_weights_free(nullptr);
}

TEST_F(C, ValuesThatAreNoConstantAreRefused) {
  samebit_epilogue epilogue = made(samebit_epilogue_init);
  samebit_call_options options = made(samebit_call_options_init);
  const auto run = [&] { return samebit_matmul(runtime, &a.c, &b.c, &d.c, &epilogue, &options); };
  options.math = 77;
  EXPECT_TRUE(refused(run(), "math 77"));
  epilogue.activation = -78;
  EXPECT_TRUE(refused(run(), "activation -78"));
  a.c.dtype = 79;
  EXPECT_TRUE(refused(run(), "dtype 79"));
  EXPECT_TRUE(refused(samebit_pack(runtime, &w.c, 80, nullptr, &weights), "80"));
}

TEST(CMessage, BelongsToItsThread) {
  samebit_format format = SAMEBIT_FORMAT_I8;
  EXPECT_TRUE(refused(samebit_parse_format("first", &format), "'first'"));
  std::thread([&] {
    EXPECT_STREQ(samebit_error_message(), "");
    EXPECT_TRUE(refused(samebit_parse_format(nullptr, &format), "text is null"));
  }).join();
  EXPECT_EQ(format, SAMEBIT_FORMAT_I8);
  EXPECT_EQ(samebit_format_name(99), nullptr);
  EXPECT_NE(std::strstr(samebit_error_message(), "'first'"), nullptr);
}

TEST(CMessage, KeepsBothEndsAndWholeCharactersIfTooLong) {
  std::string text = "a";
  for (int i = 0; i < 2000; ++i) text += "é";
  samebit_set_error_message((text + "z").c_str());
  const std::string message = samebit_error_message();
  EXPECT_TRUE(message.starts_with("aé") && message.ends_with("éz"));
  EXPECT_NE(message.find("é...é"), std::string::npos);
}

TEST(CNames, AreThoseOfTheConstants) {
  const auto list = [](const char* (*name_of)(std::int32_t), auto parse) {
    std::string all;
    for (std::int32_t value = 0, parsed = -1; name_of(value); ++value) {
      EXPECT_EQ(parse(name_of(value), &parsed), SAMEBIT_OK);
      EXPECT_EQ(parsed, value);
      all.append(name_of(value)).append(" ");
    }
    return all;
  };
  EXPECT_EQ(list(samebit_dtype_name, samebit_parse_dtype), "f32 f16 bf16 ");
  EXPECT_EQ(list(samebit_math_name, samebit_parse_math), "exact fast ");
  EXPECT_EQ(list(samebit_activation_name, samebit_parse_activation),
            "none relu gelu gelu_tanh silu ");
  std::string names;
  for (const Format format : formats()) {
    names.append(name(format)).append(" ");
    EXPECT_EQ(samebit_can_pack_floats(static_cast<samebit_format>(format)) != 0,
              can_pack_floats(format));
  }
  EXPECT_EQ(list(samebit_format_name, samebit_parse_format), names);
  EXPECT_EQ(list(samebit_pairing_name, samebit_parse_pairing), "halves neighbours ");
  EXPECT_EQ(list(samebit_function_name, samebit_parse_function),
            "none relu gelu gelu_tanh silu exp log tanh sigmoid sin cos pow ");
  EXPECT_EQ(samebit_version(), version());
  EXPECT_FALSE(samebit_can_pack_floats(99));
}

TEST(CRuntime, OpensEachListedLaneAndDevice) {
  std::size_t count = 0;
  ASSERT_OK(samebit_device_count(&count));
  EXPECT_EQ(count, devices().size());
  samebit_device_info device = made(samebit_device_info_init);
  ASSERT_OK(samebit_device_at(0, &device));
  EXPECT_STREQ(device.name, "cpu");
  EXPECT_EQ(device.description, devices()[0].description);
  EXPECT_TRUE(refused(samebit_device_at(count, &device), "index is"));

  ASSERT_OK(samebit_lane_count(&count));
  ASSERT_EQ(count, lanes().size());
  samebit_lane_info lane = made(samebit_lane_info_init);
  samebit_runtime_options options = made(samebit_runtime_options_init);
  options.device = lane.device;
  options.lane = lane.name;
  options.threads = 5;
  options.math = SAMEBIT_MATH_FAST;
  for (std::size_t i = 0; i < count; ++i) {
    ASSERT_OK(samebit_lane_at(i, &lane));
    samebit_runtime* runtime = nullptr;
    const samebit_status status = samebit_runtime_open(&options, &runtime);
    if (!lane.available) {
      EXPECT_TRUE(failed(status, SAMEBIT_ERROR_UNAVAILABLE, lane.reason));
      continue;
    }
    EXPECT_EQ(samebit_runtime_lane(runtime), lanes()[i].name);
    EXPECT_EQ(lane.exact, lanes()[i].exact);
    EXPECT_TRUE(std::string(samebit_runtime_device(runtime)).starts_with(lane.device));
    EXPECT_EQ(samebit_runtime_threads(runtime), 5);
    EXPECT_EQ(samebit_runtime_math(runtime), SAMEBIT_MATH_FAST);
    samebit_runtime_free(runtime);
  }
}

}  // namespace
}  // namespace samebit::c_test
