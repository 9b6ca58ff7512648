#include "gpu/plan.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "gpu/plan_members.hpp"

namespace samebit::gpu {
namespace {

using kernels::kRecordRows;

/// How the input is rounded before the product is launched. `floats` means that it is not.
Arithmetic input_of(const Problem& problem) {
  return problem.m == 1 ? Arithmetic::floats : problem.arithmetic();  // One row's kernel rounds it.
}

Index rounded_bytes(Index rows, Index k) {
  const Index records =
      checked_product(ceil_div(rows, kRecordRows), ceil_div(k, kBlock), "scratch");
  return checked_product(records, kernels::kRecordBytes, "scratch");
}

/// Rounds inputs until scratch is full, multiplies them, and starts again.
class Planner {
 public:
  Planner(const Profile& profile, Method method, std::span<std::byte> scratch)
      : profile_(profile), method_(method), scratch_(scratch) {}

  /// The problems all have the same input.
  void add(std::span<const Problem> problems) {
    for (const Problem& problem : problems) {
      if (input_of(problem) == Arithmetic::floats) add_product(problem, 0, problem.m, 0);
    }
    add_rounded(problems, Arithmetic::blocks);
    add_rounded(problems, Arithmetic::rows);
  }

  std::vector<Launch> finish() {
    flush();
    return std::move(launches_);
  }

 private:
  void add_rounded(std::span<const Problem> problems, Arithmetic input) {
    const auto leader = std::ranges::find(problems, input, input_of);
    if (leader == problems.end()) return;
    Index slab = std::ssize(scratch_) / rounded_bytes(1, leader->k) * kRecordRows;
    if (slab == 0) refuse("the scratch is too small for a row of ", leader->k);
    // So that only the last slab has ragged tiles.
    if (slab < leader->m && slab > kernels::kQuantizedTileRows) {
      slab -= slab % kernels::kQuantizedTileRows;
    }
    for (Index first = 0; first < leader->m; first += slab) {
      const Index count = std::min(slab, leader->m - first);
      const Index bytes = rounded_bytes(count, leader->k);
      if (bytes > std::ssize(scratch_) - used_) flush();
      kernels::Member rows = member_of(*leader, first, count);
      rows.rounded = reinterpret_cast<std::uintptr_t>(scratch_.data()) + used_;
      used_ += bytes;
      roundings_.add(choose_rounding(*leader), rows, 1, leader->k);
      for (const Problem& problem : problems) {
        if (input_of(problem) == input) add_product(problem, first, count, rows.rounded);
      }
    }
  }

  void add_product(const Problem& problem, Index first, Index count, kernels::Address rounded) {
    kernels::Member member = member_of(problem, first, count);
    member.rounded = rounded;
    products_.add(choose_product(profile_, method_, problem, count), member, problem.items(),
                  problem.n);
  }

  void flush() {
    roundings_.move_to(launches_);
    products_.move_to(launches_);
    used_ = 0;
  }

  Profile profile_;
  Method method_;
  std::span<std::byte> scratch_;
  Index used_ = 0;
  Wave roundings_;
  Wave products_;
  std::vector<Launch> launches_;
};

}  // namespace

Index scratch_size(std::span<const Problem> problems) {
  Index least = 0;
  Index enough = 0;
  for (const Problem& problem : problems) {
    if (input_of(problem) == Arithmetic::floats) continue;
    least = std::max(least, rounded_bytes(1, problem.k));
    enough += std::min(rounded_bytes(problem.m, problem.k), kScratchBudget);
  }
  return std::max(least, std::min(enough, kScratchBudget));
}

std::vector<Launch> plan_products(const Profile& profile, Method method,
                                  std::span<const Problem> problems, std::span<std::byte> scratch) {
  // The members of a launch share the device.
  const auto sharing = std::clamp<Index>(std::ssize(problems), 1, kernels::kMostMembers);
  Planner planner({profile.tiles, static_cast<int>(ceil_div(std::max(profile.cores, 1), sharing))},
                  method, scratch);
  while (!problems.empty()) {
    std::size_t count = 1;
    while (count < problems.size() && problems[count].shares_input) ++count;
    planner.add(problems.first(count));
    problems = problems.subspan(count);
  }
  return planner.finish();
}

}  // namespace samebit::gpu
