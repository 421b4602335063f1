add_library(wavecheck_trial STATIC
  by_items.cpp compare.cpp demands.cpp execution.cpp expected.cpp inputs_behind.cpp operator.cpp placement.cpp
  sharpness.cpp streamed.cpp strided.cpp trial.cpp)
target_link_libraries(wavecheck_trial PUBLIC wavecheck_case Threads::Threads)
set_source_files_properties(compare.cpp expected.cpp placement.cpp sharpness.cpp strided.cpp
  PROPERTIES COMPILE_OPTIONS "${WAVECHECK_HOT}")
