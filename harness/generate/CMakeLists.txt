add_library(wavecheck_generate STATIC attributes.cpp capped.cpp dimensions.cpp draw.cpp generator.cpp
  layouts.cpp model_case.cpp neighbours.cpp shrink.cpp)
target_link_libraries(wavecheck_generate PUBLIC wavecheck_case rapidcheck)
