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

std::string verdict(const CheckRow& row) {
  const Score& score = row.score;
  if (score.same()) return "ok";
  if (!row.exact) return "not exact";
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

void print_json(const CheckReport& report, bool ok) {
  std::vector<Json> results;
  for (const CheckRow& row : report.rows) {
    const Score& score = row.score;
    results.push_back(
        Json::object({{"format", name(row.format)},
                      {"call", row.call},
                      {"lane", row.lane},
                      {"device", row.device},
                      {"exact", row.exact},
                      {"differing", score.differing},
                      {"differing_between_lanes", row.differing_between_lanes},
                      {"max_error", score.max_error},
                      {"relative_error", score.relative_error},
                      {"first", score.first},
                      {"crc32", hex(score.crc)},
                      {"pinned_crc32", score.pinned_crc ? Json(hex(*score.pinned_crc)) : Json()},
                      {"ok", row.ok()}}));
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
                {"agreement", agreed},
                {"inexact", remarks_json(report.inexact)},
                {"skipped", remarks_json(report.skipped)}})
      .print();
}

void print_table(const CheckReport& report, std::int64_t failures) {
  print_line(fmt::format("m = {}, n = {}, k = {}. Errors are against f64.", report.sizes.m,
                         report.sizes.n, report.sizes.k));
  print_line();
  const bool gpu = std::ranges::any_of(report.rows, [](auto& row) { return row.device != "cpu"; });
  Table table({{"format"},
               {"call"},
               {"lane"},
               {gpu ? "on" : ""},
               {"differing", Align::right},
               {gpu ? "between lanes" : "", Align::right},
               {"max error", Align::right},
               {"relative", Align::right},
               {"first outputs"},
               {"CRC-32"},
               {"bits"}});
  for (const CheckRow& row : report.rows) {
    const Score& score = row.score;
    const std::optional<std::int64_t> between = row.differing_between_lanes;
    table.add({std::string(name(row.format)), std::string(row.call), row.lane,
               gpu ? row.device : "", std::to_string(score.differing),
               between ? std::to_string(*between) : "", fmt::format("{:.3e}", score.max_error),
               fmt::format("{:.1e}", score.relative_error),
               fmt::format("{:.9g}", fmt::join(score.first, " ")), hex(score.crc), verdict(row)});
  }
  table.print();
  print_line();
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
  const std::string standard = pinned ? "portable's bits and the pinned CRC" : "portable's bits";
  print_line(failures == 0 ? "Passed: every exact result has " + standard + "."
                           : fmt::format("FAILED: {} without {}.",
                                         count_text(failures, "exact result"), standard));
}

}  // namespace

int print_report(const CheckReport& report, bool json) {
  const std::int64_t failures = std::count_if(report.rows.begin(), report.rows.end(),
                                              [](const CheckRow& row) { return !row.ok(); });
  if (json) {
    print_json(report, failures == 0);
  } else {
    print_table(report, failures);
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace samebit::cli
