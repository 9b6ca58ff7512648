// A band's first and last steps, and the softmax between its two products.
#include "cpu/attention/band.hpp"

#include "ops/attention/weights.hpp"

namespace samebit::cpu {
namespace {

/// The place in the batch of a stack's first head.
BatchIndex first_item(const Attention& op, const AttentionLayout& layout, Index stack) {
  BatchIndex stacks = op.batch;
  stacks[layout.head_axis] /= layout.heads;
  BatchIndex item = item_in(stacks, stack);
  item[layout.head_axis] *= layout.heads;
  return item;
}

}  // namespace

Band::Band(const Context& context, const Attention& op, const AttentionLayout& layout, Index number,
           const Measured& before)
    : lane_(context.lane),
      kernels_(lane_.tiles->rows()),
      tuning_(context.tuning),
      op_(op),
      layout_(layout),
      stack_(number / layout.bands),
      keys_(op, first_item(op, layout, stack_)) {
  auto* const scratch = reinterpret_cast<std::byte*>(this);
  inputs_ = scratch + layout.inputs;
  pages_ = at<std::int32_t>(scratch, layout.pages);
  sizes_ = at<float>(scratch, layout.sizes);
  sums_ = at<std::int32_t>(scratch, layout.sums);
  scores_ = at<float>(scratch, layout.scores);

  // The last queries come first, since they may see the most keys.
  const Index first = (layout.bands - 1 - number % layout.bands) * layout.rows;
  row_count_ = std::min(layout.rows, op.queries * layout.heads - first);
  const BatchIndex item = first_item(op, layout, stack_);
  for (Index i = 0; i < row_count_; ++i) {
    const Index query = (first + i) / layout.heads;
    const auto [begin, end] = keys_.range(query);
    rows_[i] = {item, query, begin, end, 1, 1};
    rows_[i].item[layout.head_axis] += (first + i) % layout.heads;
    // Heads lie far apart, so the hardware would not fetch them.
    const std::byte* q = address(op.q.at(rows_[i].item), query, 0);
    for (Index at = 0; at < op.k.depth * op.q.element; at += 64) __builtin_prefetch(q + at);
  }
  find_pages(before.stack == stack_ ? before.pages : 0);
  has_bad_key_ = measured_ > 0 && before.has_bad_key;
  if (layout.bands == 1 && stack_ + 1 < layout.stacks && !op.key_rows.used &&
      op.keys * op.k.cols * op.k.memory.element <= tuning_.next_keys_bytes)
    next_keys_ = later_rows(op.k, Sequence(op, first_item(op, layout, stack_ + 1)).k, 0);
  std::fill_n(sums_, row_count_ * layout.value_stride, 0);
  for (Index i = 0; i < row_count_; ++i) prepare_query(i);
}

void Band::prepare_query(Index number) {
  const Matrix q = from(op_.q.at(rows_[number].item), rows_[number].query, 0);
  for (Index k = 0; k < op_.k.depth; k += kChunk) {
    const int depth = depth_at(k, op_.k.depth);
    std::byte* to = inputs_ + (k / kChunk * row_count_ + number) * kInputBytes;
    alignas(64) std::array<float, kChunk> values;
    lane_.widen(from(q, 0, k), 1, depth,
                {op_.k.blocks ? values.data() : reinterpret_cast<float*>(to), 0, kPanel});
    if (!op_.k.blocks) continue;
    std::fill(values.begin() + depth, values.begin() + round_up(depth, kBlock), 0.0F);
    const Unrounded chunk = {values.data(), depth, 0, to};
    lane_.tiles->round(&chunk, 1, false);
  }
}

void Band::find_pages(Index measured) {
  const std::span<Row> rows(rows_.data(), row_count_);
  const bool masked = op_.mask.used || op_.visible.used;
  // The heads of a token often have one mask.
  const Index step =
      (op_.mask.batch[layout_.head_axis] | op_.visible.batch[layout_.head_axis]) == 0;
  for (Index page = rows.front().begin / kPage; page * kPage < rows.back().end; ++page) {
    const Index count = std::min(kPage, keys_.length - page * kPage);
    bool seen = !masked;
    for (Index i = row_count_ - 1; i >= 0 && !seen; --i) {
      if (step && i > 0 && rows[i - 1].query == rows[i].query) continue;
      seen = !hides_all(op_, rows[i].item, rows[i].query, page * kPage, count);
    }
    if (!seen) continue;
    measured_ += measured_ == page_count_ && measured_ < measured && pages_[measured_] == page;
    pages_[page_count_++] = static_cast<std::int32_t>(page);
  }

  const auto place_of = [&](Index key) {
    const std::int32_t* page = std::lower_bound(pages_, pages_ + page_count_, key / kPage);
    const bool kept = page < pages_ + page_count_ && *page == key / kPage;
    return (page - pages_) * kPage + (kept ? key % kPage : 0);
  };
  for (Row& row : rows) row.begin = place_of(row.begin), row.end = place_of(row.end);
}

/// Returns false if the scale is all that is left to apply, which a later step does for nothing.
bool Band::finish_scores(const Row& row, float* dots, std::byte* own) const {
  if (op_.scale > 0 && op_.softcap == 0 && !op_.mask.used && !op_.visible.used && !op_.slopes.used)
    return false;
  const auto for_query = [&](const Matrices& values) {
    return values.used ? load(values.at(row.item), row.query, 0) : 0;
  };
  const float mask_scale = for_query(op_.mask_scales);
  const float slope = for_query(op_.slopes);
  const Matrix mask = op_.mask.at(row.item);
  const Matrix visible = op_.visible.at(row.item);
  constexpr Index kMost = 16 * kPage;
  auto* const widened = at<float>(own, layout_.staged);
  auto* const gathered = own + layout_.staged + 4 * kMost;
  for (Index first = row.begin, count = 0; first < row.end; first += count) {
    // As many pages as follow on in the sequence.
    Index last = first / kPage;
    const Index key = pages_[last] * kPage + first % kPage;
    while (last + 1 < page_count_ && pages_[last + 1] == pages_[last] + 1 &&
           (last + 2) * kPage - first <= kMost)
      ++last;
    count = std::min((last + 1) * kPage, row.end) - first;
    Scoring scoring = {op_.scale,
                       op_.softcap,
                       nullptr,
                       op_.mask_scales.used ? &mask_scale : nullptr,
                       nullptr,
                       op_.slopes.used ? &slope : nullptr,
                       static_cast<int>(key - keys_.position(row.query))};
    if (mask.data && mask.dtype == DType::f32 && mask.col_stride == 4) {
      scoring.mask = reinterpret_cast<const float*>(address(mask, row.query, key));
    } else if (mask.data) {
      lane_.widen(from(mask, row.query, key), 1, count, {widened, 0, kPanel});
      scoring.mask = widened;
    }
    if (visible.data)
      scoring.visible = visible.col_stride == 1 ? address(visible, row.query, key) : gathered;
    for (Index j = 0; scoring.visible == gathered && j < count; ++j)
      gathered[j] = *address(visible, row.query, key + j);
    kernels_.score(scoring, dots + first, count);
  }
  return true;
}

void Band::weigh(Index number, std::byte* own) {
  Row& row = rows_[number];
  float* const s = scores(number);
  const std::byte* y = address(op_.y.at(row.item), row.query, 0);
  for (Index at = 0; at < op_.v.depth * op_.y.element; at += 64) __builtin_prefetch(y + at, 1, 2);
  const float scale = finish_scores(row, s, own) ? 1 : op_.scale;
  const Index begin = row.begin / kPanel * kPanel;
  const Index end = round_up(row.end, kPanel);
  std::fill(s + begin, s + row.begin, kHidden);
  std::fill(s + row.end, s + end, kHidden);
  // A tile takes every key that any of its rows sees.
  std::fill(s + std::min(rows_[std::max<Index>(number - kTallest, 0)].begin, begin), s + begin,
            0.0F);
  std::fill(s + end, s + std::max(rows_[std::min(number + kTallest, row_count_ - 1)].end, end),
            0.0F);
  const auto give_up = [&](float result) {
    std::fill(s + begin, s + end, 0.0F);
    row.total = result + 1;  // The sums are 0.
  };

  const float top = greater_score(kHidden, kernels_.greatest(s + begin, end - begin) * scale);
  if (!std::isfinite(top)) return give_up(top == kHidden ? 0 : top);
  Totals totals;
  kernels_.exponentials(s + begin, scale, top, sizes_ + begin, s + begin, end - begin,
                        layout_.score_stride, totals);
  for (Index j = begin; has_bad_key_ && j < end; ++j) {
    if (s[j] > 0 && sizes_[j] == kBadSize) return give_up(SAMEBIT_NAN);
  }
  const Index mass = kernels_.mass(s + begin, sizes_ + begin, kUnits / totals.largest, end - begin);
  row.gain = gain_of(totals.count, from_units(mass), totals.largest);
  row.total = from_units(totals.units);
  if (op_.sinks.used)
    row.total = with_sink(row.total, load(op_.sinks.at(row.item), row.query, 0), top);
  kernels_.weigh(s + begin, row.gain, end - begin);
  if (totals.count > kFewKeys) set_aside_heavy(number, begin, end, own);
}

void Band::set_aside_heavy(Index number, Index begin, Index end, std::byte* own) {
  float* const w = scores(number);
  auto* const values = at<float>(own, layout_.staged);
  // Their values lie anywhere, so some are fetched while the next are looked for.
  std::array<std::pair<float, Matrix>, 32> heavy;
  for (Index first = begin; first < end;) {
    std::size_t count = 0;
    while (count < heavy.size() && first < end) {
      const Index j = first + kernels_.find_heavy(w + first, sizes_ + first, end - first);
      first = j / kPanel * kPanel;
      if (j == end) break;
      const Matrix row = from(keys_.v, keys_.row(pages_[j / kPage] * kPage + j % kPage), 0);
      fetch(later_rows(op_.v, row, 0));
      heavy[count++] = {std::exchange(w[j], 0.0F), row};
    }
    for (const auto& [weight, row] : std::span(heavy.data(), count)) {
      if (op_.v.blocks) {
        kernels_.decode(stored_as(*op_.v.blocks), row, 1, op_.v.depth, {values, 0, kPanel});
      } else {
        lane_.widen(row, 1, op_.v.depth, {values, 0, kPanel});
      }
      kernels_.add_heavy(weight, values, sums(number), round_up(op_.v.depth, kPanel));
    }
  }
}

void Band::finish(Index number, std::byte* own) const {
  const Row& row = rows_[number];
  auto* const results = at<float>(own, layout_.parts);
  kernels_.average(sums(number), row.gain, row.total, results, round_up(op_.v.depth, kPanel));
  lane_.finish({results, 0, kPanel}, {row.query, 1, 0, op_.v.depth},
               plain_output(op_.y.at(row.item)));
}

}  // namespace samebit::cpu
