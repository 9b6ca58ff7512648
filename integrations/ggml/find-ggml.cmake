# Sets ggml_source, ggml_generated (the folder of ggml-version.h) and ggml_libraries, from either a
# build folder, or a source tree and the libraries that were installed from it.
if(SAMEBIT_GGML_BUILD)
  if(NOT EXISTS ${SAMEBIT_GGML_BUILD}/CMakeCache.txt)
    message(FATAL_ERROR "SAMEBIT_GGML_BUILD must be the full path of llama.cpp's or ggml's build "
                        "folder, but there is no ${SAMEBIT_GGML_BUILD}/CMakeCache.txt")
  endif()
  load_cache(${SAMEBIT_GGML_BUILD} READ_WITH_PREFIX "" ggml_SOURCE_DIR ggml_BINARY_DIR)
  set(ggml_source ${ggml_SOURCE_DIR})
  set(ggml_generated ${ggml_BINARY_DIR}/src)
  set(folders ${SAMEBIT_GGML_BUILD}/bin ${ggml_BINARY_DIR}/src)
else()
  set(ggml_source ${SAMEBIT_GGML_SOURCE})
  if(EXISTS ${ggml_source}/ggml/src)
    set(ggml_source ${ggml_source}/ggml)
  endif()
  set(ggml_generated ${CMAKE_CURRENT_BINARY_DIR})
  set(folders ${SAMEBIT_GGML_LIBRARIES})
endif()
if(NOT EXISTS ${ggml_source}/src/ggml-version.h.in)
  message(FATAL_ERROR "'${ggml_source}' is not the source of ggml 1.0 or later: it has no "
                      "src/ggml-version.h.in")
endif()

foreach(name ggml ggml-base)
  unset(library)
  find_library(library ${name} PATHS ${folders} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(NOT library OR library MATCHES "/lib${name}\\.a$")
    message(FATAL_ERROR "There is no shared lib${name} in '${folders}'. Build llama.cpp first, or "
                        "set SAMEBIT_GGML_LIBRARIES to the folder of its installed libraries.")
  endif()
  list(APPEND ggml_libraries ${library})
endforeach()
if(SAMEBIT_GGML_BUILD)
  return()
endif()

# An installed copy knows its own version and commit, which the source must agree with.
file(WRITE ${ggml_generated}/ask.c [[
#include <stdio.h>
const char* ggml_version(void);
const char* ggml_commit(void);
int main(void) { return printf("%s;%s", ggml_version(), ggml_commit()) < 0; }
]])
try_run(status compiled ${ggml_generated} ${ggml_generated}/ask.c LINK_LIBRARIES ${library}
        COMPILE_OUTPUT_VARIABLE output RUN_OUTPUT_VARIABLE answer)
if(NOT compiled OR NOT status EQUAL 0)
  message(FATAL_ERROR "${library} does not give its version.\n${output}${answer}")
endif()
list(POP_FRONT answer GGML_VERSION GGML_BUILD_COMMIT)

file(READ ${ggml_source}/CMakeLists.txt text)
foreach(part MAJOR MINOR PATCH)
  string(REGEX MATCH "set\\(GGML_VERSION_${part} ([0-9]+)" found "${text}")
  set(GGML_VERSION_${part} ${CMAKE_MATCH_1})
endforeach()
set(version ${GGML_VERSION_MAJOR}.${GGML_VERSION_MINOR}.${GGML_VERSION_PATCH})
set(commit "")
if(IS_DIRECTORY ${SAMEBIT_GGML_SOURCE}/.git AND GGML_BUILD_COMMIT MATCHES "^[0-9a-f]+")
  set(installed ${CMAKE_MATCH_0})
  execute_process(COMMAND git -C ${ggml_source} rev-parse HEAD OUTPUT_VARIABLE commit
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(NOT GGML_VERSION STREQUAL version OR (commit AND NOT commit MATCHES "^${installed}"))
  message(FATAL_ERROR "${library} is ggml ${GGML_VERSION} (commit ${GGML_BUILD_COMMIT}), but "
                      "${ggml_source} is the source of ${version} ${commit}")
endif()
configure_file(${ggml_source}/src/ggml-version.h.in ${ggml_generated}/ggml-version.h)
