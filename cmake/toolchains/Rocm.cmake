# AMD's HIP headers: those of an installed ROCm, or else the distribution's. Sets
# WAVECHECK_HIP_ROOT, WAVECHECK_HIP_VERSION, WAVECHECK_HIP_COMMIT, WAVECHECK_HIP_HEADER_FLAGS and,
# if that ROCm has a compiler, WAVECHECK_ROCM_CLANG. If PyTorch brings a ROCm, it also sets
# WAVECHECK_TORCH_HAS_ROCM, and for AMD's wheels WAVECHECK_ROCM_SDK_LIBRARY_PATH.

set(ROCM_PATH "$ENV{ROCM_PATH}" CACHE PATH "An installed ROCm")
set(WAVECHECK_HIP_HEADERS "" CACHE PATH "HIP headers to search before the installed ones")

# PyTorch's own ROCm, which the rocm_sdk package unpacks, comes before an unrelated one in /opt.
if(TARGET wavecheck::torch)
  wavecheck_find_python_package(rocm_sdk_core _rocm_sdk_core)
  file(GLOB torch_runtimes "${WAVECHECK_TORCH_LIBRARY_DIR}/libamdhip64.so*")
endif()
if(rocm_sdk_core OR torch_runtimes)
  set(WAVECHECK_TORCH_HAS_ROCM ON)
endif()
if(rocm_sdk_core)
  string(JOIN ":${rocm_sdk_core}/lib/" WAVECHECK_ROCM_SDK_LIBRARY_PATH
    "${rocm_sdk_core}/lib" host-math/lib rocm_sysdeps/lib llvm/lib)
endif()
set(WAVECHECK_HIP_ROOT "")
foreach(root IN ITEMS "${ROCM_PATH}" "${rocm_sdk_core}" /opt/rocm /usr)
  if(root AND EXISTS "${root}/include/hip/hip_version.h")
    set(WAVECHECK_HIP_ROOT "${root}")
    break()
  endif()
endforeach()
if(ROCM_PATH AND NOT WAVECHECK_HIP_ROOT STREQUAL ROCM_PATH)
  message(WARNING "ROCM_PATH is ignored: ${ROCM_PATH} has no include/hip/hip_version.h")
endif()
if(NOT WAVECHECK_HIP_ROOT)
  return()
endif()

# The compiler searches /usr/include last, and naming it would break that order.
set(hip_include_dirs ${WAVECHECK_HIP_HEADERS} "${WAVECHECK_HIP_ROOT}/include")
list(GET hip_include_dirs 0 first)
list(REMOVE_ITEM hip_include_dirs /usr/include)
list(TRANSFORM hip_include_dirs PREPEND -isystem OUTPUT_VARIABLE WAVECHECK_HIP_HEADER_FLAGS)

file(STRINGS "${first}/hip/hip_version.h" version REGEX "define HIP_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . WAVECHECK_HIP_VERSION)
file(STRINGS "${first}/hip/hip_version.h" commit REGEX "define HIP_VERSION_GITHASH ")
string(REGEX MATCH "[0-9a-f][0-9a-f][0-9a-f]+\"" commit "${commit}")
string(REPLACE "\"" "" WAVECHECK_HIP_COMMIT "${commit}")
message(STATUS "HIP headers: ${WAVECHECK_HIP_VERSION} in ${first}")

add_library(wavecheck::hip_headers INTERFACE IMPORTED GLOBAL)
target_include_directories(wavecheck::hip_headers SYSTEM INTERFACE ${hip_include_dirs})
target_compile_definitions(wavecheck::hip_headers INTERFACE __HIP_PLATFORM_AMD__)

if(NOT WAVECHECK_HIP_ROOT STREQUAL "/usr")
  find_program(WAVECHECK_ROCM_CLANG clang++ PATHS "${WAVECHECK_HIP_ROOT}"
               PATH_SUFFIXES lib/llvm/bin llvm/bin bin NO_DEFAULT_PATH NO_CACHE)
endif()
