add_compile_definitions(WAVECHECK_EMULATOR_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# What needs neither LLVM nor HIP.
add_executable(emulator_host_tests launch_rules_test.cpp)
target_link_libraries(emulator_host_tests PRIVATE wavecheck_launch_rules GTest::gtest_main)
gtest_discover_tests(emulator_host_tests TEST_PREFIX emulator.)

# The host side of a suite is compiled once for AMD's headers and once for NVIDIA's.
# FILTER is GoogleTest's, and leaves out the tests of instructions that the flavor does not have.
function(wavecheck_add_emulator_suite suite flavor)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "FILTER" "KERNELS;TESTS")
  string(REGEX REPLACE "^(emu-.*|amd)$" hip headers ${flavor})
  set(host emulator_${suite}_host_${headers})
  if(NOT TARGET ${host})
    add_library(${host} OBJECT ${arg_TESTS})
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
  gtest_discover_tests(${program} TEST_PREFIX emulator.${flavor}. TEST_FILTER ${arg_FILTER})
endfunction()

# A function, so that the flags reach no other source.
function(wavecheck_add_fast_kernels program flavor)
  list(APPEND WAVECHECK_COMPILE_${flavor}
    -fgpu-flush-denormals-to-zero -fapprox-func -Wno-unused-command-line-argument)
  wavecheck_hip_objects(objects FLAVOR ${flavor} SOURCES instructions/fast_kernels.hip)
  target_sources(${program} PRIVATE ${objects})
endfunction()

foreach(flavor IN LISTS WAVECHECK_DEFAULT_EMU_FLAVORS WAVECHECK_GPU_FLAVORS)
  wavecheck_add_emulator_suite(portable ${flavor}
    KERNELS portable_kernels.hip TESTS portable_test.cpp)
endforeach()

foreach(flavor IN LISTS WAVECHECK_DEFAULT_EMU_FLAVORS)
  wavecheck_add_emulator_suite(amd ${flavor}
    KERNELS amd_kernels.hip order_kernels.hip value_kernels.hip
    TESTS call_checkers_test.cpp cost_test.cpp execution_test.cpp faults_test.cpp opcodes_test.cpp
      order_checkers_test.cpp runtime_test.cpp value_checkers_test.cpp)
  target_link_libraries(emulator_amd_${flavor} PRIVATE wavecheck_launch_rules GTest::gmock)
  wavecheck_add_emulator_suite(generated ${flavor}
    KERNELS generated_kernels.hip TESTS generated_test.cpp)
  target_link_libraries(emulator_generated_${flavor} PRIVATE fmt::fmt)
endforeach()

if(WAVECHECK_EMULATOR)
  # Counting has to begin before a process's first launch, and covers all of its modules.
  wavecheck_add_emulator_suite(blocks emu-gfx942
    KERNELS counted_kernels.hip TESTS block_counter_test.cpp)

  wavecheck_add_emulator_suite(graphs emu-gfx942 KERNELS portable_kernels.hip TESTS graphs_test.cpp)

  # The tests of a family of chips are in suites whose names begin with the family's.
  file(GLOB tests CONFIGURE_DEPENDS instructions/*_test.cpp)
  set(flavors emu-gfx942 emu-gfx1100 emu-gfx1201)
  set(filters "-Rdna*" "-Cdna*:Rdna4*" "-Cdna*:Rdna3*")
  foreach(flavor filter IN ZIP_LISTS flavors filters)
    wavecheck_add_emulator_suite(instructions ${flavor} FILTER ${filter}
      KERNELS instructions/kernels.hip TESTS ${tests})
  endforeach()
  wavecheck_add_fast_kernels(emulator_instructions_emu-gfx942 emu-gfx942)
  set_target_properties(emulator_instructions_host_hip PROPERTIES UNITY_BUILD ON)

  # One target for each generation of matrix unit.
  foreach(flavor IN ITEMS emu-gfx90a emu-gfx942)
    wavecheck_add_emulator_suite(matrix ${flavor} KERNELS matrix_kernels.hip TESTS matrix_test.cpp)
    target_link_libraries(emulator_matrix_${flavor} PRIVATE wavecheck_launch_rules)
  endforeach()
endif()

# A preloaded library comes first in every look-up, which is the hardest case for our symbols. Were
# the tests to reach AMD's runtime, they would skip or fail.
if(WAVECHECK_EMULATOR AND TARGET wavecheck::amd_runtime)
  list(GET WAVECHECK_DEFAULT_EMU_FLAVORS 0 flavor)
  add_test(NAME emulator.BindsBesideAmdsRuntime COMMAND emulator_portable_${flavor})
  set_tests_properties(emulator.BindsBesideAmdsRuntime PROPERTIES
    ENVIRONMENT "LD_PRELOAD=${WAVECHECK_AMD_RUNTIME}"
    FAIL_REGULAR_EXPRESSION "SKIPPED|cannot be preloaded")
endif()
