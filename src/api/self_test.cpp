// A vendor's compiler or hardware may round otherwise than we assume, so a lane is trusted with
// exact math only where it has been seen to give the CPU's bits, and with any only where it is
// near.
#include <algorithm>
#include <bit>
#include <random>
#include <sstream>

#include "api/devices.hpp"
#include "cpu/lanes/list.hpp"
#include "formats/table.hpp"

namespace samebit {
namespace {

constexpr Index kK = 3 * kChunk;  // With fewer chunks, their order would not show.

/// How the second factor is given: as weights, or as a matrix that is contiguous along k or n.
enum class Factor { packed, along_k, along_n };

struct Case {
  Format format;
  Index m;  ///< One row takes the few-token kernels, and many the tiles.
  Activation activation;
  int tile = 0;
  Factor form = Factor::packed;
  Math math = Math::exact;
  Index k = kK;
};

constexpr Index kMany = 40;
constexpr Index kMost = 72;
constexpr Index kWeightRows = 24;

std::vector<Case> cases() {
  const Format offset = first_format_with(Scaling::offset, kChunk);
  const Format multipliers = first_format_with(Scaling::multipliers, kChunk);
  std::vector<Case> all = {
      // TensorOps have code for each form, and in each for whole tiles and for ragged ones.
      {Format::f32, kMost, Activation::gelu, 1},
      {Format::f32, kMany, Activation::none, 1, Factor::along_k},
      {Format::f32, kMany, Activation::none, 1, Factor::along_n},
      {Format::f32, 1, Activation::none},
      {Format::i8, 1, Activation::none},
      {Format::bf16, kMany, Activation::silu},
      {Format::f16, kMany, Activation::none, 1},
      {Format::f16, 1, Activation::gelu_tanh},
      {Format::i8, kMany, Activation::relu},
      {Format::q4_0, 1, Activation::none},
      {offset, kMany, Activation::none},
      {multipliers, kMany, Activation::gelu_tanh},
      {multipliers, kMany, Activation::none, 1},
      {first_format_with(Scaling::minimums, kChunk), kMany, Activation::none},
      {first_format_with(Scaling::halves, 2 * kBlock), kMany, Activation::none},
      {offset, 1, Activation::silu},
      {Format::q8_0, 3, Activation::none, gpu::kNoTile},
      // They have other code again for fast math, in each type and form.
      {Format::f32, kMany, Activation::none, 1, Factor::along_n, Math::fast},
      {Format::f16, kMany, Activation::none, 1, Factor::packed, Math::fast},
      {Format::bf16, kMany, Activation::none, 1, Factor::packed, Math::fast}};
  // One row of one chunk reaches all of a format's decoder.
  for (const Format format : formats()) {
    if (format_info(format).dtype) continue;
    const auto has_it = [&](const Case& one) { return one.format == format && one.m < kMany; };
    if (std::ranges::any_of(all, has_it)) continue;
    all.push_back({.format = format, .m = 1, .activation = Activation::none, .k = kChunk});
  }
  return all;
}

/// For a lane that hands products to a vendor's library, and shares all else with an exact one.
std::vector<Case> vendors_cases() {
  return {
      {Format::f32, 3, Activation::relu, gpu::kBestKernel, Factor::along_k, Math::fast, kBlock}};
}

/// Between them, these take every kind of float step that the layers' kernels have.
using Layer = void (*)(const Runtime& runtime, const ConstView& x, const View& y);
constexpr std::pair<const char*, Layer> kLayers[] = {
    {"attention",
     [](const Runtime& runtime, const ConstView& x, const View& y) {
       const ConstView cache(x.data, DType::f32, 40, x.cols, 7);
       runtime.attention(x, cache, cache, y, {.causal = true, .softcap = 3});
     }},
    {"layer_norm", [](const Runtime& runtime, const ConstView& x,
                      const View& y) { runtime.layer_norm(x, y, {.weight = x}); }},
    {"rope",
     [](const Runtime& runtime, const ConstView& x, const View& y) {
       const Index position = 123'456'789;
       runtime.rope(x, {&position, 1, 1}, y);
     }},
    {"softmax",
     [](const Runtime& runtime, const ConstView& x, const View& y) { runtime.softmax(x, y); }},
    {"sin", [](const Runtime& runtime, const ConstView& x,
               const View& y) { runtime.elementwise(Function::sin, x, y); }},
    {"quantize", [](const Runtime& runtime, const ConstView& x, const View& y) {
       constexpr Index kCols = 2 * kBlock;
       std::vector<std::byte> bytes(row_bytes(Format::q8_0, kCols));
       runtime.quantize({x.data, DType::f32, 1, kCols, kCols},
                        {bytes.data(), Format::q8_0, 1, kCols, std::ssize(bytes)});
       runtime.synchronize();
       std::ranges::transform(bytes, static_cast<float*>(y.data), std::to_integer<int>);
     }}};

using Bits = std::vector<std::uint32_t>;

/// Far above what any rounding does, as a share of the outputs' norm.
constexpr double kMostError = 0.05;

bool is_near(std::span<const std::uint32_t> found, std::span<const std::uint32_t> expected) {
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double value = std::bit_cast<float>(expected[i]);
    const double error = std::bit_cast<float>(found[i]) - value;
    errors += error * error;
    squares += value * value;
  }
  return errors <= kMostError * kMostError * squares;
}

}  // namespace

