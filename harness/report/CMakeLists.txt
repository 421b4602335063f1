file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(wavecheck_report STATIC ${sources})
target_link_libraries(wavecheck_report PUBLIC wavecheck_case wavecheck_waivers PRIVATE wavecheck_targets)
set_property(SOURCE json.cpp PROPERTY COMPILE_DEFINITIONS WAVECHECK_VERSION="${PROJECT_VERSION}")
