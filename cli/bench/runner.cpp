#include "bench/runner.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "difference.hpp"
#include "measure/resident.hpp"
#include "measure/timing.hpp"
#include "memory.hpp"
#include "samebit/error.hpp"
#include "text.hpp"

namespace samebit::cli {

using bench::Samples;
using bench::Timer;

namespace {

std::string activity(const std::string& suite, const bench::Work& work, std::int64_t m) {
  return suite + ": " + std::string(name(work.format)) + " " +
         shape_text(std::array{m, work.k, work.n}) + " on ";
}

}  // namespace

BenchRunner::BenchRunner(std::vector<Runtime> runtimes, std::optional<Runtime> gpu, int reps)
    : runtimes_(std::move(runtimes)),
      gpu_(std::move(gpu)),
      reps_(reps),
      ceilings_(runtime().lane()) {}

void BenchRunner::advance(std::int64_t done, std::int64_t total) {
  done_ = done;
  total_ = total;
}

void BenchRunner::note(const std::string& text) {
  std::vector<std::string>& notes = results_.notes;
  if (std::find(notes.begin(), notes.end(), text) == notes.end()) notes.push_back(text);
}

bool BenchRunner::fits(Format format, std::int64_t k) {
  try {
    row_bytes(format, k);
    return true;
  } catch (const Error& error) {
    note("left out " + std::string(name(format)) + ": " + error.what());
    return false;
  }
}

void BenchRunner::time(const std::string& suite, std::span<const Entry> entries,
                       std::span<const std::int64_t> tokens) {
  if (entries.empty()) return;
  const std::int64_t most = *std::max_element(tokens.begin(), tokens.end());
  double bytes = 0;
  for (const auto& [work, b] : entries) {
    bytes += (1.0 + work.copies()) * b.size() + 4.0 * work.batch * most * (work.k + work.n);
  }
  require_memory("timing " + count_text(most, "token"), bytes);

  for (const Runtime& each : runtimes_) {
    if (gpu_) {
      for (const Entry& entry : entries) time_gpu(suite, each, entry, tokens);
      continue;
    }
    std::vector<bench::Loaded> loaded;
    for (const auto& [work, b] : entries) loaded.push_back(bench::load(each, work, b));
    for (const std::int64_t m : tokens) time(suite, each, entries, loaded, m);
  }
}

void BenchRunner::time(const std::string& suite, const Runtime& runtime,
                       std::span<const Entry> entries, std::span<const bench::Loaded> loaded,
                       std::int64_t m) {
  const int threads = runtime.threads();
  std::vector<bench::Operands> operands;
  std::vector<Timer> timers;
  for (const Entry& entry : entries) {
    const bench::Work& work = entry.work;
    operands.push_back(bench::random_operands(runtime, work, m));
    const bench::Call call = loaded[timers.size()](operands.back());
    const std::string text = activity(suite, work, m) + count_text(threads, "thread");
    timers.emplace_back([this, text, timer = bench::timer_of(bench::rotate(work, call))] {
      show(text);
      return timer();
    });
  }
  // The ceilings give seconds for one FLOP and for one byte.
  timers.emplace_back([&] { return 1 / ceilings_.fma_peak(threads); });
  if (std::any_of(entries.begin(), entries.end(), [](auto& e) { return e.work.from_memory; })) {
    timers.emplace_back([&] { return 1 / ceilings_.read_bandwidth(threads); });
  }

  const std::vector<Samples> samples = bench::interleave(timers, reps_);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto& [work, b] = entries[i];
    const double of_fma = work.flops(m) * bench::median_ratio(samples[entries.size()], samples[i]);
    std::optional<double> of_read;
    if (work.from_memory) of_read = work.bytes() * bench::median_ratio(samples.back(), samples[i]);
    results_.rows.push_back({suite, work, m, threads, bench::median(samples[i]),
                             bench::relative_error(runtime, work, b, operands[i]), of_fma,
                             of_read});
  }
}

