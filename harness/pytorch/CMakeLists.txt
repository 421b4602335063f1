# The emulator as PyTorch's device cuda. api.hpp says who loads it.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(wavecheck_torch_device SHARED ${sources})
set_target_properties(wavecheck_torch_device PROPERTIES UNITY_BUILD ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(wavecheck_torch_device PRIVATE wavecheck::torch wavecheck::hip_headers fmt::fmt)
target_link_options(wavecheck_torch_device PRIVATE LINKER:-z,nodelete)
if(WAVECHECK_OWN_DEVICES)
  target_link_libraries(wavecheck_torch_device PRIVATE wavecheck_emulator)
else()
  target_link_libraries(wavecheck_torch_device PRIVATE
    "${WAVECHECK_SHARED_BUILD}/lib/libwavecheck_emulator.so")
endif()
