// The command line's grammar. This is the only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>
#include <memory>
#include <new>
#include <string>

#include "bench/command.hpp"
#include "check/command.hpp"
#include "info.hpp"
#include "platform/interrupts.hpp"
#include "product.hpp"
#include "text.hpp"

namespace samebit::cli {
namespace {

// 1 is left for `check` to say that a lane differs.
constexpr int failure = 2;

/// Adds a command that calls `run` and stores its result in `status`. Returns it with its options.
template <class Options>
std::pair<CLI::App&, Options&> add_command(CLI::App& app, int& status, const char* command_name,
                                           const char* summary, int (*run)(const Options&)) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand(command_name, summary);
  command.callback([options, run, &status] { status = run(*options); });
  return {command, *options};
}

/// Every common option but --threads, of which a command may want a list.
void add_common_options(CLI::App& command, CommonOptions& options) {
  command
      .add_option("--device", options.device,
                  "cpu (the default), cuda, metal, one such as cuda:1, or auto")
      ->type_name("NAME");
  command.add_option("--lane", options.lane, "A lane from `samebit info`; or set SAMEBIT_LANE")
      ->type_name("NAME");
  command.add_option("--math", options.math, "exact (the default) or fast")->type_name("MODE");
  command.add_flag("--json", options.json, "Print the results as JSON");
}

void add_threads_option(CLI::App& command, CommonOptions& options) {
  command
      .add_option(
          "--threads", options.threads,
          "1 to 1024; the default is SAMEBIT_NUM_THREADS, OMP_NUM_THREADS or one for each core")
      ->type_name("N");
}

void add_info(CLI::App& app, int& status) {
  auto [command, options] = add_command(
      app, status, "info", "List the devices and lanes here, or a file's tensors", run_info);
  command
      .add_option("FILE", options.file,
                  "A .npy, safetensors or GGUF file, an index, or a model's folder")
      ->type_name("");
  add_threads_option(command, options.common);
  add_common_options(command, options.common);
}

void add_check(CLI::App& app, int& status) {
  auto [command, options] =
      add_command(app, status, "check", "Check that every lane gives the same bits", run_check);
  command.add_option("-m", options.sizes.m, "Rows of the output")->capture_default_str();
  command.add_option("-n", options.sizes.n, "Columns of the output")->capture_default_str();
  command.add_option("-k", options.sizes.k, "Terms in each sum")->capture_default_str();
  command.add_option("--format", options.formats, "Only these formats, such as f32,q4_0")
      ->delimiter(',')
      ->type_name("LIST");
  command
      .add_option("--operation", options.operations, "Only these others, such as attention,silu")
      ->delimiter(',')
      ->type_name("LIST");
  add_threads_option(command, options.common);
  add_common_options(command, options.common);
  command.footer(
      "Every lane of every device is compared with portable, unless --device or --lane picks "
      "some.\n"
      "At the default sizes each CRC must also be the pinned one. Attention and the row "
      "operations\n"
      "have sizes of their own, and are always pinned. Exits 1 if an exact lane differs.");
}

void add_product_options(CLI::App& command, OutputOptions& output, CommonOptions& common) {
  command
      .add_option("-o,--output", output.path, "The .npy file to write, or - for standard output")
      ->required()
      ->type_name("FILE");
  command.add_option("--out-dtype", output.dtype, "f32 (the default) or f16")->type_name("TYPE");
  add_threads_option(command, common);
  add_common_options(command, common);
  command.footer(
      "An operand is FILE.npy, or FILE:TENSOR in a safetensors or GGUF file.\n"
      "FILE may also be a model's folder, its index, or any part of a split GGUF file.\n"
      "Add [I] to pick one matrix of a 3-D tensor, as in "
      "'model.gguf:blk.0.ffn_up_exps.weight[3]'.");
}

void add_matmul(CLI::App& app, int& status) {
  auto [command, options] =
      add_command(app, status, "matmul", "Multiply two tensors from files: A @ B", run_matmul);
  command.add_option("A", options.a, "[m, k], a batch of those, or a row")
      ->required()
      ->type_name("");
  command.add_option("B", options.b, "[k, n], a batch of those, or a column")
      ->required()
      ->type_name("");
  add_product_options(command, options.output, options.common);
}

void add_linear(CLI::App& app, int& status) {
  auto [command, options] = add_command(
      app, status, "linear", "Run a layer through packed weights: X @ W.T + bias", run_linear);
  command.add_option("X", options.x, "The input, [..., k]")->required()->type_name("");
  command.add_option("W", options.w, "The weights, [n, k], as floats or quantized")
      ->required()
      ->type_name("");
  command
      .add_option("--format", options.format, "Convert W to a format that can be made from floats")
      ->type_name("FORMAT");
  command.add_option("--bias", options.bias, "An operand of [n] to add")->type_name("OPERAND");
  command.add_option("--activation", options.activation, "relu, gelu, gelu_tanh or silu")
      ->type_name("NAME");
  add_product_options(command, options.output, options.common);
}

void add_bench(CLI::App& app, int& status) {
  auto [command, options] = add_command(
      app, status, "bench", "Time operations beside this machine's measured ceilings", run_bench);
  // One argument each, so that a list does not swallow the suite's name.
  const auto list = [](CLI::Option* option) {
    option->delimiter(',')->allow_extra_args(false)->type_name("LIST");
  };
  command.add_option("SUITE", options.suite, "One of the suites below")->type_name("");
  command.add_option("--model", options.model, "Run this model's matrices in place of a suite")
      ->type_name("FILE");
  command.add_option("-k", options.k, "Columns of your own weights");
  command.add_option("-n", options.n, "Rows of your own weights");
  list(command.add_option("-m,--tokens", options.tokens, "Rows of the input, such as 1,8,64"));
  list(command.add_option("--format", options.formats, "Such as bf16,q4_0, or all"));
  list(command.add_option("--threads", options.threads, "Such as 1,2,4"));
  list(command.add_option("--keys", options.keys, "Attention's keys, such as 512,8192"));
  command.add_option("--reps", options.reps, "Rounds to take the median of (5; 3 for summary)");
  command.add_flag("--from-memory", options.from_memory, "Keep the weights out of the caches");
  add_common_options(command, options.common);
  command.footer(
      "Suites:\n"
      "  summary   a few seconds of ceilings, layers, attention and rows (the default)\n"
      "  ceilings  FMA peak and read bandwidth, beside 1, 4 and 32 tokens, by thread count\n"
      "  layers    seven layers of an encoder, with the formats side by side\n"
      "  tokens    1 to 512 tokens through [10240, 2560] weights from memory\n"
      "  squares   matmul from 64 to 4096; -m picks other sizes\n"
      "  batches   matmul on 1,000 small matrices; -m picks other sizes\n"
      "  attention one token and a prompt, over 512 to 32,768 keys; --format picks the cache's\n"
      "  rows      norms, softmax, rope and activations, on 1 and 512 tokens\n"
      "  shape     your own -k and -n, which imply it\n"
      "With a GPU as --device, each product is timed there and on the CPU, side by side.");
}

int run(int argc, char** argv) {
  CLI::App app("Fast kernels for inference, with the same bits everywhere.", "samebit");
  app.set_version_flag("--version", "samebit " + std::string(version()));
  app.require_subcommand(0, 1);
  app.footer("`samebit COMMAND --help` describes a command.");

  int status = 0;
  add_info(app, status);
  add_check(app, status);
  add_matmul(app, status);
  add_linear(app, status);
  add_bench(app, status);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    print_error(std::string(error.what()) + " (see --help)");
    return failure;
  }
  if (!app.get_subcommands().empty()) return status;
  std::fputs(app.help().c_str(), stderr);
  return failure;
}

}  // namespace
}  // namespace samebit::cli

int main(int argc, char** argv) {
  using samebit::cli::print_error;
  samebit::platform::survive_file_size_limit();
  try {
    const int status = samebit::cli::run(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    print_error("cannot write to standard output");
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return samebit::cli::failure;
}
