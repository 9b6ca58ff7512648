# Whether the CUDA back end can be built, and how its kernels are compiled.
#
# CUDA is not enabled as a language: CMake 3.22 cannot ask nvcc for C++20, and a parent project
# would have to enable it too.

set(SAMEBIT_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if it can be")
set(SAMEBIT_CUDA_ARCHITECTURES "75;80;86;90;100;120"
    CACHE STRING "The GPUs to compile for, from the oldest to the newest, or native")
set(SAMEBIT_CUDA_VERSION 13.0)

# Sets WHY_NOT, or else gives this directory the toolkit's targets.
macro(samebit_find_cuda why_not)
  set(${why_not} "")
  if(CMAKE_CROSSCOMPILING OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    set(${why_not} "it needs a native build on Linux")
  else()
    find_package(CUDAToolkit ${SAMEBIT_CUDA_VERSION} QUIET)
    if(NOT CUDAToolkit_FOUND OR NOT TARGET CUDA::cudart_static)
      set(${why_not} "no CUDA toolkit of ${SAMEBIT_CUDA_VERSION} or later was found")
    else()
      find_path(SAMEBIT_CUBLASLT_INCLUDE cublasLt.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
      mark_as_advanced(SAMEBIT_CUBLASLT_INCLUDE)
      if(NOT SAMEBIT_CUBLASLT_INCLUDE)
        set(${why_not} "the CUDA toolkit lacks cublasLt.h")
      endif()
    endif()
  endif()
endmacro()

# Sets COMMAND to nvcc with all our flags. If that cannot compile, it sets WHY_NOT too: nvcc takes
# only the host compilers that it knows.
function(samebit_nvcc command why_not)
  set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin=${CMAKE_CXX_COMPILER} -std=c++20 -O3 --threads=0
           --expt-relaxed-constexpr -Xcompiler=-fPIC,-fvisibility=hidden
           # The bits depend on these.
           --fmad=false --ftz=false --prec-div=true)
  if(SAMEBIT_WERROR)
    list(APPEND nvcc -Werror=all-warnings)
  endif()
  if(SAMEBIT_CUDA_ARCHITECTURES STREQUAL native)
    list(APPEND nvcc -arch=native)
  else()
    foreach(number ${SAMEBIT_CUDA_ARCHITECTURES})
      list(APPEND nvcc -gencode=arch=compute_${number},code=sm_${number})
    endforeach()
    # A driver compiles this for any later GPU, but only if it is as new as the toolkit.
    list(GET SAMEBIT_CUDA_ARCHITECTURES -1 newest)
    list(APPEND nvcc -gencode=arch=compute_${newest},code=compute_${newest})
  endif()
  set(${command} ${nvcc} PARENT_SCOPE)

  execute_process(
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin=${CMAKE_CXX_COMPILER} -std=c++20 -E -x cu /dev/null
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE output)
  if(NOT status EQUAL 0)
    set(${why_not} "nvcc cannot compile here (${status}). ${output}" PARENT_SCOPE)
  endif()
endfunction()
