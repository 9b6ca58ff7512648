// Some queries that see the same cache, and their scores for all of it.
//
// The steps come in the order that they are declared in. Several workers may share one step, each
// with other pages or rows, and with `own` scratch.
#pragma once

#include <atomic>
#include <mutex>

#include "cpu/attention/pages.hpp"

namespace samebit::cpu {

class Band {
 public:
  /// What a band leaves in its scratch for the next, which spares it some work.
  struct Measured {
    Index stack = -1;
    Index pages = 0;
    bool has_bad_key = false;
  };

  /// It must be at the start of a worker's scratch, where it keeps its work. This prepares the
  /// queries, and finds the pages that one of them may see.
  Band(const Context& context, const Attention& op, const AttentionLayout& layout, Index number,
       const Measured& before);

  [[nodiscard]] Measured measured() const { return {stack_, page_count_, has_bad_key_}; }

  [[nodiscard]] Index rows() const { return row_count_; }
  /// Scores are kept only for these, side by side.
  [[nodiscard]] Index pages() const { return page_count_; }

  /// Finds the dot products and the sizes of some pages.
  void score(Index first, Index end, std::byte* own);
  /// Turns a row's dot products into weights.
  void weigh(Index number, std::byte* own);
  /// Adds the weighted values of some pages to `part`, or if that is null to the band's own sums.
  void mix(Index first, Index end, std::byte* own, std::int32_t* part = nullptr);
  /// Adds a part to those, as others may be doing.
  void add_part(const std::int32_t* part);
  void finish(Index number, std::byte* own) const;

 private:
  struct Row {
    BatchIndex item;
    Index query;
    /// The scores that the causal and window rules leave it, counted through the band's pages.
    Index begin;
    Index end;
    float gain;  ///< Its result is the sums over this, over `total`.
    float total;
  };

  template <class T>
  [[nodiscard]] static T* at(std::byte* scratch, Index offset) {
    return reinterpret_cast<T*>(scratch + offset);
  }
  [[nodiscard]] float* scores(Index row) const { return scores_ + row * layout_.score_stride; }
  [[nodiscard]] std::int32_t* sums(Index row) const { return sums_ + row * layout_.value_stride; }
  [[nodiscard]] Page values(Index page, std::byte* own) const {
    return {keys_, op_.v, keys_.v, pages_[page], own + layout_.gathered};
  }

  void prepare_query(Index number);
  void find_pages(Index measured);
  [[nodiscard]] Ahead ahead_of(Index page, Index first, Index count) const;
  void sweep_page(const Page& keys, Index page, Ahead ahead);
  void multiply_page(const Page& keys, Index page, Lookahead lookahead, std::byte* own);
  void multiply_strips(const Family& family, Tile& tile, Index page, Index cols, Index k,
                       Lookahead& lookahead, std::byte* own);
  void measure_page(const Page& found, Index page, const Ahead& ahead, std::byte* own);
  bool finish_scores(const Row& row, float* dots, std::byte* own) const;
  void set_aside_heavy(Index number, Index begin, Index end, std::byte* own);
  void mix_page(Index page, std::int32_t* to, Ahead ahead, std::byte* own);
  void mix_strips(const Family& family, Tile tile, Index begin, Index end, std::int32_t* to,
                  Lookahead lookahead, std::byte* own);

  const Lane& lane_;
  const RowKernels& kernels_;
  const Tuning& tuning_;
  const Attention& op_;
  const AttentionLayout& layout_;
  Index stack_;
  Sequence keys_;
  LaterRows next_keys_;  ///< Those of the next stack, if its band is next.
  Index row_count_;
  Index page_count_ = 0;
  Index measured_ = 0;  ///< The first pages, whose sizes are known already.
  std::atomic<bool> has_bad_key_ = false;
  std::mutex adding_;

  std::byte* inputs_;    ///< Each chunk of the queries, as tiles take it.
  std::int32_t* pages_;  ///< Their numbers in the sequence.
  float* sizes_;
  std::int32_t* sums_;
  float* scores_;
  std::array<Row, kBandRows> rows_;
};

}  // namespace samebit::cpu
