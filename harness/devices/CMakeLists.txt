# What a worker loads from <build>/modules, apart from kernels.

# adapters.txt lists the targets that go by a name, as name, tab, summary.
file(GLOB adapters CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/property_tests/adapters/[a-z]*.py")
set(catalog "")
foreach(adapter IN LISTS adapters)
  cmake_path(GET adapter STEM name)
  string(REPLACE "_" "-" name ${name})
  file(STRINGS "${adapter}" summary LIMIT_COUNT 1)
  string(REPLACE "\"\"\"" "" summary "${summary}")
  string(APPEND catalog "${name}\t${summary}\n")
endforeach()
file(WRITE "${WAVECHECK_MODULES_DIR}/adapters.txt" "${catalog}")

add_library(bench MODULE ../targets/bench/call.cpp)
set_target_properties(bench PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${WAVECHECK_MODULES_DIR}")
target_link_libraries(bench PRIVATE wavecheck_targets)

# A back end counts as offered while its folder is there.
foreach(backend IN ITEMS emu amd cuda)
  if(NOT "${WAVECHECK_EMU_FLAVORS};${WAVECHECK_GPU_FLAVORS}" MATCHES ${backend})
    file(REMOVE_RECURSE "${WAVECHECK_MODULES_DIR}/${backend}")
  endif()
endforeach()

set(CMAKE_UNITY_BUILD ON)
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

add_backend(cpu "" cpu/cpu_device.cpp)

if(WAVECHECK_EMULATOR)
  add_backend(emu emu-gfx942 emu/emulated_device.cpp hip/call_site.cpp hip/capture.cpp hip/runtime.cpp)
  target_link_libraries(device-emu PRIVATE ${CMAKE_DL_LIBS})
endif()

# All of a GPU back end but its device, so that tests reach it where there is no GPU to open.
function(add_gpu_parts name vendor)
  set(sources gpu/${vendor}.cpp gpu/busy_stream.cpp gpu/launch_watch.cpp gpu/pool.cpp
    gpu/redirect.cpp gpu/reservation.cpp gpu/turn.cpp hip/runtime.cpp
    gpu/capture_watch.cpp hip/call_site.cpp hip/capture.cpp)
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