void BenchRunner::time_gpu(const std::string& suite, const Runtime& cpu, const Entry& entry,
                           std::span<const std::int64_t> tokens) {
  const bench::Work& work = entry.work;
  const bench::Loaded loaded = bench::load(cpu, work, entry.b);
  bench::Resident resident(timed(), work, entry.b);
  for (const std::int64_t m : tokens) {
    show(activity(suite, work, m) + std::string(timed().device()));
    const bench::Operands there = bench::random_operands(cpu, work, m);
    const bench::Operands here = bench::random_operands(cpu, work, m);
    const std::array timers = {resident.timer(there),
                               bench::timer_of(bench::rotate(work, loaded(here)))};
    const std::vector<Samples> samples = bench::interleave(timers, reps_);
    resident.fetch(there);

    const std::span ours(there.d.as<const float>(), work.batch * m * work.n);
    const std::span cpus(here.d.as<const float>(), ours.size());
    results_.rows.push_back({.suite = suite,
                             .work = work,
                             .m = m,
                             .threads = cpu.threads(),
                             .seconds = bench::median(samples[0]),
                             .error = bench::relative_error(cpu, work, entry.b, there),
                             .cpu = OnCpu{bench::median(samples[1]), count_differing(ours, cpus),
                                          relative_difference(ours, cpus)},
                             .wanted = timed().wants(m, work.n, work.k)});
  }
}

void BenchRunner::time(const bench::LayerWork& work) {
  const bool attention = work.kind == bench::LayerKind::attention;
  // At most three operands, and a cache in f32 beside its stored form.
  const double floats = (3.0 * work.m * work.group + 4.0 * work.keys) * work.heads * work.width;
  require_memory("timing " + work.call + " on " + count_text(work.m, "token"),
                 4 * floats + (work.from_memory ? bench::rotation_bytes : 0));
  const bench::LayerOperands operands = bench::random_operands(runtime(), work);
  for (const Runtime& each : runtimes_) {
    const int threads = each.threads();
    show(work.call + ": " + count_text(work.m, "token") + " on " + count_text(threads, "thread"));
    const bench::Call call = bench::layer_call(each, work, operands);
    std::vector<Timer> timers = {bench::timer_of(bench::rotate(work.cache(), call))};
    const bool reads = work.from_memory || !attention;
    if (attention) timers.emplace_back([&] { return 1 / ceilings_.fma_peak(threads); });
    if (reads) timers.emplace_back([&] { return 1 / ceilings_.read_bandwidth(threads); });

    const std::vector<Samples> samples = bench::interleave(timers, reps_);
    LayerRow row{work, threads, bench::median(samples[0]),
                 bench::relative_error(each, work, operands)};
    if (attention) row.of_fma = work.flops() * bench::median_ratio(samples[1], samples[0]);
    if (reads) row.of_read = work.bytes() * bench::median_ratio(samples.back(), samples[0]);
    results_.layers.push_back(row);
  }
}

void BenchRunner::finish() {
  for (const Runtime& each : runtimes_) {
    if (gpu_) break;
    const int threads = each.threads();
    show("the ceilings on " + count_text(threads, "thread"));
    const std::array<Timer, 2> timers = {[&] { return ceilings_.fma_peak(threads); },
                                         [&] { return ceilings_.read_bandwidth(threads); }};
    const std::vector<Samples> rates = bench::interleave(timers, reps_);
    results_.ceilings.push_back({threads, bench::median(rates[0]), bench::median(rates[1]),
                                 ceilings_.best_streams(threads)});
  }
  progress_.clear();
}

bench::Work placed(BenchRunner& runner, bench::Work work, bool from_memory) {
  // Smaller ones would need so many copies that the bookkeeping is what gets measured.
  constexpr std::size_t least_bytes = 32'000;
  work.from_memory = from_memory && work.bytes() >= least_bytes;
  if (from_memory && !work.from_memory) {
    runner.note("weights under " + bytes_text(least_bytes) + " were timed from the cache");
  }
  return work;
}

}  // namespace samebit::cli
