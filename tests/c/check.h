// What the test programs in plain C share. Each stops at its first failure.
#ifndef SAMEBIT_TESTS_C_CHECK_H
#define SAMEBIT_TESTS_C_CHECK_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "samebit/samebit.h"

static inline void check(int holds, const char* what, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s\nThe last error was: %s\n", file, line, what, samebit_error_message());
  exit(1);
}

static inline int is_refusal(samebit_status status, const char* words) {
  return status == SAMEBIT_ERROR_INVALID_ARGUMENT && strstr(samebit_error_message(), words);
}

static inline int is_near(double value, double expected) {
  return fabs(value - expected) <= 1e-5 * (1 + fabs(expected));
}

static inline int same_bytes(const void* one, const void* other, size_t size) {
  return memcmp(one, other, size) == 0;
}

#define CHECK(holds) check(holds, #holds, __FILE__, __LINE__)
#define OK(call) CHECK((call) == SAMEBIT_OK)
#define REFUSED(call, words) CHECK(is_refusal(call, words))

/// Declares `name` as an initialized samebit_`type`.
#define MAKE(type, name) \
  samebit_##type name;   \
  samebit_##type##_init(&(name), sizeof(name))

/// Fills a matrix with values from -1 to 1, and returns its view.
static inline samebit_view random_matrix(float* values, int64_t rows, int64_t cols) {
  static uint32_t state = 1;
  for (int64_t i = 0; i < rows * cols; ++i) {
    state = state * 1664525 + 1013904223;
    values[i] = (float)(state >> 8) / (1 << 23) - 1;
  }
  return samebit_matrix(values, SAMEBIT_DTYPE_F32, rows, cols);
}

#endif
