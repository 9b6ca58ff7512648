#include "api/call.hpp"

namespace samebit {

void Call::find_scratch() {
  if (options_.scratch_tensor) {
    if (options_.scratch) refuse("scratch and scratch_tensor are both given");
    detail::Storage& tensor =
        storage_of(*options_.scratch_tensor, state_.device_name(), "scratch_tensor");
    scratch_ = bytes_at(tensor.data, tensor.size, &tensor);
    has_scratch_ = true;
  } else if (options_.scratch && !state_.device) {
    scratch_ = bytes_at(options_.scratch->data(), std::ssize(*options_.scratch));
    has_scratch_ = true;
  }
}

std::byte* Call::callers_scratch(std::size_t size) const {
  if (static_cast<std::size_t>(scratch_.high) < size) {
    refuse(scratch_.storage ? "scratch_tensor" : "scratch", " has ", scratch_.high,
           " bytes, but this call needs ", size);
  }
  return scratch_.first.data;
}

}  // namespace samebit