std::string self_test(const GpuLane& lane) {
  const bool exact = lane.gpu->backend.lanes[lane.lane].exact;
  const auto open = [](const GpuLane& chosen) {
    return detail::Access::make_runtime(*std::make_shared<detail::RuntimeState>(
        *cpu::lanes().front(), 1, chosen, RuntimeOptions{}));
  };
  const Runtime host = open({});
  const Runtime tested = open(lane);

  std::minstd_rand random;
  std::vector<float> floats(kMost * kK);
  for (float& value : floats) value = static_cast<float>(random()) * 0x1p-30F - 1;
  // Every scale in these bytes is finite, and far enough from 0 that no step is subnormal.
  std::vector<std::byte> bytes(kWeightRows * kK);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>((random() >> 8 & 0xAF) | 0x20);

  std::string difference = exact ? "" : "it rounds in its own way";
  const auto compare = [&](const Bits& found, const Bits& expected, Math math,
                           const std::string& what) {
    const auto [ours, theirs] = std::ranges::mismatch(found, expected);
    if (ours == found.end()) return;
    if (!is_near(found, expected))
      fail(ErrorCode::unavailable, "its ", name(math), " result is wrong for ", what);
    if (math != Math::exact || !difference.empty()) return;
    std::ostringstream reason;
    reason.imbue(std::locale::classic());
    reason << "its self-test differs from the CPU, for " << what << ": output "
           << ours - found.begin() << " has the bits " << std::hex << *ours << ", not " << *theirs;
    difference = reason.str();
  };

  for (const auto& [format, m, activation, tile, form, math, k] :
       exact ? cases() : vendors_cases()) {
    const Index n = form == Factor::packed ? kWeightRows : kMany;
    detail::Access::state(tested).tile = tile;
    detail::Access::state(tested).math = math;
    const bool blocks = !format_info(format).checks_floats;
    const Weights weights =
        blocks ? host.pack(Blocks{{bytes.data(), n * row_bytes(format, k)}, format, n, k})
               : host.pack({floats.data() + 1, n, k}, format);
    const ConstView addend(floats.data(), m, n);
    Epilogue epilogue = {.alpha = blocks ? 4e-3F : 0.1F,
                         .beta = -1.7F,
                         .c = addend,
                         .bias = ConstView(floats.data() + 2, 1, n),
                         .activation = activation,
                         .gate = addend};
    if (!exact) epilogue.gate.reset();  // That would keep it from the vendor's library.
    Bits expected(m * n);
    Bits found(m * n);
    const ConstView x(floats.data(), m, k);
    const ConstView b = form == Factor::along_k ? ConstView(floats.data() + 1, n, k).t()
                                                : ConstView(floats.data() + 1, k, n);
    const auto multiply = [&, packed = form == Factor::packed](const Runtime& runtime,
                                                               const View& y) {
      packed ? runtime.linear(x, weights, y, epilogue) : runtime.matmul(x, b, y, epilogue);
    };
    multiply(host, {expected.data(), DType::f32, m, n, n});
    multiply(tested, {found.data(), DType::f32, m, n, n});
    compare(found, expected, math, std::string(name(format)) + " with m = " + std::to_string(m));
  }

  for (const auto& [what, layer] : std::span(kLayers).first(exact ? std::size(kLayers) : 0)) {
    const ConstView x(floats.data(), 2, 72);
    Bits expected(x.rows * x.cols);
    Bits found(x.rows * x.cols);
    layer(host, x, {expected.data(), DType::f32, x.rows, x.cols, x.cols});
    layer(tested, x, {found.data(), DType::f32, x.rows, x.cols, x.cols});
    compare(found, expected, Math::exact, what);
  }
  return difference;
}

}  // namespace samebit
