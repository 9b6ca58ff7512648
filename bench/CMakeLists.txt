# The ceilings, operands and timing that `samebit bench` and the peer benchmark share.
add_library(
  samebit_measure STATIC
  measure/buffer.cpp
  measure/ceilings.cpp
  measure/exact.cpp
  measure/layer_work.cpp
  measure/pinning.cpp
  measure/random.cpp
  measure/resident.cpp
  measure/timing.cpp
  measure/work.cpp)
target_include_directories(samebit_measure PUBLIC . PRIVATE ../src)
find_package(Threads REQUIRED)
target_link_libraries(samebit_measure PUBLIC samebit::samebit PRIVATE Threads::Threads)

# samebit_add_loops(NAME VECTOR_BITS FLAG...): the ceilings' loops for one instruction set.
function(samebit_add_loops name bits)
  set(target samebit_${name}_loops)
  add_library(${target} OBJECT measure/loops.cpp)
  target_include_directories(${target} PRIVATE .)
  target_compile_definitions(${target} PRIVATE SAMEBIT_LOOPS=${name}_loops
                                               SAMEBIT_VECTOR_BITS=${bits})
  # A ceiling is the hardware's, whatever the type of the build.
  target_compile_options(${target} PRIVATE -O2 -ffp-contract=fast -fno-sanitize=all ${ARGN})
  target_sources(samebit_measure PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

samebit_add_loops(baseline 128)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  samebit_add_loops(avx2 256 -mavx2 -mfma)
  samebit_add_loops(avx512 512 -mavx512f -mfma)
endif()

if(SAMEBIT_BUILD_BENCH)
  find_package(benchmark REQUIRED)
  add_executable(kernel_timings kernels.cpp)
  target_link_libraries(kernel_timings PRIVATE samebit_objects samebit_measure benchmark::benchmark)
endif()

if(TARGET samebit_cuda)
  samebit_find_cuda(why_not)
  if(TARGET CUDA::cublas)
    add_executable(cuda_bench cuda/main.cpp cuda/stream.cpp cuda/table.cpp cuda/vendor.cpp)
    # Only the device's time is measured.
    target_compile_options(cuda_bench PRIVATE -O1)
    target_link_libraries(cuda_bench PRIVATE samebit_measure CUDA::cudart_static CUDA::cublas
                                             CUDA::cublasLt)
  endif()
endif()

if(SAMEBIT_BUILD_PEERS)
  add_subdirectory(peers EXCLUDE_FROM_ALL)
endif()

add_executable(call_timer EXCLUDE_FROM_ALL python/call_timer.cpp)
target_link_libraries(call_timer PRIVATE samebit::samebit)

add_executable(many_cores many_cores.cpp)
target_link_libraries(many_cores PRIVATE samebit_measure)
