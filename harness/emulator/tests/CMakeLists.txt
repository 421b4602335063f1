add_executable(launch_rules_tests launch_rules_test.cpp)
target_link_libraries(launch_rules_tests PRIVATE wavecheck_launch_rules GTest::gtest_main)
gtest_discover_tests(launch_rules_tests TEST_PREFIX emulator.)

add_executable(control_groups_tests control_groups_test.cpp ../memory/control_groups.cpp)
target_compile_options(control_groups_tests PRIVATE -O0)
target_link_libraries(control_groups_tests PRIVATE GTest::gtest_main)
gtest_discover_tests(control_groups_tests TEST_PREFIX emulator.)

# The host side of a suite is compiled once for AMD's headers and once for NVIDIA's.
function(wavecheck_add_emulator_suite suite flavor)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "KERNELS;TESTS")
  string(REGEX REPLACE "^(emu-.*|amd)$" hip headers ${flavor})
  set(host emulator_${suite}_host_${headers})
  if(NOT TARGET ${host})
    add_library(${host} OBJECT ${arg_TESTS})
    target_compile_options(${host} PRIVATE -O0)  # GoogleTest's macros are slow to optimise.
    target_link_libraries(${host} PRIVATE GTest::gtest)
    if(flavor STREQUAL "cuda")
      target_link_libraries(${host} PRIVATE wavecheck::cuda_runtime)
    else()
      target_link_libraries(${host} PRIVATE wavecheck::hip_headers)
    endif()
  endif()

  set(program emulator_${suite}_${flavor})
  wavecheck_hip_objects(objects FLAVOR ${flavor} SOURCES ${arg_KERNELS})
  add_executable(${program} ${objects})
  target_link_libraries(${program} PRIVATE ${host} GTest::gtest_main ${CMAKE_DL_LIBS})
  wavecheck_link_hip_runtime(${program} FLAVOR ${flavor})
  gtest_discover_tests(${program} TEST_PREFIX emulator.${flavor}.)
endfunction()

foreach(flavor IN LISTS WAVECHECK_DEFAULT_EMU_FLAVORS WAVECHECK_GPU_FLAVORS)
  wavecheck_add_emulator_suite(portable ${flavor}
    KERNELS portable_kernels.hip TESTS portable_test.cpp)
endforeach()

foreach(flavor IN LISTS WAVECHECK_DEFAULT_EMU_FLAVORS)
  wavecheck_add_emulator_suite(amd ${flavor}
    KERNELS amd_kernels.hip
    TESTS call_checkers_test.cpp cost_test.cpp execution_test.cpp faults_test.cpp runtime_test.cpp)
  target_link_libraries(emulator_amd_${flavor} PRIVATE wavecheck_launch_rules GTest::gmock)
  target_compile_definitions(emulator_amd_host_hip PRIVATE
    WAVECHECK_EMULATOR_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()

foreach(flavor IN LISTS WAVECHECK_DEFAULT_EMU_FLAVORS)
  foreach(suite IN ITEMS order value)
    wavecheck_add_emulator_suite(${suite} ${flavor}
      KERNELS ${suite}_kernels.hip TESTS ${suite}_checkers_test.cpp)
    target_compile_definitions(emulator_${suite}_host_hip PRIVATE
      WAVECHECK_EMULATOR_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  endforeach()
endforeach()

if(WAVECHECK_EMULATOR)
  wavecheck_add_emulator_suite(blocks emu-gfx942
    KERNELS counted_kernels.hip TESTS block_counter_test.cpp)
  target_compile_definitions(emulator_blocks_host_hip PRIVATE
    WAVECHECK_EMULATOR_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
endif()

# One target for each generation of matrix unit.
if(WAVECHECK_EMULATOR)
  foreach(flavor IN ITEMS emu-gfx90a emu-gfx942)
    wavecheck_add_emulator_suite(matrix ${flavor} KERNELS matrix_kernels.hip TESTS matrix_test.cpp)
    target_link_libraries(emulator_matrix_${flavor} PRIVATE wavecheck_launch_rules)
  endforeach()
  target_compile_definitions(emulator_matrix_host_hip PRIVATE
    WAVECHECK_EMULATOR_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
endif()

foreach(flavor IN LISTS WAVECHECK_DEFAULT_EMU_FLAVORS)
  wavecheck_hip_objects(objects FLAVOR ${flavor} SOURCES portable_kernels.hip)
  add_executable(emulator_speed_${flavor} EXCLUDE_FROM_ALL speed.cpp ${objects})
  target_link_libraries(emulator_speed_${flavor} PRIVATE GTest::gtest_main fmt::fmt)
  wavecheck_link_hip_runtime(emulator_speed_${flavor} FLAVOR ${flavor})
endforeach()

# A preloaded library comes first in every look-up, which is the hardest case for our symbols. Were
# the tests to reach AMD's runtime, they would skip or fail.
if(WAVECHECK_EMULATOR AND TARGET wavecheck::amd_runtime)
  list(GET WAVECHECK_DEFAULT_EMU_FLAVORS 0 flavor)
  add_test(NAME emulator.BindsBesideAmdsRuntime COMMAND emulator_portable_${flavor})
  set_tests_properties(emulator.BindsBesideAmdsRuntime PROPERTIES
    ENVIRONMENT "LD_PRELOAD=${WAVECHECK_AMD_RUNTIME}"
    FAIL_REGULAR_EXPRESSION "SKIPPED|cannot be preloaded")
endif()
