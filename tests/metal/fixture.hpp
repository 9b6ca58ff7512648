// The tests play a program that uses Metal itself, through a copy of metal-cpp of its own.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <Metal/Metal.hpp>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "metal/stand_in.hpp"
#include "ops/cast/cast.hpp"
#include "samebit/samebit.hpp"

namespace samebit::test::metal {

/// Each test starts on a sound Mac, and must leave no object that it did not find.
class MetalTest : public testing::Test {
 protected:
  MetalTest();
  ~MetalTest() override;

  /// Releases `object` after the test. The thread has no autorelease pool, as a caller's may not.
  template <class T>
  T* keep(T* object) {
    if (object) kept_.push_back(object);
    return object;
  }

  MTL::Device* gpu(std::size_t index = 0);
  /// Of `count` floats: `first`, and then each greater by one.
  MTL::Buffer* ramp(std::size_t count, float first = 0);

  /// What the stand-in has done since the test began, or since `recount`.
  [[nodiscard]] int counted(int Counts::*what) const { return counts().*what - before_.*what; }
  void recount() { before_ = counts(); }

  /// Whether the test's runtime outlives it, and so may keep what it has pooled.
  bool may_keep_objects = false;

 private:
  std::vector<NS::Object*> kept_;
  Counts before_ = counts();
};

float* floats_of(MTL::Buffer* buffer);

/// A copy of `count` floats between two GPU addresses, by a kernel.
Cast cast_between(const void* from, void* to, Index count);

/// The message of the Error that `call` throws, which must have `code`.
std::string message_of(ErrorCode code, const std::function<void()>& call);

/// The selectors that metal-cpp's implementation registered, before the library named any.
const std::vector<std::string>& selectors_of_metal_cpp();

}  // namespace samebit::test::metal
