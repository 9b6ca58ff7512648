#define NS_PRIVATE_IMPLEMENTATION
#define MTL_PRIVATE_IMPLEMENTATION
#include "metal/fixture.hpp"

#include <numeric>

namespace samebit::test::metal {

namespace {

const std::vector<std::string> kSelectors = registered_selectors();

Matrices row_at(const void* address, Index count) {
  Matrices row = {};
  row.first = {static_cast<std::byte*>(const_cast<void*>(address)), 0, sizeof(float), DType::f32};
  row.high = count * Index{sizeof(float)};
  row.used = true;
  return row;
}

}  // namespace

MetalTest::MetalTest() { mac() = {}; }

MetalTest::~MetalTest() {
  mac() = {};
  for (NS::Object* object : kept_) object->release();
  if (!may_keep_objects) EXPECT_THAT(live_objects(), testing::IsEmpty());
}

MTL::Device* MetalTest::gpu(std::size_t index) {
  return keep(MTL::CopyAllDevices())->object<MTL::Device>(index);
}

MTL::Buffer* MetalTest::ramp(std::size_t count, float first) {
  auto* buffer = keep(gpu()->newBuffer(count * sizeof(float), MTL::ResourceStorageModeShared));
  std::iota(floats_of(buffer), floats_of(buffer) + count, first);
  return buffer;
}

float* floats_of(MTL::Buffer* buffer) { return static_cast<float*>(buffer->contents()); }

Cast cast_between(const void* from, void* to, Index count) {
  return {1, count, kNoBatch, row_at(from, count), row_at(to, count), "to"};
}

std::string message_of(ErrorCode code, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

const std::vector<std::string>& selectors_of_metal_cpp() { return kSelectors; }

}  // namespace samebit::test::metal
