# What generated cases cannot reach. The harness checks values across shapes, layouts and devices.
list(GET WAVECHECK_DEFAULT_EMU_FLAVORS 0 flavor)
wavecheck_hip_objects(objects FLAVOR ${flavor} SOURCES ${roll_sources} ${rope_sources}
  ${indexing_sources} ${attention_sources})

add_executable(kernel_tests
  divider_test.cpp formats_test.cpp grid_test.cpp roll_test.cpp rope_arguments_test.cpp
  rope_test.cpp attention_arguments_test.cpp attention_matrix_test.cpp attention_test.cpp
  index_put_arguments_test.cpp index_put_test.cpp ${objects})
set_property(TARGET kernel_tests PROPERTY UNITY_BUILD ON)
target_link_libraries(kernel_tests PRIVATE GTest::gtest_main GTest::gmock)
wavecheck_link_hip_runtime(kernel_tests FLAVOR ${flavor})
gtest_discover_tests(kernel_tests TEST_PREFIX kernels.)

# Builds of attention that the default run does not use. harness/tests has the harness check them.
function(add_attention_build name chip launch binding)
  wavecheck_hip_objects(objects FLAVOR emu-${chip}
    SOURCES ${portable_attention_sources} ${launch} ${binding})
  wavecheck_add_hip_module(attention_${name} FLAVOR emu-${chip} FILE attention-${name}
    OBJECTS ${objects})
endfunction()
set(launch kernels/attention/matrix/launch.hip)
set(binding property_tests/bindings/attention.cpp)
add_attention_build(mma gfx1100 kernels/tests/attention_mma.hip ${binding})
add_attention_build(gfx90a gfx90a ${launch} ${binding})
add_attention_build(saved_half gfx1100 ${launch} kernels/tests/attention_saved_half.cpp)
