// Runs a Llama-style model, such as SmolLM2, from its GGUF file on samebit's operations alone.
// This file does no float arithmetic of its own, so the logits have the same bits on every device,
// whatever the threads, the compiler's flags or the way that the tokens are divided into steps.
#include <algorithm>
#include <charconv>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <samebit/io.hpp>
#include <samebit/samebit.hpp>
#include <set>
#include <utility>

namespace sb = samebit;
using Index = std::int64_t;

void require(bool condition, const std::string& message) {
  if (!condition) throw std::runtime_error(message);
}

struct Layer {
  sb::Tensor attention_norm, mlp_norm;
  sb::Weights q, k, v, out, gate, up, down;
};

/// What never changes. Any number of sequences can share it.
struct Model {
  Index context, heads, kv_heads, depth;
  float eps;
  sb::RopeOptions rope = {.pairing = sb::Pairing::neighbours};
  sb::Weights embeddings, output;
  sb::Tensor output_norm, rope_factors;
  std::vector<Layer> layers;

  Model(const sb::Runtime& runtime, const sb::io::File& file) {
    const std::string architecture(file.value("general.architecture").text());
    require(architecture == "llama", "the architecture is " + architecture + ", not llama");
    const auto count = [&](const std::string& key, Index fallback = 0) {
      const Index value = fallback > 0 && !file.has(key) ? fallback : file.value(key).integer();
      require(value > 0 && value <= 1 << 24, key + " cannot be " + std::to_string(value));
      return value;
    };
    std::set<std::string> used;
    const auto floats = [&](const std::string& name) {
      used.insert(name);
      const sb::io::Matrix stored = file.matrix(name);
      sb::Tensor copy = runtime.allocate(stored.view.dtype, stored.view.rows, stored.view.cols);
      runtime.cast(stored.view, copy.view());
      return copy;
    };
    const auto pack = [&](const std::string& name) {
      used.insert(name);
      return runtime.pack(file.blocks(name).blocks);
    };

    embeddings = pack("token_embd.weight");
    output = file.find("output.weight") ? pack("output.weight") : embeddings;
    output_norm = floats("output_norm.weight");
    for (Index i = 0; i < count("llama.block_count"); ++i) {
      const auto name = [&](const char* part) {
        return "blk." + std::to_string(i) + "." + part + ".weight";
      };
      layers.push_back({floats(name("attn_norm")), floats(name("ffn_norm")), pack(name("attn_q")),
                        pack(name("attn_k")), pack(name("attn_v")), pack(name("attn_output")),
                        pack(name("ffn_gate")), pack(name("ffn_up")), pack(name("ffn_down"))});
    }
    context = count("llama.context_length");
    heads = count("llama.attention.head_count");
    kv_heads = count("llama.attention.head_count_kv", heads);
    depth = layers[0].q.n() / heads;
    eps = file.value("llama.attention.layer_norm_rms_epsilon").number();
    rope.dims = count("llama.rope.dimension_count", depth);
    if (file.has("llama.rope.freq_base")) rope.base = file.value("llama.rope.freq_base").number();
    if (file.find("rope_freqs.weight")) {
      rope_factors = floats("rope_freqs.weight");
      rope.factors = rope_factors.view();
    }

    // To ignore a bias or a stretched context would give wrong logits, and no sign of it.
    for (const sb::io::TensorInfo& tensor : file.tensors())
      require(used.contains(tensor.name), "this example does not apply " + tensor.name);
    for (const std::string& key : file.keys())
      require(!key.starts_with("llama.rope.scal"), "this example does not apply " + key);
  }
};

/// One layer's keys, or its values, as `[head][position][depth]` in any type that attention reads.
struct Cache {
  sb::Format format;
  Index heads, capacity, depth;
  sb::Tensor memory;

