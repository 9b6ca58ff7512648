#pragma once

#include "core/activations.hpp"
#include "core/dialect.hpp"

namespace samebit {

/// Turns sums into output values. `load(matrix, values)` gives an operand's values for them.
/// `output` is an Output, or a GPU's struct with the same fields.
template <class V, int Count, class Out, class Load>
SAMEBIT_FN void epilogue(const SAMEBIT_THREAD Out& output, SAMEBIT_THREAD typename V::F (&v)[Count],
                         const SAMEBIT_THREAD Load& load) {
  typename V::F operand[Count];
  for (int i = 0; i < Count; ++i) v[i] = v[i] * output.alpha;
  if (output.bias.data) {
    load(output.bias, operand);
    for (int i = 0; i < Count; ++i) v[i] = v[i] + operand[i];
  }
  if (output.c.data) {
    load(output.c, operand);
    for (int i = 0; i < Count; ++i) v[i] = V::fma(V::splat(output.beta), operand[i], v[i]);
  }
  Activations<V>::apply(output.activation, v);
  if (output.gate.data) {
    load(output.gate, operand);
    for (int i = 0; i < Count; ++i) v[i] = v[i] * operand[i];
  }
}

}  // namespace samebit
