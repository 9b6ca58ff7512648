// Describing operations to kernels, and gathering those descriptions into launches.
#pragma once

#include <vector>

#include "gpu/kernels/arguments.hpp"
#include "gpu/plan_kernels.hpp"

namespace samebit::gpu {

inline kernels::Address address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

kernels::Planes planes_of(const Matrices& matrices, Index first_row = 0);

/// Makes the weights in `memory` the member's `b`.
void set_weights(kernels::Member& member, const WeightMatrix& weights, const Matrices& memory);

/// `count` of the problem's rows, from `first`. Only a problem with weights may leave some out.
kernels::Member member_of(const Problem& problem, Index first, Index count);

/// Work whose parts may all run at once.
class Wave {
 public:
  /// The kernel's groups cover the member's rows, and `cols` columns.
  void add(const Choice& choice, kernels::Member member, Index items, Index cols);

  /// Leaves this empty.
  void move_to(std::vector<Launch>& launches);

 private:
  struct Bundle {
    Choice choice;
    int count = 0;
    kernels::Arguments arguments = {};
  };

  std::vector<Bundle> bundles_;
};

/// It is within CUDA's limit, and keeps a launch's threads within 32 bits.
inline constexpr Index kMostGroups = 1 << 22;

}  // namespace samebit::gpu
