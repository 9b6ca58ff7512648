# What the public libraries have in common.

# The C functions, and what namespace samebit marks with SAMEBIT_API, as mangled.
set(SAMEBIT_SYMBOLS samebit_* _ZN7samebit* _ZNK7samebit* _ZTIN7samebit* _ZTSN7samebit*
                    _ZTVN7samebit*)

# What a C++ link has that a C link lacks. A C program that uses a static library needs it.
set(SAMEBIT_CXX_RUNTIME ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM SAMEBIT_CXX_RUNTIME "" ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})

# samebit_exports(TARGET PATTERN...): exports only the symbols that match a pattern. Hidden
# visibility alone leaves in those of std. Windows takes only whole names.
function(samebit_exports target)
  set(list ${CMAKE_CURRENT_BINARY_DIR}/${target}.exports)
  if(APPLE)
    list(JOIN ARGN "\n_" patterns)
    file(CONFIGURE OUTPUT ${list} CONTENT "_${patterns}\n")
    target_link_options(${target} PRIVATE LINKER:-exported_symbols_list,${list})
  elseif(WIN32)
    list(JOIN ARGN "\n" names)
    file(CONFIGURE OUTPUT ${list}.def CONTENT "EXPORTS\n${names}\n")
    target_sources(${target} PRIVATE ${list}.def)
    return()
  else()
    file(CONFIGURE OUTPUT ${list} CONTENT "{ global: ${ARGN}; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${list})
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${list})
endfunction()

# samebit_library(TARGET NAME PATTERN...): offers TARGET as samebit::NAME, with those exports if it
# is shared.
function(samebit_library target name)
  add_library(samebit::${name} ALIAS ${target})
  # With no DEFINE_SYMBOL, static and shared builds compile the same objects.
  set_target_properties(
    ${target} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                         SOVERSION ${PROJECT_VERSION_MAJOR} DEFINE_SYMBOL "")
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    foreach(library ${SAMEBIT_CXX_RUNTIME})
      target_link_libraries(${target} INTERFACE $<$<NOT:$<LINK_LANGUAGE:CXX>>:${library}>)
    endforeach()
  else()
    samebit_exports(${target} ${ARGN})
  endif()
endfunction()
