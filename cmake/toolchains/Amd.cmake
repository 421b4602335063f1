# The amd flavor: ROCm's clang or the distribution's hipcc, and wavecheck::amd_runtime.

# Sets `out` to the gfx names of this machine's GPUs. The driver spells gfx90a as 90010.
function(_wavecheck_amd_gpus out)
  set(names "")
  file(GLOB nodes /sys/class/kfd/kfd/topology/nodes/*/properties)
  foreach(node IN LISTS nodes)
    execute_process(COMMAND cat "${node}" OUTPUT_VARIABLE properties ERROR_QUIET)
    if(properties MATCHES "gfx_target_version ([0-9]+)([0-9][0-9])([0-9][0-9])")
      math(EXPR tail "0x100 + ${CMAKE_MATCH_2} * 16 + ${CMAKE_MATCH_3}" OUTPUT_FORMAT HEXADECIMAL)
      string(SUBSTRING "${tail}" 3 2 tail)
      list(APPEND names gfx${CMAKE_MATCH_1}${tail})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES names)
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

if(NOT WAVECHECK_AMD)
  message(STATUS "AMD build: off, because WAVECHECK_AMD is OFF")
  return()
endif()

# Two HIP runtimes in one process cannot share memory or streams, so PyTorch's comes first.
set(runtimes ${torch_runtimes})
foreach(prefix IN ITEMS "${rocm_sdk_core}" "${WAVECHECK_HIP_ROOT}")
  if(prefix)
    file(GLOB found "${prefix}/lib*/libamdhip64.so*"
                    "${prefix}/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libamdhip64.so*")
    list(APPEND runtimes ${found})
  endif()
endforeach()

set(compile "")
find_program(hipcc hipcc HINTS "${WAVECHECK_HIP_ROOT}/bin" NO_CACHE)
if(WAVECHECK_ROCM_CLANG)
  set(compile "${WAVECHECK_ROCM_CLANG}" "--rocm-path=${WAVECHECK_HIP_ROOT}"
      --hip-version=${WAVECHECK_HIP_VERSION})
  find_path(device_libraries ockl.bc PATHS "${WAVECHECK_HIP_ROOT}"
            PATH_SUFFIXES amdgcn/bitcode lib/llvm/amdgcn/bitcode lib/amdgcn/bitcode
            NO_DEFAULT_PATH NO_CACHE)
  if(device_libraries)
    list(APPEND compile "--rocm-device-lib-path=${device_libraries}")
  endif()
elseif(hipcc)
  # Left to itself, hipcc turns to nvcc on a machine that has it and no AMD GPU.
  set(compile env HIP_PLATFORM=amd "${hipcc}")
endif()
if(NOT compile OR NOT runtimes OR NOT WAVECHECK_HIP_ROOT)
  # A distribution's HIP is never put next to an installed ROCm.
  if(WAVECHECK_HIP_ROOT MATCHES "^(/usr)?$")
    wavecheck_note_missing(amd hipcc libamdhip64-dev rocm-device-libs)
  endif()
  message(STATUS "AMD build: off, because there is no HIP compiler with its runtime")
  return()
endif()
list(APPEND compile -x hip ${WAVECHECK_HIP_HEADER_FLAGS})

_wavecheck_amd_gpus(gpus)
if(WAVECHECK_AMD_ARCHS)
  set(choices ${WAVECHECK_AMD_ARCHS})
elseif(gpus)
  set(choices ${gpus})
else()
  # One target of each wave size: the first of each pair that the compiler knows.
  set(choices gfx942,gfx90a gfx1100,gfx1030)
endif()
set(archs "")
foreach(choice IN LISTS choices)
  string(REPLACE "," ";" choice "${choice}")
  foreach(arch IN LISTS choice)
    _wavecheck_accepts_kernel(known
      ${compile} --offload-arch=${arch} --cuda-device-only -E -o /dev/null)
    if(known)
      list(APPEND archs ${arch})
      break()
    endif()
  endforeach()
endforeach()
if(NOT archs)
  message(STATUS "AMD build: off, because the HIP compiler knows none of: ${choices}")
  return()
endif()

list(GET runtimes 0 WAVECHECK_AMD_RUNTIME)
add_library(wavecheck::amd_runtime INTERFACE IMPORTED GLOBAL)
target_link_libraries(wavecheck::amd_runtime INTERFACE
  wavecheck::hip_headers "${WAVECHECK_AMD_RUNTIME}")

message(STATUS "AMD build: ${archs}, with ${WAVECHECK_AMD_RUNTIME}")
list(TRANSFORM archs PREPEND --offload-arch=)
set(WAVECHECK_COMPILE_amd ${compile} ${archs})
list(APPEND WAVECHECK_GPU_FLAVORS amd)
if(gpus)
  list(APPEND WAVECHECK_PRESENT_GPU_FLAVORS amd)
endif()
