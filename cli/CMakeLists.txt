find_package(CLI11 2.1 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

# Shared libraries do not export these. As objects of their own, they are linked only once.
set(platform ../src/platform/cgroup.cpp ${SAMEBIT_FILES}/destination.cpp)
set_property(SOURCE ${platform} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# A library, so that tests can reach what no command line can provoke.
add_library(
  samebit_commands STATIC
  bench/command.cpp
  bench/gpu_report.cpp
  bench/model.cpp
  bench/model_report.cpp
  bench/report.cpp
  bench/runner.cpp
  bench/suites.cpp
  bench/transformer.cpp
  bench/transformer_report.cpp
  check/attention.cpp
  check/command.cpp
  check/lanes.cpp
  check/operations.cpp
  check/problem.cpp
  check/report.cpp
  check/rows.cpp
  check/score.cpp
  info.cpp
  json.cpp
  operand.cpp
  options.cpp
  product.cpp
  progress.cpp
  result.cpp
  table.cpp
  text.cpp
  ${platform})
target_include_directories(samebit_commands PUBLIC . ../src)
target_link_libraries(
  samebit_commands
  PUBLIC samebit::io
  PRIVATE samebit_measure fmt::fmt-header-only nlohmann_json::nlohmann_json)

# Tests link this with emulated devices too.
add_library(samebit_main OBJECT main.cpp)
target_link_libraries(samebit_main PUBLIC samebit_commands PRIVATE CLI11::CLI11)

add_executable(samebit_cli)
set_target_properties(samebit_cli PROPERTIES OUTPUT_NAME samebit)
target_link_libraries(samebit_cli PRIVATE samebit_main)
if(WIN32)
  target_sources(samebit_cli PRIVATE ${SAMEBIT_FILES}/program.rc)
endif()

# Nothing in these is hot, and optimizing their libraries would take most of the build's time.
set_source_files_properties(main.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)
