# Windows on x86-64, with clang and Debian's MinGW headers and libraries. Programs run under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(target x86_64-w64-mingw32)
set(CMAKE_C_COMPILER clang)
set(CMAKE_CXX_COMPILER clang++)
set(CMAKE_C_COMPILER_TARGET ${target})
set(CMAKE_CXX_COMPILER_TARGET ${target})
set(CMAKE_RC_COMPILER ${target}-windres)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

# Debian has one libstdc++ with threads and one without, and clang does not know which to take.
file(GLOB gcc /usr/lib/gcc/${target}/*-posix)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${gcc}/include/c++ ${gcc}/include/c++/${target})
# That library's own thread-local data, which std::call_once reaches, is of this kind.
set(CMAKE_CXX_FLAGS_INIT "-femulated-tls -nostdinc++")
# The results need no DLL but Windows' own. The static libstdc++ 12 defines type_info's ==, which its
# header defines again in C++20.
set(link "-fuse-ld=lld -static -pthread -L${gcc} -Wl,--allow-multiple-definition -Qunused-arguments")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT ${link})
endforeach()
