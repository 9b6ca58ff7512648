// The epilogue and the stores of every product kernel.
#pragma once

#include "gpu/kernels/runs.hpp"
#include "ops/matmul/epilogue.hpp"

namespace samebit::gpu::kernels {

/// As samebit::Output.
struct Outputs {
  Plane bias;
  Plane c;
  Plane gate;
  float alpha;
  float beta;
  Activation activation;
};

/// One run of the output, and of the operands beside it.
struct OutputRun {
  Index row;
  Index col;
  int count;

  SAMEBIT_FN void operator()(Plane plane, SAMEBIT_THREAD float (&values)[4]) const {
    const Floats<4> run = widen_run(
        load_run(address_of(plane, row, col), plane.col_stride, count, plane.dtype), plane.dtype);
    SAMEBIT_UNROLLED
    for (int i = 0; i < 4; ++i) values[i] = run.at[i];
  }
};

/// Sums in shared memory, row by row, which may reach past the output's edges.
struct Sums {
  Index row;  ///< In the output.
  Index col;
  int rows;
  int cols;    ///< A power of two, from 4 up to four for each thread.
  int stride;  ///< A multiple of 4.
};

/// All `threads` of the group call this, after a barrier. `values` is aligned to 16 bytes.
///
/// One loop serves every kernel, since unrolling it over a tile in registers would take far more
/// code than the product itself. A thread reads `c` and `gate` only where it then writes.
SAMEBIT_FN void finish(const SAMEBIT_ARGUMENT Member& member, Item item, Sums sums,
                       SAMEBIT_GROUP float* values, int worker, int threads) {
  const int across = sums.cols / 4;
  const int j = 4 * (worker & (across - 1));
  const int count = at_most(member.n - sums.col, sums.cols) - j;
  const int rows = at_most(member.m - sums.row, sums.rows);
  if (count <= 0 || worker >= rows * across) return;
  const Plane d = plane_of(member.d, item);
  const Outputs outputs = {plane_of(member.bias, item),
                           plane_of(member.c, item),
                           plane_of(member.gate, item),
                           member.alpha,
                           member.beta,
                           member.activation};
  SAMEBIT_ROLLED
  for (int i = worker / across; i < rows; i += threads / across) {
    const OutputRun run = {listed(member.d_rows, sums.row + i), sums.col + j, count};
    Floats<4> v = floats_at<4>(values + i * sums.stride + j);
    epilogue<DeviceScalar>(outputs, v.at, run);
    store_run(d, run.row, run.col, count, v);
  }
}

}  // namespace samebit::gpu::kernels
