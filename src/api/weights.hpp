// What making weights shares with reading and using them.
#pragma once

#include "api/state.hpp"
#include "core/views.hpp"

namespace samebit {

/// The matrix in `weights`, which must hold one.
const WeightMatrix& matrix_of(const Weights& weights, const Name& name);

/// Refuses rows `first` to `first + count` unless a matrix of `n` has them.
void check_range(Index first, Index count, Index n);

/// Borrowed blocks, packed in the host's memory.
Weights pack_borrowed(const cpu::Context& context, const WeightMatrix& borrowed);

}  // namespace samebit
