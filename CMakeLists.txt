cmake_minimum_required(VERSION 3.22)
project(wavecheck VERSION 0.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} is g++ ${CMAKE_CXX_COMPILER_VERSION}, and wavecheck "
                      "needs 11 or later. Install a later one, and name it in CXX.")
endif()

# A plain build makes everything in one folder. The wavecheck script has one folder with
# WAVECHECK_TORCH off, and names it as WAVECHECK_SHARED_BUILD to a folder for each PyTorch.
option(WAVECHECK_TORCH "Build what links libtorch, and the programs" ON)
set(WAVECHECK_SHARED_BUILD "" CACHE PATH "A build folder that has what does not link libtorch")
option(WAVECHECK_OWN_DEVICES "Build the devices and kernels here, even with a shared build" OFF)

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
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
# A change inside the emulator is no reason to relink every kernel module.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(WAVECHECK_MODULES_DIR "${PROJECT_BINARY_DIR}/modules")
set(WAVECHECK_WARNINGS -Wall -Wextra)

# GCC spends a twentieth of its time collecting garbage, to save a fifth of its memory.
add_compile_options(${WAVECHECK_WARNINGS} -ffp-contract=off -fno-semantic-interposition
                    $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>)
# Most of the build's time goes into optimising code that never runs in a loop. A file that does
# the work of each element asks for WAVECHECK_HOT.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(WAVECHECK_HOT "$<$<CONFIG:Release>:-O3>" -fno-math-errno)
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
include(cmake/Libraries.cmake)
if(WAVECHECK_TORCH)
  include(cmake/Torch.cmake)
  include(cmake/Libpython.cmake)
  # Or ATen/TensorOperators.h would bring the thousand headers of all other operators.
  target_compile_definitions(wavecheck::torch INTERFACE AT_PER_OPERATOR_HEADERS)
endif()
include(cmake/Toolchains.cmake)
include(cmake/Folders.cmake)
add_subdirectory(harness)

# Devices and kernels are built against one ROCm, so a PyTorch that brings its own cannot share them.
if(NOT WAVECHECK_SHARED_BUILD OR WAVECHECK_TORCH_HAS_ROCM)
  set(WAVECHECK_OWN_DEVICES ON)
endif()
if(WAVECHECK_OWN_DEVICES)
  if(IS_SYMLINK "${WAVECHECK_MODULES_DIR}")
    file(REMOVE "${WAVECHECK_MODULES_DIR}")
  endif()
  include(cmake/Hip.cmake)
  include(cmake/KernelModules.cmake)
  foreach(folder IN ITEMS harness/emulator harness/devices kernels)
    add_subdirectory(${folder})
  endforeach()
else()
  file(REMOVE_RECURSE "${WAVECHECK_MODULES_DIR}")
  file(CREATE_LINK "${WAVECHECK_SHARED_BUILD}/modules" "${WAVECHECK_MODULES_DIR}" SYMBOLIC)
endif()
if(WAVECHECK_TORCH)
  include(cmake/Package.cmake)
  if(WAVECHECK_EMULATOR)
    add_subdirectory(harness/pytorch)
  endif()
endif()
if(WAVECHECK_TESTS)
  add_subdirectory(harness/tests)
endif()
if(WAVECHECK_OWN_DEVICES)
  wavecheck_order_hip_objects("${PROJECT_SOURCE_DIR}")
endif()
