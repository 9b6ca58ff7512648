#include "gpu/plan_members.hpp"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "core/sizes.hpp"

namespace samebit::gpu {
namespace {

using kernels::Member;
using kernels::Planes;

static_assert(sizeof(kernels::Arguments) <= kMostArgumentBytes);

}  // namespace

Planes planes_of(const Matrices& matrices, Index first_row) {
  if (!matrices.used) return {};
  const Matrix& first = matrices.first;
  return {address_of(first.data) + first_row * first.row_stride,
          first.row_stride,
          first.col_stride,
          {matrices.batch[0], matrices.batch[1], matrices.batch[2]},
          first.dtype,
          matrices.indirect};
}

void set_weights(Member& member, const WeightMatrix& weights, const Matrices& memory) {
  const FormatRow& format = *weights.format;
  const Index records =
      format.arithmetic == Arithmetic::floats ? 1 : kChunk / format.geometry.weights;
  member.b = {address_of(memory.first.data),
              weights.stride,
              records * format.geometry.bytes * kPanel,
              {},
              format.element,
              false};
  member.format = format.format;
  member.scaling = format.scaling;
  member.packed = true;
}

Member member_of(const Problem& problem, Index first, Index count) {
  Member member = {};
  // A row list moves on in place of its matrices.
  member.a = planes_of(problem.a, problem.a_rows ? 0 : first);
  const Index first_output = problem.d_rows ? 0 : first;
  member.d = planes_of(problem.d, first_output);
  member.bias = planes_of(problem.bias, first_output);
  member.c = planes_of(problem.c, first_output);
  member.gate = planes_of(problem.gate, first_output);
  if (problem.a_rows) member.a_rows = address_of(problem.a_rows) + first * sizeof(Index);
  if (problem.d_rows) member.d_rows = address_of(problem.d_rows) + first * sizeof(Index);
  if (problem.weights) {
    set_weights(member, *problem.weights, problem.b);
  } else {
    member.b = planes_of(problem.b);
    std::swap(member.b.row_stride, member.b.col_stride);
  }
  member.m = count;
  member.n = problem.n;
  member.k = problem.k;
  member.batch[0] = problem.batch[1];
  member.batch[1] = problem.batch[2];
  member.alpha = problem.alpha;
  member.beta = problem.beta;
  member.activation = problem.activation;
  return member;
}

void Wave::add(const Choice& choice, Member member, Index items, Index cols) {
  member.down = ceil_div(member.m, choice.rows);
  member.across = ceil_div(cols, choice.cols);
  member.ways = choice.ways;
  member.cols = static_cast<int>(choice.cols);
  // Only a kernel's last bundle can have room.
  const auto last = std::find_if(bundles_.rbegin(), bundles_.rend(), [&](const Bundle& one) {
    return std::string_view(one.choice.kernel) == choice.kernel;
  });
  const bool fits = last != bundles_.rend() && last->count < kernels::kMostMembers;
  Bundle& bundle = fits ? *last : bundles_.emplace_back(Bundle{choice});
  const int i = bundle.count++;
  bundle.arguments.members[i] = member;
  bundle.arguments.ends[i] =
      (i > 0 ? bundle.arguments.ends[i - 1] : 0) + items * member.down * member.across;
}

void Wave::move_to(std::vector<Launch>& launches) {
  bool waits = true;
  for (auto& [choice, count, arguments] : bundles_) {
    const Index end = arguments.ends[count - 1];
    for (; arguments.first_group < end; arguments.first_group += kMostGroups) {
      const auto groups = std::min(end - arguments.first_group, kMostGroups);
      const auto bytes = std::as_bytes(std::span(&arguments, 1));
      launches.push_back({choice.kernel,
                          {static_cast<std::uint32_t>(groups), 1, 1},
                          choice.threads,
                          std::exchange(waits, false),
                          {bytes.begin(), bytes.end()}});
    }
  }
  bundles_.clear();
}

}  // namespace samebit::gpu
