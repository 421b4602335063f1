file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(wavecheck_references STATIC ${sources})
target_link_libraries(wavecheck_references PUBLIC wavecheck_trial PRIVATE wavecheck::torch)
