// Lets a test in Python compare the library's codecs with the gguf package's.
// Usage: gguf_driver quantize|dequantize FORMAT N K < input > output
// With no arguments it lists the formats that GGUF alone has, each with 1 if it has multipliers,
// and 1 if it can be made from floats.
#include <cstdio>
#include <samebit/samebit.hpp>
#include <span>
#include <string>
#include <vector>

#include "formats/table.hpp"

int main(int argc, char** argv) try {
  if (argc == 1) {
    for (const samebit::Format format : samebit::formats()) {
      const samebit::FormatRow& row = samebit::format_row(format);
      if (row.dtype || !row.gguf_type) continue;
      std::printf("%s %d %d\n", std::string(row.name).c_str(),
                  row.scaling == samebit::Scaling::multipliers ? 1 : 0, row.quantize ? 1 : 0);
    }
    return 0;
  }
  if (argc != 5) return 2;
  const bool quantizes = std::string(argv[1]) == "quantize";
  const samebit::Format format = samebit::parse_format(argv[2]);
  const std::int64_t n = std::stoll(argv[3]);
  const std::int64_t k = std::stoll(argv[4]);
  std::vector<float> values(n * k);
  std::vector<std::byte> blocks(n * samebit::row_bytes(format, k));
  const std::span<std::byte> floats = std::as_writable_bytes(std::span(values));
  const std::span<std::byte> input = quantizes ? floats : blocks;
  const std::span<std::byte> output = quantizes ? blocks : floats;
  if (std::fread(input.data(), 1, input.size(), stdin) != input.size()) return 2;

  const samebit::Runtime runtime;
  if (quantizes) {
    runtime.read_rows(runtime.pack({values.data(), n, k}, format), 0, blocks);
  } else {
    runtime.dequantize(runtime.pack({blocks, format, n, k}), {values.data(), n, k});
  }
  return std::fwrite(output.data(), 1, output.size(), stdout) == output.size() ? 0 : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
