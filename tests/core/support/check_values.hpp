// The sizes of the check values of docs/numerics.md. tests/cli/test_check.py holds the CRCs in the
// table of formats to that page.
#pragma once

#include "core/matrix.hpp"

namespace samebit::test {

inline constexpr Index kCheckSide = 256;
inline constexpr Index kCheckDepth = 1024;

}  // namespace samebit::test
