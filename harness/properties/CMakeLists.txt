# An object library, because nothing refers to a property but its own registration.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(wavecheck_properties OBJECT ${sources})
target_link_libraries(wavecheck_properties PUBLIC wavecheck_trial wavecheck_generate)
