file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wavecheck-worker ${sources})
target_link_libraries(wavecheck-worker PRIVATE
  wavecheck_protocol wavecheck_generate wavecheck_properties wavecheck_operators wavecheck_targets
  wavecheck_devices wavecheck_python Threads::Threads)
