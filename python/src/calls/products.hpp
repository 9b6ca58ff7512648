// samebit.matmul and samebit.linear.
#pragma once

#include <vector>

#include "calls/call.hpp"
#include "calls/weights.hpp"

namespace samebit::python {

nb::object matmul(nb::handle left, nb::handle right, const Keywords& keywords, const Engine* given);
/// `keywords.gate` may be a samebit.Weights.
nb::object linear(nb::handle rows, const Packed& packed, const Keywords& keywords,
                  const Engine* given);

/// Multiplies the rows of `rows` up to each of `ends`, from the end before it, by that expert, in
/// one call. The result's rows past the last end are left uninitialized.
nb::object grouped_linear(nb::handle rows, const std::vector<const Packed*>& experts,
                          const std::vector<std::int64_t>& ends);

}  // namespace samebit::python
