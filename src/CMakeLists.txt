find_package(Threads REQUIRED)

# The objects are a target of their own so that tests and benchmarks can reach private symbols.
add_library(
  samebit_objects OBJECT
  core/functions.cpp
  core/rounding.cpp
  core/views.cpp
  platform/cgroup.cpp
  platform/cpu_count.cpp
  platform/features.cpp
  platform/memory.cpp
  platform/threads.cpp
  platform/topology.cpp
  formats/fit.cpp
  formats/panels.cpp
  formats/table.cpp
  ops/attention/attention.cpp
  ops/attention/reference.cpp
  ops/matmul/describe.cpp
  ops/matmul/reference.cpp
  ops/rows/reference.cpp
  ops/rows/rotation.cpp
  ops/rows/rows.cpp
  cpu/attention/attend.cpp
  cpu/attention/band.cpp
  cpu/attention/layout.cpp
  cpu/attention/mixing.cpp
  cpu/attention/pages.cpp
  cpu/attention/scores.cpp
  cpu/host_stream.cpp
  cpu/lanes/list.cpp
  cpu/matmul/chunks.cpp
  cpu/matmul/inputs.cpp
  cpu/matmul/multiply.cpp
  cpu/matmul/nest.cpp
  cpu/matmul/plan.cpp
  cpu/matmul/small.cpp
  cpu/matmul/sweep.cpp
  cpu/matmul/weight_feed.cpp
  cpu/rows/cast.cpp
  cpu/rows/quantize.cpp
  cpu/rows/rows.cpp
  cpu/threads/pool.cpp
  cpu/threads/scratch.cpp
  cpu/tuning.cpp
  cpu/weights/pack.cpp
  cpu/weights/read.cpp
  gpu/device_stream.cpp
  gpu/gpu.cpp
  gpu/plan.cpp
  gpu/plan_copies.cpp
  gpu/plan_kernels.cpp
  gpu/plan_layers.cpp
  gpu/plan_members.cpp
  gpu/plan_tensors.cpp
  gpu/staging.cpp
  api/c/layers.cpp
  api/c/names.cpp
  api/c/products.cpp
  api/c/runtime.cpp
  api/c/structs.cpp
  api/c/tensors.cpp
  api/c/weights.cpp
  api/call.cpp
  api/checks/addresses.cpp
  api/checks/members.cpp
  api/checks/overlap.cpp
  api/checks/region.cpp
  api/copies.cpp
  api/devices.cpp
  api/layers.cpp
  api/names.cpp
  api/products.cpp
  api/runtime.cpp
  api/self_test.cpp
  api/tensors.cpp
  api/weights.cpp)
if(WIN32)
  target_sources(samebit_objects PRIVATE platform/windows/fma.cpp)
endif()
target_include_directories(samebit_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(samebit_objects PUBLIC Threads::Threads)
set_property(SOURCE api/names.cpp PROPERTY COMPILE_DEFINITIONS SAMEBIT_VERSION="${PROJECT_VERSION}")

# In a unity build, these need objects of their own. A library that may be
# timed is compiled as users' are.
file(GLOB apart cpu/lanes/*.cpp platform/cgroup.cpp */absent.cpp)
set_property(SOURCE ${apart} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_BUILD_TYPE STREQUAL Release)
  set_property(TARGET samebit_objects PROPERTY UNITY_BUILD OFF)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/lanes.cmake)

# The objects have no GPU back end. A linker takes one of these only if it is given no other.
add_library(samebit_no_gpus STATIC cuda/absent.cpp metal/absent.cpp)
target_include_directories(samebit_no_gpus PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(samebit_objects INTERFACE samebit_no_gpus)

add_subdirectory(cuda)
add_subdirectory(metal)

add_library(samebit $<TARGET_OBJECTS:samebit_objects>)
target_include_directories(samebit PRIVATE .)
foreach(backend cuda metal)
  if(TARGET samebit_${backend})
    target_sources(samebit PRIVATE $<TARGET_OBJECTS:samebit_${backend}>)
  else()
    target_sources(samebit PRIVATE ${backend}/absent.cpp)
  endif()
endforeach()
if(TARGET samebit_cuda)
  add_dependencies(samebit samebit_cuda_object)
  target_link_libraries(samebit PRIVATE ${CMAKE_DL_LIBS} rt)
endif()
if(TARGET samebit_metal)
  target_sources(samebit PRIVATE $<TARGET_OBJECTS:samebit_metal_shaders>)
  target_link_libraries(samebit PRIVATE ${SAMEBIT_METAL_LIBRARIES})
endif()
samebit_library(samebit samebit ${SAMEBIT_SYMBOLS})
# A project in C alone has no C++ compiler to ask for the feature.
target_compile_features(samebit INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
target_link_libraries(samebit PRIVATE Threads::Threads)
