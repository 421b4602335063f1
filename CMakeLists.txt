cmake_minimum_required(VERSION 3.22)
project(wavecheck VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
# A change inside the emulator is no reason to relink every kernel module.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(WAVECHECK_MODULES_DIR "${PROJECT_BINARY_DIR}/modules")
set(WAVECHECK_WARNINGS -Wall -Wextra)

add_compile_options(${WAVECHECK_WARNINGS} -ffp-contract=off)
# Most of the build's time goes into optimising code that never runs in a loop. A file that does
# the work of each element asks for WAVECHECK_HOT.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(WAVECHECK_HOT "$<$<CONFIG:Release>:-O3>" -fno-semantic-interposition -fno-math-errno)
include_directories("${PROJECT_SOURCE_DIR}")

# The wheel carries the sources without their tests.
set(is_checkout OFF)
if(EXISTS "${PROJECT_SOURCE_DIR}/harness/tests")
  set(is_checkout ON)
endif()
option(WAVECHECK_TESTS "Build the project's own tests" ${is_checkout})

find_program(WAVECHECK_CCACHE ccache)
if(WAVECHECK_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Depend mode spares a miss the separate run of the preprocessor.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1
      CCACHE_SLOPPINESS=pch_defines,time_macros "${WAVECHECK_CCACHE}")
  # Build folders share what they compile, and so do the copies of the sources in different Python
  # environments. But ccache leaves an escaped path in a dependency file as it is, so that it would
  # name the other copy.
  set(movable "${PROJECT_BINARY_DIR}")
  if(NOT is_checkout)
    set(movable "${PROJECT_SOURCE_DIR}")
  endif()
  if(movable MATCHES "^[A-Za-z0-9_./+-]+$")
    list(INSERT CMAKE_CXX_COMPILER_LAUNCHER 1 "CCACHE_BASEDIR=${movable}")
  endif()
endif()

enable_testing()
include(cmake/Missing.cmake)
include(cmake/Torch.cmake)
include(cmake/Toolchains.cmake)
include(cmake/Libraries.cmake)
include(cmake/Hip.cmake)
include(cmake/KernelModules.cmake)
include(cmake/PrecompiledHeaders.cmake)
# Or ATen/TensorOperators.h would bring the thousand headers of all other operators.
target_compile_definitions(wavecheck::torch INTERFACE AT_PER_OPERATOR_HEADERS)

foreach(folder IN ITEMS
    harness/case harness/waivers harness/emulator harness/devices harness/generate harness/targets
    harness/trial harness/properties harness/evidence references property_tests harness/report
    harness/journal harness/compare harness/runner
    harness/python harness/worker harness/bench harness/cli kernels)
  add_subdirectory(${folder})
endforeach()

include(cmake/Package.cmake)

if(WAVECHECK_TESTS)
  add_subdirectory(harness/tests)
  add_subdirectory(harness/python/tests)
  add_test(NAME Script.Setup COMMAND "${PROJECT_SOURCE_DIR}/scripts/tests/setup_test.sh")
  if(WAVECHECK_EMULATOR)
    add_test(NAME Script.Kills
      COMMAND "${WAVECHECK_PYTHON}" "${PROJECT_SOURCE_DIR}/scripts/tests/kill_test.py")
    set_tests_properties(Script.Kills PROPERTIES
      ENVIRONMENT "WAVECHECK_PROGRAM=$<TARGET_FILE:wavecheck>")
  endif()
endif()

# What a run with no --device loads.
add_custom_target(default-devices)
if(WAVECHECK_PRESENT_GPU_FLAVORS)
  list(GET WAVECHECK_PRESENT_GPU_FLAVORS 0 gpu)
  add_dependencies(default-devices device-${gpu} module-hip-${gpu})
else()
  foreach(flavor IN LISTS WAVECHECK_DEFAULT_EMU_FLAVORS)
    add_dependencies(default-devices device-emu module-hip-${flavor})
  endforeach()
endif()

wavecheck_order_hip_objects("${PROJECT_SOURCE_DIR}")
wavecheck_precompile_headers("${PROJECT_SOURCE_DIR}")
