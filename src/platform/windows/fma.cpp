// MinGW's fmaf rounds twice, which would change the portable lane's bits. The linker finds this one
// first.
#include <bit>
#include <cmath>
#include <cstdint>

// The product is exact in a double. The sum is rounded to odd there, which leaves the last rounding
// enough to decide by.
extern "C" float fmaf(float a, float b, float c) {
  const double product = static_cast<double>(a) * b;
  const double sum = product + c;
  const double taken = sum - product;
  const double lost = (product - (sum - taken)) + (c - taken);
  auto bits = std::bit_cast<std::uint64_t>(sum);
  if (std::isfinite(sum) && lost != 0 && bits % 2 == 0) (lost > 0) == (sum > 0) ? ++bits : --bits;
  return static_cast<float>(std::bit_cast<double>(bits));
}
