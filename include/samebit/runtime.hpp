#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "samebit/device.hpp"
#include "samebit/executor.hpp"
#include "samebit/export.h"
#include "samebit/formats.hpp"
#include "samebit/layers.hpp"
#include "samebit/operations.hpp"
#include "samebit/tensor.hpp"
#include "samebit/types.hpp"
#include "samebit/view.hpp"
#include "samebit/weights.hpp"

namespace samebit {

namespace detail {
struct RuntimeState;
}  // namespace detail

/// One implementation of the arithmetic, such as "portable" or "avx2".
struct LaneInfo {
  std::string name;
  std::string device;  ///< "cpu", or "cuda" or "metal" for the first such device.
  bool available = false;
  std::string reason;  ///< Why it is not available, or else why it is not exact.
  bool exact = false;  ///< Whether it takes exact math here. Otherwise it takes only fast math.
};

struct DeviceInfo {
  std::string name;         ///< As RuntimeOptions names it.
  std::string description;  ///< The hardware's own name.
};

/// Every lane in this build, from the plainest to the fastest of each device. This starts the first
/// GPU of each kind, to test it.
SAMEBIT_API std::vector<LaneInfo> lanes();

/// The devices that a runtime can open here.
SAMEBIT_API std::vector<DeviceInfo> devices();

struct RuntimeOptions {
  /// "cpu", "cuda", "metal", or one of several as in "cuda:1". Empty means the device of `lane`, or
  /// else the CPU. "auto" is the device of `lane`, or else the first GPU that passes its self-test,
  /// or else the CPU.
  std::string device = {};
  /// Empty means $SAMEBIT_LANE if it is this device's, or else the fastest lane for the math.
  std::string lane = {};
  /// Up to 1,024, the caller included. 0 means $SAMEBIT_NUM_THREADS, or else $OMP_NUM_THREADS, or
  /// else one for each core that the affinity mask and the cgroup quota allow.
  int threads = 0;
  Math math = Math::exact;
  /// Replaces the pool, and so `threads`. It must outlive the runtime's calls.
  Executor* executor = nullptr;
  /// The caller's own `cudaStream_t` or `id<MTL4CommandQueue>`, which must outlive the runtime.
  /// With null, the runtime makes one. CUDA's default stream is `cudaStreamLegacy`.
  void* stream = nullptr;
};

/// A device with its threads and working memory. Copies share them. Every member may be called
/// from many threads at once, and throws Error, having written nothing, if it refuses a call.
///
/// An output may be uninitialized. It must share no element with another output, nor with an input
/// unless that is its own `c` or `gate`.
///
/// A GPU runs calls in order, and later. It is done with the host's memory when a call returns, so
/// a call with an output there waits. Runtimes of one device take turns on a tensor by themselves.
class SAMEBIT_API Runtime {
 public:
  /// The CPU, with default options. Threads start when a call first needs them.
  Runtime();
  explicit Runtime(const RuntimeOptions& options);
  Runtime(const Runtime&) = default;
  Runtime& operator=(const Runtime&) = default;
  ~Runtime() = default;

  /// The named device, with default options.
  static Runtime open(std::string_view device);

  /// Such as "cpu" or "cuda:0". Both names are null-terminated, and live as long as the runtime.
  [[nodiscard]] std::string_view device() const noexcept;
  [[nodiscard]] std::string_view lane() const noexcept;
  [[nodiscard]] DeviceKind kind() const noexcept;
  /// The host's threads, of which no more start than there are CPUs. On a GPU they only pack.
  [[nodiscard]] int threads() const;
  [[nodiscard]] Math math() const noexcept;
  /// As RuntimeOptions has it, whoever made it. Null on the CPU.
  [[nodiscard]] void* stream() const noexcept;
  [[nodiscard]] Counters counters() const;

  /// Advice: whether `[m, k] · [k, n]` in the host's memory is worth the trip to this device.
  [[nodiscard]] bool wants(std::int64_t m, std::int64_t n, std::int64_t k) const noexcept;

  // Tensors.

  /// An uninitialized matrix.
  [[nodiscard]] Tensor allocate(DType dtype, std::int64_t rows, std::int64_t cols) const;
  /// Room for scratch or a pointer array: one row of f32, of `size` bytes or just over.
  [[nodiscard]] Tensor allocate(std::size_t size) const;

