file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(wavecheck_journal STATIC ${sources})
target_link_libraries(wavecheck_journal PUBLIC wavecheck_report)
