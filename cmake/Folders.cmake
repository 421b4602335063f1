# wavecheck_library(<name> <folder> [LINKS <library>...] [HOT <file>...] [SOURCES <glob>...]
#                   [TORCH] [APART] [LOADED])
#   Makes the folder's .cpp files, or those of SOURCES, the library wavecheck_<name>. They are
#   compiled as one unit, so their private names must differ, unless they are to stay APART. HOT
#   files do the work of each element, and make a unit of their own. A library with TORCH includes
#   libtorch; any other comes from the shared build, if there is one. One that is LOADED at run time
#   is built by its own folder, and offers only its headers here.
#
#   The folder may include only what it links. <build>/layers.txt has a line for each library, from
#   which harness/tests/python/test_layers.py checks that.
#
# wavecheck_link_whole(<target> <library>...)
#   Links libraries whose files nothing refers to, as they register what they hold.

set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
file(WRITE "${PROJECT_BINARY_DIR}/layers.txt" "")

configure_file(harness/base/configured.cpp.in configured.cpp @ONLY)
add_library(wavecheck_configured STATIC "${PROJECT_BINARY_DIR}/configured.cpp")
target_link_libraries(wavecheck_configured PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
# Reading these takes as long as compiling a small unit.
# ccache cannot tell when clang would refuse a header for its date.
if(NOT WAVECHECK_SHARED_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(WAVECHECK_PRECOMPILES ON)
  target_precompile_headers(wavecheck_configured PRIVATE <algorithm> <chrono> <filesystem> <fstream>
    <functional> <map> <memory> <optional> <set> <span> <sstream> <variant> <fmt/format.h>)
endif()

function(wavecheck_library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "TORCH;APART;LOADED" "" "LINKS;HOT;SOURCES")
  list(JOIN arg_LINKS " " links)
  file(APPEND "${PROJECT_BINARY_DIR}/layers.txt" "${name} ${folder} ${links}\n")
  list(TRANSFORM arg_LINKS PREPEND wavecheck_ REGEX "^[a-z_]+$")
  set(target wavecheck_${name})

  if(arg_LOADED OR (arg_TORCH AND NOT WAVECHECK_TORCH))
    add_library(${target} INTERFACE)
    return()
  elseif(WAVECHECK_SHARED_BUILD AND NOT arg_TORCH)
    add_library(${target} STATIC IMPORTED GLOBAL)
    set_property(TARGET ${target} PROPERTY IMPORTED_LOCATION "${WAVECHECK_SHARED_BUILD}/lib/lib${target}.a")
    target_link_libraries(${target} INTERFACE ${arg_LINKS} wavecheck_configured)
    return()
  endif()

  if(NOT arg_SOURCES)
    set(arg_SOURCES *.cpp)
  endif()
  list(TRANSFORM arg_SOURCES PREPEND "${PROJECT_SOURCE_DIR}/${folder}/")
  list(TRANSFORM arg_HOT PREPEND "${PROJECT_SOURCE_DIR}/${folder}/")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  list(REMOVE_ITEM sources ${arg_HOT})
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${arg_LINKS} wavecheck_configured)
  if(arg_HOT)
    add_library(${target}_hot OBJECT ${arg_HOT})
    target_link_libraries(${target}_hot PRIVATE ${arg_LINKS})
    target_compile_options(${target}_hot PRIVATE ${WAVECHECK_HOT})
    set_property(TARGET ${target}_hot PROPERTY UNITY_BUILD ON)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_hot>)
  endif()
  if(NOT arg_APART)
    set_property(TARGET ${target} PROPERTY UNITY_BUILD ON)
  endif()
  if(arg_TORCH)
    target_link_libraries(${target} PRIVATE wavecheck::torch)
  elseif(WAVECHECK_PRECOMPILES)
    target_precompile_headers(${target} REUSE_FROM wavecheck_configured)
  endif()
endfunction()

function(wavecheck_link_whole target)
  target_link_libraries(${target} PRIVATE -Wl,--whole-archive ${ARGN} -Wl,--no-whole-archive)
endfunction()
