add_library(c_abi OBJECT abi.c abi_functions.c)
target_link_libraries(c_abi PRIVATE samebit::samebit)
target_compile_options(c_abi PRIVATE -std=c99 -pedantic-errors -Wcast-qual -Wstrict-prototypes)

# Nothing in these is hot, and they compile far faster unoptimized.
add_compile_options(-O0)
add_library(c_tensor_tests OBJECT tensors_test.cpp)
target_include_directories(c_tensor_tests PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(c_tensor_tests PRIVATE GTest::gtest)
samebit_add_tests(c_tests SOURCES boundary_test.cpp layers_test.cpp products_test.cpp weights_test.cpp
                  LIBRARIES samebit::samebit c_abi c_tensor_tests)
if(TARGET samebit_io)
  target_sources(c_tests PRIVATE files_test.cpp)
  target_include_directories(c_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(c_tests PRIVATE samebit::io)
endif()

foreach(part attention rows)
  add_executable(c_${part}_test ${part}.c)
  target_link_libraries(c_${part}_test PRIVATE samebit::samebit m)
  target_compile_options(c_${part}_test PRIVATE -std=c99 -pedantic-errors)
  add_test(NAME c_${part}_test COMMAND c_${part}_test)
endforeach()

foreach(kind cuda metal)
  if(SAMEBIT_BUILD_EMULATED AND TARGET samebit_${kind}_emulated)
    add_executable(emulated_${kind}_c_tests)
    target_link_libraries(emulated_${kind}_c_tests PRIVATE c_tensor_tests samebit_objects
                                                           samebit_${kind}_emulated GTest::gtest_main)
    add_test(NAME emulated_${kind}_c_tests COMMAND emulated_${kind}_c_tests --gtest_filter=*CDevice*)
    set_tests_properties(emulated_${kind}_c_tests PROPERTIES LABELS ${kind})
  endif()
endforeach()
