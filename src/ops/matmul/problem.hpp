// A product that has passed validation, in the form that every back end takes.
#pragma once

#include <utility>

#include "core/operand.hpp"
#include "formats/panels.hpp"

namespace samebit {

/// `d[m, n] = epilogue(a[m, k] · b[k, n])`, for each place in the batch.
struct Problem {
  Index m;
  Index n;
  Index k;  ///< 0 if the factors must not be read.
  BatchIndex batch;
  Matrices a;
  Matrices b;
  const WeightMatrix* weights;  ///< If set, it is the transpose of b, and `b` is its memory.
  Matrices d;
  Matrices bias;
  Matrices c;
  Matrices gate;
  float alpha;
  float beta;
  Activation activation;
  const Index* a_rows;  ///< If set, the m rows of `a` to take.
  const Index* d_rows;  ///< If set, where the m result rows go.
  /// Its input rows are those of the problem before it in the call.
  bool shares_input;
  /// Its gate is the output of that problem too, which must be computed first.
  bool gated_by_previous;
  /// It comes from `linear`, whose `a` and `b` are called x and weights.
  bool projects;
  const char* d_name;

  [[nodiscard]] bool empty() const { return m == 0 || n == 0 || !d.used; }

  [[nodiscard]] std::array<Operand, 6> operands() {
    const bool overwrites = gated_by_previous && is_same(d.first, gate.first);
    return {{{d_name, overwrites ? Role::earlier_output : Role::output, &d, &batch, m, n, &d_rows},
             {projects ? "x" : "a", Role::input, &a, &batch, m, k, &a_rows, projects},
             {projects ? "weights" : "b", Role::input, &b, &batch, weights ? 1 : k,
              weights ? b.high : n},
             {"bias", Role::input, &bias, &batch, m, n, &d_rows},
             {"c", Role::input_or_output, &c, &batch, m, n, &d_rows},
             {"gate", gated_by_previous ? Role::earlier_output : Role::input_or_output, &gate,
              &batch, m, n, &d_rows}}};
  }

  [[nodiscard]] Index items() const { return items_in(batch); }
  [[nodiscard]] BatchIndex item(Index number) const { return item_in(batch, number); }
  [[nodiscard]] Index a_row(Index row) const { return a_rows ? a_rows[row] : row; }

  [[nodiscard]] Arithmetic arithmetic() const {
    return weights ? weights->format->arithmetic : Arithmetic::floats;
  }

  [[nodiscard]] Output output(const BatchIndex& item) const {
    return {d.at(item), bias.at(item), c.at(item), gate.at(item), alpha, beta, activation, d_rows};
  }

  /// dᵀ = bᵀ · aᵀ, with the same products in the same order. It takes no weights or row lists.
  void transpose() {
    for (const Operand& operand : operands())
      operand.matrices->first = transposed(operand.matrices->first);
    std::swap(a, b);
    std::swap(m, n);
  }
};

using Problems = List<Problem>;

}  // namespace samebit
