# An object library, because nothing refers to an operator but its own registration.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(wavecheck_operators OBJECT ${sources})
target_link_libraries(wavecheck_operators PUBLIC wavecheck_trial wavecheck_references)

if(WAVECHECK_TESTS)
  add_executable(property_suites suites/suites.cpp)
  target_link_libraries(property_suites PRIVATE wavecheck_runner GTest::gtest)
  add_dependencies(property_suites wavecheck-worker)
  gtest_discover_tests(property_suites DISCOVERY_TIMEOUT 120)
  # What `replay --emit gtest` prints. These name emulated devices, and never skip.
  if(WAVECHECK_EMULATOR)
    file(GLOB regressions CONFIGURE_DEPENDS suites/regressions/*.cpp)
    target_sources(property_suites PRIVATE ${regressions})
    target_include_directories(property_suites PRIVATE
      "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include")
    add_dependencies(property_suites wavecheck)
  endif()
endif()
