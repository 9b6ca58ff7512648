// What the planner and the kernels agree on. Host and device lay these structs out alike.
#pragma once

#include "formats/record.hpp"

namespace samebit::gpu::kernels {

/// A place in the device's memory. 0 stands for none.
using Address = uint64_t;

SAMEBIT_CONSTANT int kWarp = 32;
SAMEBIT_CONSTANT int kChunkBlocks = kChunk / kBlock;
/// The most that one chunk of one panel may take, in any format.
SAMEBIT_CONSTANT int kMostPieceBytes = 3 * 64 * kWarp;

/// A matrix for each place in a batch, as in samebit::Matrices.
struct Planes {
  Address data;
  Index row_stride;
  Index col_stride;
  Index batch[3];
  DType dtype;
  int indirect;
};

/// One problem of a launch, or a slab of its rows.
struct Member {
  Planes a;
  /// Always n by k. If it is packed, a row stride leads to the next panel, and in a quantized
  /// format a column stride leads to the next chunk.
  Planes b;
  Planes d;
  Planes bias;
  Planes c;
  Planes gate;
  Address a_rows;
  Address d_rows;
  Address rounded;  ///< `a` as int8, in records.
  Index m;
  Index n;
  Index k;
  Index batch[2];  ///< The sizes of the batch's last two axes.
  Index down;      ///< Groups for each place in the batch: so many along m,
  Index across;    ///< times so many along n.
  float alpha;
  float beta;
  Activation activation;
  Format format;
  Scaling scaling;
  int packed;
  /// How a group divides: the warps that share an output in a few-row kernel, or the threads that
  /// share a row in a cast. It is a power of two.
  int ways;
  int cols;  ///< Of one group.
};

SAMEBIT_CONSTANT int kMostMembers = 8;

/// The only parameter of a product's or a copy's kernel. Groups are numbered along one axis, member
/// after member.
struct Arguments {
  Index first_group;         ///< The number of the launch's first group.
  Index ends[kMostMembers];  ///< One past each member's last group.
  Member members[kMostMembers];
};

// Rounded inputs are records of one block of eight rows: each row's 32 codes, then each row's
// scale, then each row's scale times the sum of its codes. A row's words of codes are in the order
// 0 4 1 5 2 6 3 7, in which tensor cores take them. The records of eight rows follow on along k.
SAMEBIT_CONSTANT int kRecordRows = 8;
SAMEBIT_CONSTANT int kRecordScales = kRecordRows * kBlock;
SAMEBIT_CONSTANT int kRecordSums = kRecordScales + 4 * kRecordRows;
SAMEBIT_CONSTANT int kRecordBytes = kRecordSums + 4 * kRecordRows;

/// Every kernel has this many threads in a group, unless it is said below.
SAMEBIT_CONSTANT int kThreads = 256;
SAMEBIT_CONSTANT int kWarps = kThreads / kWarp;

/// A few-row kernel's warp takes up to this many rows. It takes a panel of quantized weights, or a
/// column of floats for each thread.
SAMEBIT_CONSTANT int kFewRows = kRecordRows;

/// The one-row kernel takes up to this many columns.
SAMEBIT_CONSTANT int kMostOneRowCols = 4 * kPanel;

/// Each thread of a cast takes four neighbours in this many rows.
SAMEBIT_CONSTANT int kCastRows = 4;

// CUDA's tiles. Those of floats are square.
SAMEBIT_CONSTANT int kLargeFloatTile = 128;
SAMEBIT_CONSTANT int kSmallFloatTile = 64;
SAMEBIT_CONSTANT int kHalfStripSide = 32;
SAMEBIT_CONSTANT int kQuantizedWarpRows = 32;
SAMEBIT_CONSTANT int kQuantizedTileRows = 128;
SAMEBIT_CONSTANT int kQuantizedTileCols = 64;
SAMEBIT_CONSTANT int kQuantizedTileThreads = 128;

}  // namespace samebit::gpu::kernels
