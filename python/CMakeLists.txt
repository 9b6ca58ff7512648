find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# DLPack's makers ship its header in this package, which is only looked at and never imported.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "from importlib.metadata import distribution as d; print(d('apache-tvm-ffi').locate_file(''))"
  OUTPUT_VARIABLE packages
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# A wheel serves every later Python too. What depends on the version is in nanobind-backend.
if(SKBUILD_SABI_VERSION)
  set(stable_abi BACKEND_MODULE nanobind_backend)
endif()
nanobind_add_module(
  samebit_python ${stable_abi} NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN samebit
  src/arrays/array.cpp
  src/arrays/dlpack.cpp
  src/arrays/numpy.cpp
  src/arrays/torch.cpp
  src/bind_attention.cpp
  src/bind_rows.cpp
  src/bind_runtime.cpp
  src/bind_tensor.cpp
  src/calls/call.cpp
  src/calls/layer.cpp
  src/calls/products.cpp
  src/calls/stack.cpp
  src/calls/streams.cpp
  src/calls/tensor.cpp
  src/calls/threads.cpp
  src/calls/weights.cpp
  src/module.cpp)
target_include_directories(samebit_python PRIVATE src)
target_include_directories(samebit_python SYSTEM PRIVATE ${packages}/tvm_ffi/include)
target_link_libraries(samebit_python PRIVATE samebit::samebit Python::NumPy ${CMAKE_DL_LIBS})
# nanobind's own sources are not held to this project's warnings.
get_target_property(runtime samebit_python LINK_LIBRARIES)
list(FILTER runtime INCLUDE REGEX "^nanobind")
if(runtime)
  target_compile_options(${runtime} PRIVATE -w)
endif()
# Another copy of the library in the process must not stand in for this one.
target_link_options(samebit_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

include(${PROJECT_SOURCE_DIR}/cmake/python.cmake)
samebit_python_package(samebit_python)
if(SAMEBIT_BUILD_TESTS)
  # For tests/pytorch/stand_in.
  file(GENERATE OUTPUT objects.txt
       CONTENT "$<TARGET_OBJECTS:samebit_python>;$<TARGET_FILE:${runtime}>")
endif()

install(TARGETS samebit_python LIBRARY DESTINATION samebit COMPONENT python EXCLUDE_FROM_ALL)
