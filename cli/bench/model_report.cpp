#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "bench/report.hpp"
#include "table.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

/// Over the matrices that a format can hold.
struct Total {
  std::int64_t matrices = 0;
  std::int64_t weights = 0;
  std::size_t bytes = 0;
  std::vector<double> errors;
  /// For one pass through them, by threads and tokens.
  std::map<std::pair<int, std::int64_t>, double> seconds;

  [[nodiscard]] std::optional<double> mean_error() const {
    if (errors.empty()) return std::nullopt;
    double sum = 0;
    for (const double error : errors) sum += error;
    return sum / errors.size();
  }

  [[nodiscard]] std::optional<double> worst_error() const {
    const std::optional<double> mean = mean_error();
    if (!mean || !std::isfinite(*mean)) return mean;
    return *std::max_element(errors.begin(), errors.end());
  }
};

std::map<Format, Total> totals_of(const std::vector<ModelMatrix>& matrices,
                                  const std::vector<TimingRow>& rows) {
  std::map<Format, Total> totals;
  std::map<std::tuple<Format, std::int64_t, std::int64_t>, std::int64_t> alike;
  for (const ModelMatrix& matrix : matrices) {
    for (const FormatCost& cost : matrix.costs) {
      Total& total = totals[cost.format];
      ++total.matrices;
      total.weights += matrix.n * matrix.k;
      total.bytes += cost.bytes;
      if (cost.error) total.errors.push_back(*cost.error);
      ++alike[{cost.format, matrix.n, matrix.k}];
    }
  }
  for (const TimingRow& row : rows) {
    totals[row.work.format].seconds[{row.threads, row.m}] +=
        row.seconds * alike[{row.work.format, row.work.n, row.work.k}];
  }
  return totals;
}

std::string known_error(const std::optional<double>& error) {
  return error ? error_text(*error) : "-";
}

void print_matrices(const std::vector<ModelMatrix>& matrices,
                    const std::map<Format, Total>& totals) {
  std::vector<Column> columns = {{"matrix"}, {"[n, k]"}, {"stored"}, {"size", Align::right}};
  std::map<Format, std::size_t> column_of;
  for (const auto& [format, total] : totals) {
    if (total.errors.empty()) continue;
    column_of[format] = columns.size();
    columns.push_back({std::string(name(format)), Align::right});
  }
  Table table(columns);
  for (const ModelMatrix& matrix : matrices) {
    std::vector<std::string> cells = {matrix.name, fmt::format("[{}, {}]", matrix.n, matrix.k),
                                      matrix.type, bytes_text(matrix.bytes)};
    cells.resize(columns.size(), "-");
    for (const FormatCost& cost : matrix.costs) {
      if (cost.error) cells[column_of[cost.format]] = error_text(*cost.error);
    }
    table.add(cells);
  }
  print_line("Relative error of a product in each format, against f32 with the file's values:");
  table.print();
}

void print_totals(const std::map<Format, Total>& totals) {
  std::vector<Column> columns = {{"format"}};
  for (const char* title : {"matrices", "size", "mean error", "worst error", "threads", "tokens",
                            "time", "GFLOP/s", "GB/s", "as bf16 GB/s"}) {
    columns.push_back({title, Align::right});
  }
  Table table(columns);
  for (const auto& [format, total] : totals) {
    std::vector<std::string> about = {std::string(name(format)), std::to_string(total.matrices),
                                      bytes_text(total.bytes), known_error(total.mean_error()),
                                      known_error(total.worst_error())};
    for (const auto& [run, seconds] : total.seconds) {
      const auto rate = [time = seconds](double amount) {
        return fmt::format("{:.1f}", amount / time / 1e9);
      };
      std::vector<std::string> cells = about;
      cells.insert(cells.end(), {std::to_string(run.first), std::to_string(run.second),
                                 seconds_text(seconds), rate(2.0 * total.weights * run.second),
                                 rate(total.bytes), rate(2.0 * total.weights)});
      table.add(cells);
      about.assign(about.size(), "");
    }
  }
  print_line("One pass through the matrices that each format can hold:");
  table.print();
}

}  // namespace

void print_model(const std::vector<ModelMatrix>& matrices, const std::vector<TimingRow>& rows) {
  const std::map<Format, Total> totals = totals_of(matrices, rows);
  print_line();
  print_matrices(matrices, totals);
  print_line();
  print_totals(totals);
}

std::vector<Json::Field> model_fields(const std::vector<ModelMatrix>& matrices,
                                      const std::vector<TimingRow>& rows) {
  std::vector<Json> matrix_list;
  for (const ModelMatrix& matrix : matrices) {
    std::vector<Json::Field> costs;
    for (const FormatCost& cost : matrix.costs) {
      costs.emplace_back(name(cost.format),
                         Json::object({{"bytes", cost.bytes}, {"error", cost.error}}));
    }
    matrix_list.push_back(Json::object({{"name", matrix.name},
                                        {"type", matrix.type},
                                        {"n", matrix.n},
                                        {"k", matrix.k},
                                        {"bytes", matrix.bytes},
                                        {"formats", Json::object(costs)}}));
  }
  std::vector<Json::Field> total_list;
  for (const auto& [format, total] : totals_of(matrices, rows)) {
    std::vector<Json> passes;
    for (const auto& [run, seconds] : total.seconds) {
      passes.push_back(
          Json::object({{"threads", run.first}, {"tokens", run.second}, {"seconds", seconds}}));
    }
    total_list.emplace_back(name(format), Json::object({{"matrices", total.matrices},
                                                        {"bytes", total.bytes},
                                                        {"mean_error", total.mean_error()},
                                                        {"worst_error", total.worst_error()},
                                                        {"passes", passes}}));
  }
  return {{"matrices", matrix_list}, {"totals", Json::object(total_list)}};
}

}  // namespace samebit::cli
