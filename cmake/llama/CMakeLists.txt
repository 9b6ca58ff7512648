# The pinned llama.cpp, unmodified, as a project apart. Only the targets that are named get built.
cmake_minimum_required(VERSION 3.22)
project(pinned_llama C CXX)
cmake_path(SET tree NORMALIZE ${PROJECT_SOURCE_DIR}/../../build/llama-source)
option(BUNDLE "Build it for any CPU of this architecture, to run from any folder" OFF)
if(BUNDLE)
  set(GGML_OPENMP OFF CACHE BOOL "") # Not every system has its library.
  set(GGML_NATIVE OFF CACHE BOOL "")
  set(CMAKE_INSTALL_RPATH $ORIGIN)
  set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
endif()

set(LLAMA_BUILD_COMMON ON CACHE BOOL "")
set(LLAMA_BUILD_TOOLS ON CACHE BOOL "")
set(LLAMA_BUILD_SERVER ON CACHE BOOL "" FORCE)
set(LLAMA_USE_PREBUILT_UI OFF CACHE BOOL "") # It would be downloaded.
set(LLAMA_OPENSSL OFF CACHE BOOL "")
# Otherwise llama-bench is nearly the only program that reads GGML_BACKEND_PATH.
set(GGML_BACKEND_DL ON CACHE BOOL "" FORCE)
set(BUILD_SHARED_LIBS ON CACHE BOOL "" FORCE)
# On x86, ggml then refuses GGML_NATIVE, all of which is one compiler flag.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(option NATIVE SSE42 AVX AVX2 BMI2 FMA F16C)
    set(GGML_${option} OFF CACHE BOOL "" FORCE)
  endforeach()
  set(native $<$<NOT:$<BOOL:${BUNDLE}>>:-march=native>)
endif()
# The tree is no repository, so it would take samebit's commit for its own.
set(ENV{GIT_CEILING_DIRECTORIES} ${tree}/..)
add_subdirectory(${tree} llama.cpp EXCLUDE_FROM_ALL)
target_compile_options(ggml-cpu PRIVATE ${native})
if(MINGW) # Debian's headers lack what it would use from Windows 8 on.
  target_compile_definitions(ggml-cpu PRIVATE _WIN32_WINNT=0x0601)
endif()

# These parse arguments and serve requests. They take no part in a timing, and minutes to optimize.
foreach(target llama-common cpp-httplib mtmd server-context llama-server-impl llama-cli-impl)
  target_compile_options(${target} PRIVATE $<IF:$<BOOL:${BUNDLE}>,-O1,-O0>)
endforeach()
# It computes a few constants of a graph, such as YaRN's, which a fused multiply-add would change.
target_compile_options(llama PRIVATE -ffp-contract=off)
if(CMAKE_CROSSCOMPILING)
  target_compile_options(llama PRIVATE -O0)
endif()

# llama.cpp would link this test to all of itself, but it needs only ggml.
add_executable(test-backend-ops EXCLUDE_FROM_ALL ${tree}/tests/test-backend-ops.cpp)
target_link_libraries(test-backend-ops PRIVATE ggml)
target_compile_features(test-backend-ops PRIVATE cxx_std_17)
set_target_properties(test-backend-ops PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
target_compile_options(test-backend-ops PRIVATE -O0)

# It writes a tiny random model of each architecture.
add_executable(test-llama-archs EXCLUDE_FROM_ALL ${tree}/tests/test-llama-archs.cpp)
target_link_libraries(test-llama-archs PRIVATE llama-common)
target_compile_options(test-llama-archs PRIVATE -O0)
set_target_properties(test-llama-archs PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
