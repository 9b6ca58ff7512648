// Outputs are gathered, and compared with each other and then with the inputs. A Summary of fixed
// size clears nearly every call. If it cannot, a Tree of all the outputs gives the exact answer.
#include "api/checks/overlap.hpp"

#include <algorithm>
#include <cstdlib>

namespace samebit {
namespace {

/// Where a Part is in its call.
struct PartId {
  std::size_t member;
  std::size_t operand;
  Index item;
  Index entry;
};

/// Whether the part is just what its operation writes to `output`.
bool is_in_place(const Part& part, const Operand& output) {
  const Matrices& written = *output.matrices;
  if (has_remote_array(written) ||
      on_gpu(written.storage) != on_gpu(part.operand.matrices->storage))
    return false;
  return is_same(part.matrix(), Part{output, part.item}.matrix()) &&
         (part.item != Part::kAll || part.operand.matrices->batch == written.batch);
}

/// Calls `body(part, id, rough extent)` for each matrix of each output.
template <class Body>
void for_each_output(Members& members, const Body& body) {
  for (std::size_t member = 0; member < members.size(); ++member) {
    const std::span<const Operand> operands = members.operands(member);
    for (std::size_t i = 0; i < operands.size() && operands[i].role == Role::output; ++i) {
      for_each_matrix(operands[i], false,
                      [&](Index item, const std::byte* /*data*/, const Extent& extent) {
                        body(Part{operands[i], item}, PartId{member, i, item, Part::kAll}, extent);
                      });
    }
  }
}

/// Calls `body(part, member, rough extent)` for all else that the call reads, which includes its
/// row lists and pointer arrays.
template <class Body>
void for_each_input(Members& members, const Body& body) {
  for (std::size_t member = 0; member < members.size(); ++member) {
    const std::span<const Operand> operands = members.operands(member);
    for (const Operand& operand : operands) {
      const Matrices& all = *operand.matrices;
      if (!all.used) continue;
      const auto read_bytes = [&](const char* name, Matrices bytes) {
        const Operand table = {name, Role::input, &bytes, &kNoBatch, 1, bytes.high, nullptr, true};
        body(Part{table}, member, Part{table}.rough_extent());
      };
      if (operand.listed()) read_bytes("a row list", bytes_at(operand.listed(), 8 * operand.rows));
      if (all.indirect) {
        const auto [low, high] = array_bounds(operand);
        read_bytes("a pointer array", bytes_at(all.first.data + low, high - low,
                                               has_remote_array(all) ? all.storage : nullptr));
      }
      if (operand.role == Role::output || operand.role == Role::earlier_output) continue;
      const bool may_be_output = operand.role == Role::input_or_output;
      for_each_matrix(operand, may_be_output && operands[0].matrices->indirect,
                      [&](Index item, const std::byte* /*data*/, const Extent& extent) {
                        const Part part = {operand, item};
                        if (!may_be_output || !is_in_place(part, operands[0]))
                          body(part, member, extent);
                      });
    }
  }
}

/// Covers the outputs with a few extents, and marks the rows that lists name.
class Summary {
 public:
  /// False if the part may meet an earlier one.
  bool add(const Part& part, const Extent& extent) {
    if (part.operand.listed()) return add_rows(part, extent);
    // The matrices of a pointer array share an extent, which grows while they come in order.
    return add_extent(extent, part.item > 0);
  }

  [[nodiscard]] bool meets(const Extent& extent) const {
    for (std::size_t i = 0; i < extent_count_; ++i) {
      if (extents_[i].meets(extent)) return true;
    }
    return false;
  }

 private:
  /// An output that takes listed rows, perhaps from several members.
  struct Shared {
    Matrix matrix;
    Extent extent;
    Index cols;
    std::uint64_t* marks;
  };

  bool add_extent(const Extent& extent, bool joins) {
    if (meets(extent)) return false;
    if (joins || extent_count_ == extents_.size()) {
      extents_[extent_count_ - 1] = extents_[extent_count_ - 1].joined(extent);
    } else {
      extents_[extent_count_++] = extent;
    }
    return true;
  }

  bool add_rows(const Part& part, const Extent& extent) {
    const Matrix matrix = part.matrix();
    const auto end = shared_.begin() + shared_count_;
    const auto output = std::find_if(shared_.begin(), end, [&](const Shared& one) {
      return is_same(one.matrix, matrix) && one.extent.begin == extent.begin &&
             one.extent.end == extent.end && one.cols == part.operand.cols;
    });
    if (output == end) {
      const Extent row = Part{part.operand, part.item, 0}.extent();
      const Index stride =
          matrix.row_stride == 0 ? row.end - row.begin : std::abs(matrix.row_stride);
      const Index words = (extent.end - extent.begin) / stride / 64 + 1;
      if (stride < row.end - row.begin || words > std::ssize(marks_) - marks_used_ ||
          (matrix.row_stride == 0 && part.operand.listed()[0] != 0) || end == shared_.end() ||
          !add_extent(extent, false)) {
        return false;
      }
      shared_[shared_count_++] = {matrix, extent, part.operand.cols, &marks_[marks_used_]};
      std::fill_n(output->marks, words, 0);
      marks_used_ += words;
    }
    for (const Index row : std::span(part.operand.listed(), part.operand.rows)) {
      const std::uint64_t mark = std::uint64_t{1} << (row & 63);
      if (output->marks[row >> 6] & mark) return false;
      output->marks[row >> 6] |= mark;
    }
    return true;
  }

