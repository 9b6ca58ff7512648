# A format that some kernel cannot do must fail to compile, with a message that says why.
set(lane ${PROJECT_SOURCE_DIR}/src/cpu/lanes/avx2.cpp)
get_property(lane_flags SOURCE ${lane} TARGET_DIRECTORY samebit_objects PROPERTY COMPILE_OPTIONS)

# trial(NAME ERROR FLAG...): an empty ERROR means that it must compile.
function(trial name error)
  add_test(NAME ${name}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only ${lane_flags} ${ARGN}
                   -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
                   ${CMAKE_CURRENT_SOURCE_DIR}/trial.cpp)
  if(error)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*${error}")
  endif()
endfunction()

trial(Format.Fit "")
trial(Format.OddZeroPoint "must be 0 or a power of two" -DCODES=15,6,Scaling::offset)
trial(Format.MultipliersWithSignedBytes "kernels take signed bytes, or else"
      -DCODES=kSigned,0,Scaling::multipliers)
trial(Format.OffsetWithoutItsScaling "functions must be those of its Scaling" -DCODES=15,0)
trial(Format.OddRecordSize "of whole blocks that divide a chunk" -DRECORD=96,13)
trial(Format.OddShortField "one short field at most" -DRECORD=32,5,3)

set(types ${PROJECT_SOURCE_DIR}/include/samebit/types.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${types})
file(READ ${types} text)
string(REPLACE "enum class Format {" "enum class Format { unlisted = 99," text "${text}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/samebit/types.hpp "${text}")
trial(Format.EnumeratorWithNoRow "unlisted[^\n]* not handled" -I${CMAKE_CURRENT_BINARY_DIR})

# This is for clang-tidy.
add_library(trial_format OBJECT EXCLUDE_FROM_ALL trial.cpp)
target_compile_options(trial_format PRIVATE ${lane_flags})
target_link_libraries(trial_format PRIVATE samebit_objects)
