file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wavecheck ${sources})
target_link_libraries(wavecheck PRIVATE wavecheck_compare wavecheck_runner CLI11::CLI11)
add_dependencies(wavecheck wavecheck-worker)
