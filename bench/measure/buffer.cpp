#include "measure/buffer.hpp"

#include <string>

#include "platform/pages.hpp"
#include "samebit/error.hpp"

namespace samebit::bench {

Buffer::Buffer(std::size_t size) : size_(size) {
  if (size == 0) return;
  data_ = platform::reserve_pages(size);
  if (!data_ || !platform::open_pages(data_.get(), size)) {
    throw Error(ErrorCode::out_of_memory,
                "cannot allocate an operand of " + std::to_string(size) + " bytes");
  }
#ifdef MADV_HUGEPAGE
  madvise(data_.get(), size, MADV_HUGEPAGE);
#endif
}

}  // namespace samebit::bench
