// A call's operands as the checks see them, whatever the operation.
#pragma once

#include <cstdlib>
#include <optional>
#include <span>
#include <utility>

#include "api/checks/region.hpp"
#include "core/storage.hpp"
#include "core/views.hpp"

namespace samebit {

/// Each operation of a call is a member, and so, last, is the caller's scratch.
class Members {
 public:
  Members(const char* list, std::size_t count, const Matrices& scratch)
      : list_(list), count_(count), scratch_(scratch) {}
  Members(const Members&) = delete;
  Members& operator=(const Members&) = delete;

  [[nodiscard]] std::size_t size() const { return count_ + scratch_.used; }

  /// A member's operands, or none if it is empty. Two members can be at hand, so these last until
  /// the next call with the same `second`.
  std::span<const Operand> operands(std::size_t member, bool second = false) {
    return member < count_ ? make(member, second) : std::span(&scratch_operand_, 1);
  }

  [[nodiscard]] Name name(std::size_t member, const Operand& operand) const {
    return {operand.name, operand.common || member == count_ ? nullptr : list_, member};
  }

 protected:
  ~Members() = default;

 private:
  virtual std::span<const Operand> make(std::size_t member, bool second) = 0;

  const char* list_;
  std::size_t count_;
  Matrices scratch_;
  Operand scratch_operand_ = {"scratch", Role::output, &scratch_, &kNoBatch, 1, scratch_.high};
};

template <class Op>
class MembersOf final : public Members {
 public:
  MembersOf(const List<Op>& list, const Matrices& scratch)
      : Members(list.name(), list.size(), scratch), ops_(list) {}

 private:
  std::span<const Operand> make(std::size_t member, bool second) override {
    auto& entry = entries_[second];
    if (!entry || made_[second] != member) {
      made_[second] = member;
      new (&operands_[second]) Operands(entry.emplace(ops_, member)->operands());
    }
    return (*entry)->empty() ? std::span<const Operand>() : operands_[second];
  }

  using Operands = decltype(std::declval<Op>().operands());

  const List<Op>& ops_;
  std::array<std::size_t, 2> made_ = {};
  std::array<std::optional<typename List<Op>::Entry>, 2> entries_;
  std::array<Operands, 2> operands_;
};

/// A part of an operand that strides alone describe: all of it, one matrix of a batch, or one
/// listed row.
struct Part {
  static constexpr Index kAll = -1;

  const Operand& operand;
  Index item = kAll;
  Index entry = kAll;  ///< Of the row list.

  /// Its first element, and the strides from there.
  [[nodiscard]] Matrix matrix() const {
    const Matrices& all = *operand.matrices;
    const Matrix one = item == kAll ? all.first : all.at(item_in(*operand.counts, item));
    return entry == kAll ? one : from(one, operand.listed()[entry], 0);
  }

  /// If all of a listed operand is meant, this covers the rows that are not listed too.
  [[nodiscard]] Extent extent() const;
  /// The same, but quicker and perhaps looser. It is not for a listed row.
  [[nodiscard]] Extent rough_extent() const {
    const Matrices& all = *operand.matrices;
    if (item != kAll && !all.indirect) return extent();
    const Index position = position_of(matrix().data, on_gpu(all.storage));
    const bool rows = all.first.col_stride == all.element &&
                      (all.indirect || (all.batch[0] | all.batch[1] | all.batch[2]) == 0);
    return Extent::of(position + all.low, position + all.high,
                      rows ? std::abs(all.first.row_stride) : 0, operand.cols * all.element);
  }
  [[nodiscard]] Region region() const;
};

/// Calls `body(item, first element, rough extent)` for each matrix of a pointer array, or else once
/// with Part::kAll. It passes over an operand that is not used, or whose pointers only a GPU can
/// read.
template <class Body>
void for_each_matrix(const Operand& operand, bool as_if_indirect, const Body& body) {
  const Matrices& all = *operand.matrices;
  if (!all.used || has_remote_array(all)) return;
  if (!all.indirect && !as_if_indirect)
    return body(Part::kAll, all.first.data, Part{operand}.rough_extent());

  // They may be many and small, so the extent is worked out once, and then moved.
  const Matrices copy = all;
  const Extent first = Part{operand, 0}.rough_extent();
  const Index origin = position_of(all.at({}).data, false);
  Index item = 0;
  for_each_item(*operand.counts, [&](const BatchIndex& at) {
    const std::byte* data = copy.at(at).data;
    const Index moved = position_of(data, false) - origin;
    body(item++, data, Extent{first.begin + moved, first.end + moved, first.pitch, first.run});
  });
}

/// Whether each axis of an operand, in the usual order, steps past all of those before it. Then no
/// two of its elements are the same.
[[gnu::always_inline]] inline bool is_nested(const Operand& operand) {
  const Matrices& all = *operand.matrices;
  Index reach = all.element;
  const auto nests = [&](Index stride, Index count) {
    return count == 1 || std::exchange(reach, reach + stride * (count - 1)) <= stride;
  };
  const BatchIndex& counts = *operand.counts;
  return nests(all.first.col_stride, operand.cols) &&
         nests(all.first.row_stride, operand.listed() ? 1 : operand.rows) &&
         (all.indirect || (nests(all.batch[2], counts[2]) && nests(all.batch[1], counts[1]) &&
                           nests(all.batch[0], counts[0])));
}

/// The bytes that an operand's pointer array takes, counted from its first entry.
std::pair<Index, Index> array_bounds(const Operand& operand);

}  // namespace samebit
