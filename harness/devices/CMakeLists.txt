add_library(wavecheck_devices STATIC catalog.cpp gpu_census.cpp)
target_link_libraries(wavecheck_devices
  PUBLIC wavecheck_launch_rules
  PRIVATE wavecheck_case fmt::fmt ${CMAKE_DL_LIBS})
set_property(SOURCE catalog.cpp PROPERTY COMPILE_DEFINITIONS
  "WAVECHECK_HAS_EMU=$<IF:$<BOOL:${WAVECHECK_EMULATOR}>,true,false>"
  "WAVECHECK_HAS_AMD=$<IF:$<TARGET_EXISTS:device-amd>,true,false>"
  "WAVECHECK_HAS_CUDA=$<IF:$<TARGET_EXISTS:device-cuda>,true,false>"
  "WAVECHECK_AMD_RUNTIME=\"${WAVECHECK_AMD_RUNTIME}\"")

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# <build>/modules/<backend>/device.so, on the runtime of `flavor`.
function(add_backend backend flavor)
  add_library(device-${backend} MODULE ${ARGN})
  set_target_properties(device-${backend} PROPERTIES PREFIX "" OUTPUT_NAME device
    LIBRARY_OUTPUT_DIRECTORY "${WAVECHECK_MODULES_DIR}/${backend}")
  file(MAKE_DIRECTORY "${WAVECHECK_MODULES_DIR}/${backend}")
  target_link_libraries(device-${backend} PRIVATE wavecheck_launch_rules fmt::fmt)
  target_link_options(device-${backend} PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
  if(flavor)
    wavecheck_link_hip_runtime(device-${backend} FLAVOR ${flavor})
  endif()
endfunction()

add_backend(cpu "" cpu/cpu_device.cpp
  ../emulator/memory/control_groups.cpp ../emulator/memory/mapping.cpp)

if(WAVECHECK_EMULATOR)
  add_backend(emu emu-gfx942 emu/emulated_device.cpp hip/runtime.cpp)
endif()

# All of a GPU back end but its device, so that tests reach it where there is no GPU to open.
function(add_gpu_parts name vendor)
  set(sources gpu/${vendor}.cpp gpu/busy_stream.cpp gpu/launch_watch.cpp gpu/pool.cpp
    gpu/redirect.cpp gpu/reservation.cpp gpu/turn.cpp hip/runtime.cpp)
  if(vendor STREQUAL "amd")
    list(APPEND sources gpu/amd_launches.cpp)
  endif()
  list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PRIVATE wavecheck_launch_rules fmt::fmt ${CMAKE_DL_LIBS})
  target_link_options(${name} INTERFACE LINKER:-z,now)  # See gpu/redirect.hpp.
endfunction()

foreach(vendor IN LISTS WAVECHECK_GPU_FLAVORS)
  add_gpu_parts(wavecheck_gpu_${vendor} ${vendor})
  wavecheck_link_hip_runtime(wavecheck_gpu_${vendor} FLAVOR ${vendor})

  add_backend(${vendor} ${vendor} gpu/gpu_device.cpp)
  target_link_libraries(device-${vendor} PRIVATE wavecheck_gpu_${vendor})
endforeach()

if(WAVECHECK_TESTS)
  add_subdirectory(tests)
endif()