  /// The matrix that starts at `memory.offset`, without a copy. It must be on this device, be
  /// aligned to its elements, and end within the buffer.
  [[nodiscard]] Tensor wrap(const DeviceMemory& memory, DType dtype, std::int64_t rows,
                            std::int64_t cols) const;
  /// All the bytes from `memory.offset` on, for views of booleans, positions or blocks.
  [[nodiscard]] Tensor wrap(const DeviceMemory& memory) const;

  /// Copies bytes into or out of a tensor, from its byte `offset` on, after the work so far.
  /// `bytes` is free again on return, so `read` waits.
  void write(const Tensor& tensor, std::span<const std::byte> bytes, std::size_t offset = 0) const;
  void read(const Tensor& tensor, std::span<std::byte> bytes, std::size_t offset = 0) const;

  // The timeline. Whatever waits for work commits it first, as does a long run of calls.

  /// Submits the work so far. The timeline's next value, which it returns, is signalled after it.
  Event commit() const;  // NOLINT(modernize-use-nodiscard)
  /// Waits until all the work so far is done.
  void synchronize() const;
  /// Makes later work wait for another queue. On the CPU it is this call that waits.
  void wait_for(const Event& event) const;

  /// The last commit, or value 0. Its handle is the same for as long as the runtime lives.
  [[nodiscard]] Event last_signaled() const;
  /// The value of the last commit whose work is done.
  [[nodiscard]] std::uint64_t completed_value() const;

  // Products.

  /// `d[m, n] = a[m, k] · b[k, n]`, for each matrix in d's batch.
  void matmul(const ConstView& a, const ConstView& b, const View& d, const Epilogue& epilogue = {},
              const CallOptions& options = {}) const;

  /// A group of independent products.
  void matmul(std::span<const Product> group, const CallOptions& options = {}) const;
  void matmul(std::initializer_list<Product> group, const CallOptions& options = {}) const {
    matmul(std::span(group), options);
  }

  /// `y[m, n] = x[m, k] · weights[n, k]ᵀ`. The views are single matrices, not batches.
  /// With quantized weights, `x` is first rounded to int8.
  void linear(const ConstView& x, const Weights& weights, const View& y,
              const Epilogue& epilogue = {}, const CallOptions& options = {}) const;

  /// Several weights, or experts, over one input, which is prepared once for them.
  void linear(const ConstView& x, std::span<const Projection> projections,
              const CallOptions& options = {}) const;
  void linear(const ConstView& x, std::initializer_list<Projection> projections,
              const CallOptions& options = {}) const {
    linear(x, std::span(projections), options);
  }

  /// The bytes of scratch that the same call needs: on the CPU, under 8 MB for each worker.
  /// Only types, shapes and strides matter, so the views' data may be null.
  [[nodiscard]] std::size_t scratch_size(const ConstView& a, const ConstView& b, const View& d,
                                         const Epilogue& epilogue = {},
                                         const CallOptions& options = {}) const;
  [[nodiscard]] std::size_t scratch_size(std::span<const Product> group,
                                         const CallOptions& options = {}) const;
  [[nodiscard]] std::size_t scratch_size(const ConstView& x, const Weights& weights, const View& y,
                                         const Epilogue& epilogue = {},
                                         const CallOptions& options = {}) const;
  [[nodiscard]] std::size_t scratch_size(const ConstView& x,
                                         std::span<const Projection> projections,
                                         const CallOptions& options = {}) const;

  /// Copies `from` to `to`, of the same shape, rounding to nearest even. Needs no scratch.
  /// Either may be in the host's memory.
  void cast(const ConstView& from, const View& to, const CallOptions& options = {}) const;

  // Attention, and the operations along rows. All but attention need no
  // scratch, and in those `y` may be `x` itself if it has the same shape.

  /// `y[queries, value depth]` from `q[queries, depth]`, for each matrix in y's batch. `k` and `v`
  /// have a row for each key. Along any axis of the batch they may have a count that divides y's:
  /// each of their matrices then serves neighbouring ones, as grouped heads need.
  /// A query's result depends on the set of keys that it sees, and not on their order or places.
  void attention(const ConstView& q, const CacheView& k, const CacheView& v, const View& y,
                 const AttentionOptions& attention = {}, const CallOptions& options = {}) const;

