#include "platform/features.hpp"

#if defined(__APPLE__)
#include <sys/sysctl.h>

#include <array>
#else
#include <sys/auxv.h>
#endif

namespace samebit::platform {

#if defined(__APPLE__)

namespace {

/// A system that does not know the name leaves the value at 0.
bool has(const char* name) {
  int value = 0;
  std::size_t size = sizeof value;
  sysctlbyname(name, &value, &size, nullptr, 0);
  return value != 0;
}

}  // namespace

std::vector<Probe> probe_features() {
  return {{kDotProduct, "DotProd", has("hw.optional.arm.FEAT_DotProd")},
          {kI8mm, "I8MM", has("hw.optional.arm.FEAT_I8MM")}};
}

std::string read_cpu_name() {
  std::array<char, 128> text = {};
  std::size_t size = text.size() - 1;
  const bool known = sysctlbyname("machdep.cpu.brand_string", text.data(), &size, nullptr, 0) == 0;
  return known ? text.data() : "AArch64";
}

#else

std::vector<Probe> probe_features() {
  // Linux's HWCAP_ASIMDDP and HWCAP2_I8MM, which older headers lack.
  constexpr unsigned long kDotProductBit = 1UL << 20;
  constexpr unsigned long kI8mmBit = 1UL << 13;
  return {{kDotProduct, "DotProd", (getauxval(AT_HWCAP) & kDotProductBit) != 0},
          {kI8mm, "I8MM", (getauxval(AT_HWCAP2) & kI8mmBit) != 0}};
}

/// An Arm CPU has part numbers, but no name for itself.
std::string read_cpu_name() { return "AArch64"; }

#endif

Core read_core() { return Core::other; }

}  // namespace samebit::platform
