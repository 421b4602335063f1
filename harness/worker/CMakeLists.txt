file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wavecheck-worker ${sources})
target_link_libraries(wavecheck-worker PRIVATE
  wavecheck_protocol wavecheck_generate wavecheck_properties wavecheck_operators wavecheck_targets
  wavecheck_devices wavecheck_evidence wavecheck_python wavecheck_report Threads::Threads)
set_property(SOURCE provenance.cpp PROPERTY COMPILE_DEFINITIONS
  "WAVECHECK_VERSION=\"${PROJECT_VERSION}\"" "WAVECHECK_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\""
  "WAVECHECK_TORCH_PACKAGE_DIR=\"${WAVECHECK_TORCH_PACKAGE_DIR}\""
  "WAVECHECK_HIP_VERSION=\"${WAVECHECK_HIP_VERSION}\""
  "WAVECHECK_HIP_COMMIT=\"${WAVECHECK_HIP_COMMIT}\"")
