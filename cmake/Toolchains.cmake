# Finds what compiles HIP source for the emulator, for AMD and for NVIDIA. Each is optional.
#
#   wavecheck::hip_headers           AMD's HIP headers, for host code
#   wavecheck::llvm                  the LLVM library that reads the emulator's IR
#   WAVECHECK_EMULATOR               whether the emulator is built
#   WAVECHECK_EMU_FLAVORS            emu-<gfx> for every emulated target; empty without the emulator
#   WAVECHECK_DEFAULT_EMU_FLAVORS    those of them that a plain build makes
#   WAVECHECK_GPU_FLAVORS            cuda and amd, where their toolchains exist
#   WAVECHECK_PRESENT_GPU_FLAVORS    those of them whose GPU is in this machine
#   WAVECHECK_COMPILE_<flavor>       the start of a command that compiles for the flavor

option(WAVECHECK_EMULATOR "Build the emulator, if its toolchain is found" ON)
option(WAVECHECK_AMD "Build for AMD GPUs, if the toolchain is found" ON)
option(WAVECHECK_CUDA "Build for NVIDIA GPUs, if the toolchain is found" ON)
set(WAVECHECK_AMD_ARCHS "" CACHE STRING "gfx targets of the amd flavor; empty picks them")
set(WAVECHECK_CUDA_ARCHS "" CACHE STRING "Compute capabilities, as in 90; empty picks them")

set(WAVECHECK_EMU_FLAVORS "")
set(WAVECHECK_DEFAULT_EMU_FLAVORS "")
set(WAVECHECK_GPU_FLAVORS "")
set(WAVECHECK_PRESENT_GPU_FLAVORS "")

# Sets `out` to whether the command in the other arguments accepts a small kernel. Only success is
# remembered, so that installing what was missing is noticed.
function(_wavecheck_accepts_kernel out)
  string(MD5 key "${ARGN}")
  if(NOT _wavecheck_accepted_${key})
    set(probe "${PROJECT_BINARY_DIR}/CMakeFiles/probe.hip")
    file(WRITE "${probe}" "#include <hip/hip_runtime.h>\n__global__ void probe() {}\n")
    execute_process(COMMAND ${ARGN} -std=c++20 "${probe}" WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
      set(_wavecheck_accepted_${key} TRUE CACHE INTERNAL "")
    endif()
  endif()
  set(${out} "${_wavecheck_accepted_${key}}" PARENT_SCOPE)
endfunction()

include("${CMAKE_CURRENT_LIST_DIR}/toolchains/Rocm.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/toolchains/Emulator.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/toolchains/Amd.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/toolchains/Cuda.cmake")
