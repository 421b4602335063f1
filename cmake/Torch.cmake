# wavecheck::torch: the CPU part of the libtorch that the interpreter WAVECHECK_PYTHON would import.
# find_package(Torch) is of no use here, because a GPU wheel makes it ask for that GPU's toolkit.
#
# Also sets WAVECHECK_TORCH_VERSION, WAVECHECK_TORCH_PACKAGE_DIR and WAVECHECK_TORCH_LIBRARY_DIR.

if(NOT WAVECHECK_PYTHON AND NOT "$ENV{WAVECHECK_PYTHON}" STREQUAL "")
  set(WAVECHECK_PYTHON "$ENV{WAVECHECK_PYTHON}" CACHE STRING "The Python that has PyTorch" FORCE)
endif()
find_program(WAVECHECK_PYTHON NAMES python3 python DOC "The Python that has PyTorch")

# Sets `out` to the folder of a Python package, or to nothing. The package is not imported.
function(wavecheck_find_python_package out package)
  execute_process(
    COMMAND "${WAVECHECK_PYTHON}" -c
      "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
    WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()

function(_wavecheck_import_torch)
  wavecheck_find_python_package(package torch)
  if(NOT EXISTS "${package}/lib/libtorch_cpu.so")
    message(FATAL_ERROR "'${WAVECHECK_PYTHON}' has no PyTorch. Set WAVECHECK_PYTHON to an "
                        "interpreter that has 2.6 or later, or let ./wavecheck install one.")
  endif()

  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${package}/version.py")
  file(STRINGS "${package}/version.py" version REGEX "^__version__ *=")
  string(REGEX REPLACE "^[^'\"]*['\"]([^'\"]*).*" "\\1" version "${version}")
  if(version VERSION_LESS 2.6)
    message(FATAL_ERROR "'${WAVECHECK_PYTHON}' has PyTorch ${version}; 2.6 or later is needed.")
  endif()

  # conda keeps the libraries in its prefix, next to what they load, and links to them.
  file(REAL_PATH "${package}/lib/libtorch_cpu.so" torch_cpu)
  cmake_path(GET torch_cpu PARENT_PATH library_dir)
  file(STRINGS "${library_dir}/libc10.so" new_abi REGEX "__cxx11" LIMIT_COUNT 1)
  if(NOT new_abi)
    message(FATAL_ERROR "PyTorch ${version} in ${package} was built with the old C++ ABI "
                        "(_GLIBCXX_USE_CXX11_ABI=0), which the other libraries cannot link with.")
  endif()

  find_path(headers ATen/ATen.h PATHS "${package}/include" "${library_dir}/../include"
            NO_DEFAULT_PATH NO_CACHE)
  if(NOT headers)
    message(FATAL_ERROR "PyTorch ${version} in ${package} came without its C++ headers.")
  endif()

  # That folder also holds a copy of fmt, and in conda much more. A view with only PyTorch's own
  # headers keeps them from shadowing ours. Its name changes with the installation, so that no
  # object file outlives the PyTorch it was compiled for.
  file(TIMESTAMP "${torch_cpu}" installed UTC)
  string(MD5 identity "${torch_cpu} ${version} ${installed}")
  string(SUBSTRING "${identity}" 0 12 identity)
  set(view "${PROJECT_BINARY_DIR}/torch-${identity}")
  file(MAKE_DIRECTORY "${view}")
  foreach(folder IN ITEMS ATen c10 caffe2 pybind11 torch)
    if(EXISTS "${headers}/${folder}" AND NOT EXISTS "${view}/${folder}")
      file(CREATE_LINK "${headers}/${folder}" "${view}/${folder}" SYMBOLIC)
    endif()
  endforeach()

  add_library(wavecheck::torch INTERFACE IMPORTED GLOBAL)
  target_include_directories(wavecheck::torch SYSTEM INTERFACE
    "${view}" "${view}/torch/csrc/api/include")
  target_link_libraries(wavecheck::torch INTERFACE "${torch_cpu}" "${library_dir}/libc10.so")
  # conda's libtorch needs conda's newer libstdc++, which only the run path supplies. New tags keep
  # that path from applying to what we load later, such as the system's LLVM.
  target_link_options(wavecheck::torch INTERFACE
    LINKER:--allow-shlib-undefined LINKER:--enable-new-dtags)

  message(STATUS "PyTorch: ${version} in ${package}")
  set(WAVECHECK_TORCH_VERSION "${version}" PARENT_SCOPE)
  set(WAVECHECK_TORCH_PACKAGE_DIR "${package}" PARENT_SCOPE)
  set(WAVECHECK_TORCH_LIBRARY_DIR "${library_dir}" PARENT_SCOPE)
endfunction()

_wavecheck_import_torch()
