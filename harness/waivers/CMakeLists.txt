add_library(wavecheck_waivers STATIC condition.cpp condition_parser.cpp waiver.cpp waiver_file.cpp)
target_link_libraries(wavecheck_waivers PUBLIC wavecheck_case)
target_include_directories(wavecheck_waivers SYSTEM PRIVATE "${WAVECHECK_TOML_HEADERS}")
