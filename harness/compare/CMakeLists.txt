add_library(wavecheck_compare STATIC
  case_change.cpp comparison.cpp groups.cpp markdown.cpp pairing.cpp severity.cpp text.cpp timings.cpp
  waiver_names.cpp wording.cpp)
target_link_libraries(wavecheck_compare
  PUBLIC wavecheck_journal wavecheck_report PRIVATE wavecheck_targets)