  /// Stores each head's `rows` from position `first` on. Returns all the rows up to their end.
  sb::CacheView append(const sb::Runtime& runtime, const sb::ConstView& rows, Index first) {
    const auto row_bytes = static_cast<Index>(sb::row_bytes(format, depth));
    void* const next = static_cast<std::byte*>(memory.data()) + first * row_bytes;
    const Index length = first + rows.rows;
    if (const std::optional<sb::DType> dtype = sb::format_info(format).dtype) {
      const auto view = [&](void* data, Index count) {
        sb::View all(data, *dtype, count, depth, depth);  // These strides count elements.
        all.tensor = memory.view().tensor;
        return all.batched({heads, capacity * depth});
      };
      runtime.cast(rows, view(next, rows.rows));
      return sb::ConstView(view(memory.data(), length));
    }
    const auto blocks = [&](void* data, Index count) {
      const sb::Axis each = {heads, capacity * row_bytes};  // These count bytes.
      return sb::BlockView{data, format, count, depth, row_bytes, {each}, memory.view().tensor};
    };
    runtime.quantize(rows, blocks(next, rows.rows));
    return sb::ConstBlockView(blocks(memory.data(), length));
  }
};

/// One text in progress: each layer's caches, and the positions that they hold.
struct Sequence {
  std::vector<Cache> keys, values;
  Index length = 0;
};

/// Runs the sequence's next tokens, which its caches must have room for. Returns a row of logits
/// for each token. An engine that only samples would compute just the last.
std::vector<float> forward(const sb::Runtime& runtime, const Model& model, Sequence& sequence,
                           std::span<const Index> tokens) {
  const Index n = std::ssize(tokens);
  std::vector<sb::Tensor> memory;  // An engine would keep this from one step to the next.
  const auto matrix = [&](Index cols) {
    return memory.emplace_back(runtime.allocate(sb::DType::f32, n, cols)).view();
  };
  const sb::View x = matrix(model.embeddings.k()), normed = matrix(x.cols);
  const sb::View q = matrix(model.heads * model.depth), mixed = matrix(q.cols);
  const sb::View k = matrix(model.kv_heads * model.depth), v = matrix(k.cols);
  const sb::View hidden = matrix(model.layers[0].up.n());
  // Sees `[tokens, heads * depth]` as a batch of `[tokens, depth]`, without a copy.
  const auto by_head = [&](sb::View all) {
    const Index heads = std::exchange(all.cols, model.depth) / model.depth;
    return all.batched({heads, model.depth});
  };
  std::vector<Index> positions(n);
  std::iota(positions.begin(), positions.end(), sequence.length);

  runtime.dequantize(model.embeddings, x, tokens);
  for (std::size_t i = 0; i < model.layers.size(); ++i) {
    const Layer& layer = model.layers[i];
    runtime.rms_norm(x, normed, {.weight = layer.attention_norm.view(), .eps = model.eps});
    runtime.linear(normed, {{layer.q, q}, {layer.k, k}, {layer.v, v}});
    runtime.rope(by_head(q), {positions.data(), 1, n}, by_head(q), model.rope);
    runtime.rope(by_head(k), {positions.data(), 1, n}, by_head(k), model.rope);
    // The new tokens too are read from the cache, so a prompt sees the rounding that decoding does.
    const sb::CacheView keys = sequence.keys[i].append(runtime, by_head(k), sequence.length);
    const sb::CacheView values = sequence.values[i].append(runtime, by_head(v), sequence.length);
    runtime.attention(by_head(q), keys, values, by_head(mixed), {.causal = true});
    runtime.linear(mixed, layer.out, x, {.c = x});  // Adds to x.

    // One call gives silu(gate) * up: the second projection's gate is the first one's output.
    runtime.rms_norm(x, normed, {.weight = layer.mlp_norm.view(), .eps = model.eps});
    const sb::Epilogue gated = {.activation = sb::Activation::silu, .gate = hidden};
    runtime.linear(normed, {{layer.up, hidden}, {layer.gate, hidden, gated}});
    runtime.linear(hidden, layer.down, x, {.c = x});
  }
  sequence.length += n;

  std::vector<float> logits(n * model.output.n());
  runtime.rms_norm(x, normed, {.weight = model.output_norm.view(), .eps = model.eps});
  runtime.linear(normed, model.output, {logits.data(), n, model.output.n()});
  return logits;
}

