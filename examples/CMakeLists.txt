# Each example checks its own result, and so is a test too.
foreach(name first quantized experts pointer_batch any_device)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE samebit::samebit)
  add_test(NAME Example.${name} COMMAND example_${name})
endforeach()

add_executable(example_from_c from_c.c)
target_link_libraries(example_from_c PRIVATE samebit::samebit)
add_test(NAME Example.from_c COMMAND example_from_c)

# This one needs a model, so tests/gguf/test_transformer.py writes some and runs it.
if(TARGET samebit_io)
  add_executable(example_transformer transformer.cpp)
  target_link_libraries(example_transformer PRIVATE samebit::io)

  # The same program as an engine's own flags might build it, which must change no bit.
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-march=native SAMEBIT_HAS_MARCH_NATIVE)
  if(SAMEBIT_HAS_MARCH_NATIVE)
    add_executable(example_transformer_native transformer.cpp)
    target_link_libraries(example_transformer_native PRIVATE samebit::io)
    target_compile_options(example_transformer_native PRIVATE -march=native -ffp-contract=fast)
  endif()
endif()
