# With WAVECHECK_FUZZ, libFuzzer drives it: see the stage fuzz of .ci/run. Otherwise it reads the
# files that it is given, which keeps what fuzzing has found as tests.
add_executable(parser_fuzzer parsers.cpp)
target_link_libraries(parser_fuzzer PRIVATE wavecheck_results)
if(WAVECHECK_FUZZ)
  target_link_options(parser_fuzzer PRIVATE -fsanitize=fuzzer)
  target_compile_options(parser_fuzzer PRIVATE -O1)
else()
  target_sources(parser_fuzzer PRIVATE main.cpp)
  file(GLOB inputs CONFIGURE_DEPENDS inputs/*)
  add_test(NAME Parsers.TakeWhatFuzzingFound COMMAND parser_fuzzer ${inputs})
endif()
