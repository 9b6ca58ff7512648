# It has no manifest, so its paths reach the DLL as they would from any program.
add_executable(dll_test dll_test.c)
target_link_libraries(dll_test PRIVATE samebit::dll)

# It makes its own files through the C library, which must take UTF-8 too.
target_sources(io_tests PRIVATE ${SAMEBIT_FILES}/program.rc)
