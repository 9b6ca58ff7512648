#include "calls/weights.hpp"

#include "arrays/frameworks.hpp"
#include "calls/call.hpp"
#include "samebit/error.hpp"

namespace samebit::python {
namespace {

View matrix_of(const Array& array) {
  return array.view(0, array.shape[0], array.shape[1], step_of(array, 1), step_of(array, 0));
}

/// Only a pickle gives `k`. Without it, rows are whole blocks.
Packed from_blocks(nb::handle blocks, Format format, std::optional<std::int64_t> k, bool borrow,
                   const Engine* given) {
  const Engine& engine = engine_or_default(given);
  const std::shared_ptr<Array> source = share(Array("blocks", blocks, Use::blocks));
  // The gguf package gives an f32 or f16 tensor as floats.
  if (source->item != Item::byte && format_of(source->dtype()) != format) {
    refuse(PyExc_TypeError, "blocks has dtype ", name(source->item), ", but stored ",
           samebit::name(format), " weights are uint8; to convert floats, use samebit.pack");
  }
  if (source->shape.size() != 2) {
    refuse(PyExc_ValueError, "blocks has shape ", source->shape,
           ", but must be (n, bytes per row)");
  }
  const std::int64_t n = source->shape[0];
  const std::int64_t row = source->shape[1] * size_of(source->item);
  const std::int64_t length = k ? *k : row_length("blocks", format, row);
  if (!source->contiguous() || !source->plain()) {
    if (borrow) {
      refuse(PyExc_ValueError,
             "blocks must be contiguous, aligned and in native byte order to be borrowed");
    }
    source->relocate(false);
  }
  const Blocks stored = {{source->data, static_cast<std::size_t>(n * row)}, format, n, length};
  // A pickle may hold any scales, and must still open.
  if (!k) without_gil([&] { check_scales(stored); });
  if (borrow) return {engine.runtime.borrow(stored, source), engine, source};
  Team team(engine, *source);
  const Unlocked unlocked;
  return {team.runtime().pack(stored, team.options()), engine};
}

}  // namespace

std::int64_t row_length(const char* argument, Format format, std::int64_t bytes) {
  constexpr std::int64_t kWhole = 256;  // A whole number of blocks in every format.
  const auto size = [&](std::int64_t k) { return static_cast<std::int64_t>(row_bytes(format, k)); };
  const std::int64_t k = (bytes - size(0)) * kWhole / (size(kWhole) - size(0));
  try {
    if (size(k) == bytes) return k;
  } catch (const Error&) {
    // The message below speaks of what the caller gave, which is bytes.
  }
  refuse(PyExc_ValueError, argument, " has rows of ", bytes,
         " bytes, which is not a whole number of ", samebit::name(format), " blocks: ", kWhole,
         " values take ", size(kWhole), " bytes");
}

const Engine& engine_for(const Packed& packed, const Array& array) {
  if (!packed.engine.implicit || array.cuda_device < 0) return packed.engine;
  const Engine& engine = engine_of(array, packed.engine.runtime.math());
  return engine.runtime.device() == packed.weights.device() ? engine : packed.engine;
}

Packed pack(nb::handle w, std::optional<std::string_view> format, const Engine* given) {
  const auto chosen = format ? std::optional(parse_format(*format)) : std::nullopt;
  Array source = input("w", w, Use::source);
  if (source.shape.size() != 2) {
    refuse(PyExc_ValueError, "w has shape ", source.shape, ", but must be a matrix (n, k)");
  }
  const Engine& engine = engine_for(given, std::array{&source});
  Turn turn(engine);
  turn.admit(source);
  Team team(engine, source);
  Weights weights;
  turn.run([&] { weights = team.runtime().pack(matrix_of(source), chosen, team.options()); });
  return {weights, engine};
}

Packed from_gguf(nb::handle blocks, nb::handle format, bool borrow, const Engine* given) {
  const std::string text = text_of(nb::getattr(format, "name", format));
  return from_blocks(blocks, parse_format(text), std::nullopt, borrow, given);
}

Packed restore(nb::handle blocks, std::string_view format, std::int64_t k, const Engine& like) {
  const auto& engine = nb::cast<const Engine&>(shared_like(like));
  return from_blocks(blocks, parse_format(format), k, false, &engine);
}

nb::object dequantize(const Packed& packed, nb::handle out, std::optional<RowList> rows) {
  const Dims shape = {rows ? std::ssize(*rows) : packed.weights.n(), packed.weights.k()};
  nb::object result = out.is_none() ? new_numpy(shape, Item::f32) : nb::borrow(out);
  Array values = output(result, shape);
  const Engine& engine = engine_for(packed, values);
  Turn turn(engine);
  turn.admit(values);
  Team team(engine, values);
  turn.run(
      [&] { team.runtime().dequantize(packed.weights, matrix_of(values), rows, team.options()); });
  values.write_back();
  return result;
}

nb::object read_rows(const Packed& packed, std::int64_t first, std::optional<std::int64_t> count) {
  const Weights& weights = packed.weights;
  if (first < 0 || first > weights.n())
    refuse(PyExc_ValueError, "first is ", first, ", but the matrix has ", weights.n(), " rows");
  const std::int64_t n = count.value_or(weights.n() - first);
  if (n < 0 || n > weights.n() - first) {
    refuse(PyExc_ValueError, "count is ", n, ", but the matrix has ", weights.n() - first,
           " rows from row ", first, " on");
  }
  const std::size_t row = row_bytes(weights.format(), weights.k());
  const Array blocks("blocks", new_numpy({n, static_cast<std::int64_t>(row)}, Item::byte),
                     Use::blocks);
  Team team(packed.engine, blocks);
  without_gil([&] {
    team.runtime().read_rows(weights, first, {blocks.data, n * row}, team.options());
  });
  return blocks.owner;
}

}  // namespace samebit::python
