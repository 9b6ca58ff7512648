// The lane for any CPU. It has no tiles, so each operation runs its reference from src/ops.
#include "cpu/lane.hpp"
#include "ops/matmul/reference.hpp"

namespace samebit::cpu {
namespace {

float& element(const Panels& panels, Index i, Index j) {
  return panels.data[i * panels.row_stride + j / kPanel * panels.panel_stride + j % kPanel];
}

void widen(const Matrix& from, Index rows, Index cols, const Panels& to) {
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) element(to, i, j) = load(from, i, j);
  }
}

void finish(const Panels& sums, const Window& window, const Output& output) {
  for (Index i = 0; i < window.rows; ++i) {
    for (Index j = 0; j < window.cols; ++j)
      reference::finish(element(sums, i, j), window.row + i, window.col + j, output);
  }
}

}  // namespace

extern constexpr Lane lane_portable = {"portable", 0, widen, finish, nullptr};

}  // namespace samebit::cpu
