# The small libraries, from the system or CMAKE_PREFIX_PATH: fmt::fmt,
# nlohmann_json::nlohmann_json, CLI11::CLI11, GTest::gtest_main, GTest::gmock, and as wavecheck::NAME
# rapidcheck, toml and crypto.

# Records the Debian packages that a part of the build lacks, one a line, in <build>/missing/<part>.
# The wavecheck script installs those that its command needs, and nothing that CMake can find.
file(REMOVE_RECURSE "${PROJECT_BINARY_DIR}/missing")
function(wavecheck_note_missing part)
  foreach(package IN LISTS ARGN)
    file(APPEND "${PROJECT_BINARY_DIR}/missing/${part}" "${package}\n")
  endforeach()
endfunction()

find_package(Threads REQUIRED)

# An activated conda environment is on PATH, and the copies that PyTorch pulled into it were built
# for another C++ library. They count only when CMAKE_PREFIX_PATH names them.
set(missing "")
set(libraries fmt nlohmann_json CLI11 rapidcheck)
set(packages libfmt-dev nlohmann-json3-dev libcli11-dev librapidcheck-dev)
if(WAVECHECK_TESTS)
  list(APPEND libraries GTest)
  list(APPEND packages libgtest-dev)
endif()
foreach(library package IN ZIP_LISTS libraries packages)
  find_package(${library} CONFIG QUIET NO_SYSTEM_ENVIRONMENT_PATH)
  if(NOT ${library}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()
# Only the headers of toml++: its CMake package would tie the program to a shared library.
find_path(WAVECHECK_TOML_HEADERS toml++/toml.h PATHS "${PROJECT_SOURCE_DIR}/.deps/toml"
          NO_SYSTEM_ENVIRONMENT_PATH)
if(NOT WAVECHECK_TOML_HEADERS)
  list(APPEND missing libtomlplusplus-dev)
endif()
find_path(WAVECHECK_CRYPTO_HEADERS openssl/evp.h NO_SYSTEM_ENVIRONMENT_PATH)
find_path(WAVECHECK_CRYPTO_SETTINGS openssl/opensslconf.h NO_SYSTEM_ENVIRONMENT_PATH)
find_library(WAVECHECK_CRYPTO crypto NO_SYSTEM_ENVIRONMENT_PATH)
if(NOT WAVECHECK_CRYPTO_HEADERS OR NOT WAVECHECK_CRYPTO)
  list(APPEND missing libssl-dev)
endif()
if(WAVECHECK_TESTS AND NOT TARGET GTest::gmock)
  list(APPEND missing libgmock-dev)
endif()
if(missing)
  wavecheck_note_missing(libraries ${missing})
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Libraries not found: ${missing}. Install them, or name their prefix in "
                      "CMAKE_PREFIX_PATH.")
endif()

add_library(wavecheck::rapidcheck ALIAS rapidcheck)
add_library(wavecheck::toml INTERFACE IMPORTED)
target_include_directories(wavecheck::toml INTERFACE "${WAVECHECK_TOML_HEADERS}")
add_library(wavecheck::crypto INTERFACE IMPORTED)
target_include_directories(wavecheck::crypto INTERFACE
  "${WAVECHECK_CRYPTO_HEADERS}" "${WAVECHECK_CRYPTO_SETTINGS}")
target_link_libraries(wavecheck::crypto INTERFACE "${WAVECHECK_CRYPTO}")

include(GoogleTest)
# Tests are listed when ctest runs, so that building never starts a program.
set(CMAKE_GTEST_DISCOVER_TESTS_DISCOVERY_MODE PRE_TEST)
