# It needs the whole of llama.cpp, which `make test-ggml` does not build.
find_package(CLI11 REQUIRED)
load_cache(${SAMEBIT_GGML_BUILD} READ_WITH_PREFIX "" ggml_SOURCE_DIR)
add_executable(llama_logits EXCLUDE_FROM_ALL logits.cpp)
target_compile_options(llama_logits PRIVATE -O1)
target_compile_definitions(llama_logits PRIVATE GGML_FOLDER="${SAMEBIT_GGML_BUILD}/bin")
target_include_directories(llama_logits SYSTEM PRIVATE ${ggml_SOURCE_DIR}/../include)
target_link_directories(llama_logits PRIVATE ${SAMEBIT_GGML_BUILD}/bin)
target_link_libraries(llama_logits PRIVATE CLI11::CLI11 samebit_ggml_headers llama ${ggml_libraries})
