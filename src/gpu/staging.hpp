#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "core/operand.hpp"

namespace samebit::gpu {

/// Lays out whatever a call has in the host's memory in one buffer: inputs, then outputs.
/// Only elements are copied, and an operand that several operations share is copied once.
class Staging {
 public:
  /// Their operations must outlive this object.
  explicit Staging(std::span<const Operand> operands);

  [[nodiscard]] Index input_bytes() const { return input_bytes_; }
  [[nodiscard]] Index bytes() const { return bytes_; }

  /// Copies the inputs to `buffer`, and points the operations at its twin on the device.
  void gather(std::byte* buffer, std::byte* on_device);
  /// Copies the outputs from `buffer`.
  void scatter(std::byte* buffer) const;

 private:
  struct Piece {
    Matrices host;
    Index rows;
    Index cols;
    BatchIndex counts;
    bool output;
    Index offset = 0;
    Matrices staged = {};
  };

  /// What is to be pointed at a piece: one of the first two.
  struct Use {
    Matrices* matrices = nullptr;
    const Index** list = nullptr;
    Piece* piece = nullptr;
    /// For an output, the rows that are written.
    Index rows = 0;
    const Index* listed = nullptr;
  };

  using Key =
      std::tuple<bool, std::byte*, bool, Index, Index, Index, Index, BatchIndex, BatchIndex>;

  Piece* add(Piece piece);
  void add_operand(const Operand& operand);
  void lay_out(Piece& piece);

  std::map<Key, Piece> pieces_;  ///< Inputs come first.
  std::vector<Use> uses_;
  Index input_bytes_ = 0;
  Index bytes_ = 0;
};

}  // namespace samebit::gpu
