// oneDNN's matmul primitive, with constant weights reordered to the layout that it asks for.
// For i8 it multiplies u8 by s8, and is given the activations' scale rather than finding it.
#include <cstring>
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>
#include <vector>

#include "worker.hpp"

namespace samebit::bench {
namespace {

using dnnl::memory;
using Type = memory::data_type;
using Arguments = std::unordered_map<int, memory>;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

memory::desc matrices(std::int64_t batch, std::int64_t rows, std::int64_t cols, Type type,
                      memory::format_tag tag) {
  return {batch == 1 ? memory::dims{rows, cols} : memory::dims{batch, rows, cols}, type, tag};
}

memory::desc matrices(std::int64_t batch, std::int64_t rows, std::int64_t cols, Type type,
                      bool transposed) {
  using Tag = memory::format_tag;
  if (batch == 1) return matrices(batch, rows, cols, type, transposed ? Tag::ba : Tag::ab);
  return matrices(batch, rows, cols, type, transposed ? Tag::acb : Tag::abc);
}

template <class T>
memory scalar(Type type, T value) {
  memory result({{1}, type, memory::format_tag::a}, engine());
  std::memcpy(result.get_data_handle(), &value, sizeof value);
  return result;
}

// Splits i8's stored rows into their codes and their scales.
std::pair<memory, memory> split_rows(const Work& work, const Buffer& b) {
  const memory codes(matrices(1, work.k, work.n, Type::s8, true), engine());
  const memory scales({{work.n}, Type::f32, memory::format_tag::a}, engine());
  for (std::int64_t j = 0; j < work.n; ++j) {
    const std::byte* row = b.data() + j * row_bytes(Format::i8, work.k);
    std::memcpy(static_cast<float*>(scales.get_data_handle()) + j, row, sizeof(float));
    std::memcpy(static_cast<std::byte*>(codes.get_data_handle()) + j * work.k, row + sizeof(float),
                work.k);
  }
  return {codes, scales};
}

Call bind(const Work& work, const Buffer& b, const Operands& in) {
  dnnl::stream stream(engine());
  const Type factors = work.a_type == DType::bf16 ? Type::bf16 : Type::f32;
  const memory a(matrices(work.batch, in.m, work.k, factors, work.a_transposed), engine(),
                 in.a.data());
  const memory d(matrices(work.batch, in.m, work.n, Type::f32, false), engine(), in.d.data());
  memory source = a;
  memory weights(matrices(work.batch, work.k, work.n, factors, work.b_transposed), engine(),
                 b.data());
  std::vector<std::pair<dnnl::primitive, Arguments>> steps;
  Arguments arguments;
  dnnl::primitive_attr attributes;

  if (work.format == Format::i8) {
    source = memory(matrices(1, in.m, work.k, Type::u8, false), engine());
    const memory scale = scalar(Type::f32, 1.0F / 127);
    const memory zero_point = scalar(Type::s32, 128);
    dnnl::primitive_attr rounding;
    rounding.set_scales_mask(DNNL_ARG_DST, 0);
    rounding.set_zero_points_mask(DNNL_ARG_DST, 0);
    steps.push_back({dnnl::reorder(a, source, rounding),
                     {{DNNL_ARG_SRC, a},
                      {DNNL_ARG_DST, source},
                      {DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST, scale},
                      {DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_DST, zero_point}}});
    attributes.set_scales_mask(DNNL_ARG_SRC, 0);
    attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
    attributes.set_scales_mask(DNNL_ARG_WEIGHTS, 1 << 1);
    std::tie(weights, arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS]) = split_rows(work, b);
    arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC] = scale;
    arguments[DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC] = zero_point;
  }

  const bool constant = work.operation == Operation::linear;
  const memory::desc given = weights.get_desc();
  const dnnl::matmul::primitive_desc plan(
      engine(), source.get_desc(),
      constant ? matrices(1, work.k, work.n, given.get_data_type(), memory::format_tag::any)
               : given,
      d.get_desc(), attributes);
  if (constant) {
    memory reordered(plan.weights_desc(), engine());
    dnnl::reorder(weights, reordered).execute(stream, weights, reordered);
    stream.wait();
    weights = reordered;
  }
  arguments.insert({{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, d}});
  steps.emplace_back(dnnl::matmul(plan), arguments);

  return [stream, steps](std::size_t) mutable {
    for (const auto& [primitive, operands] : steps) primitive.execute(stream, operands);
    stream.wait();
  };
}

}  // namespace

std::string contender_version() {
  const dnnl_version_t& v = *dnnl_version();
  return std::to_string(v.major) + "." + std::to_string(v.minor) + "." + std::to_string(v.patch);
}

Loaded load_contender(const Setup& setup, const Work& work, const Buffer& b) {
  if (work.from_memory || (name(work.format) != name(work.a_type) && work.format != Format::i8))
    return {};
  // It has no bf16 without AVX-512.
  if (work.a_type == DType::bf16 && !setup.runtime.lane().starts_with("avx512")) return {};
  return [=](const Operands& in) { return bind(work, b, in); };
}

}  // namespace samebit::bench
