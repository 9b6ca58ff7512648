// The rules of a GPU runtime, which are the same for every back end: what is submitted when, what
// is kept alive meanwhile, and how the host's memory gets there and back.
#pragma once

#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "core/stream.hpp"
#include "gpu/gpu.hpp"

namespace samebit::gpu {

/// The scratch to ask for, so that `size` bytes of it can be aligned.
Index with_alignment(Index size);

class DeviceStream final : public Stream {
 public:
  /// `handle` is RuntimeOptions::stream.
  DeviceStream(std::shared_ptr<Gpu> gpu, void* handle);
  /// Waits for all its work.
  ~DeviceStream() override;

  [[nodiscard]] void* handle() const { return handle_; }

  /// With room to align it.
  Index scratch_size(Method method, std::span<const Problem> problems);

  /// It returns what Queue::multiply does, or 0.
  using Encode = std::function<int(Queue& queue, std::span<std::byte> scratch)>;

  /// One call. It stages the operands that are the host's, points them at their copies, and calls
  /// `encode` unless there are no operands. `callers_scratch` may be null.
  void run(std::span<const Operand> operands, Index scratch_size, detail::Storage* callers_scratch,
           const Encode& encode);

  /// Weights of `size` bytes, which `fill(host address)` makes. They are ready on return.
  std::shared_ptr<Allocation> upload(Index size, const std::function<void(std::byte*)>& fill);

  std::shared_ptr<detail::Storage> allocate(Index size) override;
  std::shared_ptr<detail::Storage> wrap(const DeviceMemory& memory) override;
  void write(detail::Storage& to, Index offset, std::span<const std::byte> bytes) override;
  void read(detail::Storage& from, Index offset, std::span<std::byte> bytes) override;

  Event commit() override;
  void synchronize() override;
  void wait_for(const Event& event) override;
  Event last_signaled() override;
  std::uint64_t completed_value() override;
  Counters counters() override;

 private:
  using Held = std::vector<std::shared_ptr<Allocation>>;

  struct Submission {
    std::uint64_t value = 0;
    std::shared_ptr<Fence> fence;
    Held held;
    int calls = 0;
    Index allocated = 0;  ///< Bytes, since the commit before.
  };

  /// Runs `body` in the GPU's turn, after retiring what is done. It keeps a fault for later calls.
  template <class Body>
  auto in_turn(const Body& body);

  // These need the turn.
  void retire(std::list<Submission>& done, bool all);
  /// Moves the destroyed graphs to `gone`. During a capture it leaves them, and adds `done`'s
  /// memory.
  void sweep(const std::list<Submission>& done, std::list<Graph>& gone);
  void submit();
  void follow(const Event& event);
  void refuse_capture(const char* what);
  void hold_for_graph(std::uint64_t capture, const Held& held);

  // These must not have it.
  /// Adds the work of `encode`, which uses `held`. Returns the value that will follow it.
  std::uint64_t enqueue(const Held& held, const std::function<void()>& encode);
  void wait(std::uint64_t value);
  std::shared_ptr<Allocation> obtain(Index size, Placement placement);
  Held allocations_of(std::span<const Operand> operands);
  std::span<std::byte> find_scratch(Index size, detail::Storage* callers, Held& held);

  std::shared_ptr<Gpu> gpu_;
  std::unique_ptr<Queue> queue_;
  void* handle_;
  void* event_;

  /// In order. The last is still open, and the others are committed.
  std::list<Submission> submissions_;
  /// Calls run one after another, so they can all have the same scratch.
  std::shared_ptr<Allocation> scratch_;
  /// A graph may be replayed beside them, so each capture has its own.
  std::weak_ptr<Allocation> graphs_scratch_;
  std::uint64_t last_capture_ = 0;
  Counters counters_;
  std::exception_ptr fault_;
};

}  // namespace samebit::gpu
