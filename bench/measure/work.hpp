// What is timed, in terms that samebit and its peers share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "measure/buffer.hpp"
#include "samebit/runtime.hpp"

namespace samebit::bench {

enum class Operation {
  linear,    ///< b is constant, and may be prepared beforehand in any way.
  borrowed,  ///< linear, with b left where it lies.
  matmul,    ///< b is an ordinary operand of a float type.
  pack,      ///< Only the preparation of b.
};

/// `d[m, n] = a[m, k] · b[k, n]` for any m, with `d` in f32. Matrices have no gaps, and
/// those of a batch follow one another.
struct Work {
  Operation operation = Operation::linear;
  Format format = Format::f32;  ///< Of b.
  std::int64_t k = 0;
  std::int64_t n = 0;
  bool from_memory = false;   ///< Each call takes the next of copies() copies of b.
  bool b_transposed = true;   ///< b is stored as `[n, k]`. Only matmul may have it otherwise.
  bool a_transposed = false;  ///< a is stored as `[k, m]`. Only for matmul.
  std::int64_t batch = 1;     ///< Only for matmul.
  DType a_type = DType::f32;

  bool operator==(const Work&) const = default;

  [[nodiscard]] double flops(std::int64_t m) const;
  /// The size of b in stored form.
  [[nodiscard]] std::size_t bytes() const;
  /// Enough to fill rotation_bytes if b comes from memory, or else 1.
  [[nodiscard]] std::size_t copies() const;
};

/// A random b for `work`, in stored form.
Buffer random_b(const Runtime& runtime, const Work& work);

/// `work.copies()` copies of `b`, one after another.
Buffer replicate(const Work& work, const Buffer& b);

/// The operands of a call, other than b.
struct Operands {
  std::int64_t m;
  Buffer a;  ///< In Work::a_type.
  Buffer d;
};

/// A random `a`, and a `d` full of NaN.
Operands random_operands(const Runtime& runtime, const Work& work, std::int64_t m);

/// Does the work once, with the given copy of b.
using Call = std::function<void(std::size_t copy)>;

/// A contender that holds its copies of b, ready for any m. It must outlive the calls it returns.
using Loaded = std::function<Call(const Operands&)>;

/// samebit as a contender.
Loaded load(const Runtime& runtime, const Work& work, const Buffer& b);

/// Makes `call` go round the copies of b.
std::function<void()> rotate(const Work& work, Call call);

/// The error of `d` against f64, as a ratio of root mean squares over a sample of outputs. It is
/// relative to the size that an output's terms predict, since a lone output may cancel to near 0.
/// It is infinite if any output at all is not finite.
double relative_error(const Runtime& runtime, const Work& work, const Buffer& b,
                      const Operands& operands);

}  // namespace samebit::bench
