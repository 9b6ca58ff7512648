#include "multiply.hpp"

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "samebit/samebit.hpp"

namespace samebit::blas {
namespace {

/// Never destroyed, since exit handlers and other threads may call until the process is gone.
/// It is made without a lock, which a fork at that moment would leave held.
const Runtime& runtime() {
  static std::atomic<const Runtime*> shared = nullptr;
  const Runtime* current = shared;
  if (current) return *current;
  auto fresh = std::make_unique<Runtime>();
  return shared.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

}  // namespace

void multiply(const char* routine, float alpha, const ConstView& a, const ConstView& b, float beta,
              const View& c) noexcept {
  if (a.cols == 0) alpha = 0;  // An infinite alpha must not turn the empty sum into NaN.
  // By its bits, since the calling thread may be treating subnormals as 0.
  const auto is_zero = [](float value) { return std::bit_cast<std::uint32_t>(value) << 1 == 0; };
  if (c.rows == 0 || c.cols == 0 || (is_zero(alpha) && beta == 1)) return;
  try {
    runtime().matmul(
        a, b, c, is_zero(beta) ? Epilogue{alpha} : Epilogue{.alpha = alpha, .beta = beta, .c = c});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "samebit: %.*s failed: %s\n", static_cast<int>(std::strcspn(routine, " ")),
                 routine, error.what());
    std::exit(EXIT_FAILURE);
  }
}

}  // namespace samebit::blas
