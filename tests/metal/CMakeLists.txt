# The stand-in answers metal-cpp's Objective-C messages, and runs the shaders on the emulator.
find_package(Threads REQUIRED)
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_test(NAME metal_tests COMMAND echo "Skipped: the stand-in Metal needs Linux on x86-64")
  set_tests_properties(metal_tests PROPERTIES LABELS metal SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()
samebit_find_metal_cpp(why_not)
if(why_not)
  message(FATAL_ERROR "SAMEBIT_BUILD_EMULATED is on, but ${why_not}")
endif()

add_subdirectory(shaders)
add_library(
  metal_stand_in STATIC
  stand_in/compiler.cpp
  stand_in/device.cpp
  stand_in/execute.cpp
  stand_in/foundation.cpp
  stand_in/hazards.cpp
  stand_in/memory.cpp
  stand_in/objc.cpp
  stand_in/queue.cpp
  stand_in/recording.cpp)
target_include_directories(metal_stand_in PUBLIC ${PROJECT_SOURCE_DIR}/src ..)
target_link_libraries(metal_stand_in PUBLIC samebit_metal_shaders_emulated Threads::Threads)
target_compile_options(metal_stand_in PRIVATE -O0)

samebit_add_metal_host(samebit_metal_emulated)
target_link_libraries(samebit_metal_emulated PUBLIC metal_stand_in)

# ctest runs it whole, since its tests share self-tests.
add_executable(metal_tests fixture.cpp opening_test.cpp queue_test.cpp sharing_test.cpp
                           stand_in_objects_test.cpp stand_in_order_test.cpp)
samebit_use_metal_cpp(metal_tests)
target_compile_options(metal_tests PRIVATE -O0)
target_link_libraries(metal_tests PRIVATE samebit_objects samebit_metal_emulated GTest::gmock
                                          GTest::gtest_main)
add_test(NAME metal_tests COMMAND metal_tests)
set_tests_properties(metal_tests PROPERTIES LABELS metal)
