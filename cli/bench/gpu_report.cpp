#include <fmt/format.h>

#include <algorithm>

#include "bench/report.hpp"
#include "options.hpp"
#include "table.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

void add_speed(std::vector<std::string>& cells, const TimingRow& row, double seconds) {
  cells.insert(cells.end(), {fmt::format("{:.4f}", seconds * 1e3),
                             fmt::format("{:.1f}", row.work.bytes() / seconds / 1e9),
                             fmt::format("{:.1f}", row.work.flops(row.m) / seconds / 1e9)});
}

}  // namespace

void print_beside_cpu(const BenchRunner& runner) {
  const std::vector<TimingRow>& rows = runner.results().rows;
  print_line(fmt::format("samebit {} on {}, beside cpu, lane {}", version(),
                         runtime_text(runner.timed()), runner.runtime().lane()));
  print_line();
  std::vector<Column> columns = {{"call"}, {"format"}, {"weights in"}};
  for (const char* title : {"m, k, n", "GPU ms", "GB/s", "GFLOP/s", "threads", "CPU ms", "GB/s",
                            "GFLOP/s", "differing", "relative", "error", ""}) {
    columns.push_back({title, Align::right});
  }
  Table table(columns);
  for (const TimingRow& row : rows) {
    const OnCpu& cpu = row.cpu.value_or(OnCpu{});
    std::vector<std::string> cells = work_cells(row);
    add_speed(cells, row, row.seconds);
    cells.push_back(std::to_string(row.threads));
    add_speed(cells, row, cpu.seconds);
    cells.insert(cells.end(), {std::to_string(cpu.differing), error_text(cpu.difference),
                               error_text(row.error), row.wanted ? "" : "*"});
    table.add(cells);
  }
  table.print();
  print_line();
  print_line("The GPU's operands stay in its memory. `differing` and `relative` are against the");
  print_line("CPU's outputs, and `error` is against f64.");
  if (!std::ranges::all_of(rows, &TimingRow::wanted)) {
    print_line("* `wants` declines this size: it is not worth the trip from the host's memory.");
  }
}

void print_counters(const Runtime& runtime) {
  const Counters counters = runtime.counters();
  print_line();
  print_line(
      fmt::format("{}: {}, {} to the device, {} from it, {} of device time", runtime.device(),
                  count_text(counters.calls, "call"), bytes_text(counters.bytes_to_device),
                  bytes_text(counters.bytes_from_device), seconds_text(counters.device_seconds)));
}

}  // namespace samebit::cli
