// Running the problems of one call.
#pragma once

#include <cstddef>

#include "cpu/threads/context.hpp"
#include "ops/matmul/problem.hpp"

namespace samebit::cpu {

/// A call's scratch: room for prepared rows, then an area for each worker.
struct ScratchLayout {
  int workers;
  Index shared_bytes;
  Index worker_bytes;

  /// With room to align it.
  [[nodiscard]] std::size_t size() const { return shared_bytes + workers * worker_bytes + 63; }
};

/// `d[m, n] = a[m, k] · b[k, n]`, as Route::small takes it.
struct SmallProduct {
  Matrix a;
  Matrix b;
  Matrix d;
  Index m;
  Index n;
  Index k;
};

/// The thread must be in the standard float mode.
void multiply_small(const Tiles& tiles, const SmallProduct& product);

/// Runs a problem that needs neither scratch nor threads, and would take less time than laying
/// those out. Returns false for any other.
bool multiply_at_once(const Context& context, const Problem& problem);

/// It depends on types, sizes and the number of workers alone.
ScratchLayout lay_out_scratch(const Context& context, const Problems& problems);

/// `scratch` has `layout.size()` bytes, at any alignment.
void multiply(const Context& context, const Problems& problems, const ScratchLayout& layout,
              std::byte* scratch);

}  // namespace samebit::cpu
