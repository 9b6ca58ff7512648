#include "bench/transformer.hpp"

#include <algorithm>

namespace samebit::cli {
namespace {

using bench::LayerWork;

LayerWork attention_work(Format format, std::int64_t queries, std::int64_t depth, std::int64_t keys,
                         std::int64_t group, bool from_memory) {
  LayerWork work("attention");
  work.format = format;
  work.m = queries;
  work.width = depth;
  work.keys = keys;
  // A prompt's heads all take the same time, and one token needs a model's worth to stream.
  work.heads = queries == 1 ? 8 : 1;
  work.group = group;
  work.from_memory = from_memory || queries == 1;
  return work;
}

LayerWork row_work(const std::string& call, std::int64_t tokens) {
  LayerWork work(call);
  work.m = tokens;
  work.heads = work.kind == bench::LayerKind::rope ? 32 : 1;
  work.width = 4096 / work.heads;
  return work;
}

bool holds_a_cache(Format format) {
  return format_info(format).dtype || format == Format::q8_0 || format == Format::q4_0;
}

std::vector<LayerWork> plan_attention(BenchRunner& runner, const BenchChoices& choices) {
  std::vector<LayerWork> works;
  for (const Format format : or_default(choices.formats, {Format::f16, Format::q8_0})) {
    if (!holds_a_cache(format)) {
      runner.note("left out " + std::string(name(format)) +
                  ": attention takes a cache of f32, f16, bf16, q8_0 or q4_0");
      continue;
    }
    for (const std::int64_t m : or_default<std::int64_t>(choices.tokens, {1, 512})) {
      std::vector<std::int64_t> lengths;
      for (const std::int64_t keys : or_default<std::int64_t>(choices.keys, {512, 4096, 32768})) {
        // The queries' own keys are among them.
        if (std::ranges::count(lengths, std::max(keys, m)) == 0)
          lengths.push_back(std::max(keys, m));
      }
      for (const std::int64_t depth : {64, 128}) {
        for (const std::int64_t keys : lengths) {
          works.push_back(attention_work(format, m, depth, keys, 4, choices.from_memory));
          if (m == 1) works.push_back(attention_work(format, m, depth, keys, 1, true));
        }
      }
    }
  }
  return works;
}

std::vector<LayerWork> plan_rows(BenchRunner& runner, const BenchChoices& choices) {
  if (!choices.formats.empty() || choices.from_memory) {
    runner.note("the row operations are always timed on f32, from the cache");
  }
  std::vector<LayerWork> works;
  for (const std::int64_t m : or_default<std::int64_t>(choices.tokens, {1, 512})) {
    for (const char* call :
         {"rms_norm", "layer_norm", "softmax", "rope_halves", "rope_neighbours", "relu", "gelu",
          "gelu_tanh", "silu", "gated_relu", "gated_gelu", "gated_gelu_tanh", "gated_silu"}) {
      works.push_back(row_work(call, m));
    }
  }
  return works;
}

}  // namespace

std::vector<LayerWork> plan_layers(BenchRunner& runner, const std::string& suite,
                                   const BenchChoices& choices) {
  if (suite == "attention") return plan_attention(runner, choices);
  if (suite == "rows") return plan_rows(runner, choices);
  // Whoever picks formats or tokens for the summary is asking about products.
  if (suite != "summary" || !choices.formats.empty() || !choices.tokens.empty()) return {};
  if (runner.on_gpu()) {
    runner.note("left out attention and the row operations: their suites time only the CPU");
    return {};
  }
  return {attention_work(Format::f16, 512, 128, 512, 4, choices.from_memory),
          attention_work(Format::f16, 1, 128, 4096, 4, true), row_work("rms_norm", 64),
          row_work("rope_halves", 64), row_work("gated_silu", 64)};
}

}  // namespace samebit::cli
