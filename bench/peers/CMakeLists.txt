# One program for each contender. bench/peers/install must have run.
add_custom_target(peers)

add_library(samebit_worker OBJECT workers/worker.cpp)
target_link_libraries(samebit_worker PUBLIC samebit_measure)

# samebit_add_worker(NAME SOURCE [INCLUDE DIRECTORY] LIBRARY...), with paths in the peer's prefix.
function(samebit_add_worker name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "INCLUDE" "")
  set(target peer_${name})
  set(prefix ${PROJECT_SOURCE_DIR}/build/peers/${name})
  string(TOUPPER ${name} upper_name)
  list(TRANSFORM arg_UNPARSED_ARGUMENTS REPLACE ".+" "${prefix}/lib/lib\\0.so")
  add_executable(${target} workers/${source})
  target_compile_definitions(${target} PRIVATE PEER_${upper_name})
  target_include_directories(${target} SYSTEM PRIVATE ${prefix}/include/${arg_INCLUDE})
  target_link_libraries(${target} PRIVATE samebit_worker ${arg_UNPARSED_ARGUMENTS})
  # The peers' own, newer, C++ runtime is found beside them when they run.
  target_link_options(${target} PRIVATE LINKER:--allow-shlib-undefined)
  add_dependencies(peers ${target})
endfunction()

samebit_add_worker(samebit samebit.cpp)
samebit_add_worker(openblas blas.cpp openblas)
samebit_add_worker(blis blas.cpp blis)
samebit_add_worker(mkl blas.cpp mkl_rt)
samebit_add_worker(onednn onednn.cpp dnnl)
samebit_add_worker(onnxruntime onnxruntime.cpp INCLUDE onnxruntime/core/session onnxruntime)
samebit_add_worker(libxsmm libxsmm.cpp xsmm xsmmnoblas)
samebit_add_worker(ggml ggml.cpp ggml-base ggml-cpu)
samebit_add_worker(pytorch pytorch.cpp INCLUDE torch/csrc/api/include torch_cpu c10)
target_sources(peer_ggml PRIVATE workers/ggml_layers.cpp)
target_include_directories(peer_pytorch SYSTEM
                           PRIVATE ${PROJECT_SOURCE_DIR}/build/peers/pytorch/include)
target_compile_options(peer_libxsmm PRIVATE -fopenmp)
target_link_options(peer_libxsmm PRIVATE -fopenmp)
