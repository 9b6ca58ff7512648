#include "bench/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <tuple>

#include "table.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

using Rows = std::span<const TimingRow>;

double gflops(const TimingRow& row) { return row.work.flops(row.m) / row.seconds / 1e9; }
double gbs(const TimingRow& row) { return row.work.bytes() / row.seconds / 1e9; }

// The bandwidth that bf16 weights would need for the same time.
double bf16_gbs(const TimingRow& row) { return gflops(row) / row.m; }

const char* call_of(const TimingRow& row) {
  return row.work.operation == bench::Operation::matmul ? "matmul" : "linear";
}

std::string shape_of(const TimingRow& row) {
  const std::string batch = row.work.batch > 1 ? fmt::format("{} of ", row.work.batch) : "";
  return fmt::format("{}{}, {}, {}", batch, row.m, row.work.k, row.work.n);
}

Json cpu_json(const TimingRow& row) {
  if (!row.cpu) return {};
  return Json::object({{"seconds", row.cpu->seconds},
                       {"gflops", row.work.flops(row.m) / row.cpu->seconds / 1e9},
                       {"gbs", row.work.bytes() / row.cpu->seconds / 1e9},
                       {"differing", row.cpu->differing},
                       {"relative_difference", row.cpu->difference}});
}

Json counters_json(const Counters& counters) {
  return Json::object({{"calls", counters.calls},
                       {"bytes_to_device", counters.bytes_to_device},
                       {"bytes_from_device", counters.bytes_from_device},
                       {"vendor_products", counters.vendor_products},
                       {"device_seconds", counters.device_seconds}});
}

void print_rows(Rows rows) {
  std::vector<Column> columns = {{"call"}, {"format"}, {"weights in"}};
  for (const char* title : {"m, k, n", "threads", "time", "GFLOP/s", "of FMA", "GB/s", "of read",
                            "as bf16 GB/s", "error"}) {
    columns.push_back({title, Align::right});
  }
  Table table(columns);
  for (const TimingRow& row : rows) {
    std::vector<std::string> cells = work_cells(row);
    cells.insert(cells.end(), {std::to_string(row.threads), seconds_text(row.seconds),
                               fmt::format("{:.1f}", gflops(row)), percent(row.of_fma),
                               fmt::format("{:.1f}", gbs(row)), percent(row.of_read),
                               fmt::format("{:.1f}", bf16_gbs(row)), error_text(row.error)});
    table.add(cells);
  }
  table.print();
}

// GFLOP/s, with a column for each format.
void print_side_by_side(Rows rows) {
  std::map<Format, std::size_t> column_of;
  for (const TimingRow& row : rows) column_of[row.work.format];
  std::vector<Column> columns = {{"m, k, n", Align::right}, {"threads", Align::right}};
  for (auto& [format, column] : column_of) {
    column = columns.size();
    columns.push_back({std::string(name(format)), Align::right});
  }
  std::map<std::tuple<int, std::int64_t, std::int64_t, std::int64_t>, std::vector<std::string>>
      lines;
  for (const TimingRow& row : rows) {
    std::vector<std::string>& cells = lines[{row.threads, row.m, row.work.k, row.work.n}];
    cells.resize(columns.size(), "-");
    cells[0] = shape_of(row);
    cells[1] = std::to_string(row.threads);
    cells[column_of[row.work.format]] = fmt::format("{:.1f}", gflops(row));
  }
  Table table(columns);
  for (const auto& line : lines) table.add(line.second);
  table.print();
}

}  // namespace

std::string seconds_text(double seconds) {
  if (seconds < 0.9995e-6) return fmt::format("{:.3g} ns", seconds * 1e9);
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

std::string error_text(double error) {
  if (!std::isfinite(error)) return "not finite";
  return error == 0 ? "0" : fmt::format("{:.1e}", error);
}

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.0f}%", 100 * *share) : "-";
}

std::vector<std::string> work_cells(const TimingRow& row) {
  return {call_of(row), std::string(name(row.work.format)),
          row.work.from_memory ? "memory" : "cache", shape_of(row)};
}

void print_ceilings(const BenchRunner& runner) {
  const Runtime& runtime = runner.runtime();
  print_line(fmt::format("samebit {} on {}, lane {}; ceilings with {}", version(), runtime.device(),
                         runtime.lane(), runner.instructions()));
  print_line();
  Table table({{"threads", Align::right},
               {"f32 FMA GFLOP/s", Align::right},
               {"read GB/s", Align::right},
               {"streams a thread", Align::right}});
  for (const CeilingRow& row : runner.results().ceilings) {
    table.add({std::to_string(row.threads), fmt::format("{:.1f}", row.flops / 1e9),
               fmt::format("{:.1f}", row.bytes / 1e9), std::to_string(row.streams)});
  }
  table.print();
}

void print_timings(const std::vector<TimingRow>& rows) {
  for (auto first = rows.begin(); first != rows.end();) {
    const std::string& suite = first->suite;
    const auto last = std::find_if(first, rows.end(), [&](auto& r) { return r.suite != suite; });
    print_line();
    if (suite == "layers" || suite == "model") {
      print_line("GFLOP/s through packed weights:");
      print_side_by_side({first, last});
    } else {
      print_rows({first, last});
    }
    first = last;
  }
}

std::vector<Json::Field> timing_fields(const BenchRunner& runner) {
  std::vector<Json> ceilings;
  for (const CeilingRow& row : runner.results().ceilings) {
    ceilings.push_back(Json::object({{"threads", row.threads},
                                     {"fma_gflops", row.flops / 1e9},
                                     {"read_gbs", row.bytes / 1e9},
                                     {"streams", row.streams}}));
  }
  std::vector<Json> rows;
  for (const TimingRow& row : runner.results().rows) {
    rows.push_back(Json::object({{"suite", row.suite},
                                 {"call", call_of(row)},
                                 {"format", name(row.work.format)},
                                 {"m", row.m},
                                 {"k", row.work.k},
                                 {"n", row.work.n},
                                 {"batch", row.work.batch},
                                 {"threads", row.threads},
                                 {"from_memory", row.work.from_memory},
                                 {"bytes", row.work.bytes()},
                                 {"seconds", row.seconds},
                                 {"gflops", gflops(row)},
                                 {"of_fma", row.of_fma},
                                 {"gbs", gbs(row)},
                                 {"of_read", row.of_read},
                                 {"bf16_gbs", bf16_gbs(row)},
                                 {"error", row.error},
                                 {"wanted", row.wanted},
                                 {"cpu", cpu_json(row)}}));
  }
  return {{"version", version()},
          {"device", runner.timed().device()},
          {"lane", runner.timed().lane()},
          {"math", name(runner.timed().math())},
          {"instructions", runner.on_gpu() ? Json() : runner.instructions()},
          {"ceilings", ceilings},
          {"rows", rows},
          {"operations", layers_json(runner.results().layers)},
          {"counters", runner.on_gpu() ? counters_json(runner.timed().counters()) : Json()},
          {"notes", runner.results().notes}};
}

}  // namespace samebit::cli
