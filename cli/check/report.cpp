#include "check/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "json.hpp"
#include "table.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

std::string hex(std::uint32_t crc) { return fmt::format("{:08x}", crc); }

std::string verdict(const Score& score, bool exact) {
  if (score.same()) return "ok";
  if (!exact) return "not exact";
  return score.pinned_crc ? "DIFFERS from " + hex(*score.pinned_crc) : "DIFFERS";
}

/// The outputs that differ from the CPU's, on each lane of a GPU.
using Agreement = std::map<std::string, std::int64_t>;

/// By GPU, for the two formats that models mostly compute in.
std::map<std::pair<std::string, Format>, Agreement> agreements(const CheckReport& report) {
  std::map<std::pair<std::string, Format>, Agreement> all;
  for (const CheckRow& row : report.rows) {
    if (row.device == "cpu" || (row.format != Format::f32 && row.format != Format::bf16)) continue;
    all[{row.device, row.format}][row.lane] += row.score.differing;
  }
  return all;
}

std::string agreement_text(const Agreement& agreement) {
  std::vector<std::string> same;
  std::vector<std::string> clauses;
  for (const auto& [lane, differing] : agreement) {
    if (differing == 0) same.push_back(lane);
    if (differing > 0) {
      clauses.push_back(lane + " differs from the CPU in " + count_text(differing, "output"));
    }
  }
  if (!same.empty()) {
    clauses.insert(clauses.begin(),
                   fmt::format("{} and the CPU agree bit for bit", fmt::join(same, ", ")));
  }
  return fmt::format("{}", fmt::join(clauses, "; "));
}

std::vector<Json> remarks_json(const std::vector<Remark>& remarks) {
  std::vector<Json> list;
  list.reserve(remarks.size());
  for (const Remark& remark : remarks) {
    list.push_back(Json::object({{"name", remark.name}, {"reason", remark.reason}}));
  }
  return list;
}

Json with_score(std::vector<Json::Field> fields, const Score& score, bool ok) {
  fields.insert(fields.end(),
                {{"differing", score.differing},
                 {"max_error", score.max_error},
                 {"relative_error", score.relative_error},
                 {"first", score.first},
                 {"crc32", hex(score.crc)},
                 {"pinned_crc32", score.pinned_crc ? Json(hex(*score.pinned_crc)) : Json()},
                 {"ok", ok}});
  return Json::object(fields);
}

void print_json(const CheckReport& report, bool ok) {
  std::vector<Json> results;
  for (const CheckRow& row : report.rows) {
    results.push_back(with_score({{"format", name(row.format)},
                                  {"call", row.call},
                                  {"lane", row.lane},
                                  {"device", row.device},
                                  {"exact", row.exact},
                                  {"differing_between_lanes", row.differing_between_lanes}},
                                 row.score, row.ok()));
  }
  std::vector<Json> operations;
  for (const auto& [operation, lane, score] : report.operations) {
    operations.push_back(with_score({{"name", operation}, {"lane", lane}}, score, score.same()));
  }
  std::vector<Json> agreed;
  for (const auto& [key, agreement] : agreements(report)) {
    agreed.push_back(
        Json::object({{"device", key.first},
                      {"format", name(key.second)},
                      {"differing", Json::object({agreement.begin(), agreement.end()})}}));
  }
  const auto [m, n, k] = report.sizes;
  Json::object({{"m", m},
                {"n", n},
                {"k", k},
                {"ok", ok},
                {"results", results},
                {"operations", operations},
                {"agreement", agreed},
                {"inexact", remarks_json(report.inexact)},
                {"skipped", remarks_json(report.skipped)}})
      .print();
}

/// Every table ends with these columns.
Table score_table(std::vector<Column> columns) {
  columns.insert(columns.end(), {{"max error", Align::right},
                                 {"relative", Align::right},
                                 {"first outputs"},
                                 {"CRC-32"},
                                 {"bits"}});
  return Table(columns);
}

void add_score(Table& table, std::vector<std::string> cells, const Score& score, bool exact) {
  cells.insert(
      cells.end(),
      {fmt::format("{:.3e}", score.max_error), fmt::format("{:.1e}", score.relative_error),
       fmt::format("{:.9g}", fmt::join(score.first, " ")), hex(score.crc), verdict(score, exact)});
  table.add(cells);
}

void print_products(const CheckReport& report) {
  print_line(fmt::format("m = {}, n = {}, k = {}. Errors are against f64.", report.sizes.m,
                         report.sizes.n, report.sizes.k));
  print_line();
  const bool gpu = std::ranges::any_of(report.rows, [](auto& row) { return row.device != "cpu"; });
  Table table = score_table({{"format"},
                             {"call"},
                             {"lane"},
                             {gpu ? "on" : ""},
                             {"differing", Align::right},
                             {gpu ? "between lanes" : "", Align::right}});
  for (const CheckRow& row : report.rows) {
    const std::optional<std::int64_t> between = row.differing_between_lanes;
    add_score(
        table,
        {std::string(name(row.format)), std::string(row.call), row.lane, gpu ? row.device : "",
         std::to_string(row.score.differing), between ? std::to_string(*between) : ""},
        row.score, row.exact);
  }
  table.print();
  print_line();
}

void print_operations(const CheckReport& report) {
  print_line("Attention and the row operations, at their own sizes. Errors are against f64.");
  print_line();
  Table table = score_table({{"operation"}, {"lane"}, {"differing", Align::right}});
  for (const auto& [operation, lane, score] : report.operations) {
    add_score(table, {operation, lane, std::to_string(score.differing)}, score, /*exact=*/true);
  }
  table.print();
  print_line();
}

void print_table(const CheckReport& report, std::int64_t failures) {
  if (!report.rows.empty()) print_products(report);
  if (!report.operations.empty()) print_operations(report);
  for (const Remark& remark : report.skipped) {
    print_line("Skipped " + remark.name + ": " + remark.reason);
  }
  for (const Remark& remark : report.inexact) {
    print_line("Fast math for " + remark.name + ": " + remark.reason);
  }
  for (const auto& [key, agreement] : agreements(report)) {
    print_line(
        fmt::format("{} on {}: {}.", name(key.second), key.first, agreement_text(agreement)));
  }

  const bool pinned = std::all_of(report.rows.begin(), report.rows.end(), [](const CheckRow& row) {
    return row.score.pinned_crc.has_value();
  });
  // The operations are pinned at any size of the products, so that may be what one failed.
  const bool with_pins = pinned || (failures > 0 && !report.operations.empty());
  const std::string standard = with_pins ? "portable's bits and the pinned CRC" : "portable's bits";
  print_line(failures == 0 ? "Passed: every exact result has " + standard + "."
                           : fmt::format("FAILED: {} without {}.",
                                         count_text(failures, "exact result"), standard));
}

}  // namespace

int print_report(const CheckReport& report, bool json) {
  std::int64_t failures = 0;
  for (const CheckRow& row : report.rows) failures += !row.ok();
  for (const OperationRow& row : report.operations) failures += !row.score.same();
  if (json) {
    print_json(report, failures == 0);
  } else {
    print_table(report, failures);
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace samebit::cli
