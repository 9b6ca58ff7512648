// A call's operands as the checks see them, whatever the operation.
#pragma once

#include <optional>
#include <span>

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

  [[nodiscard]] std::size_t size() const { return count_ + 1; }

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
    const auto& entry = entries_[second].emplace(ops_, member);
    if (entry->empty()) return {};
    return operands_[second] = entry->operands();
  }

  const List<Op>& ops_;
  std::array<std::optional<typename List<Op>::Entry>, 2> entries_;
  std::array<decltype(std::declval<Op>().operands()), 2> operands_;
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
  [[nodiscard]] Region region() const;
};

/// Calls `body(item)` for each matrix of a pointer array, or else once with Part::kAll. It passes
/// over an operand that is not used, or whose pointers only a GPU can read.
template <class Body>
void for_each_matrix(const Operand& operand, bool as_if_indirect, const Body& body) {
  const Matrices& all = *operand.matrices;
  if (!all.used || has_remote_array(all)) return;
  if (!all.indirect && !as_if_indirect) return body(Part::kAll);
  for (Index item = 0; item < items_in(*operand.counts); ++item) body(item);
}

/// The bytes that an operand's pointer array takes, counted from its first entry.
std::pair<Index, Index> array_bounds(const Operand& operand);

}  // namespace samebit
