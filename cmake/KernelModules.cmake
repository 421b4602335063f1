# The kernel modules that the harness loads as targets.
#
#   wavecheck_add_kernel_family(<family> SOURCES <file>... BINDINGS <file>...)
#     Declares kernels that belong together. Paths start at the repository's root.
#
# When the calling folder ends, each flavor gets these under <build>/modules/<flavor>/:
#
#   hip.so             target module-hip-<flavor>             every family
#   fault-<name>.so    target module-fault-<name>-<flavor>    one family, with a fault planted
#
# A fault is fixtures/faults/<name>.patch, in the format that docs/internals/faults.md gives. The target
# faults-<flavor> builds them all. <build>/modules/faults.txt has a line for each, with tabs between
# its name, summary, kind, operator and runtime profile. The last may be empty.
#
# The target kernel-assembly writes every kernel's assembly for the default emulated targets.

# The kernels' IR was found to be the same with and without precompiled headers under clang 19. The
# emulator's own tests are compiled as a user's kernels are.
if(WAVECHECK_EMULATOR AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  execute_process(COMMAND "${WAVECHECK_EMULATOR_CLANG}" -dumpversion OUTPUT_VARIABLE clang_version)
  if(clang_version MATCHES "^19\\.")
    set(WAVECHECK_PRECOMPILED_KERNELS "^kernels/")
  endif()
endif()

function(wavecheck_add_kernel_family family)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;BINDINGS")
  get_property(started GLOBAL PROPERTY wavecheck_kernel_sources SET)
  if(NOT started)
    cmake_language(DEFER CALL _wavecheck_add_kernel_modules)
  endif()
  set_property(GLOBAL APPEND PROPERTY wavecheck_kernel_sources ${arg_SOURCES} ${arg_BINDINGS})
  set_property(GLOBAL PROPERTY wavecheck_family_${family} ${arg_SOURCES} ${arg_BINDINGS})
endfunction()

# Sets `out` to `source` and every file of ours that it includes, at any depth.
function(_wavecheck_included_files out source)
  get_property(files GLOBAL PROPERTY "wavecheck_includes_${source}")
  if(NOT files)
    set(pending "${source}")
    while(pending)
      list(POP_FRONT pending file)
      if(file IN_LIST files OR NOT EXISTS "${PROJECT_SOURCE_DIR}/${file}")
        continue()
      endif()
      list(APPEND files "${file}")
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${file}")
      cmake_path(GET file PARENT_PATH folder)
      file(STRINGS "${PROJECT_SOURCE_DIR}/${file}" lines REGEX "^ *# *include *\"")
      foreach(line IN LISTS lines)
        if(line MATCHES "\"([^\"]+)\"")
          cmake_path(SET sibling NORMALIZE "${folder}/${CMAKE_MATCH_1}")
          list(APPEND pending "${CMAKE_MATCH_1}" "${sibling}")
        endif()
      endforeach()
    endwhile()
    set_property(GLOBAL PROPERTY "wavecheck_includes_${source}" "${files}")
  endif()
  set(${out} "${files}" PARENT_SCOPE)
endfunction()

function(_wavecheck_patch_header out patch field)
  cmake_parse_arguments(PARSE_ARGV 3 arg OPTIONAL "" "")
  file(READ "${patch}" text)
  set(value "")
  if("\n${text}" MATCHES "\n${field}: *([^\n]+)")
    string(REPLACE "\t" " " value "${CMAKE_MATCH_1}")
  elseif(NOT arg_OPTIONAL)
    message(FATAL_ERROR "${patch} has no line '${field}: ...'")
  endif()
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# Only the sources that include a patched file are compiled again, from a copy of what they include.
function(_wavecheck_add_fault name patch)
  _wavecheck_patch_header(family "${patch}" Family)
  if(family STREQUAL "triton")
    return()  # A worker patches that Python file as it loads it.
  endif()
  get_property(sources GLOBAL PROPERTY wavecheck_family_${family})
  if(NOT sources)
    message(FATAL_ERROR "${patch} names the kernel family '${family}', which does not exist")
  endif()
  file(STRINGS "${patch}" patched REGEX "^\\+\\+\\+ [^/]+/")
  list(TRANSFORM patched REPLACE "^\\+\\+\\+ [^/]+/([^\t]+).*" "\\1")

  set(affected "")
  set(copied ${patched})
  foreach(source IN LISTS sources)
    _wavecheck_included_files(files "${source}")
    foreach(file IN LISTS patched)
      if(file IN_LIST files)
        list(APPEND affected "${source}")
        list(APPEND copied ${files})
      endif()
    endforeach()
  endforeach()
  if(NOT affected)
    message(FATAL_ERROR "${patch} changes no file that the family '${family}' compiles")
  endif()
  list(REMOVE_DUPLICATES copied)

  set(overlay "${PROJECT_BINARY_DIR}/faults/${name}")
  set(copy_commands "")
  set(originals "")
  foreach(file IN LISTS copied)
    if(EXISTS "${PROJECT_SOURCE_DIR}/${file}")
      list(APPEND originals "${PROJECT_SOURCE_DIR}/${file}")
      list(APPEND copy_commands
           COMMAND "${CMAKE_COMMAND}" -E copy "${PROJECT_SOURCE_DIR}/${file}" "${overlay}/${file}")
    endif()
  endforeach()
  list(TRANSFORM copied REPLACE "/.*" "" OUTPUT_VARIABLE stale)
  list(REMOVE_DUPLICATES stale)
  list(TRANSFORM stale PREPEND "${overlay}/")
  list(TRANSFORM copied PREPEND "${overlay}/")
  add_custom_command(
    OUTPUT ${copied}
    COMMAND "${CMAKE_COMMAND}" -E rm -rf ${stale}
    ${copy_commands}
    COMMAND patch -p1 --quiet --force --no-backup-if-mismatch -d "${overlay}" -i "${patch}"
    DEPENDS "${patch}" ${originals}
    COMMENT "Planting the fault ${name}"
    VERBATIM)
  add_custom_target(plant-${name} DEPENDS ${copied})

  foreach(flavor IN LISTS WAVECHECK_EMU_FLAVORS WAVECHECK_GPU_FLAVORS)
    set(objects "")
    foreach(source IN LISTS sources)
      if(source IN_LIST affected)
        _wavecheck_hip_object(object ${flavor} "${source}"
                              OVERLAY "${overlay}" DEPENDS ${copied} AFTER plant-${name})
      else()
        _wavecheck_hip_object(object ${flavor} "${source}")
      endif()
      list(APPEND objects "${object}")
    endforeach()
    set(module module-fault-${name}-${flavor})
    wavecheck_add_hip_module(${module} FLAVOR ${flavor} FILE fault-${name} OBJECTS ${objects})
    add_dependencies(faults-${flavor} ${module})
    if(NOT flavor IN_LIST WAVECHECK_DEFAULT_EMU_FLAVORS
       AND NOT flavor IN_LIST WAVECHECK_PRESENT_GPU_FLAVORS)
      set_target_properties(${module} PROPERTIES EXCLUDE_FROM_ALL TRUE)
    endif()
  endforeach()
endfunction()

# Sets `out` to the flags that link ROCm's device libraries for gfx942, if they are installed. Without
# them every threadIdx and barrier is a call, and registers are allotted quite otherwise. The driver
# would not take a distribution's, which predate that chip.
function(_wavecheck_device_library_flags out)
  set(flags "")
  unset(bitcode)  # A search is skipped if the caller has a variable of its name.
  find_path(bitcode ocml.bc NO_DEFAULT_PATH NO_CACHE PATHS "${WAVECHECK_HIP_ROOT}"
            PATH_SUFFIXES amdgcn/bitcode "lib/${CMAKE_LIBRARY_ARCHITECTURE}/amdgcn/bitcode")
  foreach(name IN ITEMS hip ocml ockl oclc_daz_opt_off oclc_unsafe_math_off oclc_finite_only_off
          oclc_correctly_rounded_sqrt_on oclc_wavefrontsize64_on oclc_isa_version_942
          oclc_isa_version_940 oclc_abi_version_500)
    if(EXISTS "${bitcode}/${name}.bc")
      list(APPEND flags -Xclang -mlink-builtin-bitcode -Xclang "${bitcode}/${name}.bc")
    endif()
  endforeach()
  set(${out} ${flags} PARENT_SCOPE)
endfunction()

function(_wavecheck_add_kernel_assembly sources)
  _wavecheck_device_library_flags(libraries_gfx942)
  list(FILTER sources EXCLUDE REGEX "\\.cpp$")
  set(listings "")
  foreach(flavor IN LISTS WAVECHECK_DEFAULT_EMU_FLAVORS)
    string(REPLACE "emu-" "" target ${flavor})
    foreach(source IN LISTS sources)
      set(listing "${PROJECT_BINARY_DIR}/assembly/${target}/${source}.s")
      _wavecheck_compile_rule("${listing}" "${PROJECT_SOURCE_DIR}/${source}"
        COMPILER ${WAVECHECK_COMPILE_${flavor}} -std=c++20 "-I${PROJECT_SOURCE_DIR}"
                 --cuda-device-only -O3 -S ${libraries_${target}})
      list(APPEND listings "${listing}")
    endforeach()
  endforeach()
  add_custom_target(kernel-assembly DEPENDS ${listings})
endfunction()

function(_wavecheck_add_kernel_modules)
  get_property(sources GLOBAL PROPERTY wavecheck_kernel_sources)
  list(REMOVE_DUPLICATES sources)
  foreach(flavor IN LISTS WAVECHECK_EMU_FLAVORS WAVECHECK_GPU_FLAVORS)
    wavecheck_hip_objects(objects FLAVOR ${flavor} SOURCES ${sources})
    wavecheck_add_hip_module(module-hip-${flavor} FLAVOR ${flavor} FILE hip OBJECTS ${objects})
    add_custom_target(faults-${flavor})
    if(flavor IN_LIST WAVECHECK_EMU_FLAVORS AND NOT flavor IN_LIST WAVECHECK_DEFAULT_EMU_FLAVORS)
      set_target_properties(module-hip-${flavor} PROPERTIES EXCLUDE_FROM_ALL TRUE)
    endif()
  endforeach()
  _wavecheck_add_kernel_assembly("${sources}")

  file(GLOB patches CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/fixtures/faults/*.patch")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${patches})
  set(catalog "")
  foreach(patch IN LISTS patches)
    cmake_path(GET patch STEM LAST_ONLY name)
    _wavecheck_patch_header(summary "${patch}" Summary)
    _wavecheck_patch_header(kind "${patch}" Kind)
    _wavecheck_patch_header(operator "${patch}" Operator)
    _wavecheck_patch_header(runtime "${patch}" Runtime OPTIONAL)
    string(APPEND catalog "${name}\t${summary}\t${kind}\t${operator}\t${runtime}\n")
    _wavecheck_add_fault(${name} "${patch}")
  endforeach()
  file(WRITE "${WAVECHECK_MODULES_DIR}/faults.txt" "${catalog}")
endfunction()
