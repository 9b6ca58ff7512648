# on_cpu(CPU NEW LACKING): the lanes that are first able to run on this model of qemu's, and those
# that it cannot run. Both are divided by spaces.
function(on_cpu cpu new lacking)
  add_test(NAME ${cpu} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-cpu ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                               ${new} "${lacking}" ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu ${cpu})
  set_tests_properties(${cpu} PROPERTIES LABELS emulated)
endfunction()

on_cpu(cortex-a53 "portable neon" "neon_dot neon_i8mm")
on_cpu(neoverse-n1 neon_dot neon_i8mm)
on_cpu(max neon_i8mm "")

# A whole model on every lane, held to the CRCs of the x86 build.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
add_test(NAME transformer
         COMMAND ${CMAKE_COMMAND} -E env SAMEBIT_CLI=$<TARGET_FILE:samebit_cli>
                 "SAMEBIT_EMULATOR=${emulator} -cpu max" build/venv/bin/pytest -q -rs
                 tests/gguf/test_transformer.py
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(transformer PROPERTIES LABELS emulated)
