# Tests are quicker to compile than to optimise.
add_compile_options(-O0)

function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES")
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_TIMEOUT 120)
endfunction()

add_test_program(case_tests FOLDERS case LIBRARIES wavecheck_case rapidcheck)
add_test_program(harness_tests FOLDERS evidence generate properties references
  LIBRARIES wavecheck_evidence wavecheck_generate wavecheck_properties wavecheck_operators
    wavecheck_journal wavecheck::torch)

add_test_program(report_tests FOLDERS compare journal report waivers LIBRARIES wavecheck_compare)

add_library(misbehaving_module MODULE support/misbehaving_module.cpp)
add_test_program(end_to_end_tests FOLDERS end_to_end LIBRARIES wavecheck_runner)
target_sources(end_to_end_tests PRIVATE ../cli/shard_choice.cpp)
add_dependencies(end_to_end_tests wavecheck misbehaving_module)
target_compile_definitions(end_to_end_tests PRIVATE
  WAVECHECK_PROGRAM="$<TARGET_FILE:wavecheck>"
  MISBEHAVING_MODULE="$<TARGET_FILE:misbehaving_module>")

add_test_program(released_tests FOLDERS released
  LIBRARIES wavecheck_devices wavecheck_generate wavecheck_journal wavecheck_operators
    wavecheck_properties wavecheck_python)
add_dependencies(released_tests device-cpu)
target_compile_definitions(released_tests PRIVATE
  RELEASED="${PROJECT_SOURCE_DIR}/fixtures/released" MODULES="${WAVECHECK_MODULES_DIR}")
