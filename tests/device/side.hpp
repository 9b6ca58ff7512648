// A test makes its calls twice, on portable and on the device. Each side has its own copy of every
// operand, and afterwards the copies must match in every byte: inputs and gaps too.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "core/support/lanes.hpp"

namespace samebit::test {

/// Where operands lie.
enum class Place {
  tensors,
  odd_tensors,  ///< One element into a tensor, with room to spare after them.
  host,         ///< Weights are then the CPU's, packed or borrowed.
  mixed,        ///< Any of those for each.
};

inline constexpr std::array kPlaces = {Place::tensors, Place::odd_tensors, Place::mixed,
                                       Place::host};

class Side {
 public:
  Side(const Runtime& runtime, Place place, std::uint64_t seed)
      : runtime_(runtime), place_(place), random_(seed) {}

  const Runtime* operator->() const { return &runtime_; }

  /// This side's copy, which is made at the first use.
  View operator()(const Array& array);
  Epilogue operator()(const OwnedEpilogue& epilogue);
  Weights operator()(const Stored& stored);

  /// A strided batch's matrices, in another order, behind an array of pointers. If they are in a
  /// tensor, the array is in a tensor and in the host's memory by turns.
  View pointers(const View& batch);

  /// Whether each copy has the bits of the other side's. With a `tolerance`, an element may be that
  /// far off, and one more step of its type.
  [[nodiscard]] testing::AssertionResult matches(const Side& reference, double tolerance) const;

 private:
  struct Copy {
    Array source;
    Buffer host;
    std::optional<Tensor> tensor;
    std::size_t offset;
  };

  Place next_place();
  Copy make_copy(const Array& array);

  const Runtime& runtime_;
  Place place_;
  Random random_;
  std::map<const std::byte*, Copy> copies_;
  std::deque<std::vector<void*>> host_arrays_;
  std::vector<Tensor> device_arrays_;
};

/// The start of a view's memory, as a row-major matrix of T.
template <class T>
Strided<T> strided(const View& view, Index rows, Index cols) {
  return {static_cast<const T*>(view.data), rows, cols, cols, 1, {}, view.tensor};
}

/// A new tensor with the elements of a row-major array, and the other way round.
Tensor upload(const Runtime& runtime, const Array& array);
Array download(const Runtime& runtime, const Tensor& tensor);

}  // namespace samebit::test