/// Continues a CRC-32, as zlib computes it.
std::uint32_t crc32(std::uint32_t crc, std::span<const std::byte> bytes) {
  crc = ~crc;
  for (const std::byte byte : bytes) {
    crc ^= std::to_integer<std::uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (0xEDB88320 & -(crc & 1));
  }
  return ~crc;
}

Index parse_number(const std::string& text, Index least) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && *end == '\0' && value >= least,
          "expected a whole number from " + std::to_string(least) + " up, but got '" + text + "'");
  return value;
}

int main(int argc, char** argv) try {
  std::map<std::string, std::string> options = {{"--device", ""},
                                                {"--cache", "f16"},
                                                {"--predict", "16"},
                                                {"--step", "256"},
                                                {"--logits", ""}};
  std::vector<Index> tokens;
  for (int i = 2; i < argc; ++i) {
    const std::string word = argv[i];
    if (word.starts_with("--")) {
      require(options.contains(word), "there is no option " + word);
      require(++i < argc, word + " needs a value");
      options[word] = argv[i];
    } else {
      tokens.push_back(parse_number(word, 0));
    }
  }
  require(!tokens.empty(),
          "usage: example_transformer MODEL.gguf [--device cpu] [--cache f16] [--predict 16] "
          "[--step 256] [--logits OUT.npy] TOKEN...");
  const sb::Format cache_format = sb::parse_format(options["--cache"]);
  const Index predict = parse_number(options["--predict"], 1);
  const Index step = parse_number(options["--step"], 1);
  const std::string logits_path = options["--logits"];

  const sb::Runtime runtime({.device = options["--device"]});
  const sb::io::File file(argv[1]);
  const Model model(runtime, file);
  const Index prompt = std::ssize(tokens), vocabulary = model.output.n();
  const Index capacity = prompt + predict - 1;  // The last token is not run.
  require(capacity <= model.context,
          "the model's context holds only " + std::to_string(model.context) + " tokens");
  const std::size_t bytes = model.kv_heads * capacity * sb::row_bytes(cache_format, model.depth);
  Sequence sequence;
  for (std::size_t i = 0; i < model.layers.size(); ++i) {
    for (std::vector<Cache>* all : {&sequence.keys, &sequence.values})
      all->push_back(
          {cache_format, model.kv_heads, capacity, model.depth, runtime.allocate(bytes)});
  }

  std::uint32_t crc = 0;
  std::vector<float> saved;
  while (sequence.length < capacity) {
    const std::span waiting = std::span(tokens).subspan(sequence.length);
    const std::vector<float> logits =
        forward(runtime, model, sequence, waiting.first(std::min<Index>(step, waiting.size())));
    crc = crc32(crc, std::as_bytes(std::span(logits)));
    if (!logits_path.empty()) saved.insert(saved.end(), logits.begin(), logits.end());
    const auto last = logits.end() - vocabulary;
    if (sequence.length >= prompt) tokens.push_back(std::max_element(last, logits.end()) - last);
  }
  if (!logits_path.empty()) sb::io::write_npy(logits_path, {saved.data(), capacity, vocabulary});

  std::cout << "lane: " << runtime.lane() << "\nthreads: " << runtime.threads() << "\ntokens:";
  std::string pieces;
  for (const Index token : std::span(tokens).subspan(prompt)) {
    std::cout << ' ' << token;
    if (file.has("tokenizer.ggml.tokens"))
      pieces += file.value("tokenizer.ggml.tokens").at(token).text();
  }
  std::cout << "\npieces: " << pieces << "\ncrc: " << std::hex << std::setfill('0') << std::setw(8)
            << crc << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
