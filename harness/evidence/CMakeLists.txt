# An object library, like the properties that it calls, so that a program gets each of those once.
add_library(wavecheck_evidence OBJECT gather.cpp recorder.cpp safetensors.cpp)
target_link_libraries(wavecheck_evidence PUBLIC wavecheck_properties)
