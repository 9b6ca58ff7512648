#include "gpu/device_stream.hpp"

#include <algorithm>
#include <cstring>

#include "core/sizes.hpp"
#include "gpu/staging.hpp"
#include "platform/memory.hpp"

namespace samebit::gpu {
namespace {

constexpr Index kScratchAlignment = 256;

// Memory comes back only when its submission is done. So that a caller who never commits holds a
// bounded amount, a submission ends at either of the first two limits, and the host waits rather
// than run further ahead than the third.
constexpr int kMostCalls = 128;
constexpr Index kMostBytes = Index{64} << 20;
constexpr Index kMostBytesAhead = Index{512} << 20;

/// The most pinned memory that one write or read takes.
constexpr Index kTransferBytes = Index{32} << 20;

std::shared_ptr<Allocation> share(detail::Storage& storage) {
  return std::static_pointer_cast<Allocation>(storage.shared_from_this());
}

/// A capture that is spoilt counts until it ends.
bool is_captured(Queue* queue) {
  try {
    return queue->capture() != 0;
  } catch (const Error& error) {
    return error.code() == ErrorCode::unsupported;
  }
}

}  // namespace

Index with_alignment(Index size) { return size > 0 ? size + kScratchAlignment - 1 : 0; }

template <class Body>
auto DeviceStream::in_turn(const Body& body) {
  // These are dropped after the lock, since an owner's release may do anything.
  std::list<Submission> done;
  std::list<Graph> gone;
  const std::lock_guard lock(gpu_->turn);
  if (fault_) std::rethrow_exception(fault_);
  try {
    retire(done, false);
    sweep(done, gone);
    return body();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::device) fault_ = std::current_exception();
    throw;
  }
}

DeviceStream::DeviceStream(std::shared_ptr<Gpu> gpu, void* handle)
    : gpu_(std::move(gpu)), submissions_(1) {
  submissions_.back().value = 1;
  const std::lock_guard lock(gpu_->turn);
  queue_ = gpu_->device->open_queue(handle);
  handle_ = queue_->handle();
  event_ = queue_->event();
  gpu_->queues.insert(queue_.get());
}

DeviceStream::~DeviceStream() {
  // No one is left to hear of a fault, and work behind a faulted submission may still be running.
  const auto quietly = [](const auto& step) {
    try {
      step();
    } catch (const std::exception&) {
      return;
    }
  };
  std::list<Submission> done;
  std::list<Graph> gone;
  std::unique_lock lock(gpu_->turn);
  if (submissions_.back().calls > 0) {
    quietly([&] { submit(); });
    // During a capture, earlier work cannot be waited for, so its memory must not be used again.
    for (const auto& allocation : submissions_.back().held) allocation->lent = true;
  }
  // No later call will know of this stream's capture, so its graph keeps what would be freed.
  quietly([&] {
    const std::uint64_t capture = queue_->capture();
    for (const Submission& one : submissions_) {
      if (capture && !one.held.empty()) hold_for_graph(capture, one.held);
    }
  });
  lock.unlock();
  // Other streams only ever commit our open submission, which now has nothing of theirs.
  for (const Submission& submission : submissions_) {
    if (submission.fence) quietly([&] { submission.fence->wait(); });
  }
  lock.lock();
  retire(done, true);
  quietly([&] { sweep(done, gone); });
  gpu_->queues.erase(queue_.get());
  queue_.reset();
}

void DeviceStream::sweep(const std::list<Submission>& done, std::list<Graph>& gone) {
  std::list<Graph>& graphs = gpu_->graphs;
  const auto is_gone = [](const Graph& graph) { return graph.token.expired(); };
  if (done.empty() && std::ranges::none_of(graphs, is_gone)) return;
  // Freeing memory may wait for the device, which would spoil a capture on any of its streams.
  if (std::ranges::any_of(gpu_->queues, is_captured)) {
    for (const Submission& one : done)
      graphs.push_back({0, {}, {one.held.begin(), one.held.end()}});
    return;
  }
  for (auto next = graphs.begin(); next != graphs.end();) {
    if (const auto graph = next++; is_gone(*graph)) gone.splice(gone.end(), graphs, graph);
  }
}

