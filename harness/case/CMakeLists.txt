add_library(wavecheck_case STATIC
  case.cpp case_file.cpp case_json.cpp data.cpp expression.cpp host_tensor.cpp layout.cpp
  names.cpp numeric.cpp row_patterns.cpp seed.cpp signature.cpp token.cpp traits.cpp)
target_link_libraries(wavecheck_case PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(data.cpp numeric.cpp PROPERTIES COMPILE_OPTIONS "${WAVECHECK_HOT}")
# Tensor data and generated cases must not depend on whether the compiler fuses a multiply and an add.
target_compile_options(wavecheck_case PUBLIC -ffp-contract=off)
