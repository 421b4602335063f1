# The C++ side of `bench`. The benchmarks themselves are in harness/python/wavecheck/bench.
add_library(wavecheck_bench MODULE call.cpp)
set_target_properties(wavecheck_bench PROPERTIES
  PREFIX "" OUTPUT_NAME bench LIBRARY_OUTPUT_DIRECTORY "${WAVECHECK_MODULES_DIR}")
target_link_libraries(wavecheck_bench PRIVATE ${CMAKE_DL_LIBS})
