// As arguments.hpp, for attention and the operations along rows.
#pragma once

#include "gpu/kernels/arguments.hpp"
#include "ops/rows/ramp.hpp"

#ifndef __METAL_VERSION__
#include <samebit/layers.hpp>
#endif

namespace samebit::gpu::kernels {

/// Rows are numbered through the whole batch, and each is cut into stretches.
struct Cut {
  Index first;  ///< The launch's first row.
  Index end;
  Index rows;      ///< In each place of the batch.
  Index batch[2];  ///< The sizes of its last two axes.
  Index stretches;
};

/// As samebit::RowOperation. A quantization has only `x`, `y` and the last two.
struct RowArguments {
  Cut cut;
  Planes x;
  Planes y;
  Planes factor;
  Planes extra;
  Planes positions;
  Index cols;
  int normalizes;  ///< A sum is then the first step of a norm,
  int centres;     ///< which may take away the mean.
  float eps;
  Function function;
  Pairing pairing;
  int dims;
  float base;
  Ramp ramp;
  Address y_rows;
  Format format;
};

/// The columns in a stretch of an elementwise function, and of a quantization.
SAMEBIT_CONSTANT int kMappedCols = 4 * kWarp;
SAMEBIT_CONSTANT int kQuantizedCols = kBlock * kWarp;

struct CachePlanes {
  Planes memory;
  int depth;
  int quantized;
  Format format;
};

/// As samebit::Attention. Each row is a query.
struct AttentionArguments {
  Cut cut;
  Planes y;
  Planes q;
  CachePlanes k;
  CachePlanes v;
  Planes visible;
  Planes mask;
  Planes mask_scales;
  Planes slopes;
  Planes sinks;
  Planes key_rows;
  Index sharing[3];  ///< The places along each axis that have one cache.
  Index cache_rows;
  Index window;
  int keys;
  int causal;
  float scale;
  float softcap;
  /// Each query from `first_kept` on has `kept_bytes` here: see Kept in attention.hpp.
  Address scratch;
  Index first_kept;
  Index kept_bytes;
};

/// The keys whose values one warp sums.
SAMEBIT_CONSTANT int kMixedKeys = 64;

}  // namespace samebit::gpu::kernels
