add_compile_definitions("WAVECHECK_MODULES_DIR=\"${WAVECHECK_MODULES_DIR}\"")

add_executable(device_catalog_test catalog_test.cpp)
target_link_libraries(device_catalog_test PRIVATE wavecheck_devices GTest::gmock GTest::gtest_main)
gtest_discover_tests(device_catalog_test)

# A process opens one device, so each device is one run of the whole program.
add_executable(device_contract_test contract_test.cpp)
target_link_libraries(device_contract_test PRIVATE wavecheck_devices GTest::gmock ${CMAKE_DL_LIBS})
foreach(device IN ITEMS cpu emu:gfx942 emu:gfx1100 cuda amd)
  add_test(NAME DeviceContract.${device} COMMAND device_contract_test ${device})
  set_tests_properties(DeviceContract.${device} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

add_dependencies(device_contract_test device-cpu)
foreach(flavor IN LISTS WAVECHECK_DEFAULT_EMU_FLAVORS WAVECHECK_GPU_FLAVORS)
  wavecheck_hip_objects(objects FLAVOR ${flavor} SOURCES probe.hip)
  wavecheck_add_hip_module(module-probe-${flavor} FLAVOR ${flavor} FILE probe OBJECTS ${objects})
  string(REGEX REPLACE "-.*" "" backend ${flavor})
  add_dependencies(device_contract_test module-probe-${flavor} device-${backend})
endforeach()

foreach(vendor IN LISTS WAVECHECK_GPU_FLAVORS)
  set(test device_${vendor}_parts_test)
  add_executable(${test} gpu_parts_test.cpp turn_test.cpp)
  target_link_libraries(${test} PRIVATE wavecheck_gpu_${vendor} GTest::gmock GTest::gtest_main)
  wavecheck_link_hip_runtime(${test} FLAVOR ${vendor})
  add_dependencies(${test} module-probe-${vendor})
  gtest_discover_tests(${test} TEST_PREFIX ${vendor}.)
endforeach()

# The back end amd, over a stand-in for ROCm. It needs HIP's headers alone.
if(TARGET wavecheck::hip_headers)
  add_library(stand_in_rocm SHARED stand_in_rocm.cpp)
  target_link_libraries(stand_in_rocm PUBLIC wavecheck::hip_headers)
  foreach(when IN ITEMS early late)
    add_library(${when}_launchers MODULE launchers.cpp)
    target_link_libraries(${when}_launchers PRIVATE stand_in_rocm ${CMAKE_DL_LIBS})
  endforeach()
  add_gpu_parts(stand_in_rocm_gpu amd)
  target_link_libraries(stand_in_rocm_gpu PUBLIC stand_in_rocm)

  add_executable(device_rocm_test rocm_test.cpp ../../devices/gpu/gpu_device.cpp)
  target_link_libraries(device_rocm_test PRIVATE
    stand_in_rocm_gpu fmt::fmt GTest::gmock GTest::gtest_main)
  target_compile_definitions(device_rocm_test PRIVATE
    "EARLY_LAUNCHERS=\"$<TARGET_FILE:early_launchers>\""
    "LATE_LAUNCHERS=\"$<TARGET_FILE:late_launchers>\"")
  add_dependencies(device_rocm_test early_launchers late_launchers)
  gtest_discover_tests(device_rocm_test)
endif()
