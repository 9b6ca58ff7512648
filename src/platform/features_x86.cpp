#include <cpuid.h>

#include <array>

#include "platform/features.hpp"

namespace samebit::platform {
namespace {

struct Leaf {
  unsigned eax, ebx, ecx, edx;
};

/// All zeros for a leaf that the CPU does not have.
Leaf cpuid(unsigned leaf, unsigned subleaf = 0) {
  Leaf result = {};
  __get_cpuid_count(leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
  return result;
}

/// Whether the operating system saves all of these register files when it switches threads.
bool saved(unsigned files) {
  if (!(cpuid(1).ecx & bit_OSXSAVE)) return false;
  unsigned low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return (low & files) == files;
}

/// Whether vdpbf16ps adds the high product and then the low one, rounding each sum to nearest even,
/// as its manual says. Exact math rests on that, and not every design has been tried.
bool adds_bf16_in_order() {
  using Words = unsigned __attribute__((vector_size(16)));
  // To 2^24 it adds 1 and 1; 1 and -2^24; 3 and 0; and (1 + 2^-7)^2 and 0.
  Words sums = Words{} + 0x4B800000;
  const Words a = {0x3F803F80, 0x3F80CB80, 0x40400000, 0x3F810000};
  const Words b = {0x3F803F80, 0x3F803F80, 0x3F803F80, 0x3F813F80};
  asm volatile("vdpbf16ps %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
  return sums[0] == 0x4B800000 && sums[1] == 0 && sums[2] == 0x4B800002 && sums[3] == 0x4B800001;
}

}  // namespace

std::vector<Probe> probe_features() {
  const Leaf basic = cpuid(1);
  const Leaf extended = cpuid(7);
  const bool ymm = (basic.ecx & bit_AVX) && saved(0x06);
  // AVX-512 adds the masks, the upper halves, and sixteen more registers.
  const bool zmm = ymm && saved(0xE6);
  constexpr unsigned kParts = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
  return {
      {kAvx2, "AVX2", ymm && (extended.ebx & bit_AVX2)},
      {kFma, "FMA", ymm && (basic.ecx & bit_FMA)},
      {kF16c, "F16C", ymm && (basic.ecx & bit_F16C)},
      {kAvxVnni, "AVX-VNNI", ymm && extended.eax >= 1 && (cpuid(7, 1).eax & bit_AVXVNNI)},
      {kAvx512, "AVX-512", zmm && (extended.ebx & kParts) == kParts},
      {kAvx512Vnni, "AVX-512 VNNI", zmm && (extended.ecx & bit_AVX512VNNI)},
      {kAvx512Bf16, "AVX-512 BF16",
       zmm && (extended.ebx & kParts) == kParts && extended.eax >= 1 &&
           (cpuid(7, 1).eax & bit_AVX512BF16) && adds_bf16_in_order()},
  };
}

std::string read_cpu_name() {
  const std::array<Leaf, 4> text = {cpuid(0x80000002), cpuid(0x80000003), cpuid(0x80000004), {}};
  return reinterpret_cast<const char*>(text.data());
}

Core read_core() {
  if (cpuid(0).ebx == signature_INTEL_ebx) return Core::intel;
  // AMD's family 19h is Zen 3, and with AVX-512 Zen 4.
  const unsigned signature = cpuid(1).eax;
  const unsigned family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
  if (cpuid(0).ebx != signature_AMD_ebx || family != 0x19) return Core::other;
  return cpuid(7).ebx & bit_AVX512F ? Core::zen4 : Core::zen3;
}

}  // namespace samebit::platform
