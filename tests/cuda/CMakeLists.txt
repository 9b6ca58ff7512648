if(NOT TARGET samebit_cuda_host)
  add_test(NAME cuda_tests COMMAND echo "Skipped: there is no CUDA toolkit")
  set_tests_properties(cuda_tests PROPERTIES LABELS cuda SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()
samebit_find_cuda(why_not)

# The real host code and kernel source, with doubles for NVIDIA's side. See doubles.hpp.
add_library(
  samebit_cuda_emulated OBJECT EXCLUDE_FROM_ALL
  doubles/cublaslt.cpp
  doubles/graphs.cpp
  doubles/kernels.cpp
  doubles/libraries.cpp
  doubles/machine.cpp
  doubles/matmul.cpp
  doubles/memory.cpp
  doubles/streams.cpp)
target_sources(samebit_cuda_emulated INTERFACE $<TARGET_OBJECTS:samebit_cuda_host>)
target_include_directories(samebit_cuda_emulated PUBLIC ..)
target_link_libraries(samebit_cuda_emulated PUBLIC samebit_cuda_host samebit_cuda_kernels_emulated)
target_link_options(samebit_cuda_emulated INTERFACE LINKER:--wrap=dlopen,--wrap=dlsym)
target_compile_definitions(samebit_cuda_emulated
                           PRIVATE SAMEBIT_CUBLASLT_PATH="$<TARGET_FILE:CUDA::cublasLt>")

# One program and one test, so that cuBLASLt is loaded once.
add_library(cuda_test_support OBJECT EXCLUDE_FROM_ALL against_f64.cpp fixture.cpp)
target_link_libraries(cuda_test_support PUBLIC test_support samebit_cuda_host)
add_executable(cuda_tests cublaslt_test.cpp devices_test.cpp doubles_test.cpp graphs_test.cpp
                          memory_test.cpp streams_test.cpp translation_test.cpp)
target_compile_options(cuda_tests PRIVATE -O0)
target_link_libraries(cuda_tests PRIVATE cuda_test_support samebit_cuda_emulated samebit_objects
                                         GTest::gmock GTest::gtest_main)
if(SAMEBIT_BUILD_EMULATED)
  add_test(NAME cuda_tests COMMAND cuda_tests)
  set_tests_properties(cuda_tests PROPERTIES LABELS cuda)
else()
  set_target_properties(cuda_tests PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(TARGET samebit_cuda)
  add_executable(cuda_no_gpu_test no_gpu_test.cpp)
  target_compile_options(cuda_no_gpu_test PRIVATE -O0)
  target_link_libraries(cuda_no_gpu_test PRIVATE samebit::samebit CUDA::cudart_static GTest::gmock
                                                 GTest::gtest_main)
  add_test(NAME cuda_no_gpu_test COMMAND cuda_no_gpu_test)
  set_tests_properties(cuda_no_gpu_test PROPERTIES LABELS cuda ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
  if(TARGET cuda_bench)
    add_test(NAME cuda_bench_without_a_gpu COMMAND cuda_bench)
    set_tests_properties(
      cuda_bench_without_a_gpu PROPERTIES LABELS cuda ENVIRONMENT CUDA_VISIBLE_DEVICES=-1
                                          PASS_REGULAR_EXPRESSION "^There is no GPU to time")
  endif()
endif()

# For `scripts/test-gpu --rehearse`. Its times mean nothing.
if(TARGET samebit_measure)
  set(bench ${PROJECT_SOURCE_DIR}/bench/cuda)
  add_executable(emulated_cuda_bench EXCLUDE_FROM_ALL ${bench}/main.cpp ${bench}/stream.cpp
                                                      ${bench}/table.cpp doubles/vendor.cpp)
  target_compile_options(emulated_cuda_bench PRIVATE -O1)
  target_link_libraries(emulated_cuda_bench PRIVATE samebit_measure samebit_cuda_emulated
                                                    samebit_objects)
endif()
