#include "cuda/lanes.hpp"

#include <algorithm>
#include <iterator>

#include "core/fail.hpp"
#include "cuda/slab.hpp"

namespace samebit::cuda {
namespace {

bool uses_cublaslt(gpu::Method method) {
  return method.lane == kCublasLtLane && method.math == Math::fast;
}

/// Whether cuBLASLt could take it, for some strides and epilogue.
bool suits_cublaslt(const Problem& problem) {
  if (problem.weights) return Slab::unpacks(problem);
  return problem.k > 0 &&
         gemm_takes(problem.a.first.dtype, problem.b.first.dtype, problem.d.first.dtype);
}

}  // namespace

Lanes::Lanes(const Context& context, const cudaDeviceProp& properties)
    : context_(context),
      launcher_(context, properties),
      // What NVIDIA recommends from Hopper on, and before it.
      workspace_size_(Index{properties.major >= 9 ? 32 : 4} << 20) {}

std::string Lanes::why_unavailable(int lane) {
  if (lane != kCublasLtLane || cublaslt_) return "";
  try {
    const Context::Current current(context_);
    cublaslt_.emplace(context_, workspace_size_);
    return "";
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    return error.what();
  }
}

// Steps run one after another, so each has all the scratch: a workspace, and then unpacked weights.
Index Lanes::scratch_size(gpu::Method method, std::span<const Problem> problems) const {
  Index size = gpu::scratch_size(problems);
  if (!uses_cublaslt(method) || std::ranges::none_of(problems, suits_cublaslt)) return size;
  const auto reserve_own = [&](Problem problem) {
    problem.shares_input = false;
    size = std::max(size, gpu::scratch_size({&problem, 1}));
  };
  size = std::max(size, workspace_size_);
  for (const Problem& problem : problems) {
    reserve_own(problem);
    for (Index col = 0; Slab::unpacks(problem) && col < problem.n;) {
      const Slab slab(problem, col);
      reserve_own(slab.problem());
      size = std::max(size, workspace_size_ + slab.unpacked_bytes());
      col += slab.problem().n;
    }
  }
  return size;
}

std::vector<gpu::Launch> Lanes::plan_alone(Problem problem, std::span<std::byte> scratch) const {
  problem.shares_input = false;
  return gpu::plan_products(launcher_.profile(), {kOwnLane, Math::fast}, {&problem, 1}, scratch);
}

std::vector<Lanes::Step> Lanes::plan_gemms(const Problem& problem, std::span<std::byte> scratch) {
  if (!cublaslt_ || !suits_cublaslt(problem)) return {};
  std::byte* room = scratch.data() + workspace_size_;
  std::vector<Step> steps;
  for (Index col = 0; col < problem.n;) {
    const Slab slab(problem, col);
    const std::optional<Gemm> gemm = as_gemm(problem.weights ? slab.unpacked(room) : problem);
    const auto algorithm = gemm ? cublaslt_->choose(*gemm) : std::nullopt;
    if (!algorithm) return {};
    steps.push_back({{}, gemm, *algorithm, &problem, col});
    if (problem.weights) steps.back().launches = gpu::plan(slab.unpacking(room));
    col += slab.problem().n;
  }
  return steps;
}

std::vector<Lanes::Step> Lanes::plan(gpu::Method method, std::span<const Problem> problems,
                                     std::span<std::byte> scratch) {
  std::vector<Step> steps;
  std::vector<const Problem*> others;
  for (std::size_t i = 0; uses_cublaslt(method) && i < problems.size(); ++i) {
    std::vector<Step> gemms = plan_gemms(problems[i], scratch);
    if (gemms.empty()) others.push_back(&problems[i]);
    std::ranges::move(gemms, std::back_inserter(steps));
  }
  if (steps.empty()) {
    steps.push_back({gpu::plan_products(launcher_.profile(), method, problems, scratch)});
  } else {
    for (const Problem* problem : others) steps.push_back({plan_alone(*problem, scratch)});
  }
  return steps;
}

int Lanes::run(const std::vector<Step>& steps, std::span<std::byte> scratch, cudaStream_t stream) {
  for (const Step& step : steps) launcher_.load(step.launches);
  bool begun = false;
  int taken = 0;
  const auto launch_all = [&](std::span<const gpu::Launch> launches) {
    for (const gpu::Launch& launch : launches) {
      launcher_.launch(launch, stream);
      begun = true;
    }
  };
  try {
    for (const Step& step : steps) {
      launch_all(step.launches);
      if (!step.gemm || !cublaslt_) continue;
      if (cublaslt_->run(*step.gemm, step.algorithm, scratch.data(), stream)) {
        begun = true;
        taken += step.first_col == 0;
        continue;
      }
      const auto instead = plan_alone(Slab(*step.whole, step.first_col).problem(), scratch);
      launcher_.load(instead);
      launch_all(instead);
    }
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const Error*>(&error);
    if (!begun || (known && known->code() == ErrorCode::device)) throw;
    // Work cannot be taken back, so an output may be half written.
    fail(ErrorCode::device, context_.name, " has failed in the middle of a call: ", error.what());
  }
  return taken;
}

int Lanes::multiply(gpu::Method method, std::span<const Problem> problems,
                    std::span<std::byte> scratch, cudaStream_t stream) {
  return run(plan(method, problems, scratch), scratch, stream);
}

void Lanes::launch(std::span<const gpu::Launch> launches, cudaStream_t stream) {
  std::vector<Step> steps;
  steps.push_back({{launches.begin(), launches.end()}});
  run(steps, {}, stream);
}

}  // namespace samebit::cuda
