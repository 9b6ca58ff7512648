# Refuses the machines and compilers that samebit cannot serve, and sets what the others need.
include(CheckCXXSourceCompiles)

if(CMAKE_SIZEOF_VOID_P LESS 8)
  message(FATAL_ERROR "samebit needs a 64-bit CPU, and this compiler's pointers have "
                      "${CMAKE_SIZEOF_VOID_P} bytes.")
endif()
if(CMAKE_CXX_BYTE_ORDER STREQUAL BIG_ENDIAN)
  message(FATAL_ERROR "samebit needs a little-endian CPU, since it uses models' bytes in place.")
endif()
if(WIN32 AND NOT (MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL Clang))
  message(FATAL_ERROR "On Windows, samebit needs clang with MinGW's headers. MinGW's g++ misaligns "
                      "AVX values on the stack, and MSVC lacks the vector extensions.")
endif()
if(WIN32 AND BUILD_SHARED_LIBS)
  message(FATAL_ERROR "On Windows the C++ libraries are static, and samebit.dll, which has the C "
                      "interface, is always built. Leave BUILD_SHARED_LIBS off.")
endif()

# The folder of the sources that read and write files.
set(SAMEBIT_FILES ${PROJECT_SOURCE_DIR}/src/platform)
if(WIN32)
  string(APPEND SAMEBIT_FILES /windows)
  enable_language(RC)
endif()

# On some CPUs, such as RISC-V, small atomics are calls into a library.
check_cxx_source_compiles("#include <atomic>
  int main() { static std::atomic<bool> flag; return flag.exchange(true); }" SAMEBIT_INLINE_ATOMICS)
if(NOT SAMEBIT_INLINE_ATOMICS AND NOT CMAKE_TRY_COMPILE_TARGET_TYPE STREQUAL STATIC_LIBRARY)
  link_libraries(atomic)
endif()
