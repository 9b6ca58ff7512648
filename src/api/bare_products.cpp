#include "api/bare_products.hpp"

#include "cpu/small_products.hpp"

namespace samebit {
namespace {

/// Up to this size on each side, a product is too little work to share among threads.
constexpr std::uint64_t kLongestSide = 32;

bool asks_nothing(const Epilogue& epilogue, const CallOptions& options) {
  return epilogue.alpha == 1 && !epilogue.beta && !epilogue.c && !epilogue.bias && !epilogue.gate &&
         epilogue.activation == Activation::none && !options.math && !options.executor &&
         !options.scratch && !options.scratch_tensor;
}

template <class Void>
bool is_bare(const BasicView<Void>& view) {
  const auto past = [](Index value, Index least) {
    return static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(least);
  };
  const auto address = reinterpret_cast<std::uintptr_t>(view.data);
  return (past(view.batch[0].count, 1) | past(view.batch[1].count, 1) |
          past(view.batch[2].count, 1) | past(view.col_stride, 1) | address % sizeof(float) |
          (past(view.rows, 1) | past(view.cols, 1)) / kLongestSide |
          past(view.row_stride, view.cols) >> 25) == 0 &&
         view.dtype == DType::f32 && view.data && !view.pointers && !view.tensor;
}

template <class Void>
Matrix matrix_of(const BasicView<Void>& view) {
  const void* data = view.data;
  return {static_cast<std::byte*>(const_cast<void*>(data)), view.row_stride * 4, 4, DType::f32};
}

bool lie_apart(const ConstView& input, const View& output) {
  const auto begin = [](const auto& view) { return reinterpret_cast<std::uintptr_t>(view.data); };
  const auto end = [&](const auto& view) {
    return begin(view) + 4 * ((view.rows - 1) * view.row_stride + view.cols);
  };
  return end(input) <= begin(output) || end(output) <= begin(input);
}

}  // namespace

bool multiply_bare(detail::RuntimeState& state, const ConstView& a, const ConstView& b,
                   const View& d, const Epilogue& epilogue, const CallOptions& options) {
  if (!is_bare(b) || !is_bare(a) || !is_bare(d) || a.cols != b.rows || d.rows != a.rows ||
      d.cols != b.cols || !lie_apart(a, d) || !lie_apart(b, d) ||
      !asks_nothing(epilogue, options) || state.device || !state.lane->tiles) {
    return false;
  }
  const cpu::StandardFloatMode mode;
  if (!cpu::multiply_small(*state.lane->tiles,
                           {matrix_of(a), matrix_of(b), matrix_of(d), d.rows, d.cols, a.cols})) {
    return false;
  }
  state.host.count_call();
  return true;
}

}  // namespace samebit
