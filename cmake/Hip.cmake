# Compiles HIP source. A flavor is one way to build it: emu-<gfx>, cuda or amd. CMake's own HIP
# language does not know distribution layouts and allows one compiler, so we drive the compilers.
#
#   wavecheck_hip_objects(<out_var> FLAVOR <flavor> SOURCES <file>...)
#     Object files to list among a target's sources. A .cpp file is host code that may call the
#     runtime. Paths start at the repository's root or at the current folder. Each source is
#     compiled once for a flavor, however many targets use it.
#
#   wavecheck_link_hip_runtime(<target> FLAVOR <flavor>)
#     Gives a target the flavor's runtime and its headers.
#
#   wavecheck_add_hip_module(<target> FLAVOR <flavor> FILE <name> OBJECTS <file>...)
#     Links objects into <build>/modules/<flavor>/<name>.so.

set(_wavecheck_objects_dir "${PROJECT_BINARY_DIR}/hip")
# Holds the place of the device code in a host object, until a flavor's bitcode takes it. As a
# header, it gives that place to a unit with no kernel too.
set(_wavecheck_placeholder "${_wavecheck_objects_dir}/placeholder.h")
file(CONFIGURE OUTPUT "${_wavecheck_placeholder}"
     CONTENT [[asm(".pushsection .hip_fatbin,\"a\",@progbits\n.popsection");]])
set(_wavecheck_host_side --cuda-host-only -gline-tables-only -include "${_wavecheck_placeholder}"
    -Xclang -fcuda-include-gpubinary -Xclang "${_wavecheck_placeholder}")
# IR as -O2 would see it, but not optimised: the passes would remove the faults we look for.
set(_wavecheck_device_side --cuda-device-only -emit-llvm
    -Xclang -disable-llvm-passes -gline-tables-only -fdebug-compilation-dir=.)

function(_wavecheck_require_flavor flavor)
  if(NOT DEFINED WAVECHECK_COMPILE_${flavor})
    message(FATAL_ERROR "This build has no flavor '${flavor}'. It has: "
                        "${WAVECHECK_EMU_FLAVORS};${WAVECHECK_GPU_FLAVORS}")
  endif()
endfunction()

# The rule that makes `output` from `source`.
function(_wavecheck_compile_rule output source)
  cmake_parse_arguments(PARSE_ARGV 2 arg UNCACHED "" "COMPILER;DEPENDS")
  set(command ${arg_COMPILER})
  if(WAVECHECK_CCACHE AND NOT arg_UNCACHED AND NOT command MATCHES "^env;")
    # Only depend mode is sound here: one run of the preprocessor sees only one side of the source.
    # It does not suit a compiler that is started through env, which ccache could not identify.
    list(PREPEND command env CCACHE_DEPEND=1 CCACHE_NOHASHDIR=1
         CCACHE_SLOPPINESS=pch_defines,time_macros "${WAVECHECK_CCACHE}")
  endif()
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  file(RELATIVE_PATH name "${PROJECT_BINARY_DIR}" "${output}")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND ${command} -MD -MF "${output}.d" -o "${output}" "${source}"
    DEPENDS "${source}" ${arg_DEPENDS}
    DEPFILE "${output}.d"
    WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
    COMMENT "Compiling ${name}"
    VERBATIM)
endfunction()

# Nine tenths of the time that an emulated kernel takes to compile go into the headers of HIP and of
# the standard library. For a source that matches WAVECHECK_PRECOMPILED_KERNELS, this makes the
# target `owner` wait for them, precompiled by the command in ARGN. It sets `precompiled_flags` and
# adds to `inputs`.
function(_wavecheck_use_precompiled_headers owner flavor source)
  if(NOT WAVECHECK_PRECOMPILED_KERNELS OR NOT source MATCHES "${WAVECHECK_PRECOMPILED_KERNELS}")
    return()
  endif()
  set(header "${_wavecheck_objects_dir}/precompiled.h")
  set(precompiled "${_wavecheck_objects_dir}/${flavor}/precompiled.pch")
  # With modules on, clang takes a function's host and device overloads for conflicting copies.
  set(flags -Xclang -fno-cxx-modules)
  if(NOT TARGET hip-headers-${flavor})
    set(names hip/hip_runtime.h
        algorithm array cmath cstdint functional limits numeric optional sstream stdexcept vector)
    list(TRANSFORM names REPLACE ".+" "#include <\\0>\n")
    list(JOIN names "" text)
    file(CONFIGURE OUTPUT "${header}" CONTENT "${text}")
    _wavecheck_compile_rule("${precompiled}" "${header}" UNCACHED COMPILER ${ARGN} ${flags}
      -Xclang -emit-pch -Xclang -fno-pch-timestamp -fpch-instantiate-templates)
    add_custom_target(hip-headers-${flavor} DEPENDS "${precompiled}")
  endif()
  add_dependencies(${owner} hip-headers-${flavor})
  set(precompiled_flags ${flags} -Xclang -include-pch -Xclang "${precompiled}" PARENT_SCOPE)
  set(inputs ${inputs} "${precompiled}" PARENT_SCOPE)
