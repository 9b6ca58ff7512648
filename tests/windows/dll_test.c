// A product through samebit.dll, saved under a name that is not ASCII and read again.
#include <samebit/io.h>
#include <samebit/samebit.h>
#include <stdio.h>

int main(void) {
  const char* path = "caf\xC3\xA9 \xE6\xBC\xA2.npy";
  const float a[] = {1, 2, 3, 4};
  float d[4];
  const int64_t shape[] = {2, 2};
  const samebit_view factor = samebit_matrix(a, SAMEBIT_DTYPE_F32, 2, 2);
  samebit_view product = samebit_matrix(d, SAMEBIT_DTYPE_F32, 2, 2);
  samebit_runtime* runtime = NULL;
  samebit_file* file = NULL;
  void* owner = NULL;
  if (samebit_runtime_open(NULL, &runtime) ||
      samebit_matmul(runtime, &factor, &factor, &product, NULL, NULL) ||
      samebit_write_npy(path, &product, shape, 2) || samebit_file_open(path, &file) ||
      samebit_file_matrix(file, 0, 0, &product, &owner)) {
    fprintf(stderr, "%s\n", samebit_error_message());
    return 1;
  }
  const float* saved = product.data;
  printf("%g %g %g %g\n", saved[0], saved[1], saved[2], saved[3]);
  samebit_file_release(owner);
  samebit_file_free(file);
  samebit_runtime_free(runtime);
  return 0;
}
