// The state that the doubles share. One lock guards it all, and is held while work runs.
#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "cuda/doubles.hpp"

namespace samebit::test::cuda {
struct Stream;
}  // namespace samebit::test::cuda

/// Work is kept in the order that it was captured in, which is one that its waits allow.
struct CUgraph_st {
  unsigned long long id;
  const samebit::test::cuda::Stream* origin;
  bool spoilt = false;
  /// Streams with work that the origin has not waited for.
  std::set<const samebit::test::cuda::Stream*> unjoined = {};
  std::vector<std::function<void()>> work = {};
  std::vector<std::shared_ptr<void>> objects = {};
};

namespace samebit::test::cuda {

/// The end of a stream's first `position` pieces of work.
struct Point {
  std::shared_ptr<Stream> stream;
  std::uint64_t position = 0;

  [[nodiscard]] bool reached() const;
  /// Runs the work up to here, and all that it waits for.
  void finish() const;
};

struct Work {
  std::function<void()> run;
  std::vector<Point> after;
};

struct Stream {
  int device;
  bool blocking;  ///< It takes turns with the device's default stream.
  std::deque<Work> pending = {};
  std::uint64_t finished = 0;
  CUgraph_st* capture = nullptr;  ///< Where its work goes instead.
};

struct Allocation {
  std::size_t size;
  cudaMemoryType type;
  int device;
};

struct Machine {
  std::recursive_mutex mutex;
  Settings settings;
  Counts counts;
  std::array<cudaError_t, 2> faults = {};
  std::map<const std::byte*, Allocation> allocations;
  std::array<std::shared_ptr<Stream>, 2> default_streams = {
      std::make_shared<Stream>(Stream{0, false}), std::make_shared<Stream>(Stream{1, false})};
  std::map<cudaStream_t, std::shared_ptr<Stream>> streams;
  std::set<std::pair<int, const void*>> loaded_kernels;
};

Machine& machine();

/// For what the real API leaves undefined.
[[noreturn]] void misuse(const std::string& what);

/// Notes why a call is refused, and returns its status.
template <class Status>
Status refusal(Status status, const std::string& why) {
  machine().counts.refusals.push_back(why);
  return status;
}

/// A call of the runtime. It takes the lock, fails if there is no driver or GPU, and sets the
/// thread's last error.
cudaError_t call(const std::function<cudaError_t()>& body);
/// The same for one that needs a context, and so starts device 0 if the thread has none. After
/// the device has faulted it fails: without running `body`, unless that releases something.
cudaError_t call_on_device(const std::function<cudaError_t(int device)>& body,
                           bool releases = false);

/// The same for one on a stream, which fails once that stream's device has faulted.
cudaError_t with_stream(cudaStream_t handle,
                        const std::function<cudaError_t(const std::shared_ptr<Stream>&)>& body);

/// A graph that is being captured, or null.
CUgraph_st* any_capture();
/// As `refusal`, for a call that leaves a capture of no use.
cudaError_t spoil(CUgraph_st& graph, cudaError_t status, const std::string& why);
/// For calls that allocate, free or wait: a thread must opt in to those while a graph is captured.
cudaError_t unsafe_in_a_capture();

/// Whether the next allocation is one that must fail.
bool out_of_memory();

/// The allocation that holds `address`, or null.
const std::pair<const std::byte* const, Allocation>* allocation_at(const void* address);
/// Whether one allocation that `device` can reach holds all these bytes.
bool reachable(const void* first, std::size_t size, int device);

/// Lets this process touch a device's memory, for as long as it lives.
class Access {
 public:
  explicit Access(int device);
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;
  ~Access();

 private:
  int device_;
};

/// Null if `handle` is no stream. `device` is the current one, whose default stream it may mean.
std::shared_ptr<Stream> find_stream(cudaStream_t handle, int device);
/// Adds work that is skipped if the device has faulted by then, and returns its end.
Point enqueue(const std::shared_ptr<Stream>& stream, std::function<void()> run,
              std::vector<Point> after = {});
/// The same for a kernel, which sees only its own device's memory, and may fault.
void enqueue_kernel(const std::shared_ptr<Stream>& stream, std::function<void()> run);

/// The double for a function of the driver or of cuBLASLt, or null.
void* driver_function(const std::string& name);
void* cublaslt_function(const std::string& name);
/// The installed cuBLASLt's own, for its descriptors.
void* real_cublaslt_function(const char* name);

}  // namespace samebit::test::cuda
