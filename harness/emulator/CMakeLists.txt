add_library(wavecheck_launch_rules STATIC launch_rules.cpp profile.cpp)
target_include_directories(wavecheck_launch_rules PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_features(wavecheck_launch_rules PUBLIC cxx_std_20)
target_link_libraries(wavecheck_launch_rules PRIVATE fmt::fmt)
set_target_properties(wavecheck_launch_rules PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(WAVECHECK_EMULATOR)
  # The lane loops decide the emulator's speed, so they are optimised in every kind of build. No
  # product is fused into a sum behind the kernel's back.
  file(GLOB_RECURSE checkers CONFIGURE_DEPENDS checkers/*.cpp)
  add_library(wavecheck_emulator_execution OBJECT
    ${checkers} element_map.cpp instructions/permute_ops.cpp cost/cost_model.cpp
    execution/access.cpp execution/atomic_ops.cpp execution/conversion_ops.cpp
    execution/executor.cpp execution/float_ops.cpp execution/integer_ops.cpp
    execution/math_functions.cpp execution/matrix_ops.cpp execution/memory_ops.cpp
    execution/run_wave.cpp execution/schedule.cpp execution/wave_ops.cpp)
  target_compile_options(wavecheck_emulator_execution PRIVATE
    -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing
    -fno-semantic-interposition -fvisibility-inlines-hidden)
  target_link_libraries(wavecheck_emulator_execution PRIVATE fmt::fmt)

  include(CheckCXXSourceRuns)
  check_cxx_source_runs([[
    int main() {
      return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
               __builtin_cpu_supports("bmi2"));
    }]] WAVECHECK_HOST_HAS_AVX2)
  option(WAVECHECK_EMULATOR_AVX2 "Let the emulator use AVX2; its results stay the same"
         ${WAVECHECK_HOST_HAS_AVX2})
  if(WAVECHECK_EMULATOR_AVX2)
    target_compile_options(wavecheck_emulator_execution PRIVATE -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  endif()

  # Apart from the sources that read HIP's headers, so that other headers do not compile it again.
  add_library(wavecheck_emulator_core OBJECT
    block_counter.cpp diagnostic.cpp observer.cpp cost/estimate.cpp cost/weights.cpp
    lowering/device_module.cpp lowering/finalize.cpp lowering/globals.cpp
    lowering/buffers.cpp lowering/flows.cpp lowering/probes.cpp
    lowering/library_bits.cpp lowering/library_math.cpp lowering/library_wave.cpp
    lowering/lower.cpp lowering/lower_calls.cpp lowering/lower_matrix.cpp lowering/lower_memory.cpp
    lowering/lower_operators.cpp lowering/lowering.cpp lowering/pipeline.cpp
    lowering/program_builder.cpp lowering/scalars.cpp lowering/variables.cpp
    lowering/waiting_loops.cpp
    memory/control_groups.cpp memory/global_memory.cpp memory/lazy_contents.cpp memory/mapping.cpp
    runtime/machine.cpp runtime/sampling.cpp runtime/streams.cpp)
  target_link_libraries(wavecheck_emulator_core PRIVATE wavecheck::llvm fmt::fmt)

  add_library(wavecheck_emulator SHARED
    emulator.cpp runtime/api_device.cpp runtime/api_errors.cpp runtime/api_launch.cpp
    runtime/api_memory.cpp runtime/api_streams.cpp runtime/transfers.cpp)
  # The rest runs once a kernel or once a call, and -O1 compiles it in far less time.
  foreach(target IN ITEMS wavecheck_emulator_core wavecheck_emulator)
    target_compile_options(${target} PRIVATE
      -O1 -fno-strict-aliasing -fno-semantic-interposition -fvisibility-inlines-hidden)
  endforeach()
  target_include_directories(wavecheck_emulator PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(wavecheck_emulator PRIVATE wavecheck_emulator_core
    wavecheck_emulator_execution wavecheck_launch_rules wavecheck::llvm wavecheck::hip_headers
    fmt::fmt)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  # It is never unloaded, since modules unregister from it as the process exits.
  target_link_options(wavecheck_emulator PRIVATE "LINKER:--version-script=${exports}"
    LINKER:-Bsymbolic-functions LINKER:--no-undefined LINKER:-z,nodelete)
  set_target_properties(wavecheck_emulator PROPERTIES LINK_DEPENDS "${exports}")
endif()

if(WAVECHECK_TESTS)
  add_subdirectory(tests)
endif()
