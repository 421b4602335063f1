# Tests are quicker to compile than to optimise.
add_compile_options(-O0)
set(CMAKE_UNITY_BUILD ON)
include_directories("${PROJECT_SOURCE_DIR}/include")

function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;WHOLE;LIBRARIES")
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(${name} ${sources})
  wavecheck_link_whole(${name} ${arg_WHOLE})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_TIMEOUT 120)
endfunction()

# Those that need no libtorch are built with the devices.
if(WAVECHECK_OWN_DEVICES)
  add_test_program(case_tests FOLDERS base case LIBRARIES wavecheck_generate)
  add_test_program(results_tests FOLDERS results results/*
    LIBRARIES wavecheck_results wavecheck_generate)
  add_test_program(search_tests FOLDERS search LIBRARIES wavecheck_search)
  add_subdirectory(devices)
  add_subdirectory(emulator)
  add_subdirectory(fuzz)
else()
  file(CONFIGURE OUTPUT shared.cmake CONTENT "subdirs([==[${WAVECHECK_SHARED_BUILD}]==])")
  set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/shared.cmake")
endif()
if(NOT WAVECHECK_TORCH)
  return()
endif()

add_test_program(check_tests FOLDERS check/* generate references
  WHOLE wavecheck_operators wavecheck_check
  LIBRARIES wavecheck_protocol wavecheck_results wavecheck::torch)

foreach(module IN ITEMS declaring first misbehaving)
  add_library(${module}_module MODULE support/${module}_module.cpp)
endforeach()
add_test_program(end_to_end_tests FOLDERS end_to_end LIBRARIES wavecheck_runner)
target_sources(end_to_end_tests PRIVATE ../cli/shard_choice.cpp)
target_compile_definitions(end_to_end_tests PRIVATE
  WAVECHECK_PROGRAM="$<TARGET_FILE:wavecheck>"
  MISBEHAVING_MODULE="$<TARGET_FILE:misbehaving_module>")

add_test_program(released_tests FOLDERS released
  WHOLE wavecheck_operators wavecheck_check LIBRARIES wavecheck_results wavecheck_python)
target_compile_definitions(released_tests PRIVATE
  RELEASED="${PROJECT_SOURCE_DIR}/fixtures/released" MODULES="${WAVECHECK_MODULES_DIR}")

add_executable(property_suites "${PROJECT_SOURCE_DIR}/property_tests/suites/suites.cpp")
target_link_libraries(property_suites PRIVATE wavecheck_runner GTest::gtest)
gtest_discover_tests(property_suites DISCOVERY_TIMEOUT 120)

add_test(NAME Script.Setup COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/scripts/setup_test.sh")

if(WAVECHECK_EMULATOR)
  # What `replay --emit gtest` prints. These name emulated devices, and never skip.
  file(GLOB regressions CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/property_tests/suites/regressions/*.cpp")
  target_sources(property_suites PRIVATE ${regressions})
  target_include_directories(property_suites PRIVATE "${PROJECT_BINARY_DIR}/include")

  add_test(NAME Script.Kills
    COMMAND "${WAVECHECK_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/scripts/kill_test.py")
  set_tests_properties(Script.Kills PROPERTIES
    ENVIRONMENT "WAVECHECK_PROGRAM=$<TARGET_FILE:wavecheck>")

  # kernels/tests builds these.
  set(names mma gfx90a saved_half)
  set(chips gfx1100 gfx90a gfx1100)
  foreach(name chip IN ZIP_LISTS names chips)
    add_test(NAME kernels.attention_${name} COMMAND wavecheck run --op varlen_attention
      --target "${WAVECHECK_MODULES_DIR}/emu-${chip}/attention-${name}.so" --device emu:${chip}
      --property reference --property gradient --saved "${PROJECT_SOURCE_DIR}/fixtures/nightly"
      --seed 1 --cases 16 --model-cases 5 --jobs 1 --shard 1/1)
  endforeach()
endif()

# A test for each file. They start a hundred workers, each of which would compile our package anew
# if it could keep no bytecode. `./wavecheck test` puts what they need, if it is missing, in python-tools.
file(GLOB tests CONFIGURE_DEPENDS python/test_*.py)
foreach(test IN LISTS tests)
  cmake_path(GET test STEM name)
  string(REPLACE "test_" "python." name ${name})
  add_test(NAME ${name} COMMAND "${WAVECHECK_PYTHON}" -m pytest -q -p no:cacheprovider "${test}")
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "WAVECHECK_PROGRAM=$<TARGET_FILE:wavecheck>"
    ENVIRONMENT_MODIFICATION
      "PYTHONDONTWRITEBYTECODE=unset:;PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python-tools;PYTHONPATH=path_list_prepend:${PROJECT_SOURCE_DIR}/harness/python")
endforeach()
