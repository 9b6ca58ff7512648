#include "cuda/table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>

#include "measure/random.hpp"

namespace samebit::bench {

Operand::Operand(const Runtime& gpu, DType dtype, std::int64_t rows, std::int64_t cols,
                 std::uint64_t seed)
    : bytes(random_rows(Runtime(), format_of(dtype), rows, cols, seed)),
      host(bytes.data(), dtype, rows, cols, cols),
      device(gpu.allocate(dtype, rows, cols)) {
  gpu.write(device, bytes.bytes());
}

Table::Table(int rounds) : rounds_(rounds) {
  std::printf("%s, medians of %d interleaved rounds\n\n", devices().at(1).description.c_str(),
              rounds);
  std::printf("%-44s %-20s %9s %9s %9s %-7s %-15s %6s %6s\n", "Work (m x n x k)", "Kernel", "us",
              "samebit", "peer", "", "", "ratio", "target");
}

void Table::row(const std::string& title, const Call& body) {
  title_ = title;
  try {
    body();
  } catch (const std::exception& error) {
    std::printf("%-44s FAILED: %s\n", title.c_str(), error.what());
    passed_ = false;
  }
  std::fflush(stdout);
}

void Table::compare(const char* unit, double target, const Entrant& ours,
                    const Entrant& theirs) const {
  const int most_calls = rounds_ > 1 ? 4096 : 1;
  const std::array timers = {stream.timer_of(ours.call, most_calls),
                             stream.timer_of(theirs.call, most_calls)};
  const std::vector<Samples> seconds = interleave(timers, rounds_);
  const double ratio = median_ratio(seconds[1], seconds[0]) * ours.amount / theirs.amount;
  std::printf("%-44s %-20s %9.1f %9.1f %9.1f %-7s %-15s %6.2f", title_.c_str(), ours.name.c_str(),
              1e6 * median(seconds[0]), ours.amount / median(seconds[0]),
              theirs.amount / median(seconds[1]), unit, theirs.name.c_str(), ratio);
  if (target > 0) std::printf(" %6.2f %s", target, ratio >= target ? "met" : "MISSED");
  std::putchar('\n');
}

void Table::time_host(double target_microseconds, const Call& call) const {
  const int calls = rounds_ > 1 ? 100 : 1;  // Too few to fill the driver's queue.
  Samples seconds;
  for (int round = 0; round < rounds_; ++round) {
    exact.synchronize();
    const double start = now();
    for (int i = 0; i < calls; ++i) call();
    seconds.push_back((now() - start) / calls);
  }
  const double time = 1e6 * median(seconds);
  std::printf("%-44s %-20s %9.1f, where the target is under %.0f: %s\n", title_.c_str(), "", time,
              target_microseconds, time < target_microseconds ? "met" : "MISSED");
}

Tensor Table::output(DType dtype, std::int64_t rows, std::int64_t cols) const {
  Tensor tensor = exact.allocate(dtype, rows, cols);
  exact.write(tensor, std::vector(tensor.nbytes(), std::byte{0xFF}));
  return tensor;
}

void Table::check(const char* who, const Tensor& y, const std::vector<float>& expected,
                  double tolerance) {
  const View rows = sample(y.view());
  std::vector<float> found(expected.size());
  exact.cast(rows, {found.data(), rows.rows, rows.cols});
  const double limit = tolerance * std::ranges::max(expected);
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < std::ssize(found); ++i) {
    const bool same = std::bit_cast<int>(found[i]) == std::bit_cast<int>(expected[i]);
    if (same || (tolerance > 0 && std::abs(found[i] - expected[i]) <= limit) || ++wrong > 4)
      continue;
    std::printf("  WRONG: %s has %.9g at row %ld, column %ld, where the CPU has %.9g\n", who,
                found[i], i / rows.cols * rows.row_stride / rows.cols, i % rows.cols, expected[i]);
  }
  if (wrong == 0) return;
  std::printf("  %ld of the %zu outputs that were checked are wrong\n", wrong, found.size());
  passed_ = false;
}

}  // namespace samebit::bench
