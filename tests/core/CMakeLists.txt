add_library(test_support STATIC support/array.cpp support/attention.cpp support/buffer.cpp
                                support/lanes.cpp support/refusals.cpp support/stored.cpp)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(test_support PUBLIC samebit_objects GTest::gtest)

# Loops over elements are in the library above. The tests compile far faster unoptimized.
add_compile_options(-O0)

# The bits of every lane. It is small enough to run under an emulator.
samebit_add_tests(
  lane_tests
  SOURCES lanes/activations_test.cpp
          lanes/attention_test.cpp
          lanes/batches_test.cpp
          lanes/casts_test.cpp
          lanes/check_values_test.cpp
          lanes/counted_lane.cpp
          lanes/extents_test.cpp
          lanes/float_mode_test.cpp
          lanes/float_values_test.cpp
          lanes/gated_test.cpp
          lanes/kernels_test.cpp
          lanes/linear_test.cpp
          lanes/matmul_test.cpp
          lanes/pairs_test.cpp
          lanes/projections_test.cpp
          lanes/quantized_values_test.cpp
          lanes/rows_test.cpp
          lanes/tuning_test.cpp
          lanes/weights_test.cpp
  LIBRARIES test_support)

samebit_add_tests(
  api_tests
  SOURCES api/accuracy_test.cpp api/any_overlap_test.cpp api/layer_errors_test.cpp
          api/overlap_test.cpp api/product_errors_test.cpp
          api/runtime_test.cpp api/scratch_test.cpp api/weights_test.cpp
  LIBRARIES test_support)

# It replaces operator new, which would hide some faults from the sanitizers in other tests.
samebit_add_tests(
  allocation_tests
  SOURCES api/allocation_test.cpp api/allocations.cpp
  LIBRARIES test_support)

samebit_add_tests(
  thread_tests
  LABEL threads
  SOURCES threads/executor_test.cpp threads/pool_test.cpp threads/slow_workers_test.cpp
  LIBRARIES test_support)
if(NOT WIN32) # These are Linux's files.
  target_sources(thread_tests PRIVATE threads/topology_test.cpp)
endif()
