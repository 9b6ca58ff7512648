#include "core/support/buffer.hpp"

#include <algorithm>
#include <new>

#include "platform/pages.hpp"

namespace samebit::test {

Buffer::Buffer(std::size_t size, Guard guard) {
  const std::size_t page = platform::page_size();
  const std::size_t usable = (size + page - 1) / page * page;
  mapping_ = platform::reserve_pages(usable + 2 * page);
  if (!mapping_) throw std::bad_alloc();
  std::byte* first = static_cast<std::byte*>(mapping_.get()) + page;
  if (usable > 0 && !platform::open_pages(first, usable)) throw std::bad_alloc();
  span::operator=({guard == Guard::after ? first + usable - size : first, size});
  std::fill_n(data(), size, kUnwritten);
}

bool Buffer::unwritten() const {
  return std::count(begin(), end(), kUnwritten) == std::ssize(*this);
}

}  // namespace samebit::test
