#include <array>
#include <cmath>

#include "check/operations.hpp"
#include "check/problem.hpp"
#include "measure/exact.hpp"

namespace samebit::cli {
namespace {

constexpr std::int64_t key_depth = 64;

struct Head {
  std::int64_t queries = 5;
  std::int64_t keys = 300;
  std::int64_t value_depth = 48;
  float scale = 0.125F;
  bool causal = false;
  Format format = Format::f32;  ///< Of the cache.

  std::vector<float> q = random_floats(1, queries* key_depth);
  std::vector<float> k = random_floats(2, keys* key_depth);
  std::vector<float> v = random_floats(3, keys* value_depth);

  [[nodiscard]] bench::Floats query(std::int64_t i) const {
    return bench::Floats(q).subspan(i * key_depth, key_depth);
  }
};

/// Writes `from` to `bytes` as a cache of that format holds it.
CacheView cache_of(const Runtime& runtime, const ConstView& from, Format format,
                   std::vector<std::byte>& bytes) {
  const auto stride = static_cast<std::int64_t>(row_bytes(format, from.cols));
  bytes.resize(from.rows * stride);
  if (const std::optional<DType> dtype = format_info(format).dtype) {
    const View floats(bytes.data(), *dtype, from.rows, from.cols, from.cols);
    runtime.cast(from, floats);
    return ConstView(floats);
  }
  const BlockView blocks{bytes.data(), format, from.rows, from.cols, stride};
  runtime.quantize(from, blocks);
  return ConstBlockView(blocks);
}

void attend(const Runtime& runtime, const Head& head, const View& y, AttentionOptions options) {
  std::vector<std::byte> k;
  std::vector<std::byte> v;
  options.scale = head.scale;
  options.causal = head.causal;
  runtime.attention({head.q.data(), head.queries, key_depth},
                    cache_of(runtime, {head.k.data(), head.keys, key_depth}, head.format, k),
                    cache_of(runtime, {head.v.data(), head.keys, head.value_depth}, head.format, v),
                    y, options);
}

OperationProblem plain_attention(const char* name, std::uint32_t crc, const Head& head) {
  std::vector<double> f64;
  for (std::int64_t i = 0; i < head.queries; ++i) {
    const auto score = [&](std::int64_t key, double dot) {
      const bool later = key > head.keys - head.queries + i;
      return head.causal && later ? bench::hidden_score : dot * head.scale;
    };
    const bench::Reals row = bench::exact_attention(head.query(i), head.k, head.v, score);
    f64.insert(f64.end(), row.begin(), row.end());
  }
  return {name, crc, head.queries, f64,
          [head](const Runtime& runtime, const View& y) { attend(runtime, head, y, {}); }};
}

class EveryOption {
 public:
  EveryOption() {
    const std::vector<float> chances = random_floats(4, queries * listed);
    for (std::size_t i = 0; i < chances.size(); ++i) visible_[i] = chances[i] > -0.5F;
    for (float& slope : slopes_) slope /= 64;
    for (std::int64_t j = 0; j < listed; ++j) rows_[j] = 7 * j % head_.keys;
  }

  void operator()(const Runtime& runtime, const View& y) const {
    attend(runtime, head_, y,
           {.window = window,
            .softcap = softcap,
            .visible = BoolView{visible_.data(), queries, listed},
            .mask = ConstView(mask_.data(), queries, listed),
            .mask_scales = ConstView(mask_scales_.data(), queries, 1),
            .slopes = ConstView(slopes_.data(), queries, 1),
            .sinks = ConstView(sinks_.data(), queries, 1),
            .key_rows = IndexView{rows_.data(), 1, listed}});
  }

  [[nodiscard]] OperationProblem problem(const char* name, std::uint32_t crc) const {
    const std::vector<float> k = in_listed_order(head_.k, key_depth);
    const std::vector<float> v = in_listed_order(head_.v, head_.value_depth);
    std::vector<double> f64;
    for (std::int64_t i = 0; i < queries; ++i) {
      const auto score = [&](std::int64_t j, double dot) {
        const std::int64_t distance = listed - queries + i - j;
        if (distance < 0 || distance >= window || !visible_[i * listed + j]) {
          return bench::hidden_score;
        }
        return softcap * std::tanh(dot * head_.scale / softcap) +
               double{mask_scales_[i]} * mask_[i * listed + j] - double{slopes_[i]} * distance;
      };
      const bench::Reals row = bench::exact_attention(head_.query(i), k, v, score, sinks_[i]);
      f64.insert(f64.end(), row.begin(), row.end());
    }
    return {name, crc, queries, f64, *this};
  }

 private:
  static constexpr std::int64_t queries = 5;
  static constexpr std::int64_t listed = 250;
  static constexpr std::int64_t window = 200;
  static constexpr float softcap = 3;

  [[nodiscard]] std::vector<float> in_listed_order(const std::vector<float>& cache,
                                                   std::int64_t depth) const {
    std::vector<float> kept;
    for (const std::int64_t row : rows_) {
      kept.insert(kept.end(), cache.begin() + row * depth, cache.begin() + (row + 1) * depth);
    }
    return kept;
  }

  Head head_ = {.queries = queries, .scale = 1, .causal = true};
  std::array<bool, queries * listed> visible_{};
  std::vector<float> mask_ = random_floats(5, queries* listed);
  std::vector<float> mask_scales_ = random_floats(6, queries);
  std::vector<float> slopes_ = random_floats(7, queries);
  std::vector<float> sinks_ = random_floats(8, queries);
  std::array<std::int64_t, listed> rows_{};
};

}  // namespace

std::vector<OperationProblem> attention_problems() {
  return {
      plain_attention("attention", 0xe26c3fea, {}),
      plain_attention("attention_causal", 0xd9acc7c9, {.causal = true}),
      plain_attention("attention_long", 0x1078983b, {.keys = 5000, .scale = 1}),
      plain_attention("attention_prompt", 0x6591d046, {.queries = 100, .causal = true}),
      plain_attention("attention_f16", 0x8cc89d14, {.value_depth = 64, .format = Format::f16}),
      plain_attention("attention_bf16", 0x40f847b9, {.value_depth = 64, .format = Format::bf16}),
      plain_attention("attention_q8_0", 0xa68de9ee, {.value_depth = 64, .format = Format::q8_0}),
      plain_attention("attention_q4_0", 0xc0ef23de, {.value_depth = 64, .format = Format::q4_0}),
      EveryOption().problem("attention_options", 0x3aa2332d),
  };
}

}  // namespace samebit::cli
