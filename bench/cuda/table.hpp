// The rows of cuda_bench: timing, checking and printing them.
#pragma once

#include <string>
#include <vector>

#include "cuda/stream.hpp"
#include "measure/buffer.hpp"
#include "samebit/runtime.hpp"

namespace samebit::bench {

/// A random matrix, on the host and on the device.
struct Operand {
  Operand(const Runtime& gpu, DType dtype, std::int64_t rows, std::int64_t cols,
          std::uint64_t seed);

  Buffer bytes;
  ConstView host;
  Tensor device;
};

/// A few rows from all over a matrix. A row's bits do not depend on the others.
template <class AnyView>
AnyView sample(AnyView view) {
  const std::int64_t count = std::min<std::int64_t>(view.rows, 8);
  if (count > 1) view.row_stride *= (view.rows - 1) / (count - 1);
  view.rows = count;
  return view;
}

struct Entrant {
  std::string name;  ///< For samebit, the kernel that does most of the work.
  Call call;
  double amount;  ///< Of the row's unit, in one call.
};

class Table {
 public:
  /// With one round, each sample is also one call.
  explicit Table(int rounds);

  /// Runs `body`, which makes one row. An error fails that row alone.
  void row(const std::string& title, const Call& body);

  /// A target of 0 is none.
  void compare(const char* unit, double target, const Entrant& ours, const Entrant& theirs) const;
  /// Prints the host's own time for a call.
  void time_host(double target_microseconds, const Call& call) const;

  /// All NaN, since its memory may be that of an earlier, right result.
  [[nodiscard]] Tensor output(DType dtype, std::int64_t rows, std::int64_t cols) const;

  /// Compares the sampled rows of `y`. `tolerance` is a share of the largest value. With 0, the
  /// bits must match.
  void check(const char* who, const Tensor& y, const std::vector<float>& expected,
             double tolerance = 0);

  [[nodiscard]] bool passed() const { return passed_; }

  const Stream stream;
  const Runtime cpu;
  const Runtime exact{{.lane = "cuda", .stream = stream.get()}};

 private:
  int rounds_;
  std::string title_;
  bool passed_ = true;
};

}  // namespace samebit::bench
