#include "gpu/staging.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/sizes.hpp"
#include "core/storage.hpp"

namespace samebit::gpu {
namespace {

// Kernels and cuBLASLt are quickest with these alignments.
constexpr Index kPieceAlignment = 256;
constexpr Index kLineAlignment = 16;

/// Whether a matrix is copied column by column, which keeps its contiguous side contiguous.
bool by_columns(const Matrix& host) {
  return host.row_stride != 0 &&
         (host.col_stride == 0 || std::abs(host.row_stride) < std::abs(host.col_stride));
}

void copy_matrix(Matrix to, Matrix from, Index rows, Index cols, Index element) {
  if (rows > 1 && by_columns(to)) {
    to = transposed(to);
    from = transposed(from);
    std::swap(rows, cols);
  }
  for (Index i = 0; i < rows; ++i) {
    if (to.col_stride == element && from.col_stride == element) {
      std::memcpy(address(to, i, 0), address(from, i, 0), cols * element);
      continue;
    }
    for (Index j = 0; j < cols; ++j) std::memcpy(address(to, i, j), address(from, i, j), element);
  }
}

Matrices at(Matrices matrices, std::byte* data) {
  matrices.first.data = data;
  return matrices;
}

}  // namespace

Staging::Staging(std::span<const Operand> operands) {
  for (const Operand& operand : operands) add_operand(operand);
  for (auto& [key, piece] : pieces_) lay_out(piece);
}

Staging::Piece* Staging::add(Piece piece) {
  const Matrices& host = piece.host;
  if (host.first.row_stride == 0) piece.rows = 1;
  if (host.first.col_stride == 0) piece.cols = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (host.batch[axis] == 0) piece.counts[axis] = 1;
  }
  const Key key = {piece.output,
                   host.first.data,
                   host.indirect,
                   host.first.row_stride,
                   host.first.col_stride,
                   piece.host.element,
                   piece.cols,
                   piece.counts,
                   host.batch};
  Piece& known = pieces_.try_emplace(key, piece).first->second;
  known.rows = std::max(known.rows, piece.rows);
  return &known;
}

void Staging::add_operand(const Operand& operand) {
  Matrices& all = *operand.matrices;
  const Index* listed = operand.listed();
  // Even an input that is not read has a list, which a kernel may follow.
  if (listed) {
    const Index size = operand.rows * Index{8};
    uses_.push_back(
        {.list = operand.list, .piece = add({bytes_at(listed, size), 1, size, kNoBatch, false})});
  }
  if (!all.used) return;
  if (!on_gpu(all.storage)) {
    const Index reach =
        listed ? *std::max_element(listed, listed + operand.rows) + 1 : operand.rows;
    Piece* piece = add({all, reach, operand.cols, *operand.counts, operand.role == Role::output});
    uses_.push_back({.matrices = &all, .piece = piece, .rows = operand.rows, .listed = listed});
  } else if (all.indirect && !has_remote_array(all)) {
    // The array alone: a batch of matrices of one pointer.
    Matrices array = all;
    array.first.row_stride = array.first.col_stride = 0;
    array.element = sizeof(void*);
    array.indirect = false;
    uses_.push_back({.matrices = &all, .piece = add({array, 1, 1, *operand.counts, false})});
  }
}

void Staging::lay_out(Piece& piece) {
  const Matrix& host = piece.host.first;
  const bool columns = by_columns(host);
  const Index lines = columns ? piece.cols : piece.rows;
  Index line = (columns ? piece.rows : piece.cols) * piece.host.element;
  if (lines > 1) line = round_up(line, kLineAlignment);
  Matrices& staged = piece.staged;
  staged.used = true;
  staged.element = piece.host.element;
  staged.first.row_stride = piece.rows == 1 ? 0 : columns ? piece.host.element : line;
  staged.first.col_stride = piece.cols == 1 ? 0 : columns ? line : piece.host.element;
  staged.high = lines * line;
  for (int axis = 2; axis >= 0; --axis) {
    staged.batch[axis] = piece.counts[axis] == 1 ? 0 : staged.high;
    staged.high *= piece.counts[axis];
  }
  piece.offset = round_up(bytes_, kPieceAlignment);
  if (__builtin_add_overflow(piece.offset, staged.high, &bytes_) || bytes_ > Index{1} << 60)
    fail(ErrorCode::out_of_memory, "out of memory: the host's operands are too large to stage");
  if (!piece.output) input_bytes_ = bytes_;
}

void Staging::gather(std::byte* buffer, std::byte* on_device) {
  for (const auto& entry : pieces_) {
    const Piece& piece = entry.second;
    if (piece.output) break;
    const Matrices to = at(piece.staged, buffer + piece.offset);
    for_each_item(piece.counts, [&](const BatchIndex& item) {
      copy_matrix(to.at(item), piece.host.at(item), piece.rows, piece.cols, piece.host.element);
    });
  }
  for (const Use& use : uses_) {
    std::byte* data = on_device + use.piece->offset;
    if (use.list) {
      *use.list = reinterpret_cast<const Index*>(data);
    } else if (on_gpu(use.matrices->storage)) {
      use.matrices->first.data = data;
      use.matrices->batch = use.piece->staged.batch;
    } else {
      const DType dtype = use.matrices->first.dtype;
      *use.matrices = at(use.piece->staged, data);
      use.matrices->first.dtype = dtype;
    }
  }
}

void Staging::scatter(std::byte* buffer) const {
  for (const Use& use : uses_) {
    const Piece& piece = *use.piece;
    if (!piece.output) continue;
    const Matrices staged = at(piece.staged, buffer + piece.offset);
    for_each_item(piece.counts, [&](const BatchIndex& item) {
      const Matrix to = piece.host.at(item);
      const Matrix results = staged.at(item);
      if (!use.listed) return copy_matrix(to, results, use.rows, piece.cols, piece.host.element);
      for (const Index row : std::span(use.listed, use.rows))
        copy_matrix(from(to, row, 0), from(results, row, 0), 1, piece.cols, piece.host.element);
    });
  }
}

}  // namespace samebit::gpu