  std::array<Extent, 16> extents_;
  std::size_t extent_count_ = 0;
  std::array<Shared, 8> shared_;
  std::size_t shared_count_ = 0;
  std::array<std::uint64_t, 2048> marks_;
  Index marks_used_ = 0;
};

/// Every matrix and listed row of the outputs, in order of address. Each half of a range has an
/// extent, so that a search passes over the halves that it cannot meet.
class Tree {
 public:
  struct Node {
    Extent own;
    Extent range;  ///< Of the range whose second half starts here.
    PartId id;
  };

  /// `nodes` has just enough room. This refuses outputs that meet each other.
  Tree(Members& members, std::span<Node> nodes) : members_(members), nodes_(nodes) {
    auto next = nodes.begin();
    for_each_output(members, [&](const Part& whole, PartId id, const Extent& /*rough*/) {
      for_each_row(whole, [&](const Part& part) {
        id.entry = part.entry;
        *next++ = {part.extent(), {}, id};
      });
    });
    std::ranges::sort(nodes, {}, [](const Node& node) { return node.own.begin; });
    build(0, nodes.size());
  }

  void check_input(const Part& whole, std::size_t member, const Extent& rough) const {
    if (!extent(0, nodes_.size()).meets(rough)) return;
    for_each_row(whole, [&](const Part& part) {
      const Node* met = find(0, nodes_.size(), part.extent(), [&] { return part.region(); });
      if (!met) return;
      refuse(members_.name(met->id.member, part_of(met->id, true).operand), " overlaps ",
             members_.name(member, part.operand),
             part.operand.role == Role::input_or_output
                 ? ", which may only be its own output, element for element"
                 : "");
    });
  }

 private:
  template <class Body>
  static void for_each_row(const Part& whole, const Body& body) {
    if (!whole.operand.listed()) return body(whole);
    for (Index i = 0; i < whole.operand.rows; ++i) body(Part{whole.operand, whole.item, i});
  }

  [[nodiscard]] Part part_of(const PartId& id, bool second) const {
    return {members_.operands(id.member, second)[id.operand], id.item, id.entry};
  }

  [[nodiscard]] const Extent& extent(std::size_t first, std::size_t end) const {
    return end - first == 1 ? nodes_[first].own : nodes_[(first + end) / 2].range;
  }

  // NOLINTBEGIN(misc-no-recursion)
  /// An output in the range that shares a byte with `region()`, which `cover` covers.
  template <class MakeRegion>
  [[nodiscard]] const Node* find(std::size_t first, std::size_t end, const Extent& cover,
                                 const MakeRegion& region) const {
    if (!extent(first, end).meets(cover)) return nullptr;
    if (end - first == 1)
      return part_of(nodes_[first].id, true).region().overlaps(region()) ? &nodes_[first] : nullptr;
    const std::size_t middle = (first + end) / 2;
    const Node* met = find(first, middle, cover, region);
    return met ? met : find(middle, end, cover, region);
  }

  void build(std::size_t first, std::size_t end) {
    if (end - first == 1) return;
    const std::size_t middle = (first + end) / 2;
    build(first, middle);
    build(middle, end);
    const Extent& before = extent(first, middle);
    nodes_[middle].range = before.joined(extent(middle, end));
    if (!before.meets(extent(middle, end))) return;
    for (std::size_t i = middle; i < end && nodes_[i].own.begin < before.end; ++i) {
      const PartId& id = nodes_[i].id;
      const auto region = [&] { return part_of(id, false).region(); };
      if (const Node* met = find(first, middle, nodes_[i].own, region)) refuse_both(met->id, id);
    }
  }
  // NOLINTEND(misc-no-recursion)

  [[noreturn]] void refuse_both(PartId earlier, PartId later) const {
    if (std::tie(later.member, later.item) < std::tie(earlier.member, earlier.item))
      std::swap(earlier, later);
    const Part one = part_of(earlier, false);
    const Part other = part_of(later, true);
    const Name name = members_.name(later.member, other.operand);
    if (one.entry != Part::kAll && other.entry != Part::kAll &&
        one.matrix().data == other.matrix().data) {
      refuse(name, "_rows writes row ", other.operand.listed()[other.entry], " a second time");
    }
    if (earlier.member != later.member || earlier.operand != later.operand)
      refuse(name, " overlaps ", members_.name(earlier.member, one.operand));
    if (earlier.item == later.item)
      refuse("the strides of ", name, " give two outputs the same element");
    refuse("matrices ", earlier.item, " and ", later.item, " of ", name, " overlap");
  }

  Members& members_;
  std::span<Node> nodes_;
};

}  // namespace

void check_overlap(Members& members, cpu::ScratchStore& store) {
  Summary summary;
  bool apart = true;
  std::size_t count = 0;
  for_each_output(members, [&](const Part& part, const PartId& id, const Extent& extent) {
    // The matrices of a pointer array are all laid out alike.
    if (part.item <= 0 && !is_nested(part.operand) && part.region().repeats()) {
      refuse("the strides of ", members.name(id.member, part.operand),
             " give two outputs the same element");
    }
    count += part.operand.listed() ? part.operand.rows : 1;
    apart = apart && summary.add(part, extent);
  });
  if (apart) {
    for_each_input(members, [&](const Part& /*part*/, std::size_t /*member*/,
                                const Extent& extent) { apart = apart && !summary.meets(extent); });
  }
  if (apart) return;

  std::array<Tree::Node, 64> few;
  cpu::ScratchStore::Lease many;
  if (count > few.size()) many = store.lease(count * sizeof(Tree::Node));
  const Tree tree(members,
                  {many ? reinterpret_cast<Tree::Node*>(many->memory.get()) : few.data(), count});
  for_each_input(members, [&](const Part& part, std::size_t member, const Extent& rough) {
    tree.check_input(part, member, rough);
  });
}

}  // namespace samebit