void DeviceStream::retire(std::list<Submission>& done, bool all) {
  while (all ? !submissions_.empty() : submissions_.size() > 1) {
    Submission& oldest = submissions_.front();
    if (!all && !oldest.fence->done()) return;
    if (!all) counters_.device_seconds += oldest.fence->seconds();
    oldest.fence.reset();
    for (const auto& allocation : oldest.held) {
      if (allocation->user == this && allocation->last_use == oldest.value)
        allocation->user = nullptr;
    }
    done.splice(done.end(), submissions_, submissions_.begin());
  }
}

void DeviceStream::refuse_capture(const char* what) {
  if (!queue_->capture()) return;
  fail(ErrorCode::unsupported, "the stream is being captured, but a graph cannot hold ", what);
}

void DeviceStream::hold_for_graph(std::uint64_t capture, const Held& held) {
  auto graph = std::ranges::find(gpu_->graphs, capture, &Graph::capture);
  if (graph == gpu_->graphs.end()) {
    const std::shared_ptr<const void> token = std::make_shared<char>();
    queue_->give_to_graph(token);
    graph = gpu_->graphs.insert(graph, {capture, token});
  }
  graph->held.insert(held.begin(), held.end());
}

void DeviceStream::submit() {
  refuse_capture("a wait for its work");
  Submission& open = submissions_.back();
  std::list<Submission> next(1);
  next.back().value = open.value + 1;
  open.fence = queue_->commit(open.value);
  submissions_.splice(submissions_.end(), next);
}

void DeviceStream::follow(const Event& event) {
  if (!queue_->capture() && submissions_.back().calls > 0) submit();
  queue_->wait_for(event);
  // So that whatever waits for this stream waits for the event, unless that is a graph's.
  if (!queue_->capture()) ++submissions_.back().calls;
}

std::uint64_t DeviceStream::enqueue(const Held& held, const std::function<void()>& encode) {
  return in_turn([&] {
    if (const std::uint64_t capture = queue_->capture()) {
      hold_for_graph(capture, held);
      encode();
      return std::uint64_t{0};
    }
    for (const auto& allocation : held) {
      DeviceStream* other = allocation->user;
      if (!other || other == this) continue;
      if (other->fault_) std::rethrow_exception(other->fault_);
      if (allocation->last_use == other->submissions_.back().value) other->submit();
      follow({gpu_->backend.kind, other->event_, allocation->last_use});
    }
    Submission& open = submissions_.back();
    ++open.calls;
    for (const auto& allocation : held) {
      if (allocation->user == this && allocation->last_use == open.value) continue;
      open.held.push_back(allocation);
      if (allocation->constant) continue;
      allocation->user = this;
      allocation->last_use = open.value;
    }
    encode();
    if (open.calls >= kMostCalls || open.allocated >= kMostBytes) submit();
    return open.value;
  });
}

