# Installs whichever parts were built. The result finds its own files, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()

# Lets TARGET, once installed in DIRECTORY, find a shared core.
function(samebit_set_rpath target directory)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${directory} OUTPUT_VARIABLE to)
  if(BUILD_SHARED_LIBS)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${origin}/${to})
  endif()
endfunction()

# samebit_install_library(TARGET PC_NAME DESCRIPTION HEADER...). The caller sets the pc_ variables.
function(samebit_install_library target pc_name description)
  install(TARGETS ${target} EXPORT samebit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES ${ARGN} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/samebit)

  set(pc_directory ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH to_includes ${pc_directory} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/samebit.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(include ${PROJECT_SOURCE_DIR}/include/samebit)
set(io_headers ${include}/io.h ${include}/io.hpp)
set(blas_headers ${include}/blas.h)
file(GLOB core_headers CONFIGURE_DEPENDS ${include}/*.h ${include}/*.hpp)
list(REMOVE_ITEM core_headers ${io_headers} ${blas_headers})

# With only a static library installed, the flags must work without pkg-config's --static.
set(pc_requires "")
set(pc_libraries "")
if(NOT BUILD_SHARED_LIBS)
  list(TRANSFORM SAMEBIT_CXX_RUNTIME PREPEND -l REGEX "^[^-/]" OUTPUT_VARIABLE pc_libraries)
  list(APPEND pc_libraries -pthread)
  if(TARGET samebit_cuda)
    list(APPEND pc_libraries -ldl -lrt)
  endif()
  if(TARGET samebit_metal)
    list(APPEND pc_libraries ${SAMEBIT_METAL_LIBRARIES})
  endif()
  list(JOIN pc_libraries " " pc_libraries)
endif()
samebit_install_library(samebit samebit "${PROJECT_DESCRIPTION}" ${core_headers})
set(pc_libraries "")

if(TARGET samebit_blas)
  samebit_install_library(samebit_blas samebit-blas "sgemm and sgemv on samebit" ${blas_headers})
  samebit_set_rpath(samebit_blas ${CMAKE_INSTALL_FULL_LIBDIR})
endif()
if(TARGET samebit_io)
  set(pc_requires "samebit = ${PROJECT_VERSION}")
  samebit_install_library(samebit_io samebit-io "Tensor files for samebit" ${io_headers})
  samebit_set_rpath(samebit_io ${CMAKE_INSTALL_FULL_LIBDIR})
endif()
if(TARGET samebit_cli)
  install(TARGETS samebit_cli)
  samebit_set_rpath(samebit_cli ${CMAKE_INSTALL_FULL_BINDIR})
endif()
install(FILES LICENSE LICENSE.ggml DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/samebit)
# Its inline functions are in the library.
if(TARGET samebit_metal)
  get_property(metal_cpp GLOBAL PROPERTY SAMEBIT_METAL_CPP_FOLDER)
  install(FILES ${metal_cpp}/LICENSE.txt DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/samebit
          RENAME LICENSE.metal-cpp OPTIONAL)
endif()

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/samebit)
install(EXPORT samebit NAMESPACE samebit:: FILE samebit-targets.cmake
        DESTINATION ${package_directory})
write_basic_package_version_file(samebit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/samebit-config.cmake ${PROJECT_BINARY_DIR}/samebit-config-version.cmake
        DESTINATION ${package_directory})

# A build has one set of CPack settings, which are a parent project's to make.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
      samebit-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The samebit project" CACHE STRING "The packages' maintainer")
  set(CPACK_PACKAGE_DESCRIPTION "The libraries, with their C and C++ headers.")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_SOURCE_IGNORE_FILES /\\.git /build/)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
