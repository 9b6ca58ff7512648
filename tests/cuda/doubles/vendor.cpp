// bench/cuda/vendor.hpp on the doubles, which have no cuBLAS: samebit's own calls play the peers.
#include "cuda/vendor.hpp"

#include "samebit/runtime.hpp"

namespace samebit::bench {

Call lt_matmul(const Stream& stream, const Tensor& x, const Tensor& w, const Tensor& y) {
  const Runtime runtime({.lane = "cublaslt", .math = Math::fast, .stream = stream.get()});
  return [=] { runtime.matmul(x.view(), w.view().t(), y.view()); };
}

Call sgemm(const Stream& stream, const Tensor& x, const Tensor& w, const Tensor& y) {
  const Runtime runtime({.lane = "cuda", .stream = stream.get()});
  return [=] { runtime.matmul(x.view(), w.view().t(), y.view()); };
}

}  // namespace samebit::bench
