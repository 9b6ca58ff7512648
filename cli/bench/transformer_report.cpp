#include <fmt/format.h>

#include "bench/report.hpp"
#include "table.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

bool is_attention(const LayerRow& row) { return row.work.kind == bench::LayerKind::attention; }

std::optional<double> layer_gflops(const LayerRow& row) {
  return is_attention(row) ? std::optional(row.work.flops() / row.seconds / 1e9) : std::nullopt;
}

double layer_gbs(const LayerRow& row) { return row.work.bytes() / row.seconds / 1e9; }

std::vector<std::string> layer_cells(const LayerRow& row) {
  const bench::LayerWork& work = row.work;
  const std::string threads = std::to_string(row.threads);
  const std::string speed = fmt::format("{:.1f}", layer_gbs(row));
  if (!is_attention(row)) {
    return {work.call,
            fmt::format("{}, {}", work.m, work.heads * work.width),
            threads,
            seconds_text(row.seconds),
            speed,
            percent(row.of_read),
            error_text(row.error)};
  }
  return {work.call,
          std::string(name(work.format)),
          work.from_memory ? "memory" : "cache",
          fmt::format("{}, {}, {}", work.m, work.width, work.keys),
          fmt::format("{}/{}", work.heads * work.group, work.heads),
          threads,
          seconds_text(row.seconds),
          fmt::format("{:.1f}", *layer_gflops(row)),
          percent(row.of_fma),
          speed,
          percent(row.of_read),
          error_text(row.error)};
}

}  // namespace

void print_layers(const std::vector<LayerRow>& rows) {
  const auto print = [&](bool attention, std::vector<Column> columns,
                         std::initializer_list<const char*> figures) {
    for (const char* title : figures) columns.push_back({title, Align::right});
    Table table(columns);
    bool any = false;
    for (const LayerRow& row : rows) {
      if (is_attention(row) != attention) continue;
      table.add(layer_cells(row));
      any = true;
    }
    if (!any) return;
    print_line();
    table.print();
  };
  print(true, {{"call"}, {"format"}, {"keys in"}},
        {"m, depth, keys", "heads", "threads", "time", "GFLOP/s", "of FMA", "GB/s", "of read",
         "error"});
  print(false, {{"call"}}, {"m, width", "threads", "time", "GB/s", "of read", "error"});
}

Json layers_json(const std::vector<LayerRow>& rows) {
  std::vector<Json> list;
  for (const LayerRow& row : rows) {
    const bench::LayerWork& work = row.work;
    const auto of_attention = [&](std::int64_t n) { return is_attention(row) ? Json(n) : Json(); };
    list.push_back(Json::object({{"call", work.call},
                                 {"format", name(work.format)},
                                 {"m", work.m},
                                 {"width", work.width},
                                 {"heads", work.heads * work.group},
                                 {"cache_heads", of_attention(work.heads)},
                                 {"keys", of_attention(work.keys)},
                                 {"threads", row.threads},
                                 {"from_memory", work.from_memory},
                                 {"bytes", work.bytes()},
                                 {"seconds", row.seconds},
                                 {"gflops", layer_gflops(row)},
                                 {"of_fma", row.of_fma},
                                 {"gbs", layer_gbs(row)},
                                 {"of_read", row.of_read},
                                 {"error", row.error}}));
  }
  return list;
}

}  // namespace samebit::cli
