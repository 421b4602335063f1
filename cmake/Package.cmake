# What `find_package(wavecheck)` finds. The target cmake-package installs it in <build>/package.

include(CMakePackageConfigHelpers)
set(generated "${PROJECT_BINARY_DIR}/CMakeFiles/package")
# By their files, so that a project which does not use wavecheck::cases need not find them.
get_target_property(WAVECHECK_RAPIDCHECK_HEADERS rapidcheck INTERFACE_INCLUDE_DIRECTORIES)
foreach(library IN ITEMS rapidcheck fmt::fmt)
  get_target_property(file ${library} LOCATION)
  list(APPEND WAVECHECK_CASE_LIBRARIES "${file}")
endforeach()
configure_file(cmake/package/wavecheckConfig.cmake.in "${generated}/wavecheckConfig.cmake" @ONLY)
write_basic_package_version_file("${generated}/wavecheckConfigVersion.cmake"
  COMPATIBILITY SameMinorVersion)

install(FILES "${generated}/wavecheckConfig.cmake" "${generated}/wavecheckConfigVersion.cmake"
  cmake/package/AddTarget.cmake cmake/Hip.cmake cmake/Toolchains.cmake cmake/Torch.cmake
  DESTINATION lib/cmake/wavecheck)
install(DIRECTORY cmake/toolchains DESTINATION lib/cmake/wavecheck)
install(DIRECTORY include/wavecheck DESTINATION include)
configure_file(cmake/package/location.hpp.in include/wavecheck/location.hpp @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/include/wavecheck/location.hpp" DESTINATION include/wavecheck)
# These keep their paths, under a folder that stands for the repository's root.
install(FILES harness/targets/module.hpp DESTINATION include/wavecheck/harness/targets)
install(DIRECTORY harness/base harness/case harness/generate
  DESTINATION include/wavecheck/harness FILES_MATCHING PATTERN *.hpp)
foreach(library IN ITEMS base case generate)
  install(FILES $<TARGET_FILE:wavecheck_${library}> DESTINATION lib)
endforeach()
install(DIRECTORY kernels/common/nvidia DESTINATION include/wavecheck/kernels/common)

add_custom_target(cmake-package VERBATIM COMMAND "${CMAKE_COMMAND}"
  --install "${PROJECT_BINARY_DIR}" --prefix "${PROJECT_BINARY_DIR}/package")
add_dependencies(cmake-package wavecheck_generate wavecheck)  # Regression tests start it.
if(WAVECHECK_EMULATOR)
  # Only to link with: a worker has loaded its own by the time that it loads a target.
  file(REAL_PATH "${WAVECHECK_MODULES_DIR}" modules)
  install(PROGRAMS "${modules}/../lib/libwavecheck_emulator.so" DESTINATION lib)
endif()
if(TARGET wavecheck_emulator)
  add_dependencies(cmake-package wavecheck_emulator)
endif()
