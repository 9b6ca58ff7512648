find_package(nlohmann_json 3.9 REQUIRED)

add_library(
  samebit_io
  c_files.cpp
  contents.cpp
  elements.cpp
  file.cpp
  folder.cpp
  gguf.cpp
  metadata.cpp
  model.cpp
  npy.cpp
  npy_writer.cpp
  safetensors.cpp
  shard_index.cpp
  tensor.cpp
  ${SAMEBIT_FILES}/destination.cpp
  ${SAMEBIT_FILES}/mapping.cpp
  ${SAMEBIT_FILES}/output_file.cpp)
# The command line has this too. As an object of its own, it is linked only once.
set_property(SOURCE ${SAMEBIT_FILES}/destination.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
samebit_library(samebit_io io ${SAMEBIT_SYMBOLS})
target_include_directories(samebit_io PRIVATE ..)
target_link_libraries(
  samebit_io
  PUBLIC samebit
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
