#include "cpu/weights/pack.hpp"

#include <array>
#include <limits>
#include <span>
#include <utility>

#include "core/rounding.hpp"
#include "core/sizes.hpp"
#include "formats/panels.hpp"

namespace samebit::cpu {
namespace {

/// Rough nanoseconds to pack one weight, and to quantize one, to judge whether threads are worth
/// waking.
constexpr double kPackCost = 0.25;
constexpr double kQuantizeCost = 2;

/// The part of a target that lies in one panel.
struct PanelRows {
  std::byte* panel;
  Index source_row;
  int first_col;
  int count;
};

/// Runs `body(rows, worker)` for each panel of the target.
template <class Body>
void for_each_panel(const Context& context, const PackTarget& target, const Body& body,
                    double each = kPackCost) {
  if (target.count == 0) return;
  const Index stride = panel_bytes(target.format, target.k);
  if (stride == 0) return;
  const Index end = target.first + target.count;
  const Index first_panel = target.first / kPanel;
  const double cost = static_cast<double>(target.count) * static_cast<double>(target.k) * each;
  context.for_each(ceil_div(end, kPanel) - first_panel, cost, [&](Index i, int worker) {
    const Index panel = first_panel + i;
    const Index row = std::max(target.first, panel * kPanel);
    body(PanelRows{target.data + panel * stride, row - target.first, static_cast<int>(row % kPanel),
                   static_cast<int>(std::min(end, (panel + 1) * kPanel) - row)},
         worker);
  });
}

/// Packs one panel's rows, whose chunks `stored(k, depth)` gives. Whoever has the matrix's last row
/// also fills the rest of its panel.
template <class Stored>
void pack_panel(const Lane& lane, const PackTarget& target, const PanelRows& rows,
                const StoredRows& prefixes, const Stored& stored) {
  const Interleaver interleave =
      lane.tiles ? lane.tiles->formats[static_cast<int>(target.format.format)].interleave : nullptr;
  const bool last = target.first + rows.source_row + rows.count == target.n;
  const StoredRows padding = padding_rows(last ? rows.first_col + rows.count : kPanel);
  pack_prefixes(target.format, prefixes, rows.panel);
  pack_prefixes(target.format, padding, rows.panel);
  for (Index k = 0; k < target.k; k += kChunk) {
    const int depth = depth_at(k, target.k);
    std::byte* piece = rows.panel + target.format.offset_of(k) * kPanel;
    pack_chunk(interleave, target.format, stored(k, depth), depth, piece);
    if (padding.count > 0) pack_chunk(interleave, target.format, padding, depth, piece);
  }
}

/// One worker's room to convert one chunk of a panel's rows.
struct Staging {
  std::array<float, kPanel * kChunk> values;
  std::array<std::byte, kPanel * sizeof(StoredChunk)> stored;

  [[nodiscard]] Panels panels() { return {values.data(), kChunk, kPanel}; }

  /// Widens a chunk, and pads it with zeros to whole blocks.
  void widen(const Lane& lane, const Matrix& source, const PanelRows& rows, Index k, int depth) {
    lane.widen(from(source, rows.source_row, k), rows.count, depth, panels());
    for (int i = 0; i < rows.count; ++i) {
      std::fill_n(values.data() + i * kChunk + depth, round_up(depth, kBlock) - depth, 0.0F);
    }
  }

  /// Each row's largest magnitude, perhaps among its finite values alone.
  std::array<float, kPanel> absmaxes(const Lane& lane, const Matrix& source, const PanelRows& rows,
                                     Index length, bool only_finite = false) {
    std::array<float, kPanel> found = {};
    if (source.dtype == DType::f32 && source.col_stride == 4 && !only_finite) {
      for (int i = 0; i < rows.count; ++i) {
        const std::byte* row = address(source, rows.source_row + i, 0);
        found[i] = absmax(reinterpret_cast<const float*>(row), length);
      }
      return found;
    }
    for (Index k = 0; k < length; k += kChunk) {
      widen(lane, source, rows, k, depth_at(k, length));
      for (int i = 0; i < rows.count; ++i) {
        const std::span<float> row(&values[i * kChunk], depth_at(k, length));
        const float before = std::exchange(found[i], absmax(row.data(), std::ssize(row), found[i]));
        if (!only_finite || std::isfinite(found[i])) continue;
        std::ranges::replace_if(
            row, [](float value) { return !std::isfinite(value); }, 0.0F);
        found[i] = absmax(row.data(), std::ssize(row), before);
      }
    }
    return found;
  }

