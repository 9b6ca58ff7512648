// Has llama.cpp compute one sequence in many ways, and prints a checksum of its logits for each.
// For an encoder, such as BERT, they are its embeddings and their mean.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

#include "llama-cpp.h"

namespace {

using Floats = std::vector<float>;

struct Way {
  const char* name;
  int step = 0;  ///< The tokens of the sequence in each batch, if not all.
  int micro_batch = 512;
  int threads = 2;
  int others = 0;  ///< Sequences that have tokens in the same batches.
  bool shared_cache = true;
  bool reuses_cells = false;
  bool restores = false;
  int drafts = 0;  ///< Wrong tokens that follow each batch, and are then removed.

  [[nodiscard]] bool needs_cache() const {
    return step > 0 || micro_batch < 512 || reuses_cells || restores;
  }
};

constexpr Way kWays[] = {
    {.name = "one prompt"},
    {.name = "token by token", .step = 1},
    {.name = "micro-batches of 7", .micro_batch = 7},
    {.name = "one thread", .threads = 1},
    {.name = "three threads", .threads = 3},
    {.name = "after two others", .others = 2},
    {.name = "among two others", .step = 5, .others = 2},
    {.name = "a cache for each", .step = 5, .others = 2, .shared_cache = false},
    {.name = "reused cells", .reuses_cells = true},
    {.name = "a restored cache", .restores = true},
    {.name = "rejected drafts", .step = 2, .drafts = 3},
};

struct Settings {
  int tokens = 160;
  std::string cache = "f16";
  bool no_flash = false;
};

void require(bool holds, const char* failure) {
  if (!holds) throw std::runtime_error(failure);
}

std::string metadata(const llama_model* model, const std::string& key) {
  char text[128] = "";
  llama_model_meta_val_str(model, key.c_str(), text, sizeof text);
  return text;
}

bool is_causal(const llama_model* model) {
  return !llama_model_is_diffusion(model) &&
         metadata(model, metadata(model, "general.architecture") + ".attention.causal") != "false";
}

llama_context_ptr make_context(llama_model* model, const Settings& settings, const Way& way) {
  llama_context_params params = llama_context_default_params();
  params.n_seq_max = way.others > 0 || way.reuses_cells || way.restores ? 3 : 1;
  // LongRoPE takes other factors once a sequence's context is longer than the model was trained on.
  params.n_batch = params.n_ctx = params.n_seq_max * std::max(settings.tokens + 32, 512);
  params.n_ubatch = is_causal(model) ? way.micro_batch : params.n_batch;
  params.n_rs_seq = way.drafts > 0 ? way.step + way.drafts - 1 : 0;
  params.n_threads = params.n_threads_batch = way.threads;
  params.kv_unified = way.shared_cache && params.n_seq_max > 1;
  params.swa_full = false;  // So that a sliding window wraps around.
  params.embeddings = !is_causal(model);
  for (int type = 0; type < GGML_TYPE_COUNT; ++type) {
    const char* name = ggml_type_name(static_cast<ggml_type>(type));
    if (name && name == settings.cache)
      params.type_k = params.type_v = static_cast<ggml_type>(type);
  }
  require(ggml_type_name(params.type_k) == settings.cache, "ggml has no such type of cache");
  if (settings.no_flash) params.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
  llama_context_ptr context(llama_init_from_model(model, params));
  require(context != nullptr, "llama.cpp cannot make a context");
  return context;
}

/// A context, and the batch that is being filled for it.
class Engine {
 public:
  Engine(llama_model* model, const Settings& settings, const Way& way)
      : context_(make_context(model, settings, way)),
        batch_(llama_batch_ext_init(context_.get())),
        words_(llama_vocab_n_tokens(llama_model_get_vocab(model))) {}

  /// Each `text` is another list of random tokens. Only the results of text 0 are kept.
  void add(int text, llama_seq_id sequence, llama_pos first, llama_pos end) {
    for (llama_pos position = first; position < end; ++position) {
      const auto token = static_cast<llama_token>(std::mt19937(text << 20 | position)() % words_);
      const int place = llama_batch_ext_add_token(batch_.get(), sequence, token);
      const llama_pos positions[] = {position, position, position, 0};
      require(place >= 0 && llama_batch_ext_set_pos(batch_.get(), place, positions) &&
                  llama_batch_ext_set_output_logits(batch_.get(), place, true),
              "llama.cpp refuses a token");
      if (text == 0) kept_.push_back(place), own_ = sequence;
    }
  }

  void run(Floats& results) {
    llama_context* context = context_.get();
    require(llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch_.get()) == 0,
            "llama.cpp cannot compute a batch");
    const llama_model* model = llama_get_model(context);
    if (const float* mean = llama_get_embeddings_seq(context, own_)) {
      results.insert(results.end(), mean, mean + llama_model_n_embd_out(model));
      kept_.clear();
    }
    const bool causal = is_causal(model);
    for (const int place : kept_) {
      const float* row = (causal ? llama_get_logits_ith : llama_get_embeddings_ith)(context, place);
      require(row != nullptr, "llama.cpp gives no result");
      results.insert(results.end(), row, row + (causal ? words_ : llama_model_n_embd_out(model)));
    }
    kept_.clear();
    llama_batch_ext_clear(batch_.get());
  }

