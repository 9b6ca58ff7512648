// Many rows times floats, on TensorOps. Each of four warps runs a matmul2d of its own, straight
// from the device's memory. The planner sends only operands that a tensor can describe.
#pragma once

#include <metal_tensor>
// In the order of Apple's examples.
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>

#include "gpu/kernels/finish.hpp"
#include "gpu/kernels/metal_tiles.hpp"
#include "metal/shaders/primitives.hpp"

namespace samebit::gpu::kernels {

struct TensorTileShared {
  alignas(16) float sums[kTensorTile * kTensorTile];
};

/// The fastest axis comes first.
using Extents = metal::dextents<int, 2>;
using Strides = metal::array<int, 2>;
/// TensorOps take no const elements.
template <class T>
using DeviceTensor = metal::tensor<device T, Extents, metal::tensor_inline>;

/// A warp's part of an operand. Each tensor starts at its own address, since the offset of a slice
/// overflows at 2 GiB.
struct Strip {
  Address start;
  int k_stride;  ///< In bytes, and so is the next.
  int line_stride;
  int lines;
};

/// `A` and `B` are the types of the elements.
template <class A, class B, Run BRun, Math Precision>
struct TensorTile {
  static SAMEBIT_CONSTANT bool kExact = Precision == Math::exact;
  static SAMEBIT_CONSTANT bool kAlongK = BRun == Run::along_k;
  /// A constant depth is never cut short at the end of a tensor.
  static SAMEBIT_CONSTANT size_t kDepth = kExact ? kExactTensorStep : metal::dynamic_extent;
  /// A tensor cannot span two panels.
  static SAMEBIT_CONSTANT int kCols = BRun == Run::packed ? kPanel : kTensorTile / 2;
  static SAMEBIT_CONSTANT int kRows = BRun == Run::packed ? kTensorTile : kTensorTile / 2;

  using Left = DeviceTensor<A>;
  using Right = DeviceTensor<B>;

  /// Adds the products of `depth` values of k, from `k` on.
  template <class Operation, class Destination>
  SAMEBIT_FN static void multiply(SAMEBIT_THREAD Operation& operation, Strip a, Strip b, Index k,
                                  int depth, SAMEBIT_THREAD Destination& sums) {
    const Strides a_strides = {1, a.line_stride / static_cast<int>(sizeof(A))};
    const Strides b_strides = {
        1, (kAlongK ? b.line_stride : b.k_stride) / static_cast<int>(sizeof(B))};
    Left left(reinterpret_cast<device A*>(a.start + k * a.k_stride), Extents(depth, a.lines),
              a_strides);
    Right right(reinterpret_cast<device B*>(b.start + k * b.k_stride),
                Extents(kAlongK ? depth : b.lines, kAlongK ? b.lines : depth), b_strides);
    if (a.lines < kRows || b.lines < kCols) return operation.run(left, right, sums);
    // Constant extents spare it the checks of the bounds.
    auto whole_left = left.template slice<kDepth, kRows>(0, 0);
    auto whole_right =
        right.template slice<(kAlongK ? kDepth : kCols), (kAlongK ? kCols : kDepth)>(0, 0);
    operation.run(whole_left, whole_right, sums);
  }

  template <class Destination>
  SAMEBIT_FN static void clear(SAMEBIT_THREAD Destination& sums) {
    SAMEBIT_UNROLLED
    for (uint16_t i = 0; i < sums.get_capacity(); ++i) {
      if (sums.is_valid_element(i)) sums[i] = 0.0F;
    }
  }

  SAMEBIT_FN static void run(const SAMEBIT_ARGUMENT Arguments& arguments,
                             SAMEBIT_GROUP TensorTileShared& shared, uint32_t group, int worker) {
    const Share share = locate(arguments, group);
    const SAMEBIT_ARGUMENT Member& member = arguments.members[share.member];
    const Item item = item_of(member, share.item);
    const Sums area = {share.down * kTensorTile, share.across * kTensorTile, kTensorTile,
                       kTensorTile, kTensorTile};
    constexpr int kAcross = kTensorTile / kCols;
    const int top = worker / kWarp / kAcross * kRows;
    const int first = worker / kWarp % kAcross * kCols;
    const Index row = area.row + top;
    const Index col = area.col + first;
    const bool working = row < member.m && col < member.n;

    const Plane rows = plane_of(member.a, item);
    const Plane cols = plane_of(member.b, item);
    const Strip a = {address_of(rows, row, 0), sizeof(A), static_cast<int>(rows.row_stride),
                     at_most(member.m - row, kRows)};
    // A panel is whole, with zeros for any columns past the last.
    const Strip b =
        BRun == Run::packed
            ? Strip{packed_address_of(cols, col, 0), kPanel * sizeof(B), sizeof(B), kCols}
            : Strip{address_of(cols, col, 0), static_cast<int>(cols.col_stride),
                    static_cast<int>(cols.row_stride), at_most(member.n - col, kCols)};

    using Descriptor = mpp::tensor_ops::matmul2d_descriptor;
    constexpr auto kDescriptor =
        Descriptor(kRows, kCols, static_cast<int>(kDepth), /*transpose_left=*/false,
                   /*transpose_right=*/kAlongK, /*relaxed_precision=*/!kExact,
                   Descriptor::mode::multiply_accumulate);
    mpp::tensor_ops::matmul2d<kDescriptor, metal::execution_simdgroup> operation;
    auto sums = operation.template get_destination_cooperative_tensor<Left, Right, float>();
    clear(sums);
    SAMEBIT_ROLLED
    for (Index start = 0; start < member.k; start += kChunk) {
      // Warps that keep in step find each other's operands in the cache.
      metal::threadgroup_barrier(metal::mem_flags::mem_none);
      if (!working) continue;
      const int depth = at_most(member.k - start, kChunk);
      if constexpr (kExact) {
        auto parts = operation.template get_destination_cooperative_tensor<Left, Right, float>();
        clear(parts);
        SAMEBIT_ROLLED
        for (int p = 0; p < depth; p += kExactTensorStep) {
          multiply(operation, a, b, start + p, kExactTensorStep, parts);
        }
        SAMEBIT_UNROLLED
        for (uint16_t i = 0; i < sums.get_capacity(); ++i) {
          if (sums.is_valid_element(i)) sums[i] += parts[i];
        }
      } else {
        multiply(operation, a, b, start, depth, sums);
      }
    }

    const Strides strides = {1, kTensorTile};
    metal::tensor<threadgroup float, Extents, metal::tensor_inline> own(
        shared.sums + top * kTensorTile + first, Extents(kCols, kRows), strides);
    sums.store(own);
    SAMEBIT_SYNC_GROUP();
    finish(member, item, area, shared.sums, worker, kMetalTileThreads);
  }
};

}  // namespace samebit::gpu::kernels
