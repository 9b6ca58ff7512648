// What the public handles hold.
#pragma once

#include <memory>

#include "cpu/host_stream.hpp"
#include "cpu/threads/context.hpp"
#include "cpu/threads/pool.hpp"
#include "formats/panels.hpp"
#include "gpu/device_stream.hpp"
#include "platform/memory.hpp"
#include "samebit/runtime.hpp"

namespace samebit {

inline constexpr int kMostWorkers = 1024;

/// A GPU with one of its lanes, or no GPU.
struct GpuLane {
  std::shared_ptr<gpu::Gpu> gpu;
  int lane = 0;
  bool forced = false;  ///< It is for all math, not only the runtime's own.
};

namespace detail {

struct RuntimeState : std::enable_shared_from_this<RuntimeState> {
  RuntimeState(const cpu::Lane& host_lane, int threads, GpuLane chosen,
               const RuntimeOptions& options);

  /// What the host's part of a call with these options runs on.
  cpu::Context context(const CallOptions& options) {
    if (options.math || options.executor || &executor != &pool) [[unlikely]]
      return any_context(options);
    return {*lane, tuning, scratch, pool, pool.max_workers()};
  }
  cpu::Context any_context(const CallOptions& options);
  /// How the GPU computes it.
  [[nodiscard]] gpu::Method method(const CallOptions& options) const;

  [[nodiscard]] Stream& stream() { return device ? static_cast<Stream&>(*device) : host; }
  [[nodiscard]] gpu::Gpu* gpu() const { return gpu_lane.gpu.get(); }

  [[nodiscard]] std::string_view device_name() const {
    return device ? std::string_view(gpu_lane.gpu->name) : "cpu";
  }

  const cpu::Lane* lane;
  cpu::Tuning tuning = cpu::tuning_for_this_cpu();
  Math math;
  cpu::ScratchStore scratch;
  int chosen_threads;
  cpu::Pool pool;  ///< It has no more than there are CPUs, as those would only wait for each other.
  Executor& executor;
  cpu::HostStream host;

  GpuLane gpu_lane;
  int tile = gpu::kBestKernel;                ///< As in gpu::Method, for the self-test.
  std::shared_ptr<gpu::DeviceStream> device;  ///< Null on the CPU.
};

struct WeightsState {
  WeightMatrix matrix;
  Memory memory;  ///< Null if the weights are on a GPU, or in the caller's memory.
  std::shared_ptr<const void> owner;
};

struct Access {
  static RuntimeState& state(const Runtime& runtime) { return *runtime.state_; }
  static const WeightsState* state(const Weights& weights) { return weights.state_.get(); }
  static Storage* storage(const Tensor& tensor) { return tensor.storage_.get(); }
  static Runtime make_runtime(RuntimeState& state) { return Runtime(state); }
  static Weights make_weights(WeightsState state);
  static Tensor make_tensor(std::shared_ptr<Storage> storage, DType dtype, Index rows, Index cols);
};

}  // namespace detail
}  // namespace samebit