endfunction()

# Sets `out` to the object of `source`, a path from the root, and adds its rules if it is new.
# With OVERLAY, the files in that folder stand in for the repository's; DEPENDS lists them, and the
# target AFTER makes them. The flavor emu-host is the host side that all emulated flavors share.
function(_wavecheck_hip_object out flavor source)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "OVERLAY;AFTER" DEPENDS)
  set(variant ${flavor})
  if(source MATCHES "\\.cpp$" AND NOT flavor STREQUAL "cuda")
    set(variant host)  # All that use AMD's headers share their host code.
  endif()

  set(input "${source}")
  cmake_path(ABSOLUTE_PATH input BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
  string(REPLACE "../" "__/" stem "${source}")
  set(common -std=c++20 "-I${PROJECT_SOURCE_DIR}")
  set(short_paths "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
  if(arg_OVERLAY)
    set(stem "${arg_OVERLAY}/${variant}/${stem}")
    if("${arg_OVERLAY}/${source}" IN_LIST arg_DEPENDS)
      set(input "${arg_OVERLAY}/${source}")
    endif()
    list(PREPEND common "-I${arg_OVERLAY}")
    list(APPEND short_paths "-ffile-prefix-map=${arg_OVERLAY}/=")
  else()
    set(stem "${_wavecheck_objects_dir}/${variant}/${stem}")
  endif()
  set(object "${stem}.o")
  set(${out} "${object}" PARENT_SCOPE)
  set_source_files_properties("${object}" PROPERTIES EXTERNAL_OBJECT TRUE GENERATED TRUE)

  string(MD5 key "${object}")
  if(TARGET hip-object-${key})
    return()
  endif()
  # A rule is private to its folder and races with itself under make, unless one target owns it.
  add_custom_target(hip-object-${key} DEPENDS "${object}")
  if(arg_AFTER)
    add_dependencies(hip-object-${key} ${arg_AFTER})
  endif()

  set(host -fPIC -fvisibility=hidden -fvisibility-inlines-hidden ${WAVECHECK_WARNINGS})
  set(compile ${WAVECHECK_COMPILE_${flavor}} ${common} -c)
  # Each emulated unit needs an identity of its own, the same on both sides, to name its symbols.
  # With --cuda-host-only the driver of clang 19 drops it, hence -Xclang.
  string(MD5 unit "${source}")
  set(identity -cuid=${unit} -Xclang -cuid=${unit} ${short_paths})
  set(inputs ${arg_DEPENDS})
  set(precompiled_flags "")
  if(variant STREQUAL "host")
    set(compile "${CMAKE_CXX_COMPILER}" ${common} -c -O2 -g1 ${host} ${short_paths}
        -D__HIP_PLATFORM_AMD__ ${WAVECHECK_HIP_HEADER_FLAGS})
  elseif(source MATCHES "\\.cpp$")
    set(compile "${CMAKE_CXX_COMPILER}" ${common} -c -O2 -g1 ${host} ${short_paths}
        ${WAVECHECK_CUDA_HEADER_FLAGS})
  elseif(flavor STREQUAL "cuda")
    list(JOIN host , host)
    list(APPEND compile -O3 -lineinfo -Xcompiler ${host})
  elseif(flavor STREQUAL "amd")
    list(APPEND compile -O3 ${host})
  elseif(flavor STREQUAL "emu-host")
    set(compile ${WAVECHECK_COMPILE_emu-gfx942} -c -O2 ${host} ${_wavecheck_host_side})
    _wavecheck_use_precompiled_headers(hip-object-${key} ${flavor} "${source}" ${compile} -std=c++20)
    list(APPEND compile ${common} ${identity} ${precompiled_flags})
  else()
    set(compile ${WAVECHECK_COMPILE_${flavor}} -c -O2 ${WAVECHECK_WARNINGS} ${_wavecheck_device_side})
    _wavecheck_use_precompiled_headers(hip-object-${key} ${flavor} "${source}" ${compile} -std=c++20)
    _wavecheck_compile_rule("${stem}.bc" "${input}" DEPENDS ${inputs}
      COMPILER ${compile} ${common} ${identity} ${precompiled_flags})
    _wavecheck_hip_object(host_side emu-host "${source}" ${ARGN})
    string(MD5 host_key "${host_side}")
    add_dependencies(hip-object-${key} hip-object-${host_key})
    add_custom_command(
      OUTPUT "${object}"
      COMMAND "${CMAKE_OBJCOPY}" "--update-section=.hip_fatbin=${stem}.bc" "${host_side}" "${object}"
      DEPENDS "${host_side}" "${stem}.bc"
      COMMENT "Embedding the ${flavor} bitcode of ${source}"
      VERBATIM)
    return()
  endif()
  _wavecheck_compile_rule("${object}" "${input}" COMPILER ${compile} DEPENDS ${inputs})
endfunction()

function(wavecheck_hip_objects out)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FLAVOR SOURCES)
  _wavecheck_require_flavor("${arg_FLAVOR}")
  set(objects "")
  foreach(source IN LISTS arg_SOURCES)
    if(IS_ABSOLUTE "${source}" OR NOT EXISTS "${PROJECT_SOURCE_DIR}/${source}")
      cmake_path(ABSOLUTE_PATH source NORMALIZE)
      file(RELATIVE_PATH source "${PROJECT_SOURCE_DIR}" "${source}")
    endif()
    _wavecheck_hip_object(object ${arg_FLAVOR} "${source}")
    list(APPEND objects "${object}")
  endforeach()
  set(${out} "${objects}" PARENT_SCOPE)
endfunction()

function(wavecheck_link_hip_runtime target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FLAVOR "")
  _wavecheck_require_flavor("${arg_FLAVOR}")
  if(arg_FLAVOR MATCHES "^emu-")
    target_link_libraries(${target} PRIVATE wavecheck_emulator wavecheck::hip_headers)
  else()
    target_link_libraries(${target} PRIVATE wavecheck::${arg_FLAVOR}_runtime)
  endif()
  # A target may have nothing but objects, which tell CMake no language.
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()

function(wavecheck_add_hip_module target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FLAVOR;FILE" OBJECTS)
  add_library(${target} MODULE ${arg_OBJECTS})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME "${arg_FILE}"
    LIBRARY_OUTPUT_DIRECTORY "${WAVECHECK_MODULES_DIR}/${arg_FLAVOR}")
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  wavecheck_link_hip_runtime(${target} FLAVOR ${arg_FLAVOR})
endfunction()

# Makes every target under `folder` wait for the owners of the HIP objects that it lists. Call it
# once, when all targets exist.
function(wavecheck_order_hip_objects folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(objects TARGET ${target} PROPERTY SOURCES)
    list(FILTER objects INCLUDE REGEX "\\.o$")
    foreach(object IN LISTS objects)
      string(MD5 key "${object}")
      if(TARGET hip-object-${key})
        add_dependencies(${target} hip-object-${key})
      endif()
    endforeach()
  endforeach()
  get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    wavecheck_order_hip_objects("${child}")
  endforeach()
endfunction()

function(_wavecheck_json_list out)
  list(TRANSFORM ARGN REPLACE "[\\\"]" "\\\\\\0")
  list(TRANSFORM ARGN REPLACE ".+" "\"\\0\"")
  list(JOIN ARGN ", " words)
  set(${out} "[${words}]" PARENT_SCOPE)
endfunction()

# <build>/modules/emu/toolchain.json: the commands above, for the driver that builds extensions.
function(_wavecheck_write_toolchain)
  set(architectures "{}")
  foreach(flavor IN LISTS WAVECHECK_EMU_FLAVORS)
    string(REGEX MATCH "--offload-arch=([^;]+)" arch "${WAVECHECK_COMPILE_${flavor}}")
    set(arch ${CMAKE_MATCH_1})
    string(REPLACE emu- "" chip ${flavor})
    string(JSON architectures SET "${architectures}" ${chip} "\"${arch}\"")
  endforeach()
  _wavecheck_json_list(clang "${WAVECHECK_EMULATOR_CLANG}" -x hip -nogpulib)
  _wavecheck_json_list(host_side --offload-arch=gfx942 ${_wavecheck_host_side})
  _wavecheck_json_list(device_side ${_wavecheck_device_side})
  _wavecheck_json_list(objcopy "${CMAKE_OBJCOPY}")
  _wavecheck_json_list(assembler "${WAVECHECK_LLVM_AS}")
  _wavecheck_json_list(rocm "${WAVECHECK_HIP_ROOT}")
  file(CONFIGURE OUTPUT "${WAVECHECK_MODULES_DIR}/emu/toolchain.json" @ONLY CONTENT [[
{"clang": @clang@, "host_side": @host_side@, "device_side": @device_side@,
 "architectures": @architectures@, "objcopy": @objcopy@, "assembler": @assembler@, "rocm": @rocm@}
]])
endfunction()

if(WAVECHECK_EMULATOR)
  _wavecheck_write_toolchain()
endif()
