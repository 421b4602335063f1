file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(wavecheck_report STATIC ${sources})
target_link_libraries(wavecheck_report PUBLIC wavecheck_case wavecheck_waivers PRIVATE wavecheck_targets)
set_property(SOURCE json.cpp PROPERTY COMPILE_DEFINITIONS WAVECHECK_VERSION="${PROJECT_VERSION}")

# The page carries its style sheet and its script, and its policy names them by their hashes.
foreach(kind IN ITEMS css js)
  set(asset "${CMAKE_CURRENT_SOURCE_DIR}/page.${kind}")
  file(READ "${asset}" page_${kind})
  string(SHA256 page_${kind}_sha256 "${page_${kind}}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${asset}")
endforeach()
configure_file(html_assets.hpp.in html_assets.hpp @ONLY)
target_include_directories(wavecheck_report PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
