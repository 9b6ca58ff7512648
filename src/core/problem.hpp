// A product that has passed validation, in the form that every back end takes.
#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

#include "core/matrix.hpp"
#include "core/scalar.hpp"

namespace samebit {

namespace detail {
struct Storage;
}  // namespace detail

/// A place in a batch, or the batch's size.
using BatchIndex = std::array<Index, 3>;

/// A matrix for each place in a batch. Strides are in bytes, and 0 where the operand repeats.
struct Operand {
  Matrix first;
  BatchIndex batch;
  Index low;                 ///< The first byte of any element, counted from `first.data`.
  Index high;                ///< One past the last. If `indirect`, both are within one matrix.
  bool indirect;             ///< `first.data` is an array of pointers, which `batch` steps through.
  bool used;                 ///< Otherwise it is absent, or must not be read.
  detail::Storage* storage;  ///< As a view's `tensor`.

  [[nodiscard]] Matrix at(const BatchIndex& item) const {
    if (!used) return {};
    Matrix matrix = first;
    matrix.data += item[0] * batch[0] + item[1] * batch[1] + item[2] * batch[2];
    if (indirect) matrix.data = read<std::byte*>(matrix.data);
    return matrix;
  }
};

/// `[n, k]` weights in a format of their own.
struct WeightMatrix {
  const std::byte* data;
  Format format;
  Index n;
  Index k;
  bool packed;   ///< In panels, as the device packs them, and not in stored rows.
  Index stride;  ///< Bytes from one panel or stored row to the next.
  Index bytes;   ///< In all.
  detail::Storage* storage = nullptr;  ///< Null in the host's memory.
};

/// `d[m, n] = epilogue(a[m, k] · b[k, n])`, for each place in the batch.
struct Problem {
  Index m;
  Index n;
  Index k;  ///< 0 if the factors must not be read.
  BatchIndex batch;
  Operand a;
  Operand b;
  const WeightMatrix* weights;  ///< If set, it is the transpose of `b`, which is unused.
  Operand d;
  Operand bias;
  Operand c;
  Operand gate;
  float alpha;
  float beta;
  Activation activation;
  const Index* a_rows;  ///< If set, the m rows of `a` to take.
  const Index* d_rows;  ///< If set, where the m result rows go.
  /// Its input rows are those of the problem before it in the call.
  bool shares_input;

  [[nodiscard]] Index items() const { return batch[0] * batch[1] * batch[2]; }
  [[nodiscard]] bool empty() const { return m == 0 || n == 0 || !d.used; }

  /// The `number`th place in the batch. The last axis runs fastest.
  [[nodiscard]] BatchIndex item(Index number) const {
    if (number < batch[2]) return {0, 0, number};
    return {number / batch[2] / batch[1], number / batch[2] % batch[1], number % batch[2]};
  }

  [[nodiscard]] Index a_row(Index row) const { return a_rows ? a_rows[row] : row; }

  [[nodiscard]] Output output(const BatchIndex& item) const {
    return {d.at(item), bias.at(item), c.at(item), gate.at(item), alpha, beta, activation, d_rows};
  }

  /// dᵀ = bᵀ · aᵀ, with the same products in the same order. It takes no weights or row lists.
  void transpose() {
    for (Operand* operand : {&a, &b, &d, &bias, &c, &gate})
      operand->first = transposed(operand->first);
    std::swap(a, b);
    std::swap(m, n);
  }
};

/// The problems of one call. Those of a list are made on demand from the caller's arguments, so
/// that a call of any length allocates nothing.
class Problems {
 public:
  /// A problem, which is either the call's only one or was made for this use.
  class Entry {
   public:
    Entry(const Problems& list, std::size_t i)
        : problem_(static_cast<const Problem*>(list.source_)) {
      if (list.make_) problem_ = new (&made_) Problem(list.make_(list.source_, i));
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    const Problem& operator*() const { return *problem_; }
    const Problem* operator->() const { return problem_; }

   private:
    const Problem* problem_;
    Problem made_;
  };

  /// Both arguments must outlive this object. `make(i)` returns problem i.
  explicit Problems(const Problem& only) : count_(1), source_(&only) {}
  template <class Make>
  Problems(std::size_t count, const Make& make)
      : count_(count), source_(&make), make_([](const void* source, std::size_t i) -> Problem {
          return (*static_cast<const Make*>(source))(i);
        }) {}

  [[nodiscard]] std::size_t size() const { return count_; }
  Entry operator[](std::size_t i) const { return {*this, i}; }

 private:
  std::size_t count_;
  const void* source_;
  Problem (*make_)(const void*, std::size_t) = nullptr;
};

}  // namespace samebit
