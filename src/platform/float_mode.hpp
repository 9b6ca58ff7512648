#pragma once

#include <cfenv>
#include <cstdint>

namespace samebit::platform {

/// While it lives, this thread rounds to nearest even, keeps subnormals and traps nothing.
/// The arithmetic must be in a function that is called, not inlined: compilers do not know that it
/// depends on the mode.
#if defined(__x86_64__) || defined(__aarch64__)
class StandardFloatMode {
 public:
  StandardFloatMode() : found_(get()) {
    if (differs()) set(kStandard);
  }
  ~StandardFloatMode() {
    if (differs()) set(found_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  using Word = std::uint32_t;
  static constexpr Word kStandard = 0x1F80;
  static constexpr Word kStatusFlags = 0x3F;
  static Word get() {
    Word word = 0;
    asm volatile("stmxcsr %0" : "=m"(word));
    return word;
  }
  static void set(Word word) { asm volatile("ldmxcsr %0" : : "m"(word) : "memory"); }
#else
  using Word = std::uint64_t;
  static constexpr Word kStandard = 0;
  static constexpr Word kStatusFlags = 0;
  static Word get() {
    Word word = 0;
    asm volatile("mrs %0, fpcr" : "=r"(word));
    return word;
  }
  static void set(Word word) { asm volatile("msr fpcr, %0" : : "r"(word) : "memory"); }
#endif

  [[nodiscard]] bool differs() const { return (found_ & ~kStatusFlags) != kStandard; }

  Word found_;
};
#else
// The C library's way takes longer, which beside the portable lane does not matter.
class StandardFloatMode {
 public:
  StandardFloatMode() {
    std::fegetenv(&found_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~StandardFloatMode() { std::fesetenv(&found_); }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  std::fenv_t found_;
};
#endif

}  // namespace samebit::platform
