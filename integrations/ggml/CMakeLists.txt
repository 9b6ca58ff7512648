# The plug-in is compiled against the headers of one copy of ggml. It names that copy's libraries
# but not their folder, so it gets those of the program which loads it, and can ask their version.
include(find-ggml.cmake)

add_library(samebit_ggml_headers INTERFACE)
target_include_directories(samebit_ggml_headers SYSTEM INTERFACE ${ggml_source}/include
                           ${ggml_source}/src ${ggml_generated})

add_library(
  samebit_ggml MODULE
  backend.cpp buffer.cpp coverage.cpp pages.cpp plan.cpp plugin.cpp team.cpp tensors.cpp
  steps/attention.cpp steps/copies.cpp steps/elementwise.cpp steps/products.cpp
  steps/recurrences.cpp steps/rope.cpp steps/rows.cpp steps/sorts.cpp steps/special_products.cpp
  steps/steps.cpp)
set_target_properties(samebit_ggml PROPERTIES OUTPUT_NAME ggml-samebit SKIP_BUILD_RPATH ON
                                              UNITY_BUILD OFF)
samebit_exports(samebit_ggml ggml_backend_init)
target_include_directories(samebit_ggml PRIVATE .)
target_link_libraries(samebit_ggml PRIVATE samebit::samebit samebit_ggml_headers ${ggml_libraries})
set(ggml_libraries ${ggml_libraries} PARENT_SCOPE)

if(WIN32)
  set_target_properties(samebit_ggml PROPERTIES PREFIX "")
elseif(NOT APPLE)
  # The CPU's device keeps our hooks after dlclose, which must leave their code in place.
  target_link_options(samebit_ggml PRIVATE LINKER:-z,nodelete)

  add_library(samebit_ggml_bundle MODULE bundle.cpp)
  set_target_properties(samebit_ggml_bundle PROPERTIES OUTPUT_NAME ggml-cpu-samebit SKIP_BUILD_RPATH ON)
  target_link_libraries(samebit_ggml_bundle PRIVATE samebit_ggml_headers ${ggml_libraries} ${CMAKE_DL_LIBS})
endif()
