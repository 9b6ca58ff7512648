// Bringing a float operand of any type and layout to shared memory, a step of k at a time.
#pragma once

#include "gpu/kernels/runs.hpp"

namespace samebit::gpu::kernels {

/// The depth of a step.
SAMEBIT_CONSTANT int kStep = 16;

/// One step of `Lines` rows of a, or columns of b, widened. Lines lie side by side.
template <int Lines>
struct alignas(16) Stage {
  // The skew keeps the stores of runs along k in different banks.
  float values[kStep * Lines + 8 * (kStep / 4 - 1)];

  SAMEBIT_FN static int at(int depth, int line) { return depth * Lines + depth / 4 * 8 + line; }
};

/// An operand as lines that run along k.
struct Lined {
  Plane plane;
  Index count;
  Address list;  ///< A row list, if any.
  bool packed;

  /// Whether runs should go along k, and not across lines.
  [[nodiscard]] SAMEBIT_FN bool along_k() const {
    const int size = bytes_of(plane.dtype);
    return !packed && (list || plane.col_stride == size || plane.row_stride != size);
  }
};

SAMEBIT_FN Lined lines_of_a(const SAMEBIT_ARGUMENT Member& member, Item item) {
  return {plane_of(member.a, item), member.m, member.a_rows, false};
}

SAMEBIT_FN Lined lines_of_b(const SAMEBIT_ARGUMENT Member& member, Item item) {
  return {plane_of(member.b, item), member.n, 0, member.packed != 0};
}

/// One thread's share of the work of filling a Stage. Lines past the operand's end get values that
/// must not be used, and k past its end gets zeros. k is not 0.
template <int Lines, int Threads>
struct Feed {
  static SAMEBIT_CONSTANT int kRuns = Lines * kStep / 4 / Threads;
  static SAMEBIT_CONSTANT int kAcross = Lines / 4;

  Address next[kRuns];
  Words<4> runs[kRuns];
  Index k_stride;
  Index run_stride;
  DType dtype;
  bool along_k;
  bool vectors;  ///< Whether every run of a whole step is a vector.
  int width;     ///< The lines in a run that goes across them.
  int worker;

  SAMEBIT_FN Feed(Lined lines, bool runs_along_k, Index first, int own)
      : k_stride(lines.plane.col_stride),
        dtype(lines.plane.dtype),
        along_k(runs_along_k),
        worker(own) {
    const int size = bytes_of(dtype);
    const int count = at_most(lines.count - first, Lines);
    run_stride = along_k ? k_stride : lines.packed ? size : lines.plane.row_stride;
    width = along_k ? 4 : at_most(count - real_line(0, count), 4);
    vectors = (kStep * k_stride & (4 * size - 1)) == 0;
    SAMEBIT_UNROLLED
    for (int i = 0; i < kRuns; ++i) {
      next[i] = start(lines, first, i);
      vectors = vectors && width == 4 && is_vector(next[i], run_stride, dtype);
    }
  }

  /// Where in the step run `i` starts.
  [[nodiscard]] SAMEBIT_FN int line(int i) const {
    return along_k ? worker / 4 + i * (Threads / 4) : worker % kAcross * 4;
  }
  [[nodiscard]] SAMEBIT_FN int depth(int i) const {
    return along_k ? worker % 4 * 4 : worker / kAcross + i * (Threads / kAcross);
  }

  /// Reading the first lines again keeps the edge of a matrix on the fast path.
  [[nodiscard]] SAMEBIT_FN int real_line(int i, int count) const {
    return line(i) < count ? line(i) : 0;
  }

  /// Run `i` of the first step.
  [[nodiscard]] SAMEBIT_FN Address start(Lined lines, Index first, int i) const {
    const Index row = listed(lines.list, first + real_line(i, at_most(lines.count - first, Lines)));
    return lines.packed ? packed_address_of(lines.plane, row, depth(i))
                        : address_of(lines.plane, row, depth(i));
  }

  SAMEBIT_FN void skip(Index k) {
    SAMEBIT_UNROLLED
    for (int i = 0; i < kRuns; ++i) next[i] += k * k_stride;
  }

  /// Starts to load the next step, from whose start k has `left` to go.
  SAMEBIT_FN void fetch(int left) {
    if (vectors && left >= kStep) {
      if (dtype == DType::f32) {
        SAMEBIT_UNROLLED
        for (int i = 0; i < kRuns; ++i) runs[i] = load_vector(next[i], DType::f32);
      } else if (dtype == kE4m3) {
        SAMEBIT_UNROLLED
        for (int i = 0; i < kRuns; ++i) runs[i] = load_vector(next[i], kE4m3);
      } else {
        SAMEBIT_UNROLLED
        for (int i = 0; i < kRuns; ++i) runs[i] = load_vector(next[i], DType::f16);
      }
    } else {
      SAMEBIT_UNROLLED
      for (int i = 0; i < kRuns; ++i) {
        const int count = along_k ? left - depth(i) : depth(i) < left ? width : 0;
        runs[i] = load_elements(next[i], run_stride, count, dtype);
      }
    }
    skip(kStep);
  }

  /// Stores the step that was fetched.
  SAMEBIT_FN void stash(SAMEBIT_GROUP Stage<Lines>& stage) const {
    Floats<4> values[kRuns];
    if (dtype == DType::f32) {
      widen(DType::f32, values);
    } else if (dtype == DType::f16) {
      widen(DType::f16, values);
    } else if (dtype == kE4m3) {
      widen(kE4m3, values);
    } else {
      widen(DType::bf16, values);
    }
    if (along_k) {
      SAMEBIT_GROUP float* first = stage.values + Stage<Lines>::at(depth(0), line(0));
      SAMEBIT_UNROLLED
      for (int i = 0; i < 4 * kRuns; ++i) {
        first[i % 4 * Lines + i / 4 * (Threads / 4)] = values[i / 4].at[i % 4];
      }
    } else {
      SAMEBIT_UNROLLED
      for (int i = 0; i < kRuns; ++i) {
        floats_at<4>(stage.values + Stage<Lines>::at(depth(i), line(i))) = values[i];
      }
    }
  }

  SAMEBIT_FN void widen(DType known, SAMEBIT_THREAD Floats<4> (&values)[kRuns]) const {
    SAMEBIT_UNROLLED
    for (int i = 0; i < kRuns; ++i) values[i] = widen_run(runs[i], known);
  }
};

}  // namespace samebit::gpu::kernels
