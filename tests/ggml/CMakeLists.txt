add_compile_options(-O0)
samebit_add_tests(
  ggml_tests
  LABEL ggml
  SOURCES buffer_test.cpp graph_test.cpp harness.cpp loading_test.cpp promise_test.cpp
  LIBRARIES test_support samebit_ggml_headers ${ggml_libraries})
target_compile_definitions(ggml_tests PRIVATE GGML_SHARED GGML_FOLDER="${SAMEBIT_GGML_BUILD}/bin"
                                              PLUGIN="$<TARGET_FILE:samebit_ggml>")
add_dependencies(ggml_tests samebit_ggml)
