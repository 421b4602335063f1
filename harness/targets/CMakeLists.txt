add_library(wavecheck_targets STATIC module_target.cpp target_name.cpp)
target_link_libraries(wavecheck_targets PUBLIC wavecheck_case ${CMAKE_DL_LIBS})
