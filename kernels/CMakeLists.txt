set(roll_sources kernels/roll/plan.cpp kernels/roll/roll.hip)
set(rope_sources kernels/rope/plan.cpp kernels/rope/rope.cpp kernels/rope/rotate.hip)

wavecheck_add_kernel_family(roll SOURCES ${roll_sources} BINDINGS property_tests/bindings/roll.cpp)
wavecheck_add_kernel_family(rope SOURCES ${rope_sources} BINDINGS property_tests/bindings/rope.cpp)

set(portable_attention_sources kernels/attention/attention.cpp kernels/attention/plan.cpp
  kernels/attention/forward.hip kernels/attention/backward.hip)
set(attention_sources ${portable_attention_sources} kernels/attention/matrix/launch.hip)
wavecheck_add_kernel_family(attention SOURCES ${attention_sources}
  BINDINGS property_tests/bindings/attention.cpp)

set(indexing_sources kernels/indexing/geometry.cpp kernels/indexing/plan.cpp
  kernels/indexing/range_error.cpp kernels/indexing/index_put.hip)
wavecheck_add_kernel_family(indexing SOURCES ${indexing_sources}
  BINDINGS property_tests/bindings/indexing.cpp)

if(WAVECHECK_EMULATOR)
  wavecheck_hip_objects(objects FLAVOR emu-gfx942 SOURCES ${attention_sources}
    kernels/attention/bench_entry.cpp harness/targets/bench/emulated.cpp
    harness/targets/bench/emulated_kernels.hip)
  wavecheck_add_hip_module(bench_emulator FLAVOR emu-gfx942 FILE bench_emulator OBJECTS ${objects})
  set_target_properties(bench_emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${WAVECHECK_MODULES_DIR}")
endif()

if(WAVECHECK_EMULATOR AND WAVECHECK_TESTS)
  add_subdirectory(tests)
endif()
