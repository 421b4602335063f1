# The cuda flavor: nvcc, and wavecheck::cuda_runtime. Sets WAVECHECK_CUDA_HEADER_FLAGS.

if(WAVECHECK_CUDA)
  # 12.0 brought C++20.
  find_package(CUDAToolkit 12.0 QUIET)
endif()
if(NOT WAVECHECK_CUDA OR NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "CUDA build: off")
  return()
endif()

# Named, not left to -arch=native, so that ccache tells machines apart.
execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                OUTPUT_VARIABLE gpus RESULT_VARIABLE status ERROR_QUIET)
set(archs "")
if(status EQUAL 0)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]+" archs "${gpus}")
  list(TRANSFORM archs REPLACE "\\." "")
  list(REMOVE_DUPLICATES archs)
endif()
if(archs)
  list(APPEND WAVECHECK_PRESENT_GPU_FLAVORS cuda)
endif()
if(WAVECHECK_CUDA_ARCHS)
  set(archs ${WAVECHECK_CUDA_ARCHS})
elseif(NOT archs)
  # The first with bf16 instructions. Its PTX runs on every later GPU.
  set(archs 80)
endif()

set(hip_on_cuda "${PROJECT_SOURCE_DIR}/kernels/common/nvidia")
set(WAVECHECK_COMPILE_cuda "${CUDAToolkit_NVCC_EXECUTABLE}" -x cu --expt-relaxed-constexpr
    "-I${hip_on_cuda}")
foreach(arch IN LISTS archs)
  list(APPEND WAVECHECK_COMPILE_cuda -gencode=arch=compute_${arch},code=sm_${arch}
       -gencode=arch=compute_${arch},code=compute_${arch})
endforeach()

set(cuda_include_dirs ${CUDAToolkit_INCLUDE_DIRS})
list(REMOVE_ITEM cuda_include_dirs /usr/include)
list(TRANSFORM cuda_include_dirs PREPEND -isystem OUTPUT_VARIABLE WAVECHECK_CUDA_HEADER_FLAGS)
list(PREPEND WAVECHECK_CUDA_HEADER_FLAGS "-I${hip_on_cuda}")

# The shared runtime, so that the device and every module see one error state.
add_library(wavecheck::cuda_runtime INTERFACE IMPORTED GLOBAL)
target_include_directories(wavecheck::cuda_runtime INTERFACE "${hip_on_cuda}")
target_link_libraries(wavecheck::cuda_runtime INTERFACE CUDA::cudart)

list(APPEND WAVECHECK_GPU_FLAVORS cuda)
message(STATUS "CUDA build: ${CUDAToolkit_VERSION}, for ${archs}")
