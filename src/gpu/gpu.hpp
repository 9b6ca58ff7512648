// One open GPU, which all its runtimes, tensors and weights share, and its memory.
#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/storage.hpp"
#include "gpu/backend.hpp"
#include "samebit/runtime.hpp"

namespace samebit::gpu {

class Gpu;
class DeviceStream;

struct Allocation : detail::Storage {
  explicit Allocation(std::shared_ptr<Gpu> owner) : gpu(std::move(owner)) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  /// Where `data` lies in the buffer.
  [[nodiscard]] std::size_t offset() const { return memory.offset; }

  std::shared_ptr<Gpu> gpu;
  std::unique_ptr<Buffer> buffer;  ///< Null if there are no bytes.
  std::optional<Placement> pool;   ///< Where the buffer goes back to, unless it is the caller's.
  bool constant = false;           ///< Nothing writes it any more, so streams need not take turns.

  /// The last submission that uses it, until that is done. Gpu::turn guards these.
  DeviceStream* user = nullptr;
  std::uint64_t last_use = 0;
};

/// What a captured graph's work uses, which must last as long as the graph does.
struct Graph {
  std::uint64_t capture;
  std::weak_ptr<const void> token;  ///< The graph has the only other reference.
  std::set<std::shared_ptr<Allocation>> held = {};
};

class Gpu : public std::enable_shared_from_this<Gpu> {
 public:
  /// The same object for as long as anything holds it.
  static std::shared_ptr<Gpu> open(const Backend& backend, int index);
  Gpu(const Backend& its_backend, int index);

  std::shared_ptr<Allocation> allocate(Index size, Placement placement);
  std::shared_ptr<Allocation> wrap(const DeviceMemory& memory);

  /// An allocation whose buffer has all of these bytes, or null.
  std::shared_ptr<Allocation> find(const std::byte* begin, const std::byte* end);

  void add_stream(const std::shared_ptr<DeviceStream>& stream);
  /// Those that are still open.
  std::vector<std::shared_ptr<DeviceStream>> streams();

  const Backend& backend;
  const std::string name;
  const std::unique_ptr<Device> device;

  /// Held for each call on the device and its queues, and never while the host waits for work.
  std::mutex turn;
  /// The turn guards these two. Graphs may outlive every runtime.
  std::list<Graph> graphs;
  std::set<Queue*> queues;

  /// What each lane was found to be, when it was first needed.
  std::mutex testing;
  std::vector<std::optional<LaneInfo>> lanes;

 private:
  friend struct Allocation;

  /// Freed buffers by size. A vendor's allocator takes far longer than a small product.
  struct Pool {
    std::multimap<std::size_t, std::unique_ptr<Buffer>> buffers;
    std::size_t bytes = 0;
  };

  std::unique_ptr<Buffer> take(std::size_t size, Placement placement);
  std::shared_ptr<Allocation> adopt(std::unique_ptr<Buffer> buffer);
  void release(Allocation& allocation) noexcept;

  std::mutex mutex_;  ///< For the members below. Nothing else is locked or freed while it is held.
  std::array<Pool, 2> pools_;
  std::multimap<const std::byte*, Allocation*> live_;
  std::vector<std::weak_ptr<DeviceStream>> streams_;
};

}  // namespace samebit::gpu