void DeviceStream::wait(std::uint64_t value) {
  const std::shared_ptr<Fence> fence = in_turn([&] {
    if (value == submissions_.back().value) submit();
    const auto found = std::ranges::find(submissions_, value, &Submission::value);
    return found == submissions_.end() ? nullptr : found->fence;
  });
  std::exception_ptr failure;
  try {
    if (fence) fence->wait();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  in_turn([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

std::shared_ptr<Allocation> DeviceStream::obtain(Index size, Placement placement) {
  const std::uint64_t overdue = in_turn([&] {
    submissions_.back().allocated += std::min(size, kMostBytesAhead);
    Index ahead = 0;
    for (auto one = submissions_.rbegin(); one != submissions_.rend(); ++one) {
      if (!one->fence) continue;
      ahead += one->allocated;
      if (ahead > kMostBytesAhead) return one->value;
    }
    return std::uint64_t{0};
  });
  if (overdue > 0) wait(overdue);
  try {
    return gpu_->allocate(size, placement);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
  }
  // Work may hold memory that no one else does, even on a stream that has long been idle.
  for (const auto& stream : gpu_->streams()) {
    try {
      stream->synchronize();
    } catch (const Error& error) {
      // Another's own callers will hear of its fault.
      if (stream.get() == this && error.code() != ErrorCode::unsupported) throw;
    }
  }
  return gpu_->allocate(size, placement);
}

DeviceStream::Held DeviceStream::allocations_of(std::span<const Operand> operands) {
  Held held;
  const auto hold = [&](std::shared_ptr<Allocation> allocation) {
    if (allocation && (held.empty() || held.back() != allocation))
      held.push_back(std::move(allocation));
  };
  for (const Operand& operand : operands) {
    const Matrices& all = *operand.matrices;
    if (!all.used || !on_gpu(all.storage)) continue;
    hold(share(*all.storage));
    if (!all.indirect || has_remote_array(all)) continue;
    for_each_item(*operand.counts, [&](const BatchIndex& item) {
      const std::byte* matrix = all.at(item).data;
      hold(gpu_->find(matrix + all.low, matrix + all.high));
    });
  }
  return held;
}

std::span<std::byte> DeviceStream::find_scratch(Index size, detail::Storage* callers, Held& held) {
  if (callers && callers->size < size)
    refuse("scratch_tensor has ", callers->size, " bytes, but this call needs ", size);
  if (size == 0) return {};
  std::uint64_t capture = 0;
  auto memory = callers ? share(*callers) : in_turn([&] {
    capture = queue_->capture();
    return !capture ? scratch_ : capture == last_capture_ ? graphs_scratch_.lock() : nullptr;
  });
  if (!memory || memory->size < size) {
    memory = obtain(size, Placement::device);
    in_turn([&] {
      if (!capture) scratch_ = memory;
      if (capture) last_capture_ = capture, graphs_scratch_ = memory;
    });
  }
  held.push_back(memory);
  const auto skipped = -reinterpret_cast<std::uintptr_t>(memory->data) % kScratchAlignment;
  return {memory->data + skipped, memory->size - skipped};
}

void DeviceStream::run(std::span<const Operand> operands, Index scratch_size,
                       detail::Storage* callers_scratch, const Encode& encode) {
  // A graph would replay the values that they had when it was captured.
  for (const Operand& operand : operands) {
    if (!operand.matrices->used || on_gpu(operand.matrices->storage)) continue;
    in_turn([&] {
      if (!queue_->capture()) return;
      fail(ErrorCode::unsupported, "the stream is being captured, so ", operand.name,
           " must be on ", gpu_->name, ", but it is in the host's memory");
    });
    break;
  }
  Held held = allocations_of(operands);
  const std::span<std::byte> scratch = find_scratch(scratch_size, callers_scratch, held);
  Staging staging(operands);
  const Index inputs = staging.input_bytes();
  const Index outputs = staging.bytes() - inputs;
  std::shared_ptr<Allocation> host;
  std::shared_ptr<Allocation> twin;
  if (staging.bytes() > 0) {
    host = held.emplace_back(obtain(staging.bytes(), Placement::staging));
    twin = gpu_->device->unified() ? host
                                   : held.emplace_back(obtain(staging.bytes(), Placement::device));
    staging.gather(host->buffer->mapped, twin->data);
  }
  const std::uint64_t value = enqueue(held, [&] {
    if (twin != host && inputs > 0) queue_->copy(*twin->buffer, 0, *host->buffer, 0, inputs);
    if (!operands.empty()) counters_.vendor_products += encode(*queue_, scratch);
    if (twin != host && outputs > 0)
      queue_->copy(*host->buffer, inputs, *twin->buffer, inputs, outputs);
    ++counters_.calls;
    counters_.bytes_to_device += inputs;
    counters_.bytes_from_device += outputs;
  });
  if (outputs == 0) return;
  wait(value);
  staging.scatter(host->buffer->mapped);
}

Index DeviceStream::scratch_size(Method method, std::span<const Problem> problems) {
  if (problems.empty()) return 0;
  return with_alignment(in_turn([&] { return gpu_->device->scratch_size(method, problems); }));
}

std::shared_ptr<Allocation> DeviceStream::upload(Index size,
                                                 const std::function<void(std::byte*)>& fill) {
  std::shared_ptr<Allocation> weights = obtain(size, Placement::device);
  if (size > 0 && weights->buffer->mapped) {
    fill(weights->buffer->mapped);
    in_turn([&] { counters_.bytes_to_device += size; });
  } else if (size > 0) {
    const Memory packed = samebit::allocate(size, "packed weights");
    fill(packed.get());
    write(*weights, 0, {packed.get(), static_cast<std::size_t>(size)});
    synchronize();
  }
  weights->constant = true;
  return weights;
}

std::shared_ptr<detail::Storage> DeviceStream::allocate(Index size) {
  return obtain(size, Placement::device);
}

std::shared_ptr<detail::Storage> DeviceStream::wrap(const DeviceMemory& memory) {
  in_turn([] {});  // Reports a fault.
  return gpu_->wrap(memory);
}

void DeviceStream::write(detail::Storage& to, Index offset, std::span<const std::byte> bytes) {
  in_turn([&] { refuse_capture("a write from the host"); });
  const auto tensor = share(to);
  const auto host = obtain(std::min<Index>(std::ssize(bytes), kTransferBytes), Placement::staging);
  std::uint64_t value = 0;
  for (Index done = 0; done < std::ssize(bytes); done += host->size) {
    const Index size = std::min<Index>(std::ssize(bytes) - done, host->size);
    if (done > 0) wait(value);
    std::memcpy(host->buffer->mapped, bytes.data() + done, size);
    value = enqueue({tensor, host}, [&] {
      queue_->copy(*tensor->buffer, tensor->offset() + offset + done, *host->buffer, 0, size);
      counters_.bytes_to_device += size;
    });
  }
}

void DeviceStream::read(detail::Storage& from, Index offset, std::span<std::byte> bytes) {
  in_turn([&] { refuse_capture("a read by the host"); });
  const auto tensor = share(from);
  const std::size_t start = tensor->offset() + offset;
  if (const std::byte* mapped = tensor->buffer->mapped) {
    wait(enqueue({tensor}, [&] { counters_.bytes_from_device += bytes.size(); }));
    std::memmove(bytes.data(), mapped + start, bytes.size());
    return;
  }
  const auto host = obtain(std::min<Index>(std::ssize(bytes), kTransferBytes), Placement::staging);
  for (Index done = 0; done < std::ssize(bytes); done += host->size) {
    const Index size = std::min<Index>(std::ssize(bytes) - done, host->size);
    wait(enqueue({tensor, host}, [&] {
      queue_->copy(*host->buffer, 0, *tensor->buffer, start + done, size);
      counters_.bytes_from_device += size;
    }));
    std::memcpy(bytes.data() + done, host->buffer->mapped, size);
  }
}

Event DeviceStream::commit() {
  return in_turn([&] {
    const bool captured = queue_->capture() != 0;
    if (!captured) submit();
    return Event{gpu_->backend.kind, captured ? queue_->mark() : event_,
                 submissions_.back().value - 1};
  });
}

void DeviceStream::synchronize() {
  wait(in_turn([&] {
    refuse_capture("a wait for its work");
    return submissions_.back().value - (submissions_.back().calls == 0);
  }));
}

void DeviceStream::wait_for(const Event& event) {
  in_turn([&] { follow(event); });
}

Event DeviceStream::last_signaled() {
  return {gpu_->backend.kind, event_, in_turn([&] { return submissions_.back().value - 1; })};
}

std::uint64_t DeviceStream::completed_value() {
  return in_turn([&] { return submissions_.front().value - 1; });
}

Counters DeviceStream::counters() {
  return in_turn([&] { return counters_; });
}

}  // namespace samebit::gpu
