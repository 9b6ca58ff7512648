// Compiles SOURCE, the very text that the library embeds, as C++, and defines ENTRIES.
#include "metal/shaders/library.hpp"

#include "emulator/emulator.hpp"
#include "metal/shaders/sdk/machine.hpp"

namespace {

msl::Entries& entries() {
  static msl::Entries all;
  return all;
}

template <class T>
T& touched(std::uint64_t address, bool writes) {
  T* const place = reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
  msl::touch(place, sizeof(T), writes);
  return *place;
}

}  // namespace

#define SAMEBIT_READ(T, address) touched<const T>(address, false)
#define SAMEBIT_WRITTEN(T, address) touched<T>(address, true)
#define SAMEBIT_SHARED(Type, name)                                   \
  static_assert(sizeof(Type) <= 32768, "Apple's GPUs have no more"); \
  auto& name = emulator::shared<Type>()  // NOLINT(bugprone-macro-parentheses)
#define SAMEBIT_KERNEL(name, Type)                                                             \
  void name(const kernels::Type& arguments, uint group, ushort warp, ushort lane);             \
  const auto listed_##name =                                                                   \
      entries().emplace(#name, [](const std::byte* bytes, uint group, uint worker) {           \
        name(*reinterpret_cast<const kernels::Type*>(bytes), group, worker / 32, worker % 32); \
      });                                                                                      \
  void name(const kernels::Type& arguments, uint group, ushort warp, ushort lane)

// check_source.py checks the address spaces. Here there is only one.
#define device
#define constant
#define threadgroup
#define thread
#define __METAL_VERSION__ 400  // NOLINT(bugprone-reserved-identifier)
// Inlining everything would take the compiler minutes.
#define always_inline unused

#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>

// The emulated CUDA kernels define functions of the same names.
namespace {
#include SOURCE
}  // namespace

const msl::Entries& msl::ENTRIES() { return entries(); }
