// The launches of the operations that copy values.
#include <cstdlib>

#include "core/sizes.hpp"
#include "gpu/plan_members.hpp"

namespace samebit::gpu {
namespace {

using kernels::kThreads;

kernels::Member copy_to(const Matrices& to, Index rows, Index cols, const BatchIndex& batch) {
  kernels::Member member = {};
  member.d = planes_of(to);
  member.m = rows;
  member.n = cols;
  member.batch[0] = batch[1];
  member.batch[1] = batch[2];
  return member;
}

bool is_transposed(const Matrices& matrices) {
  return std::abs(matrices.first.row_stride) < std::abs(matrices.first.col_stride);
}

/// Its threads take long runs, unless the values are transposed on the way.
Choice cast_kernel(const kernels::Member& member, bool transposes) {
  const int ways =
      power_of_two_from(ceil_div(member.n, 4), transposes && member.m > 1 ? 8 : kThreads);
  return {"cast", kThreads, Index{kThreads} / ways * kernels::kCastRows, Index{4} * ways, ways};
}

std::vector<Launch> launches_of(const Choice& choice, const kernels::Member& member, Index items) {
  Wave wave;
  wave.add(choice, member, items, member.n);
  std::vector<Launch> launches;
  wave.move_to(launches);
  return launches;
}

}  // namespace

std::vector<Launch> plan(const Cast& cast) {
  kernels::Member member = copy_to(cast.to, cast.rows, cast.cols, cast.batch);
  member.a = planes_of(cast.from);
  return launches_of(cast_kernel(member, is_transposed(cast.to) || is_transposed(cast.from)),
                     member, items_in(cast.batch));
}

std::vector<Launch> plan(const Dequantize& dequantize) {
  const WeightMatrix& weights = *dequantize.weights;
  kernels::Member member = copy_to(dequantize.out, dequantize.count, weights.k, kNoBatch);
  set_weights(member, weights, dequantize.memory);
  member.a_rows = address_of(dequantize.rows());
  if (weights.format->arithmetic != Arithmetic::floats)
    return launches_of({"dequantize", kThreads, kThreads / kernels::kChunkBlocks, kChunk}, member,
                       1);
  member.a = member.b;
  return launches_of(cast_kernel(member, is_transposed(dequantize.out)), member, 1);
}

}  // namespace samebit::gpu
