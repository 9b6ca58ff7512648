// Which kernel takes a problem, and how much of it each group takes. No choice can change a bit.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "gpu/plan.hpp"

namespace samebit::gpu {

struct Choice {
  const char* kernel;
  std::uint32_t threads;
  Index rows;  ///< Of one group.
  Index cols;
  int ways = 1;  ///< As in kernels::Member.
};

inline bool is_quantized(const Problem& problem) {
  return problem.arithmetic() != Arithmetic::floats;
}

inline int power_of_two_from(Index count, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp<Index>(count, 1, most))));
}

/// For `m` of the problem's rows, which have `profile.cores` to themselves.
Choice choose_product(const Profile& profile, Method method, const Problem& problem, Index m);
/// Its columns are the problem's k.
Choice choose_rounding(const Problem& problem);

}  // namespace samebit::gpu