  /// Puts the widened chunk into stored form.
  void narrow(const Lane& lane, const FormatRow& format, int rows, int depth,
              const std::array<float, kPanel>& row_absmaxes) {
    if (format.dtype) {
      const Matrix to = {stored.data(), sizeof(StoredChunk), format.geometry.bytes, *format.dtype};
      return lane.finish(panels(), {0, rows, 0, depth}, plain_output(to));
    }
    for (int i = 0; i < rows; ++i) {
      const float* row = &values[i * kChunk];
      std::byte* to = &stored[i * sizeof(StoredChunk)];
      if (format.arithmetic == Arithmetic::rows) {
        const auto rounding = Rounding<Scalar>::of(row_absmaxes[i]);
        for (int k = 0; k < depth; ++k)
          write(to + k, static_cast<std::int8_t>(rounding.code(row[k])));
      } else {
        for (int k = 0; k < depth; k += format.geometry.weights)
          format.quantize(row + k, to + format.offset_of(k));
      }
    }
  }
};

/// Finds the first row that the format cannot hold, before anything is written. A float format
/// keeps what is not finite, but a finite weight must stay so.
void check_range(const Context& context, const PackTarget& target, const Matrix& source,
                 Staging* staging) {
  constexpr Index kNone = std::numeric_limits<Index>::max();
  const FormatRow& format = target.format;
  const auto fits = [&](float size) {
    if (format.dtype == DType::bf16) return std::isfinite(widen(to_bf16(size)));
    if (format.dtype) return std::isfinite(widen(to_f16(size)));
    return !format.quantize || std::isfinite(widen(to_f16(size / format.largest_code)));
  };
  std::atomic<Index> first_fault = kNone;  // Twice the row, plus 1 if its values are finite.
  for_each_panel(context, target, [&](const PanelRows& rows, int worker) {
    const auto largest =
        staging[worker].absmaxes(context.lane, source, rows, target.k, format.dtype.has_value());
    for (int i = 0; i < rows.count; ++i) {
      const bool finite = std::isfinite(largest[i]);
      if (finite && fits(largest[i])) continue;
      const Index fault = 2 * (target.first + rows.source_row + i) + finite;
      for (Index seen = first_fault;
           fault < seen && !first_fault.compare_exchange_weak(seen, fault);) {
      }
    }
  });
  if (first_fault == kNone) return;
  if (format.dtype) {
    refuse("cannot pack as ", format.name, ": row ", first_fault / 2,
           " has a weight that is too large for that type");
  }
  refuse("cannot quantize to ", format.name, ": row ", first_fault / 2, " has a weight that is ",
         first_fault % 2 ? "too large for an f16 scale" : "not finite");
}

}  // namespace

void pack(const Context& context, const PackTarget& target, const StoredSource& source) {
  for_each_panel(context, target, [&](const PanelRows& rows, int /*worker*/) {
    const StoredRows prefixes = {source.prefixes + rows.source_row * source.prefix_stride,
                                 source.prefix_stride, rows.first_col, rows.count};
    pack_panel(context.lane, target, rows, prefixes, [&](Index k, int /*depth*/) {
      const Index offset = rows.source_row * source.stride + target.format.offset_of(k) -
                           target.format.geometry.prefix;
      return StoredRows{source.records + offset, source.stride, rows.first_col, rows.count};
    });
  });
}

void pack(Context context, const PackTarget& target, const Matrix& source) {
  if (target.format.dtype == source.dtype &&
      source.col_stride == static_cast<Index>(size_of(source.dtype))) {
    return pack(context, target, StoredSource{source.data, source.row_stride, nullptr, 0});
  }
  const auto scratch =
      context.lease([](const Context& with) { return with.workers * sizeof(Staging); });
  auto* staging = reinterpret_cast<Staging*>(scratch->memory.get());
  const std::optional<DType> dtype = target.format.dtype;
  // No f16 is too large for another float format.
  if (!dtype || (dtype != DType::f32 && dtype != source.dtype && source.dtype != DType::f16))
    check_range(context, target, source, staging);
  const auto convert = [&](const PanelRows& rows, int worker) {
    Staging& room = staging[worker];
    std::array<float, kPanel> largest = {};
    std::array<float, kPanel> scales = {};
    if (target.format.arithmetic == Arithmetic::rows)
      largest = room.absmaxes(context.lane, source, rows, target.k);
    for (int i = 0; i < rows.count; ++i) scales[i] = Rounding<Scalar>::of(largest[i]).scale;
    const StoredRows prefixes = {reinterpret_cast<std::byte*>(scales.data()), sizeof(float),
                                 rows.first_col, rows.count};
    pack_panel(context.lane, target, rows, prefixes, [&](Index k, int depth) {
      room.widen(context.lane, source, rows, k, depth);
      room.narrow(context.lane, target.format, rows.count, depth, largest);
      return StoredRows{room.stored.data(), sizeof(StoredChunk), rows.first_col, rows.count};
    });
  };
  for_each_panel(context, target, convert, target.format.quantize ? kQuantizeCost : kPackCost);
}

}  // namespace samebit::cpu
