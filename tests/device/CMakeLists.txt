# One suite for every device. Each program adds a back end, and the file that describes it.
add_library(
  device_suite OBJECT
  attention_test.cpp
  batches_test.cpp
  fast_test.cpp
  fixture.cpp
  gated_test.cpp
  large_test.cpp
  linear_test.cpp
  matmul_test.cpp
  rows_test.cpp
  runtime_test.cpp
  side.cpp
  tensors_test.cpp
  timeline_test.cpp
  values_test.cpp
  walk_calls.cpp
  walk_test.cpp)
target_link_libraries(device_suite PUBLIC test_support)
target_compile_options(device_suite PRIVATE -O0)

# add_device_tests(KIND EMULATED [BACK_END]): a program, which ctest runs whole, so that the device
# starts only once.
function(add_device_tests kind emulated)
  set(name ${kind}_device_tests)
  if(emulated)
    set(name emulated_${name})
  endif()
  add_executable(${name} emulated.cpp)
  target_compile_definitions(${name} PRIVATE SAMEBIT_EMULATED=${emulated})
  if(NOT TARGET device_suite_${kind})
    add_library(device_suite_${kind} OBJECT EXCLUDE_FROM_ALL ${kind}.cpp)
    target_include_directories(device_suite_${kind} PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
    if(kind STREQUAL metal)
      samebit_use_metal_cpp(device_suite_metal)
    elseif(kind STREQUAL cuda)
      target_sources(device_suite_cuda PRIVATE cuda_graphs_test.cpp)
      target_link_libraries(device_suite_cuda PRIVATE samebit_cuda_host test_support)
      target_compile_options(device_suite_cuda PRIVATE -O0)
    endif()
  endif()
  target_link_libraries(${name} PRIVATE device_suite device_suite_${kind} samebit_objects ${ARGN}
                                        GTest::gtest_main)
  if(emulated AND NOT SAMEBIT_BUILD_EMULATED)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()
  add_test(NAME ${name} COMMAND ${name})
  if(emulated)
    set_tests_properties(${name} PROPERTIES LABELS ${kind})
  elseif(ARGN)
    set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests")
  endif()
endfunction()

add_device_tests(cpu 0)
foreach(kind cuda metal)
  if(TARGET samebit_${kind})
    add_device_tests(${kind} 0 samebit_${kind})
  endif()
  if(TARGET samebit_${kind}_emulated)
    add_device_tests(${kind} 1 samebit_${kind}_emulated)
    list(APPEND emulated_back_ends samebit_${kind}_emulated)
  endif()
endforeach()

if(TARGET emulated_cuda_device_tests)
  target_sources(emulated_cuda_device_tests PRIVATE every_cuda_kernel.cpp)
endif()

# The command, for tests/cli/test_gpus.py. These objects leave the library nothing to define.
if(SAMEBIT_BUILD_EMULATED AND emulated_back_ends AND TARGET samebit_main)
  add_executable(samebit_emulated)
  target_link_libraries(samebit_emulated PRIVATE samebit_main samebit_objects ${emulated_back_ends})
  add_executable(example_transformer_emulated ${PROJECT_SOURCE_DIR}/examples/transformer.cpp)
  target_link_libraries(example_transformer_emulated PRIVATE samebit::io samebit_objects
                                                             ${emulated_back_ends})
endif()