  [[nodiscard]] bool can_roll_back() const {
    const llama_model* model = llama_get_model(context_.get());
    return llama_n_rs_seq(context_.get()) > 0 ||
           !(llama_model_is_recurrent(model) || llama_model_is_hybrid(model));
  }

  void remove(llama_seq_id sequence, llama_pos first) {
    require(llama_memory_seq_rm(llama_get_memory(context_.get()), sequence, first, -1),
            "llama.cpp cannot remove tokens");
  }

  /// Leaves the cache with small gaps between the cells of another sequence.
  void fragment(int tokens, Floats& results) {
    for (llama_pos position = 0; position < tokens; position += 3) {
      for (const int text : {1, 2}) add(text, text, position, position + 3);
      run(results);
    }
    remove(1, 0);
  }

  void restore_from(Engine& other, llama_seq_id sequence) {
    std::vector<std::uint8_t> saved(llama_state_seq_get_size(other.context_.get(), sequence));
    require(
        llama_state_seq_get_data(other.context_.get(), saved.data(), saved.size(), sequence) > 0 &&
            llama_state_seq_set_data(context_.get(), saved.data(), saved.size(), sequence) > 0,
        "llama.cpp cannot restore a cache");
  }

 private:
  llama_context_ptr context_;
  llama_batch_ext_ptr batch_;
  int words_;
  std::vector<int> kept_;
  llama_seq_id own_ = 0;
};

/// Empty if llama.cpp cannot compute this model in that way.
Floats compute(llama_model* model, const Settings& settings, const Way& way) {
  if (way.needs_cache() && !is_causal(model)) return {};
  Floats results;
  Engine engine(model, settings, way);
  if (way.drafts > 0 && !engine.can_roll_back()) return {};
  if (way.reuses_cells || way.restores) engine.fragment(settings.tokens / 2, results);
  llama_pos first = 0;
  if (way.restores) {
    Engine earlier(model, settings, way);
    earlier.add(0, 0, 0, first = settings.tokens / 2);
    earlier.run(results);
    engine.restore_from(earlier, 0);
  }
  for (llama_pos end = 0; first < settings.tokens; first = end) {
    end = way.step > 0 ? std::min(first + way.step, settings.tokens) : settings.tokens;
    // The others are shorter, so that no batch is a whole number of equal parts.
    for (int other = 0; other < way.others; ++other)
      engine.add(other + 1, other, first, std::min(end, settings.tokens - 3 - 10 * other));
    engine.add(0, way.others, first, end);
    engine.add(3, way.others, end, end + way.drafts);
    engine.run(results);
    if (way.drafts > 0) engine.remove(way.others, end);
  }
  return results;
}

/// FNV-1a, a word at a time.
std::uint32_t checksum(const Floats& values) {
  std::uint64_t sum = 0xCBF29CE484222325;
  for (const float value : values)
    sum = (sum ^ std::bit_cast<std::uint32_t>(value)) * 0x100000001B3;
  return static_cast<std::uint32_t>(sum ^ sum >> 32);
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  std::string path;
  std::string saved;
  std::size_t ways = std::size(kWays);
  CLI::App app("Prints a checksum of one sequence's logits for each way of computing them.");
  app.add_option("model", path, "A GGUF file")->required()->check(CLI::ExistingFile);
  app.add_option("--tokens", settings.tokens)->check(CLI::Range(16, 1 << 16));
  app.add_option("--cache", settings.cache, "The cache's type");
  app.add_flag("--no-flash", settings.no_flash, "Turn flash attention off");
  app.add_option("--ways", ways, "Try only the first few")->check(CLI::Range(std::size_t{1}, ways));
  app.add_option("--save", saved, "Write the first way's floats to this file");
  CLI11_PARSE(app, argc, argv);

  llama_log_set(
      [](ggml_log_level level, const char* text, void* /*context*/) {
        if (level == GGML_LOG_LEVEL_ERROR || std::string_view(text).starts_with("samebit"))
          std::fputs(text, stderr);
      },
      nullptr);
  ggml_backend_load_all_from_path(GGML_FOLDER);
  const llama_model_ptr model(
      llama_model_load_from_file(path.c_str(), llama_model_default_params()));
  require(model != nullptr, "llama.cpp cannot load the model");

  Floats first;
  for (const Way& way : std::span(kWays, ways)) {
    const Floats results = compute(model.get(), settings, way);
    if (results.empty()) continue;
    if (first.empty()) first = results;
    require(results.size() == first.size(), "llama.cpp gives too few results");
    require(std::ranges::all_of(results, [](float value) { return std::isfinite(value); }),
            "a result is not finite");
    float most = 0;
    for (std::size_t i = 0; i < first.size(); ++i)
      most = std::max(most, std::abs(results[i] - first[i]));
    std::printf("%08x  %-20s  differs by up to %g\n", checksum(results), way.name, most);
    std::fflush(stdout);
  }
  if (saved.empty()) return 0;
  std::ofstream file(saved, std::ios::binary);
  require(
      file.write(reinterpret_cast<const char*>(first.data()), std::ssize(first) * 4).flush().good(),
      "the file cannot be written");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
