# A test for each file. They start a hundred workers, each of which would compile our package anew
# if it could keep no bytecode. `./wavecheck test` puts what they need, if it is missing, in python-tools.
file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(test IN LISTS tests)
  cmake_path(GET test STEM name)
  string(REPLACE "test_" "python." name ${name})
  add_test(NAME ${name} COMMAND "${WAVECHECK_PYTHON}" -m pytest -q -p no:cacheprovider "${test}")
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "WAVECHECK_PROGRAM=$<TARGET_FILE:wavecheck>"
    ENVIRONMENT_MODIFICATION
      "PYTHONDONTWRITEBYTECODE=unset:;PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python-tools;PYTHONPATH=path_list_prepend:${PROJECT_SOURCE_DIR}/harness/python")
endforeach()
