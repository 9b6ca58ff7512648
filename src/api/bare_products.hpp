// A short cut for one tiny product, which takes less time than describing it would.
#pragma once

#include "api/state.hpp"

namespace samebit {

/// Does the work if the call is plainly valid, and its three matrices are small, row-major and f32.
/// It refuses nothing: any other call is left to the general path, and to its messages.
bool multiply_bare(detail::RuntimeState& state, const ConstView& a, const ConstView& b,
                   const View& d, const Epilogue& epilogue, const CallOptions& options);

}  // namespace samebit
