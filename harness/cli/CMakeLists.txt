file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wavecheck ${sources})
target_link_libraries(wavecheck PRIVATE wavecheck_compare wavecheck_runner CLI11::CLI11)
add_dependencies(wavecheck wavecheck-worker)
add_dependencies(wavecheck wavecheck_bench)
set_property(SOURCE bench_command.cpp PROPERTY COMPILE_DEFINITIONS
  "WAVECHECK_PYTHON=\"${WAVECHECK_PYTHON}\""
  "WAVECHECK_PACKAGE_FOLDER=\"${PROJECT_SOURCE_DIR}/harness/python\"")
