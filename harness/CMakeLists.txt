# The layers, from the bottom up. cmake/Folders.cmake says what a line means.

wavecheck_library(base harness/base)
wavecheck_library(case harness/case LINKS base HOT data.cpp host_tensor.cpp numeric.cpp)
wavecheck_library(launch_rules harness/emulator LINKS base SOURCES launch_rules.cpp profile.cpp)
wavecheck_library(devices harness/devices LINKS base launch_rules -ldl)
wavecheck_library(protocol harness/worker/protocol LINKS case)

# Checking, which is the workers' side.
wavecheck_library(generate harness/generate LINKS case wavecheck::rapidcheck)
wavecheck_library(targets harness/targets LINKS case devices)
wavecheck_library(check harness/check LINKS generate targets Threads::Threads
  SOURCES *.cpp */*.cpp HOT compare.cpp expected.cpp placement.cpp sharpness.cpp strided.cpp)
wavecheck_library(search harness/search LINKS check)
wavecheck_library(references references TORCH LINKS check)
wavecheck_library(operators property_tests APART LINKS check references)
wavecheck_library(pytorch harness/pytorch LOADED LINKS launch_rules)
wavecheck_library(python harness/worker/python TORCH LINKS check references pytorch)
wavecheck_library(worker harness/worker LINKS check search protocol python)

# Results, which are the supervisor's.
wavecheck_library(results harness/results LINKS case wavecheck::crypto wavecheck::toml
  SOURCES */*.cpp */*/*.cpp)
wavecheck_library(runner harness/runner LINKS devices protocol results Threads::Threads)
wavecheck_library(cli harness/cli LINKS runner CLI11::CLI11)

if(NOT WAVECHECK_SHARED_BUILD)
  # The page carries its style sheet and its script.
  foreach(kind IN ITEMS css js)
    file(READ results/report/html/page.${kind} page_${kind})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS results/report/html/page.${kind})
  endforeach()
  configure_file(results/report/html/assets.hpp.in page_assets.hpp @ONLY)
  target_include_directories(wavecheck_results PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endif()

if(WAVECHECK_TORCH)
  add_executable(wavecheck "${PROJECT_BINARY_DIR}/configured.cpp")
  wavecheck_link_whole(wavecheck wavecheck_cli)
  add_executable(wavecheck-worker "${PROJECT_BINARY_DIR}/configured.cpp")
  wavecheck_link_whole(wavecheck-worker wavecheck_worker wavecheck_operators wavecheck_check)
  # A GPU's allocator is given to PyTorch by its name.
  target_link_options(wavecheck-worker PRIVATE "LINKER:--export-dynamic-symbol=wavecheck_tensor_*")
else()
  # What the programs of these names link.
  add_custom_target(wavecheck DEPENDS wavecheck_cli)
  add_custom_target(wavecheck-worker DEPENDS wavecheck_worker wavecheck_operators)
endif()
