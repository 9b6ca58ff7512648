# Writes src/INPUT, with our headers in place of their #include lines, to OUTPUT.metal, and as a C++
# literal to OUTPUT.inc. Usage: cmake -DROOT=... -DINPUT=... -DOUTPUT=... -P flatten.cmake
cmake_minimum_required(VERSION 3.22)

# Appends a file to `flat`. #line keeps a compiler's messages pointing at the real files.
function(append_file name)
  list(APPEND seen ${ROOT}/src/${name})
  file(READ ${ROOT}/src/${name} rest)
  string(REPLACE "#pragma once" "" rest "${rest}")
  string(APPEND flat "#line 1 \"${name}\"\n")
  set(line 1)
  while(rest MATCHES "\n#include \"([^\"]+)\"")
    set(directive "${CMAKE_MATCH_0}")
    set(header ${CMAKE_MATCH_1})
    string(FIND "${rest}" "${directive}" at)
    string(SUBSTRING "${rest}" 0 ${at} before)
    string(LENGTH "${before}${directive}" length)
    string(SUBSTRING "${rest}" ${length} -1 rest)
    string(REGEX MATCHALL "\n" breaks "${before}\n")
    list(LENGTH breaks count)
    math(EXPR line "${line} + ${count}")

    string(APPEND flat "${before}\n")
    if(NOT ${ROOT}/src/${header} IN_LIST seen)
      append_file(${header})
      string(APPEND flat "#line ${line} \"${name}\"\n")
    endif()
  endwhile()
  set(flat "${flat}${rest}" PARENT_SCOPE)
  set(seen ${seen} PARENT_SCOPE)
endfunction()

# The shaders need the enums of the public headers, and could not compile the rest of them.
set(types ${ROOT}/include/samebit/types.hpp ${ROOT}/include/samebit/layers.hpp)
foreach(header ${types})
  file(READ ${header} text)
  string(REGEX MATCHALL "enum class [A-Za-z]+ {[^}]*}" found "${text}")
  list(APPEND enums "${found}")
endforeach()
set(flat "namespace samebit {\n${enums};\n}\n")

# Only the host's part of the source needs the last three.
set(seen ${types} ${ROOT}/src/core/matrix.hpp ${ROOT}/src/core/scalar.hpp
         ${ROOT}/src/formats/description.hpp)
append_file(${INPUT})

file(WRITE ${OUTPUT}.metal "${flat}")
file(WRITE ${OUTPUT}.inc "R\"metal(${flat})metal\"\n")
set(rule ${OUTPUT}.inc: ${seen})
list(TRANSFORM rule REPLACE " " "\\\\ ")
list(JOIN rule " " rule)
file(WRITE ${OUTPUT}.d "${rule}\n")
