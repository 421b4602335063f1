# Precompiles the libraries' headers, which take as long to read as most sources take to compile.
#
#   wavecheck_precompile_headers(<folder>)
#     Sorts the targets under the folder into groups that are compiled alike, and gives each large
#     group one precompiled header. Call it once, when all targets exist.
#
# No header of ours is among them, so no edit makes them stale. A source must still include what it
# uses, which `.ci/tidy BUILD FILE` checks. -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON turns them off.

# Making one takes as long as it then saves on about four sources.
set(_wavecheck_fewest_sources 5)

set(_wavecheck_standard_headers
  algorithm array bit charconv chrono cmath cstdint cstring deque filesystem fstream functional
  limits map memory mutex numeric optional set span sstream stdexcept string string_view
  unordered_map utility variant vector)

# For cmake/Hip.cmake. The kernels' IR was found to be the same either way with clang 19. The
# emulator's own tests are compiled as a user's kernels are.
if(WAVECHECK_EMULATOR AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  execute_process(COMMAND "${WAVECHECK_EMULATOR_CLANG}" -dumpversion OUTPUT_VARIABLE clang_version)
  if(clang_version MATCHES "^19\\.")
    set(WAVECHECK_PRECOMPILED_KERNELS "^kernels/")
  endif()
endif()

# Sets `out` to the targets whose usage requirements reach `target`.
function(_wavecheck_used_libraries out target)
  set(used "")
  get_property(pending TARGET ${target} PROPERTY LINK_LIBRARIES)
  while(pending)
    list(POP_FRONT pending library)
    if(TARGET "${library}" AND NOT library IN_LIST used)
      list(APPEND used ${library})
      get_property(more TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${more})
    endif()
  endwhile()
  set(${out} "${used}" PARENT_SCOPE)
endfunction()

# Sets `headers` to what pays for a target that uses `ARGN`, and `libraries` to those that have them.
# gcc instantiates a header's templates again in every source, so LLVM's and JSON's do not pay.
function(_wavecheck_choose_headers)
  set(headers ${_wavecheck_standard_headers})
  set(libraries "")
  if(ARGN MATCHES "GTest::")
    list(APPEND headers gtest/gtest.h gmock/gmock.h)
    list(APPEND libraries GTest::gmock)
  elseif("fmt::fmt" IN_LIST ARGN)
    list(APPEND headers fmt/format.h)
    list(APPEND libraries fmt::fmt)
    if("wavecheck::torch" IN_LIST ARGN)
      list(APPEND headers ATen/core/Tensor.h ATen/TensorOperators.h)
      list(APPEND libraries wavecheck::torch)
    endif()
  endif()
  set(headers "${headers}" PARENT_SCOPE)
  set(libraries "${libraries}" PARENT_SCOPE)
endfunction()

# Sets `out` to the number of the target's sources that can share a header. gcc does not notice every
# difference in options, and crashes on some, so a source with options of its own goes without.
function(_wavecheck_count_plain_sources out target)
  get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  set(count 0)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    get_property(options SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(options)
      set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    else()
      math(EXPR count "${count} + 1")
    endif()
  endforeach()
  set(${out} ${count} PARENT_SCOPE)
endfunction()

# Adds `target` to the group of those with its headers and its options.
function(_wavecheck_join_group target)
  _wavecheck_used_libraries(used ${target})
  _wavecheck_choose_headers(${used})
  get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  foreach(library IN LISTS used)
    get_property(more TARGET ${library} PROPERTY INTERFACE_COMPILE_OPTIONS)
    list(APPEND options ${more})
  endforeach()
  list(REMOVE_DUPLICATES options)
  get_property(visibility TARGET ${target} PROPERTY CXX_VISIBILITY_PRESET)
  get_property(inlines_hidden TARGET ${target} PROPERTY VISIBILITY_INLINES_HIDDEN)

  string(MD5 group "${headers} ${options} ${visibility} ${inlines_hidden}")
  string(SUBSTRING ${group} 0 8 group)
  set_property(GLOBAL APPEND PROPERTY wavecheck_header_groups ${group})
  set_property(GLOBAL APPEND PROPERTY wavecheck_${group}_targets ${target})
  foreach(part IN ITEMS headers libraries options visibility inlines_hidden)
    set_property(GLOBAL PROPERTY wavecheck_${group}_${part} "${${part}}")
  endforeach()
endfunction()

function(_wavecheck_group_targets folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(NOT type MATCHES "^(UTILITY|INTERFACE_LIBRARY)$")
      _wavecheck_join_group(${target})
    endif()
  endforeach()
  get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _wavecheck_group_targets("${child}")
  endforeach()
endfunction()

function(_wavecheck_precompile_for_group group)
  foreach(part IN ITEMS targets headers libraries options visibility inlines_hidden)
    get_property(${part} GLOBAL PROPERTY wavecheck_${group}_${part})
  endforeach()
  set(members "")
  set(total 0)
  foreach(target IN LISTS targets)
    _wavecheck_count_plain_sources(count ${target})
    if(count GREATER 0)
      list(APPEND members ${target})
      math(EXPR total "${total} + ${count}")
    endif()
  endforeach()
  if(total LESS _wavecheck_fewest_sources)
    return()
  endif()

  set(owner headers-${group})
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cpp" CONTENT "")
  add_library(${owner} OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/empty.cpp")
  set_property(TARGET ${owner} PROPERTY COMPILE_OPTIONS ${options})
  set_property(TARGET ${owner} PROPERTY CXX_VISIBILITY_PRESET ${visibility})
  set_property(TARGET ${owner} PROPERTY VISIBILITY_INLINES_HIDDEN ${inlines_hidden})
  target_link_libraries(${owner} PRIVATE ${libraries})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${owner} PRIVATE ${headers})
  foreach(target IN LISTS members)
    target_precompile_headers(${target} REUSE_FROM ${owner})
    foreach(library IN LISTS libraries)
      target_include_directories(${target} SYSTEM PRIVATE
        "$<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>")
    endforeach()
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(type STREQUAL "EXECUTABLE")
      target_compile_options(${target} PRIVATE -fPIC)  # As the header is, in place of -fPIE.
    endif()
  endforeach()
endfunction()

function(wavecheck_precompile_headers folder)
  # ccache cannot tell when clang would refuse a header for its date.
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    return()
  endif()
  _wavecheck_group_targets("${folder}")
  get_property(groups GLOBAL PROPERTY wavecheck_header_groups)
  list(REMOVE_DUPLICATES groups)
  foreach(group IN LISTS groups)
    _wavecheck_precompile_for_group(${group})
  endforeach()
endfunction()
