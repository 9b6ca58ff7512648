#include "core/functions.hpp"

#include "core/scalar.hpp"

namespace samebit {

float reduce_angle(float angle) { return less_whole_turns<Scalar>(angle); }

}  // namespace samebit
