// The copy of narrow weights that Route::chunks reads: WeightMatrix::by_chunks.
#pragma once

#include "formats/panels.hpp"

namespace samebit::cpu {

/// Its bytes, or 0 if no product with these weights would take that route.
Index size_by_chunks(const WeightMatrix& weights);

/// Makes it in `memory`, and returns that.
const float* copy_by_chunks(const WeightMatrix& weights, std::byte* memory);

}  // namespace samebit::cpu
