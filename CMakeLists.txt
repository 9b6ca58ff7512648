cmake_minimum_required(VERSION 3.22)
project(
  samebit
  VERSION 0.1.0
  DESCRIPTION "Fast matrix multiplication for inference, with the same bits everywhere"
  LANGUAGES C CXX)

# The core library needs only a compiler. A part that needs a package names it.
option(SAMEBIT_BUILD_BLAS "Build libsamebit_blas, to link or preload" ${PROJECT_IS_TOP_LEVEL})
option(SAMEBIT_BUILD_IO "Build samebit::io, the tensor file readers (nlohmann/json)" OFF)
option(SAMEBIT_BUILD_CLI "Build the samebit command and samebit::io (CLI11, {fmt})" OFF)
option(SAMEBIT_BUILD_PYTHON "Build the Python package (nanobind, NumPy)" OFF)
option(SAMEBIT_BUILD_TESTS "Build the tests and examples (GoogleTest)" OFF)
option(SAMEBIT_BUILD_EMULATED "Also build the tests of emulated GPUs, which are slow" OFF)
option(SAMEBIT_BUILD_BENCH "Build the kernel timings (Google Benchmark)" OFF)
option(SAMEBIT_BUILD_PEERS "Offer the target `peers`, for `make bench-peers`" OFF)
option(SAMEBIT_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(SAMEBIT_WERROR "Treat warnings as errors" OFF)
set(SAMEBIT_GGML_BUILD "" CACHE PATH "A build folder of llama.cpp, to build the ggml plug-in for")
set(SAMEBIT_LANES "" CACHE STRING "The lanes to build besides portable, if not all, or `native`")
set(SAMEBIT_GOOGLETEST_SOURCE "" CACHE PATH "GoogleTest's sources, if no built copy will do")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

include(cmake/options.cmake)
include(cmake/library.cmake)

add_subdirectory(src)

if(SAMEBIT_BUILD_BLAS)
  add_subdirectory(integrations/blas)
endif()
if(SAMEBIT_GGML_BUILD)
  add_subdirectory(integrations/ggml)
endif()
if(SAMEBIT_BUILD_IO OR SAMEBIT_BUILD_CLI)
  add_subdirectory(src/io)
endif()
if(SAMEBIT_BUILD_CLI OR SAMEBIT_BUILD_BENCH OR SAMEBIT_BUILD_PEERS)
  add_subdirectory(bench)
endif()
if(SAMEBIT_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(SAMEBIT_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(SAMEBIT_INSTALL)
  include(cmake/install.cmake)
endif()

if(SAMEBIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