  /// Its scratch: under 8 MB for each worker up to 131,072 keys, and in proportion to more.
  [[nodiscard]] std::size_t scratch_size(const ConstView& q, const CacheView& k, const CacheView& v,
                                         const View& y, const AttentionOptions& attention = {},
                                         const CallOptions& options = {}) const;

  /// A row whose every element is -inf gives zeros.
  void softmax(const ConstView& x, const View& y, const CallOptions& options = {}) const;

  /// `y[rows, 1]` gets the sum of each row of `x`, or of `x * factor`. That has x's shape, or 1
  /// along any axis to repeat over it.
  void row_sums(const ConstView& x, const View& y,
                const std::optional<ConstView>& factor = std::nullopt,
                const CallOptions& options = {}) const;

  void rms_norm(const ConstView& x, const View& y, const NormOptions& norm = {},
                const CallOptions& options = {}) const;
  void layer_norm(const ConstView& x, const View& y, const NormOptions& norm = {},
                  const CallOptions& options = {}) const;

  /// Rotates row i of `x` by `positions[0, i]`. The positions repeat along any axis where their
  /// size is 1, as they do over heads.
  void rope(const ConstView& x, const IndexView& positions, const View& y,
            const RopeOptions& rope = {}, const CallOptions& options = {}) const;

  /// `y = function(x) * gate`.
  void elementwise(Function function, const ConstView& x, const View& y,
                   const ElementwiseOptions& operands = {}, const CallOptions& options = {}) const;

  /// Writes each row of `from` as blocks, with the bytes that `pack` would make: to the same row of
  /// `to`, or to the listed one. A block that cannot be quantized becomes all NaN.
  void quantize(const ConstView& from, const BlockView& to,
                std::optional<RowList> to_rows = std::nullopt,
                const CallOptions& options = {}) const;

  // Weights. Of `options`, these use only the executor.

  /// Packs `w[n, k]`, which may then be freed. With no format it keeps its own type.
  /// It refuses a finite weight that the format cannot hold, and quantizing refuses one that is not
  /// finite. See also can_pack_floats.
  [[nodiscard]] Weights pack(const ConstView& w, std::optional<Format> format = std::nullopt,
                             const CallOptions& options = {}) const;

  /// Packs weights that already have their format, without loss. The source may then be freed.
  [[nodiscard]] Weights pack(const Blocks& blocks, const CallOptions& options = {}) const;
  [[nodiscard]] Weights pack(const Int8Rows& rows, const CallOptions& options = {}) const;

  /// Uses `blocks` where they lie, such as in a mapped file: the same bits and no memory, at some
  /// cost in speed. They must stay unchanged while the weights live, as `owner` then does.
  /// Float formats need their element's alignment.
  [[nodiscard]] Weights borrow(const Blocks& blocks, std::shared_ptr<const void> owner = {}) const;

  /// The bytes that a packed `[n, k]` matrix takes.
  [[nodiscard]] std::size_t packed_size(Format format, std::int64_t n, std::int64_t k) const;

  /// Packs some rows of a matrix into the caller's memory, starting at row `first_row`.
  /// Ranges may come in any order, and different ones from different threads.
  void pack_rows(const PackedMemory& memory, std::int64_t first_row, const Blocks& rows,
                 const CallOptions& options = {}) const;
  void pack_rows(const PackedMemory& memory, std::int64_t first_row, const ConstView& rows,
                 const CallOptions& options = {}) const;

  /// The weights in `memory`, which needs every row packed before they are used and must stay
  /// unchanged from then on. They keep `owner` alive.
  [[nodiscard]] Weights borrow(const PackedMemory& memory,
                               std::shared_ptr<const void> owner = {}) const;

  /// Fills `bytes` with whole rows in stored form (see Blocks), starting at row `first_row`.
  /// For weights made from Blocks, these are exactly the original bytes.
  void read_rows(const Weights& weights, std::int64_t first_row, std::span<std::byte> bytes,
                 const CallOptions& options = {}) const;

  /// Writes the weights' values to `out`: all `n` rows, or the listed ones.
  void dequantize(const Weights& weights, const View& out,
                  std::optional<RowList> rows = std::nullopt,
                  const CallOptions& options = {}) const;

 private:
  friend struct detail::Access;
  explicit Runtime(detail::RuntimeState& state);

  std::shared_ptr<detail::RuntimeState> state_;
};

}  // namespace samebit
