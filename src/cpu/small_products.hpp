// Products of one chunk, whose operands tiles can use where they lie.
#pragma once

#include "cpu/task.hpp"

namespace samebit::cpu {

/// `d[m, n] = a[m, k] · b[k, n]`. The n of `b` and `d` is contiguous, and only `b` may not be f32.
struct SmallProduct {
  Matrix a;
  Matrix b;
  Matrix d;
  Index m;
  Index n;
  Index k;
};

/// Does nothing, and returns false, if n is less than the narrowest tile's.
bool multiply_small(const Tiles& tiles, const SmallProduct& product);

/// Runs the whole task, if its products are small and plain enough to need nothing but tiles.
bool run_small_products(const Task& task);

}  // namespace samebit::cpu
