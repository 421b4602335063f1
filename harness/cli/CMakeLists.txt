add_executable(wavecheck commands.cpp console.cpp main.cpp)
target_link_libraries(wavecheck PRIVATE wavecheck_runner CLI11::CLI11)
add_dependencies(wavecheck wavecheck-worker)
