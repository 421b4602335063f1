# What the supervisor and its workers both need.
set(shared channel.cpp protocol.cpp step_board.cpp)
add_library(wavecheck_protocol STATIC ${shared})
target_link_libraries(wavecheck_protocol PUBLIC wavecheck_case)

file(GLOB sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${shared})
add_library(wavecheck_runner STATIC ${sources})
target_link_libraries(wavecheck_runner
  PUBLIC wavecheck_protocol wavecheck_journal wavecheck_targets wavecheck_devices Threads::Threads)
set_property(SOURCE installation.cpp PROPERTY COMPILE_DEFINITIONS
  WAVECHECK_FIXTURES="${PROJECT_SOURCE_DIR}/fixtures")
