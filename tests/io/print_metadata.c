// Prints a file's metadata as JSON, through the C interface, for a test in Python to compare with
// what the gguf package wrote. Each value is [type, contents], with strings and floats in hex.
// Usage: print_metadata FILE
#include <inttypes.h>
#include <samebit/io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(samebit_status status) {
  if (status == SAMEBIT_OK) return;
  fprintf(stderr, "%s\n", samebit_error_message());
  exit(1);
}

static void print_and_free(samebit_value* value) {
  const char* type = samebit_value_type(value);
  size_t size = 0;
  printf("[\"%s\", ", type);
  if (strcmp(type, "array") == 0) {
    check(samebit_value_size(value, &size));
    printf("[");
    for (size_t i = 0; i < size; ++i) {
      samebit_value* item = NULL;
      check(samebit_value_at(value, i, &item));
      if (i > 0) printf(", ");
      print_and_free(item);
    }
    printf("]");
  } else if (strcmp(type, "string") == 0) {
    const char* text = NULL;
    check(samebit_value_text(value, &text, &size));
    printf("\"");
    for (size_t i = 0; i < size; ++i) printf("%02x", (unsigned char)text[i]);
    printf("\"");
  } else if (strcmp(type, "bool") == 0) {
    int32_t truth = 0;
    check(samebit_value_boolean(value, &truth));
    printf("%" PRId32, truth);
  } else if (type[0] == 'f') {
    double number = 0;
    check(samebit_value_number(value, &number));
    printf("\"%a\"", number);
  } else if (type[0] == 'u') {
    uint64_t integer = 0;
    check(samebit_value_unsigned_integer(value, &integer));
    printf("%" PRIu64, integer);
  } else {
    int64_t integer = 0;
    check(samebit_value_integer(value, &integer));
    printf("%" PRId64, integer);
  }
  printf("]");
  samebit_value_free(value);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  samebit_file* file = NULL;
  size_t count = 0;
  check(samebit_file_open(argv[1], &file));
  check(samebit_file_key_count(file, &count));
  printf("{");
  for (size_t i = 0; i < count; ++i) {
    const char* key = NULL;
    samebit_value* value = NULL;
    check(samebit_file_key_at(file, i, &key));
    check(samebit_file_value(file, key, &value));
    printf("%s\"%s\": ", i > 0 ? ",\n" : "", key);
    print_and_free(value);
  }
  printf("}\n");
  samebit_file_free(file);
  return 0;
}
