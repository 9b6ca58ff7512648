// Compiled with one instruction set's flags, so it calls no inline function of a shared header.
#include "measure/loops.hpp"

namespace samebit::bench {
namespace {

// Enough chains of multiply-adds to cover their latency, within the set's registers.
#if defined(__aarch64__)
constexpr const char* instructions = "NEON";
constexpr int vector_bytes = 16, chains = 24;
#elif !defined(__x86_64__)
constexpr const char* instructions = "scalar";
constexpr int vector_bytes = 4, chains = 12;
#elif SAMEBIT_VECTOR_BITS == 512
constexpr const char* instructions = "AVX-512";
constexpr int vector_bytes = 64, chains = 24;
#elif SAMEBIT_VECTOR_BITS == 256
constexpr const char* instructions = "AVX2";
constexpr int vector_bytes = 32, chains = 12;
#else
constexpr const char* instructions = "SSE2";
constexpr int vector_bytes = 16, chains = 12;
#endif

#if defined(__aarch64__) || defined(__x86_64__)
using Floats = float __attribute__((vector_size(vector_bytes)));
#else
using Floats = float;
#endif

// Makes the compiler hold `value` in a register, and forget what it knows of it.
inline void conceal(Floats& value) {
#if defined(__aarch64__)
  asm volatile("" : "+w"(value));
#elif defined(__x86_64__)
  asm volatile("" : "+v"(value));
#else
  asm volatile("" : "+f"(value));
#endif
}

std::int64_t multiply_add() {
  constexpr std::int64_t steps = 8192;
  Floats a = Floats{} + 0.7390851F;
  Floats b = Floats{} - 0.5671433F;
  Floats sums[chains] = {};
  conceal(b);
  for (std::int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 24
    for (Floats& sum : sums) {
      conceal(a);
      sum += a * b;
      conceal(sum);
    }
  }
  return steps * chains * 2 * (vector_bytes / 4);
}

void read(const std::byte* first, std::size_t bytes, int streams, std::size_t gap,
          std::size_t lead) {
  for (std::size_t offset = 0; offset < bytes; offset += stream_step) {
    for (int stream = 0; stream < streams; ++stream) {
      const auto* vectors = reinterpret_cast<const Floats*>(first + stream * gap + offset);
      for (std::size_t line = 0; lead > 0 && line < stream_step; line += 64) {
        const auto ahead = reinterpret_cast<std::uintptr_t>(vectors) + lead + line;
        __builtin_prefetch(reinterpret_cast<void*>(ahead));  // NOLINT(performance-no-int-to-ptr)
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < stream_step / vector_bytes; ++i) {
        Floats value = vectors[i];
        conceal(value);
      }
    }
  }
}

}  // namespace

const Loops SAMEBIT_LOOPS = {instructions, multiply_add, read};

}  // namespace samebit::bench
