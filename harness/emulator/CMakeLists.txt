# Compiles the sources as one unit, so no two of them may have a private name in common. The speed
# of the emulator matters in every kind of build, hence OPTIONS with a level of optimisation.
function(_wavecheck_emulator_unit name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "GLOB;EXCEPT;OPTIONS;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${arg_GLOB})
  list(REMOVE_ITEM sources ${arg_EXCEPT})
  set(unit wavecheck_emulator_${name})
  add_library(${unit} OBJECT ${sources})
  set_target_properties(${unit} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${unit} PRIVATE ${arg_OPTIONS} -Werror=switch -fno-strict-aliasing
    -fno-semantic-interposition -fvisibility-inlines-hidden)
  target_link_libraries(${unit} PRIVATE fmt::fmt ${arg_LIBRARIES})
  target_link_libraries(wavecheck_emulator PRIVATE ${unit})
endfunction()

if(WAVECHECK_EMULATOR)
  include(CheckCXXSourceRuns)
  check_cxx_source_runs([[
    int main() {
      return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
               __builtin_cpu_supports("bmi2"));
    }]] WAVECHECK_HOST_HAS_AVX2)
  option(WAVECHECK_EMULATOR_AVX2 "Let the emulator use AVX2; its results stay the same"
         ${WAVECHECK_HOST_HAS_AVX2})
  check_cxx_source_runs([[
    int main() { return !__builtin_cpu_supports("avx512vbmi2"); }]] WAVECHECK_HOST_HAS_AVX512)
  option(WAVECHECK_EMULATOR_AVX512 "With AVX2, let it use AVX-512 too" ${WAVECHECK_HOST_HAS_AVX512})
  # For the loops over lanes. No product is fused into a sum behind the kernel's back.
  set(hot -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math)
  if(WAVECHECK_EMULATOR_AVX2)
    list(APPEND hot -mavx2 -mfma -mbmi -mbmi2 -mpopcnt -mlzcnt)
  endif()
  if(WAVECHECK_EMULATOR_AVX2 AND WAVECHECK_EMULATOR_AVX512)
    list(APPEND hot -mavx512f -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512)
  endif()

  add_library(wavecheck_emulator SHARED)
  _wavecheck_emulator_unit(execution OPTIONS ${hot}
    GLOB execution/*.cpp instructions/*.cpp cost/cost_model.cpp)
  _wavecheck_emulator_unit(quick OPTIONS ${hot} GLOB quick/*.cpp)
  _wavecheck_emulator_unit(checkers OPTIONS ${hot}
    GLOB checkers/*.cpp checkers/*/*.cpp element_map.cpp)
  # The rest runs once a kernel or once a call, and -O1 compiles it in far less time.
  _wavecheck_emulator_unit(lowering OPTIONS -O1 LIBRARIES wavecheck::llvm GLOB lowering/*.cpp)
  _wavecheck_emulator_unit(runtime OPTIONS -O1 LIBRARIES wavecheck::hip_headers
    GLOB *.cpp cost/*.cpp memory/*.cpp runtime/*.cpp
    EXCEPT cost/cost_model.cpp element_map.cpp launch_rules.cpp profile.cpp)

  # glibc's vector functions, which only GCC calls from loops.
  if(WAVECHECK_EMULATOR_AVX2)
    check_cxx_source_runs([[
      #include <features.h>
      int main() { return !__GLIBC_PREREQ(2, 35); }]] WAVECHECK_HAS_LIBMVEC)
  endif()
  if(WAVECHECK_HAS_LIBMVEC)
    target_compile_definitions(wavecheck_emulator_quick PRIVATE WAVECHECK_HAS_LIBMVEC)
    target_link_libraries(wavecheck_emulator PRIVATE mvec)
  endif()

  target_include_directories(wavecheck_emulator PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(wavecheck_emulator PRIVATE wavecheck_launch_rules)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  # It is never unloaded, since modules unregister from it as the process exits.
  target_link_options(wavecheck_emulator PRIVATE "LINKER:--version-script=${exports}"
    LINKER:-Bsymbolic-functions LINKER:--no-undefined LINKER:-z,nodelete)
  set_target_properties(wavecheck_emulator PROPERTIES LINK_DEPENDS "${exports}")
endif()
